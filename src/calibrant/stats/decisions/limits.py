"""Where a limit on a rate is kept, with any assurance, and how sure the edge of that is."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, ratio
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.confusion import all_cuts, confusion
from calibrant.stats.decisions.objectives import Constraint, Objective
from calibrant.stats.rates import critical_normal


@dataclass(frozen=True, eq=False)
class LimitCheck:
    """`cluster_effect` is what clusters do to the variance of the limited rate.

    Censored rows raise alerts too, so a limit on those is kept on the whole `cohort`.
    """

    limit: Constraint
    cluster_effect: float = 1.0
    cohort: Tally | None = None

    def holds(self, tally: Tally, cuts: Floats | None) -> Any:
        """At each of these thresholds, or else at each of `all_cuts`."""
        if self.limit.assurance is None:
            return self.limit.is_kept(confusion(*self._counted(tally, cuts)))
        return self.limit.assured(*self._effective(tally, cuts))

    def _counted(self, tally: Tally, cuts: Floats | None) -> tuple[Tally, Floats | None]:
        if self.cohort is None:
            return tally, cuts
        return self.cohort, all_cuts(tally) if cuts is None else cuts

    def _effective(self, tally: Tally, cuts: Floats | None) -> tuple[Any, Any]:
        """The rate's numerator and denominator, as so many plain rows as vary as much."""
        name, unit = self.limit.rate, self.cluster_effect
        tally, cuts = self._counted(tally, cuts)
        hits, rows = confusion(tally, cuts).parts(name)
        if tally.moments is not None:
            of_hits, of_all = confusion(tally.reweighted(*tally.squares), cuts).parts(name)
            # A side with few rows may lack the heavy ones, so it counts as at least the usual.
            usual, rate = ratio(of_all, rows), ratio(hits, rows)
            sides = np.fmax(ratio(of_hits, hits), usual), ratio(of_all - of_hits, rows - hits)
            unit *= np.fmax((1 - rate) * sides[0] + rate * np.fmax(sides[1], usual), 1e-300)
        return hits / unit, rows / unit

    def for_rows(self, evidence: Evidence) -> LimitCheck:
        if evidence.cohort and self.limit.rate == "alert_rate":
            everyone = evidence.all_decided
            return replace(self._under_clusters(everyone), cohort=everyone.tally)
        return self._under_clusters(evidence)

    def _under_clusters(self, evidence: Evidence) -> LimitCheck:
        """Knowing what the clusters cost the rate, near where its limit is met."""
        limit, cells = self.limit, evidence.cells
        if evidence.cluster_table is None:
            return self
        kept = limit.loosest(limit.is_kept(confusion(cells)))
        if kept is None:
            return replace(self, cluster_effect=cells.design_effect)
        cut = all_cuts(cells)[kept : kept + 1]
        hits, rows = (each[:, 0] for each in confusion(evidence.buckets, cut).parts(limit.rate))
        rate, (_, plain_rows) = hits.sum() / rows.sum(), self._effective(cells, cut)
        variance = ((hits - rate * rows) ** 2).sum() * (evidence.inflation / rows.sum()) ** 2
        effect = np.fmax(ratio(variance * plain_rows[0], rate * (1 - rate)), 1)
        # Few clusters tell their own variance poorly, which Student's t allows for.
        level = max(limit.assurance or 0.5, 0.6)
        widening = evidence.critical_value(level) / critical_normal(2 * level - 1)
        return replace(self, cluster_effect=float(np.nan_to_num(effect, posinf=1)) * widening**2)

    def edge(self, evidence: Evidence, grid: Floats | None) -> Floats:
        """The thresholds from where the limit is surely kept to where it is surely broken."""
        limit, tally = self.limit, evidence.tally
        candidates = all_cuts(tally) if grid is None else grid
        least, most = limit.slack_bounds(*self._effective(tally, grid), evidence.critical_value())
        sure, possible = limit.loosest(least >= 0), limit.loosest(most >= 0)
        strictest = 0 if limit.rate == "recall" else len(candidates) - 1
        ends = sorted(strictest if index is None else index for index in (sure, possible))
        # The limit is met somewhere between two neighbouring scores.
        span: Floats = candidates[np.clip([ends[0] - 1, ends[1] + 1], 0, len(candidates) - 1)]
        return span


def checks_of(objective: Objective) -> tuple[LimitCheck, ...]:
    """Limits that are to hold together share the risk that the assurance leaves."""
    limits = objective.limits
    return tuple(
        LimitCheck(replace(limit, assurance=1 - (1 - limit.assurance) / len(limits)))
        if limit.assurance and len(limits) > 1
        else LimitCheck(limit)
        for limit in limits
    )
