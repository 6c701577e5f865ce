"""The features that must not be searched, and why."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy

from calibrant.evidence.sample import Sample, known
from calibrant.evidence.tally import ratio
from calibrant.policy.features import Feature
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.repair import held_log_odds
from calibrant.policy.scales import Floats
from calibrant.records import Record
from calibrant.stats.slices.binning import Binned, binned
from calibrant.stats.slices.residuals import BinnedRows

Reason = Literal["leak", "id", "constant", "censoring", "economy"]
_WHY: dict[Reason, str] = {
    "leak": "gives the outcome away",
    "id": "is an id",
    "constant": "has only one value",
    "censoring": "bears on censoring (give it as strata)",
    "economy": "is a date, which the economy bears on",
}
# The search takes time in proportion to rows times features.
_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS = 15_000_000, 50_000, 400_000
_MANY_VALUES = 100
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key))$|[a-z](Id|ID)$|^(?i:id)_")
_ROWS_A_SEGMENT = 100  # with more rows a value, a column named like an id holds segments
_REPEATS_EXPECTED, _LONG_NUMBER = 50, 1e6
# A leak explains this much of the error, or marks rows as nearly sure where the score was not.
_MOST_EXPLAINED = 0.5
_SURE_RATE, _SURE_GAP, _SURE_SHARE, _FEWEST_SURE = 0.9, 0.4, 0.05, 20
_HARDLY_ANY, _EXPECTED_IN_A_BIN, _SPARED_SHARE = 0.03, 10, 0.1
_FEWEST_IN_A_BIN, _LEAST_FOLLOWED = 5, 0.7
_UNBALANCED_P = 1e-4


class SetAside(Record):
    """A feature that was not searched."""

    _named_by = "feature"
    feature: str
    reason: Reason

    def __str__(self) -> str:
        return f"{self.feature} {_WHY[self.reason]}"


def most_rows(features: int) -> int:
    return int(np.clip(_MOST_CELLS / features, _FEWEST_ROWS, _MOST_ROWS))


def screened(
    rows: Sample, calibration: CalibrationMap, names: Collection[str], has_economy: bool = False
) -> tuple[BinnedRows, list[SetAside]]:
    assert rows.features is not None
    risks, kept, aside = calibration.evaluate(rows.scores), [], []
    is_known = slice(None) if rows.uplifts is None else rows.uplifts > 0
    for name in sorted(names):
        feature = rows.features[name]
        if has_economy and feature.kind == "date":
            aside.append(SetAside(name, "economy"))
        elif _is_id(name, feature, rows):
            aside.append(SetAside(name, "id"))
        elif reason := _flaw(bins := binned(name, feature, rows), rows, risks):
            aside.append(SetAside(name, reason))
        else:
            kept.append(replace(bins, codes=bins.codes[is_known]))
    return BinnedRows(known(rows), held_log_odds(risks[is_known]), kept), aside


def _is_id(name: str, feature: Feature, rows: Sample) -> bool:
    size = len(rows) if rows.counts is None else rows.counts.sum()
    if feature.kind == "name":
        distinct = np.count_nonzero(feature.values.rows())
        size *= np.mean(feature.values.codes >= 0)
        least = size / _ROWS_A_SEGMENT if _ID_NAME.search(name) else size / 2
        return bool(distinct > max(least, _MANY_VALUES))
    glance = feature.values[:_MANY_VALUES]
    if feature.kind == "date" or (glance % 1 > 0).any():
        return False
    values = np.unique(present := feature.values[~np.isnan(feature.values)])
    if len(values) <= _MANY_VALUES or (values % 1).any():
        return False
    # Amounts that lie so close together would repeat, and would not all be so long.
    would_repeat = len(values) / np.median(np.diff(values)) > _REPEATS_EXPECTED
    are_long = values[0] >= _LONG_NUMBER and values[-1] < 10 * values[0]
    is_unique = len(values) == len(present) and size < 2 * len(rows)
    is_called_one = _ID_NAME.search(name) and len(values) > size / _ROWS_A_SEGMENT
    return bool(is_called_one or (is_unique and (would_repeat or are_long)))


def _flaw(feature: Binned, rows: Sample, risks: Floats) -> Reason | None:
    if feature.codes.min() == feature.codes.max():
        return "constant"
    if _leaks(feature, rows, risks):
        return "leak"
    return "censoring" if rows.uplifts is not None and _is_unbalanced(feature, rows) else None


def _leaks(feature: Binned, rows: Sample, risks: Floats) -> bool:
    """It explains most of what the score leaves, or tells either outcome of many for sure."""
    mass = np.ones(len(rows)) if rows.mass is None else rows.mass
    gaps, total = rows.events - risks, mass.sum()
    sizes = np.bincount(feature.codes, rows.counts)
    weights, events, sums = (
        np.bincount(feature.codes, mass * each) for each in (1, rows.events, gaps)
    )
    is_large = (sizes >= _FEWEST_IN_A_BIN) & (weights > 0)
    if rows.uplifts is not None:  # of rows too young for the horizon, only the events are known
        counts = 1 if rows.counts is None else rows.counts
        is_large &= np.bincount(feature.codes, rows.uplifts * counts) >= _LEAST_FOLLOWED * sizes
    sizes = sizes[is_large]
    weights, events, sums = (each[is_large] for each in (weights, events, sums))
    explained = ratio(np.sum(sums**2 / weights), mass @ gaps**2) - np.sum(weights / sizes) / total
    if mass @ rows.events > total / 2:
        events, sums = weights - events, -sums
    expected = events - sums
    is_sure = (events >= _SURE_RATE * weights) & (sums >= _SURE_GAP * weights)
    marks_many = events[is_sure].sum() >= _SURE_SHARE * events.sum()
    is_spared = (events <= _HARDLY_ANY * expected) & (
        expected / weights * sizes >= _EXPECTED_IN_A_BIN
    )
    return bool(
        explained > _MOST_EXPLAINED
        or (marks_many and sizes[is_sure].sum() >= _FEWEST_SURE)
        or expected[is_spared].sum() > _SPARED_SHARE * expected.sum()
    )


def _is_unbalanced(feature: Binned, rows: Sample) -> bool:
    """Weights that ignore what censoring depends on would show errors that are not there."""
    assert rows.uplifts is not None
    groups = (
        feature.codes
        if feature.kind == "name"
        else -(-6 * feature.codes.astype(int) // max(feature.size, 1))
    )
    gained = (rows.uplifts - 1) * (1 if rows.weights is None else rows.weights)
    counted = gained if rows.counts is None else gained * rows.counts
    sums, variances = np.bincount(groups, counted), np.bincount(groups, counted * gained)
    terms = sums[variances > 0] ** 2 / variances[variances > 0]
    return bool(len(terms) and scipy.special.chdtrc(len(terms), terms.sum()) < _UNBALANCED_P)
