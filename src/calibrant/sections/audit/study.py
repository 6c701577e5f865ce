"""The evidence that an outcome kind gives an audit's sections to work from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from calibrant.evidence.censoring.weighing import Weighing
from calibrant.evidence.census import Population
from calibrant.evidence.gather import (
    Division,
    EvidenceByPart,
    Request,
    gather_each,
    gather_parts,
    whole,
)
from calibrant.evidence.grids import display_thresholds
from calibrant.evidence.memo import remembered
from calibrant.evidence.multiclass import ClassSource
from calibrant.evidence.resampling import FOLDS, Evidence
from calibrant.evidence.source import Source, by_group, only_groups, through, viewed
from calibrant.policy.scales import Floats
from calibrant.sections.audit.cautions import Cautions
from calibrant.sections.audit.description import Description
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.words import Words
from calibrant.stats.held_out import HoldOut
from calibrant.stats.multiclass.metrics import Ranks
from calibrant.stats.reliability.limits import total_p_value

FAMILIES = ("by", "date", "grade")


def gather_with_groups(rows: Source, plan: Plan) -> tuple[Evidence, dict[str, EvidenceByPart]]:
    """In the same passes. Censored rows are weighed anew for each grouping, so theirs must wait."""
    first = rows.first_chunk()
    names = [name for name in FAMILIES if name in first.groupings and first.uplifts is None]
    groupings = [Division(plan.request_of_parts, partial(by_group, name)) for name in names]
    together, *groups = gather_each(rows, [Division(plan.request(first.scale), whole), *groupings])
    return together[None], dict(zip(names, groups, strict=True))


@dataclass(frozen=True, eq=False)
class ScoreStudy:
    """Rows that have no outcomes yet."""

    plan: Plan
    population: Population
    data: Description
    cautions: Cautions

    def is_grouped(self, grouping: str) -> bool:
        return grouping in self.population.source.first_chunk().groupings


class Unjudged(NamedTuple):
    """A part that has no outcomes to judge by. Its `evidence` has the events seen so far.

    Those may be so many that it `is_over` its forecast already.
    """

    evidence: Evidence
    reason: str
    is_over: bool


@dataclass(frozen=True, eq=False)
class Study:
    """What every kind gives: the `rows` whose scores the verdict judges, and their `evidence`.

    `groups` has the parts of any groupings that were gathered along with it.
    """

    plan: Plan
    rows: Source
    evidence: Evidence
    groups: Mapping[str, EvidenceByPart]
    data: Description
    cautions: Cautions
    words: Words
    validation: object

    @property
    def families(self) -> int:
        """In how many ways the rows are divided into parts that can overrule the verdict."""
        return sum(map(self.is_grouped, FAMILIES)) + bool(self.plan.features)

    @property
    def has_probabilities(self) -> bool:
        return self.evidence.tally.scale != "raw"

    @property
    def flagged_from(self) -> Floats:
        """Where the flagged rows begin, among the scores that the verdict judges."""
        return np.empty(0)

    @property
    def judged_by(self) -> str:
        return "validation" if self.validation is not None else f"{FOLDS}-fold cross-fitting"

    def is_grouped(self, grouping: str) -> bool:
        return grouping in self.rows.first_chunk().groupings

    def rows_by(self, grouping: str) -> Source:
        """The rows of the parts that can be judged."""
        return self.rows

    def unjudged(self, grouping: str) -> dict[tuple[str, ...], Unjudged]:
        return {}


@dataclass(frozen=True, eq=False)
class BinaryStudy(Study):
    """`scores` are the rows before any map in use, which `split` has to fit and to judge on."""

    scores: Source
    validation: Source | None
    split: HoldOut

    @property
    def population(self) -> Population:
        return Population(self.scores, self.split.evidence)

    @cached_property
    def grid(self) -> Floats:
        """Round thresholds, among the user's own scores."""
        return display_thresholds(self.split.evidence.tally)

    @property
    def cut(self) -> float | None:
        """The threshold in use, among the rising scores."""
        current = self.plan.goal.current
        return None if current is None else self.split.evidence.tally.form.mirrored(current)

    @property
    def flagged_from(self) -> Floats:
        cuts = np.array([] if self.cut is None or np.isinf(self.cut) else [self.cut])
        return self.plan.map_in_use.evaluate(cuts) if self.plan.map_in_use else cuts

    @property
    def has_both_outcomes(self) -> bool:
        judged, training = self.split.evidence, self.split.training
        return judged.tally.has_both_outcomes and training.tally.has_both_outcomes


@dataclass(frozen=True, eq=False)
class CensoredStudy(BinaryStudy):
    weighing: Weighing

    @property
    def population(self) -> Population:
        return self.weighing.population(self.split.evidence)

    def rows_by(self, grouping: str) -> Source:
        def weighed(_: Study) -> Source:
            return through(self.weighing.for_judging(grouping), self.plan.map_in_use)

        return remembered(self, f"rows by {grouping}", weighed)

    def unjudged(self, grouping: str) -> dict[tuple[str, ...], Unjudged]:
        if not (reasons := self.weighing.unjudged(grouping)):
            return {}
        rows = viewed(self.weighing.plain, partial(only_groups, grouping, frozenset(reasons)))
        rows = through(rows, self.plan.map_in_use)
        parts: dict[Any, Evidence] = gather_parts(rows, Request(), partial(by_group, grouping))
        names = partial(self.evidence.remarks.names, grouping)
        limits, found = self.plan.limits._replace(one_sided=True), {}
        for key, part in parts.items():
            p_value = 1 if part.cluster_shortage else total_p_value(part, limits)
            is_over = p_value * len(parts) <= (1 - self.evidence.confidence) / 2
            reason = reasons[key] + ", but it has more events already than were forecast" * is_over
            found[names(key)] = Unjudged(part, reason, is_over)
        return found


@dataclass(frozen=True, eq=False)
class ClassStudy(Study):
    """The verdict judges the top label of the scores for the `classes`."""

    classes: ClassSource
    validation: ClassSource | None
    cost_matrix: Floats | None
    ranks: Ranks

    @property
    def families(self) -> int:
        return super().families + 1
