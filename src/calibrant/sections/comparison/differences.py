"""The paired difference between each two models, in each metric."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations

import calibrant as cb
from calibrant.records import Record, Table
from calibrant.report.blocks import EVIDENCE, Blocks, Method, TextTable
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panels
from calibrant.report.numbers import capitalized, number, p_value, span
from calibrant.sections.comparison.study import WHICH, ComparisonStudy
from calibrant.sections.gaps import draw_gaps
from calibrant.sections.section import Section
from calibrant.stats.paired import Difference


class Pair(Record):
    """In each metric, `model` less `against`. The p-values are not adjusted."""

    model: str
    against: str
    metrics: Mapping[str, Difference]


class Differences(Table[Pair], Section):
    """A row for each two models."""

    def view(self, comparison: cb.Comparison, /) -> Blocks:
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
        by_title = {
            f"{capitalized(title)} ({'higher' if key == 'roc_auc' else 'lower'} is better)": {
                pair.model: pair.metrics[key] for pair in pairs
            }
            for key, title in titles.items()
        }
        return draw_gaps(by_title, width)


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
