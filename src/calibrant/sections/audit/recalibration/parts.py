"""Whether one map for all rows would mend the parts that fail."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibrant.evidence.resampling import Evidence
from calibrant.sections.audit.grades import judged_grades
from calibrant.sections.audit.parts.classes import judged_classes
from calibrant.sections.audit.parts.periods import judged_periods
from calibrant.sections.audit.parts.segments import judged_segments
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.study import ClassStudy, Study
from calibrant.sections.audit.verdict.figures import measure
from calibrant.sections.audit.verdict.rule import judge
from calibrant.sections.section import Section
from calibrant.stats.reliability.bins import adaptive_bins
from calibrant.stats.reliability.calibration_error import perfect_model_ece
from calibrant.stats.reliability.significance import calibration_test

# The name of a family's parts in a sentence, and the grouping of the rows that makes them.
GROUPINGS = {"segment": "by", "period": "date", "grade": "grade"}
_JUDGES: Mapping[str, Callable[[Study], Section]] = {
    "segment": judged_segments,
    "period": judged_periods,
    "grade": judged_grades,
}
Remapped = Callable[[str], Iterable[tuple[Key, Evidence]]]


class AfterMap(NamedTuple):
    """The parts that are `unmended`, by family, and the `share` of their families' error left."""

    unmended: Mapping[str, tuple[str, ...]]
    share: float


NOTHING_TO_MEND = AfterMap({}, math.nan)


def after_map(study: Study, remapped: Remapped) -> AfterMap:
    """`remapped` gives the parts of a family, with the map's probabilities as their scores."""
    unmended, shares, tests = {}, [], SubgroupTests(study)
    for noun, before in _failing_families(study):
        names, left = [], 0.0
        for key, part in remapped(noun):
            # The map has been fitted to the economy, which is then no excuse.
            part = replace(part, asset_correlation=0, levelled=None)
            left += _misplaced(part)
            if _is_wrong(part, tests, len(before)):
                names.append(", ".join(key))
        if names:
            unmended[noun] = tuple(names)
            shares.append(left / max(sum(before), 1e-300))
    return AfterMap(unmended, max(shares, default=math.nan))


def _failing_families(study: Study) -> Iterator[tuple[str, Collection[float]]]:
    """Each with the weight of events that its parts misplace as they are."""
    for noun, find in _JUDGES.items():
        if study.is_grouped(GROUPINGS[noun]) and find(study).objection():
            yield noun, list(map(_misplaced, SubgroupTests(study).groups(GROUPINGS[noun]).values()))
    if isinstance(study, ClassStudy) and (classes := judged_classes(study)).problem:
        yield "class", [part.estimated_error * part.rarer_rate * part.weight for part in classes]


def _misplaced(part: Evidence) -> float:
    bins = adaptive_bins(part)
    noise = perfect_model_ece(bins) * part.cells.total
    return math.sqrt(max(np.abs(bins.residuals).sum() ** 2 - noise**2, 0))


def _is_wrong(part: Evidence, tests: SubgroupTests, size: int) -> bool:
    """Surely off, and more likely than not by too much: a cure must do better than be unproven."""
    if not calibration_test(part).p_value * size <= 1 - part.confidence:
        return False
    limits = tests.study.plan.limits
    found = judge(measure(part, limits), limits, tests.significance / size)
    return bool(found.failed or found.suspect or found.size > limits.tolerance)
