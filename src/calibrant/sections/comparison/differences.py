"""The paired difference between each two models, in each metric."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations

import calibrant as cb
from calibrant.records import Record, Table
from calibrant.report.blocks import EVIDENCE, Blocks, Method, TextTable
from calibrant.report.drawing.axes import slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker, in_rows
from calibrant.report.drawing.styles import MAIN, REFERENCE
from calibrant.report.numbers import capitalized, number, p_value, span, with_span
from calibrant.sections.comparison.study import WHICH, ComparisonStudy
from calibrant.sections.section import Section
from calibrant.stats.paired import Difference


class Pair(Record):
    """In each metric, `model` less `against`. The p-values are not adjusted."""

    model: str
    against: str
    metrics: Mapping[str, Difference]


class Differences(Table[Pair], Section):
    """A row for each two models."""

    def view(self, comparison: "cb.Comparison", /) -> Blocks:
        first, titles, settings = self[0].against, comparison.titles, comparison.settings
        caption = (
            f"Each model less {first}, on the same rows, with a paired {settings.level} interval. "
            "One that crosses zero could be noise."
        )
        draw = partial(self._draw, titles)
        yield Chart("differences", WHICH, f"Differences from {first}", caption, draw, True)
        for pair in self:
            rows, gaps = [["metric", "difference", f"{settings.level} interval", "p"]], pair.metrics
            for key, gap in gaps.items():
                figures = number(gap.value, 5), span(gap.low, gap.high, 5), p_value(gap.p_value)
                rows.append([titles[key], *figures])
            has_some = any(gap.has_interval for gap in gaps.values())
            lack = "No interval where" if has_some else "No intervals:"
            notes = {f"{lack} {gap.reason}.": None for gap in gaps.values() if gap.reason}
            yield TextTable(EVIDENCE, f"{pair.model} less {pair.against}", rows, list(notes))
        intervals = settings.of_intervals(comparison.data.clustered)
        yield Method("Intervals", f"{intervals} Differences are paired, row by row.")

    def _draw(self, titles: Mapping[str, str], width: float) -> Panels:
        pairs = [pair for pair in self if pair.against == self[0].against]
        columns, panels = 2 if width > 600 else 1, []
        for key, title in titles.items():
            gaps = [pair.metrics[key] for pair in pairs]
            reach = spanning("", [abs(end) for g in gaps for end in (g.value, g.low, g.high)]).high
            title = f"{capitalized(title)} ({'higher' if key == 'roc_auc' else 'lower'} is better)"
            y = slots([pair.model for pair in pairs], title, downward=True)
            x = spanning("", [-reach, reach])
            panel = Panel(x, y, width / columns, ROW_HEIGHT * len(pairs))
            panel.bottom += 14
            panel.upright(0, REFERENCE)
            for place, gap in enumerate(gaps):
                label = "clear of zero" if gap.lacks_zero else "could be noise"
                style = MAIN._replace(hollow=not gap.lacks_zero)
                panel.add(Whisker([gap.low, gap.high], [place, place], MAIN))
                panel.add(Point(gap.value, place, style, label, 4.5, with_span(gap, 5)))
            panels.append(panel)
        return in_rows(panels, columns)


def find_differences(study: ComparisonStudy) -> Differences:
    names, difference = study.plan.names, study.pairing.difference
    return Differences(
        Pair(
            names[second],
            names[first],
            {key: difference(second, first, key) for key in study.titles},
        )
        for first, second in combinations(range(len(names)), 2)
    )
