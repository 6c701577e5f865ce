"""The settings of an audit, and the evidence that they call for."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from calibrant.auditing import reliability, verdict
from calibrant.auditing.goal import SEARCH_RESOLUTION, Goal
from calibrant.documents import Document
from calibrant.errors import require_between
from calibrant.evidence.gather import Request
from calibrant.evidence.grids import scores_at
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.stored import StoredPolicy
from calibrant.stats.decisions import worth
from calibrant.stats.decisions.objectives import FBeta
from calibrant.stats.reliability.bins import Binning, adaptive_bin_edges


@dataclass(frozen=True, eq=False)
class Plan:
    """What to audit and how. With a `reading`, it is that map's probabilities that are judged."""

    goal: Goal = field(default_factory=lambda: Goal(FBeta()))
    reading: CalibrationMap | None = None
    tolerance: float = 0.1
    n_bins: int = 10
    resampling: Resampling = field(default_factory=Resampling)
    segment_columns: tuple[str, ...] = ()
    period: str = "month"
    asset_correlation: float = 0.0
    reading_options: Document = field(default_factory=dict)
    words: verdict.Words = verdict.BINARY
    policy: StoredPolicy | None = None

    def __post_init__(self) -> None:
        require_between("tolerance", self.tolerance, *verdict.TOLERANCES)
        require_between("asset_correlation", self.asset_correlation, 0, 0.9)
        Binning(self.n_bins)

    @property
    def threshold(self) -> float | None:
        return self.goal.current

    def request(self, scale: Scale) -> Request:
        edges = self.goal.edges
        request = Request(
            self.resampling, edges, resolution=SEARCH_RESOLUTION, digests=self.policy is not None
        )
        if scale == "raw":
            return request
        return replace(
            request,
            edges=np.append(edges, scores_at(np.arange(1, self.n_bins) / self.n_bins, scale)),
            more_edges=partial(_data_edges, self.n_bins),
            means=reliability.EXACT_MEANS,
        )

    def settings(self) -> Document:
        shown = ("threshold", "tolerance", "n_bins", "asset_correlation")
        chosen = {name: getattr(self, name) for name in shown} | {"grid": self.goal.grid}
        return chosen | vars(self.resampling) | self.reading_options


def _data_edges(n_bins: int, tally: Tally) -> Floats:
    risks = scores_at(worth.risk_thresholds(tally), tally.scale)
    quantiles = Binning(n_bins, "quantile").edges(tally)
    return np.concatenate([adaptive_bin_edges(tally), quantiles, risks])
