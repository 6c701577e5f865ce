"""The parts of a page that have sliders: their controls, and the data that their scripts read."""

from collections.abc import Iterable

from calibrant.report.blocks import Flipbook, ThresholdExplorer
from calibrant.report.drawing.svg import inline
from calibrant.report.markup import Content, Markup, tag
from calibrant.report.page.exhibits import COLUMN_WIDTH, Exhibits, definitions, side_by_side

_MOST_BYTES = 1_200_000
_READOUTS = {
    "recall": "Recall",
    "precision": "Precision",
    "flagged": "Share flagged",
    "cost": "Cost a row, in false alarms",
}
_ADVICE = (
    "Move the threshold to see what it would have done on these rows. Move the cost of a miss, and "
    "the threshold follows to where flagging a row breaks even."
)


def threshold_explorer(block: ThresholdExplorer, exhibits: Exhibits) -> Markup:
    implied = {key: f"Implied ratio, {name}" for key, (name, _) in block.risks.items()}
    readouts = (_READOUTS | implied).items()
    listed = (tag("div", tag("dt", text), tag("dd", data_shows=key)) for key, text in readouts)
    header = tag("tr", tag("td"), tag("th", "flagged"), tag("th", "not flagged"))
    counts = (
        tag("tr", tag("th", outcome, class_="text"), (tag("td", data_shows=key) for key in keys))
        for outcome, keys in (("events", ("tp", "fn")), ("non-events", ("fp", "tn")))
    )
    controls = [
        _slider("threshold", "Threshold", len(block.series["thresholds"]), block.start),
        _slider("ratio", "Cost of a miss, in false alarms", len(block.ratios), block.price),
        tag("table", tag("thead", header), tag("tbody", counts)),
        tag("dl", listed, class_="readings"),
    ]
    risks = {key: values for key, (_, values) in block.risks.items()}
    data = {"risks": risks, "reverse": block.reverse, "ratios": block.ratios}
    return tag(
        "div",
        tag("h3", "Try another threshold"),
        tag("p", _ADVICE, class_="advice on-screen"),
        side_by_side(exhibits.figure(block.chart), tag("div", controls, class_="controls")),
        exhibits.script("explorer", {**block.series, **data}),
        id="explorer",
    )


def flipbook(block: Flipbook, exhibits: Exhibits) -> Markup:
    frames = block.frames
    drawn = [inline(frame.chart, COLUMN_WIDTH) for frame in frames]
    stops = list(range(len(frames)))
    # A curve with many minima takes many points to draw, so it gets fewer stops.
    while len(stops) > 3 and sum(len(drawn[stop]) for stop in stops) > _MOST_BYTES:
        stops = sorted({*stops[::2], block.start})
    start = stops.index(block.start)

    def in_turn(contents: Iterable[Content]) -> list[Markup]:
        return [
            tag("div", content, data_frame=place, hidden=None if place == start else "")
            for place, content in enumerate(contents)
        ]

    readouts = in_turn(
        [definitions(frame.entries, "infima"), (tag("p", n, class_="note") for n in frame.notes)]
        for frame in map(frames.__getitem__, stops)
    )
    beside = tag("div", _slider("eta", block.label, len(stops), start), readouts, class_="beside")
    return tag(
        "div",
        side_by_side(exhibits.figure(block.chart, in_turn(drawn[stop] for stop in stops)), beside),
        exhibits.script("eta", {"labels": [frames[stop].label for stop in stops]}),
        id="explorer",
    )


def _slider(name: str, label: str, stops: int, start: int) -> Markup:
    # A browser would otherwise move the slider back to where it was left, and tell no script.
    steps = {"min": 0, "max": stops - 1, "value": start, "autocomplete": "off"}
    control = tag("input", type="range", id=name, **steps)
    said = tag("label", label, tag("b", data_shows=name), for_=name)
    return tag("div", said, control, class_="slider")
