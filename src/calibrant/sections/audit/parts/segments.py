"""A verdict for each segment."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

import calibrant as cb
from calibrant.evidence.memo import once
from calibrant.records import Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.wording import rough_percent
from calibrant.sections.audit.parts import charts, section, sentences
from calibrant.sections.audit.parts.subgroups import Part, SubgroupTests
from calibrant.sections.audit.study import Study
from calibrant.stats.reliability.significance import SMALLEST_P

SEGMENTS = "Is every segment calibrated?"


class Together(Record):
    """Fisher's combination, which finds errors spread over many small, independent segments."""

    p_value: float
    relative_error: float
    noise_level: float


class Segments(section.Parts):
    """A row for each combination of the values of `columns`, the worst first."""

    columns: tuple[str, ...]
    together: Together | None

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Segments", self.sentence)
        family = "segments", SEGMENTS, "segment", self.rows, audit.settings.level
        yield from self._in_turn(audit, charts.diagrams(*family), charts.forest(*family))
        yield self._table(SEGMENTS, "segment", ", ".join(self.columns))


def find_segments(study: Study) -> Segments | None:
    return judged_segments(study) if study.is_grouped("by") else None


@once
def judged_segments(study: Study) -> Segments:
    tests, plan = SubgroupTests(study), study.plan
    rows = section.worst_first(tests.parts("by"))
    together = (
        None
        if study.data.clustered or plan.asset_correlation or plan.limits.one_sided
        else _together(rows)
    )
    problem = sentences.problem_of(rows, "segment")
    if together and not problem:
        excess = together.relative_error - together.noise_level
        if excess > plan.limits.tolerance and together.p_value <= tests.significance:
            problem = (
                f"taken together the segments are off by about {rough_percent(excess)} of "
                "their event rates, though no single one stands out"
            )
    failures = sentences.failures_of(rows, "segment", study.words) or problem
    sentence = sentences.summary(rows, "segment", failures)
    return Segments(sentence, problem, rows, plan.segment_columns, together)


def _together(parts: Sequence[Part]) -> Together | None:
    tested = [part for part in parts if not math.isnan(part.p_value)]
    if not tested:
        return None
    shares = [part.rarer_rate * part.weight for part in tested]
    surprise = -2 * sum(math.log(part.unadjusted_p_value) for part in tested)
    return Together(
        max(float(scipy.special.chdtrc(2 * len(tested), surprise)), SMALLEST_P),
        float(np.average([part.relative_error for part in tested], weights=shares)),
        float(np.average([part.noise_level for part in tested], weights=shares)),
    )
