"""For many classes, what deciding by least expected cost saves over taking the likeliest."""

from collections.abc import Iterator
from functools import partial

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample
from calibrant.policy.multiclass import least_cost
from calibrant.policy.scales import Floats
from calibrant.records import Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.wording import with_interval
from calibrant.sections.audit.study import ClassStudy
from calibrant.sections.section import Section
from calibrant.stats.multiclass import losses


class Decisions(Record, Section):
    """The `cost` a row of least-cost decisions, and what they have `saved`."""

    sentence: str
    cost_matrix: tuple[tuple[float, ...], ...]
    cost: Estimate
    saved: Estimate
    decisions_changed: int

    def view(self, report: object, /) -> Blocks:
        yield Answer("Decisions", self.sentence)


def _lines(matrix: Floats, chunk: ClassSample) -> Iterator[tuple[str, Floats]]:
    decided, weights = least_cost(chunk.probabilities, matrix), chunk.rows.weights
    yield "cost", (cheapest := matrix[chunk.truth, decided])
    yield "saved", matrix[chunk.truth, chunk.likeliest] - cheapest
    yield "changed", (decided != chunk.likeliest) / (1 if weights is None else weights)


def find_decisions(study: ClassStudy) -> Decisions | None:
    if (matrix := study.cost_matrix) is None:
        return None
    means = losses.class_means(study.classes, study.evidence, partial(_lines, matrix))
    cost, saved = means.estimate("cost"), means.estimate("saved")
    rows = round(means.value("changed") * study.evidence.tally.total)
    sentence = (
        f"Least-cost decisions cost {with_interval(cost)} a row, saving "
        f"{with_interval(saved, 2)} over the likeliest class; they differ on {rows:,} rows."
    )
    return Decisions(sentence, tuple(map(tuple, matrix.tolist())), cost, saved, rows)
