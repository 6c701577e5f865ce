"""Rival models on the same rows: their evidence, and the pairing of their metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from calibrant.errors import require_between
from calibrant.evidence.gather import Request, gather_parts
from calibrant.evidence.grids import scores_at
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.sections.audit.plan import TOLERANCES
from calibrant.stats import shortcuts
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.paired import Pairing, by_model
from calibrant.stats.reliability.bins import Binning, adaptive_bin_edges
from calibrant.stats.reliability.limits import Limits

MAX_MODELS = 20
WHICH = "Which model is better?"
_TITLES = {
    "brier": "Brier score",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "ece": "ECE",
    "cost": "cost",
}


@dataclass(frozen=True)
class ComparisonPlan:
    """Without `costs`, both mistakes cost 1; without `thresholds`, costs set them at face value."""

    names: Sequence[str]
    costs: Cost | None
    thresholds: Sequence[float] | None
    limits: Limits
    binning: Binning
    resampling: Resampling

    def __post_init__(self) -> None:
        require_between("The number of models", len(self.names), 2, MAX_MODELS, whole=True)
        require_between("tolerance", self.limits.tolerance, *TOLERANCES)


class ComparisonStudy:
    """`titles` has the metrics that these scores have."""

    def __init__(self, source: Source, plan: ComparisonPlan) -> None:
        self.plan, self.costs = plan, plan.costs or Cost(1.0, 1.0)
        scale, request, cut = source.first_chunk().scale, Request(plan.resampling), None
        if scale != "raw":
            edges = partial(_edges, plan.binning)
            request = Request(plan.resampling, more_edges=edges, means=shortcuts.MEANS)
            cut = float(scores_at([self.costs.break_even_risk], scale)[0])
        gathered = gather_parts(source, request, by_model)
        self.models: list[Evidence] = [gathered[place] for place in range(len(plan.names))]
        self.thresholds: Sequence[float | None] = plan.thresholds or [
            None if cut is None else float(model.tally.form.stated(cut)) for model in self.models
        ]
        self.pairing = Pairing(source, self.models, plan.binning, self.costs, self.thresholds)
        self.titles = {key: title for key, title in _TITLES.items() if key in self.pairing.measures}


def _edges(binning: Binning, tally: Tally) -> Floats:
    return np.append(binning.edges(tally), adaptive_bin_edges(tally))
