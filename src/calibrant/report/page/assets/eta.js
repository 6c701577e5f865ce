// The slider for η. It shows the drawing and the figures that were made for its value.
(() => {
  const { labels } = JSON.parse(document.getElementById("eta-data").textContent);
  const explorer = document.getElementById("explorer");
  const eta = document.getElementById("eta");

  function show() {
    for (const frame of explorer.querySelectorAll("[data-frame]")) {
      frame.hidden = frame.dataset.frame !== eta.value;
    }
    explorer.querySelector("[data-shows]").textContent = labels[eta.valueAsNumber];
    eta.setAttribute("aria-valuetext", labels[eta.valueAsNumber]);
  }

  eta.addEventListener("input", show);
  explorer.classList.add("live");
  show();
})();
