"""Each model by itself: its metrics, its verdict and its reliability."""

from collections.abc import Mapping

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.records import Record, Table
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panel, Panels, in_rows
from calibrant.report.drawing.styles import REFERENCE
from calibrant.report.numbers import number
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.bins import VerdictBins, verdict_bins
from calibrant.sections.audit.verdict.headline import Verdict, verdict_on
from calibrant.sections.audit.verdict.rule import significance_for
from calibrant.sections.audit.words import PROBABILITIES
from calibrant.sections.comparison.study import WHICH, ComparisonStudy
from calibrant.sections.section import Section


class Model(Record):
    """`threshold` is where its cost is taken, and `reverse` whether low means risky in it."""

    _named_by = "name"
    name: str
    threshold: float | None
    metrics: Mapping[str, Estimate]
    verdict: Verdict
    bins: VerdictBins
    reverse: bool = False


class Models(Table[Model], Section):
    """A row for each model, in the order given."""

    def view(self, comparison: cb.Comparison, /) -> Blocks:
        yield from (Answer(model.name, model.verdict.sentence, shown=Shown.PAGE) for model in self)
        titles, costs = comparison.titles, comparison.settings.costs
        rows = [["model", *titles.values(), "verdict"]]
        for model in self:
            figures = (number(model.metrics[key].value, 5) for key in titles)
            rows.append([model.name, *figures, model.verdict.status])
        falling = [model.name for model in self if model.reverse]
        notes = [f"Low means risky in {', '.join(falling)}."] if falling else []
        if costs and "cost" in titles:
            prices = f"a false alarm at {costs.fp_cost:g} and a miss at {costs.fn_cost:g}"
            cuts = ", ".join(dict.fromkeys(f"{m.threshold}{' down' * m.reverse}" for m in self))
            prices = "costs by row" if costs.by_row else prices
            notes.append(f"Cost is per row, with {prices}, flagging from {cuts}.")
        if comparison.data.classes:
            notes.append("The ECE and the verdict are of the top label, and the AUC is a mean.")
        yield TextTable(WHICH, "Each model", rows, notes, (0, len(titles) + 1))

    def _reliability(self, comparison: cb.Comparison) -> Blocks:
        if self[0].bins:
            caption = (
                "Calibrated scores lie on the diagonal. Each point is a bin, with its area by "
                f"count and a {comparison.settings.level} interval."
            )
            title = "Reliability of each model"
            yield Chart("reliability", PROBABILITIES, title, caption, self._draw, is_wide=True)
            yield Method("Verdicts", self[0].verdict.rule)

    def _draw(self, width: float) -> Panels:
        values = [value for model in self for value in model.bins._reach]
        x = risk_axis("Predicted probability", values, self[0].verdict.is_rare)
        columns, panels = 1 if width < 600 else 2 if len(self) in (2, 4) else 3, []
        for model in self:
            y = x.titled(f"{model.name}: {model.verdict}")
            panels.append(panel := Panel(x, y, width / columns, 0.7 * width / columns))
            panel.diagonal(REFERENCE, "calibrated")
            model.bins._draw(panel, "observed event rate")
        return in_rows(panels, columns)


def find_models(study: ComparisonStudy) -> Models:
    plan, rows = study.plan, []
    for place, evidence in enumerate(study.models):
        metrics = {key: study.metrics[place][key] for key in study.titles}
        judged = (
            verdict_on(evidence, plan.limits, significance_for(evidence.confidence), study.words),
            verdict_bins(evidence),
        )
        name, threshold = plan.names[place], study.thresholds[place]
        rows.append(Model(name, threshold, metrics, *judged, evidence.tally.form.reverse))
    return Models(rows)
