"""For many classes, what deciding by least expected cost saves over taking the likeliest."""

from calibrant.evidence.estimate import Estimate
from calibrant.policy.multiclass import least_cost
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


def find_decisions(study: ClassStudy) -> Decisions | None:
    if (matrix := study.cost_matrix) is None:
        return None
    sample = study.sample
    likeliest = least_cost(sample.probabilities, None)
    cheapest = losses.decision_costs(sample, matrix)
    cost = losses.mean_estimate(sample, study.evidence, cheapest)
    saved = losses.mean_estimate(sample, study.evidence, matrix[sample.truth, likeliest] - cheapest)
    changed = least_cost(sample.probabilities, matrix) != likeliest
    rows = int(changed.sum() if sample.rows.counts is None else sample.rows.counts @ changed)
    sentence = (
        f"Least-cost decisions cost {with_interval(cost)} a row, saving "
        f"{with_interval(saved, 2)} over the likeliest class; they differ on {rows:,} rows."
    )
    return Decisions(sentence, tuple(map(tuple, matrix.tolist())), cost, saved, rows)
