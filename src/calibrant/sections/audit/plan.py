"""The settings of an audit: as it is to be run, and as its result records them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from calibrant.errors import require_between
from calibrant.evidence.census import Population
from calibrant.evidence.gather import Request
from calibrant.evidence.grids import scores_at
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.stored import StoredPolicy
from calibrant.records import Absent, Record, sparse
from calibrant.report.blocks import Blocks, Provenance
from calibrant.report.numbers import exact_percent
from calibrant.report.wording import spelled_out
from calibrant.sections.audit.description import Description
from calibrant.sections.section import Section
from calibrant.stats import shortcuts
from calibrant.stats.decisions.goal import SEARCH_RESOLUTION, Goal
from calibrant.stats.decisions.worth import risk_thresholds
from calibrant.stats.reliability.bins import Binning, adaptive_bin_edges
from calibrant.stats.reliability.limits import Limits

TOLERANCES = (1e-4, 1)


class Told(Record, kw_only=True):
    """What the user said of the model's training and of the labels."""

    trained_with: str | Absent = sparse()
    prevalence: tuple[float, ...] | str | Absent = sparse()
    negatives_kept: str | float | Absent = sparse()
    class_weight: Mapping[str, float] | Absent = sparse()
    pos_label: str | float | Absent = sparse()


class Options(Record, Section, kw_only=True):
    """The options that every result with intervals records, and its seed."""

    n_bins: int
    n_resamples: int
    confidence: float
    random_state: int

    @property
    def level(self) -> str:
        """The confidence of the intervals, as a percentage."""
        return exact_percent(self.confidence)

    def of_intervals(self, is_clustered: bool) -> str:
        return (
            f"Intervals are at {self.level} and take the {'clusters' if is_clustered else 'rows'} "
            f"to be independent; those that resample use {self.n_resamples:,} replicates."
        )

    def view(self, report: object, /) -> Blocks:
        yield Provenance("Settings", spelled_out(self.to_dict()))


class Settings(Told, Options, kw_only=True):
    """The options that the audit was run with."""

    threshold: float | None
    tolerance: float
    one_sided: bool = False
    asset_correlation: float
    grid: Floats | None


@dataclass(frozen=True, eq=False)
class Plan:
    """What to audit and how. With a `map_in_use`, it is that map's probabilities that are judged.

    A `policy` under audit brings that map or, as a `class_policy`, its own for many classes.
    """

    goal: Goal
    map_in_use: CalibrationMap | None
    limits: Limits
    n_bins: int
    resampling: Resampling
    period: str
    asset_correlation: float
    cost_matrix: ArrayLike | None
    is_top_label: bool
    policy: StoredPolicy | None
    class_policy: MulticlassPolicy | None
    review_cost: float | None = None
    segment_columns: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    reference: tuple[Population, Description] | None = None

    def __post_init__(self) -> None:
        require_between("tolerance", self.limits.tolerance, *TOLERANCES)
        require_between("asset_correlation", self.asset_correlation, 0, 0.9)
        Binning(self.n_bins)

    def request(self, scale: Scale) -> Request:
        edges = self.goal.edges
        digests = self.policy is not None
        request = Request(self.resampling, edges, resolution=SEARCH_RESOLUTION, digests=digests)
        if scale == "raw":
            return request
        return replace(
            request,
            edges=np.append(edges, scores_at(np.arange(1, self.n_bins) / self.n_bins, scale)),
            more_edges=partial(_data_edges, self.n_bins),
            means=shortcuts.MEANS,
        )

    @property
    def request_of_parts(self) -> Request:
        return Request(self.resampling, more_edges=adaptive_bin_edges)

    def settings(self, told: Told) -> Settings:
        own = {name: getattr(self, name) for name in ("n_bins", "asset_correlation")}
        given = own | self.limits._asdict() | vars(self.resampling) | vars(told)
        return Settings(threshold=self.goal.current, grid=self.goal.grid, **given)


def _data_edges(n_bins: int, tally: Tally) -> Floats:
    risks = scores_at(risk_thresholds(tally), tally.scale)
    quantiles = Binning(n_bins, "quantile").edges(tally)
    return np.concatenate([adaptive_bin_edges(tally), quantiles, risks])
