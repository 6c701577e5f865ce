// The threshold explorer. It reads stored counts and does only arithmetic on them.
(() => {
  const data = JSON.parse(document.getElementById("explorer-data").textContent);
  const explorer = document.getElementById("explorer");
  const threshold = document.getElementById("threshold");
  const ratio = document.getElementById("ratio");
  const cursor = explorer.querySelector(".cursor");
  const stops = JSON.parse(cursor.dataset.stops);

  const written = (options) => (value) =>
    Number.isNaN(value) ? "–" : value.toLocaleString("en-US", options);
  const count = written({ maximumFractionDigits: 1 });
  const figure = written({ maximumSignificantDigits: 4 });
  const percent = written({ style: "percent", minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
  const impliedRatio = (risk) => (risk === null ? NaN : (1 - risk) / risk);

  function show() {
    const at = threshold.valueAsNumber;
    const price = data.ratios[ratio.valueAsNumber];
    const [tp, fp, fn, tn] = [data.tp[at], data.fp[at], data.fn[at], data.tn[at]];
    const rows = tp + fp + fn + tn;
    const readings = {
      threshold: String(data.thresholds[at]),
      ratio: figure(price),
      tp: count(tp),
      fp: count(fp),
      fn: count(fn),
      tn: count(tn),
      recall: percent(tp / (tp + fn)),
      precision: percent(tp / (tp + fp)),
      flagged: percent((tp + fp) / rows),
      cost: figure((fp + price * fn) / rows),
    };
    for (const [name, risks] of Object.entries(data.risks)) {
      readings[name] = figure(impliedRatio(risks[at]));
    }
    for (const element of explorer.querySelectorAll("[data-shows]")) {
      element.textContent = readings[element.dataset.shows];
    }
    threshold.setAttribute("aria-valuetext", readings.threshold);
    ratio.setAttribute("aria-valuetext", readings.ratio);
    cursor.setAttribute("transform", `translate(${stops[at]})`);
  }

  function moveToBreakEven() {
    const risks = data.risks.fitted ?? data.risks.stated;
    if (!risks) return;
    const breakEven = 1 / (1 + data.ratios[ratio.valueAsNumber]);
    const pays = (risk) => risk >= breakEven;
    const first = data.reverse ? risks.findLastIndex(pays) : risks.findIndex(pays);
    threshold.value = first >= 0 ? first : data.reverse ? 0 : threshold.max;
  }

  threshold.addEventListener("input", show);
  ratio.addEventListener("input", () => {
    moveToBreakEven();
    show();
  });
  cursor.setAttribute("visibility", "visible");
  explorer.classList.add("live");
  show();
})();
