"""ICI, E50 and E90 (Austin and Steyerberg 2019): the gaps from scores to R's default loess curve.

That loess (Cleveland, Grosse and Shyu) fits a local parabola only at the few vertices of a k-d
tree, and joins their levels and slopes by cubics.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.memo import once, remembered
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Indices, Tally, run_means, run_sums, running_total
from calibrant.policy.scales import Floats
from calibrant.stats.reliability.calibration_error import gap_sizes
from calibrant.stats.scores import cache_sized

UNDETERMINED = "the rows or the distinct scores are too few to determine a loess curve"

# The defaults of R's `loess` and `loess.control`.
_SPAN = 0.75
_LEAF_SHARE = _SPAN * 0.2
# From R's loessf.f: the outer vertices lie this share of the range beyond the scores, and a
# local fit is singular when a term keeps less than this share of its size beside the others.
_MARGIN = 0.005
_SINGULAR = 100 * np.finfo(np.float64).eps
# Of the rarer outcome's rate: a hundredth of the verdict's default tolerance.
_MOST_INVENTED = 1e-3
# A narrower window, or a smaller term beside the constant, would overflow the errors.
_LEAST_RADIUS = 1e-100
_LEAST_TERM = 1e-40
# Ranks stay whole numbers in float64, however light the lightest row.
_MOST_ROWS = 2**40
# Where in its own unit of weight a row is looked up: clear of the wholes and halves that sums of
# weights land on, so that rounding cannot change a rank.
_WITHIN_ROW = 0.51
# Large tallies are cut into this many runs by place, and as many by score.
_RUNS = 4096
# A window whose radius is under this share of the range gets as many runs of its own.
_NARROW = 0.02
# The curve's noise is resampled in this many equal shares of the rows.
_STRATA = 50


@dataclass(frozen=True, eq=False)
class _Ranking:
    """Values in order, as the rows that they stand for: one for each `unit` of weight."""

    values: Floats
    below: Floats
    unit: float

    def rows_before(self, place: int) -> int:
        return math.ceil(float(self.below[place]) / self.unit - _WITHIN_ROW)

    @property
    def rows(self) -> int:
        return max(self.rows_before(-1), 1)

    def at(self, rank: int) -> float:
        place = int(self.below.searchsorted((rank + _WITHIN_ROW) * self.unit, "right"))
        return float(self.values[min(max(place, 1), len(self.values)) - 1])

    def ties(self, value: float) -> tuple[int, int]:
        """The first and last rank with this value."""
        start, stop = self.values.searchsorted(value), self.values.searchsorted(value, "right")
        return self.rows_before(int(start)), self.rows_before(int(stop)) - 1

    def rank_of(self, share: float) -> float:
        """As R's `quantile` has it by default, its type 7."""
        return share * (self.rows - 1)

    def between(self, rank: float) -> float:
        whole = math.floor(rank)
        return self.at(whole) + (rank - whole) * (self.at(whole + 1) - self.at(whole))


def _ranked(values: Floats, weights: Floats, unit: float, skipped: float = 0.0) -> _Ranking:
    order = np.argsort(values)
    return _Ranking(values[order], skipped + running_total(weights[order]), unit)


def _vertices(scores: _Ranking) -> Floats:
    """Halve the rows until each leaf is small, at the change of score nearest the middle."""
    leaf_rows = math.floor(scores.rows * _LEAF_SHARE)

    def cuts(first: int, last: int, left: float, right: float) -> list[float]:
        if last - first < leaf_rows:
            return []
        middle = (first + last) // 2
        tie_first, tie_last = scores.ties(scores.at(middle))
        tie_first, tie_last = max(tie_first, first), min(tie_last, last)
        nearest = tie_last if tie_last - middle <= middle - tie_first + 1 else tie_first - 1
        if first <= nearest < last:
            middle = nearest
        cut = scores.at(middle)
        if cut in (left, right):
            return []
        return [*cuts(first, middle, left, cut), cut, *cuts(middle + 1, last, cut, right)]

    lowest, highest = float(scores.values[0]), float(scores.values[-1])
    margin = _MARGIN * (highest - lowest)
    left, right = lowest - margin, highest + margin
    return np.unique([left, *cuts(0, scores.rows - 1, left, right), right])


def _radius(scores: _Ranking, vertex: float) -> float:
    """The distance that takes in the nearest rows, as many as the span asks for."""
    length = max(math.floor(scores.rows * _SPAN), 1)
    starts = range(scores.rows - length + 1)

    def reaches(start: int) -> tuple[float, float]:
        return vertex - scores.at(start), scores.at(start + length - 1) - vertex

    def leans_right(start: int) -> bool:
        left, right = reaches(start)
        return right >= left

    turn = bisect_left(starts, True, key=leans_right)
    return min(max(reaches(start)) for start in starts[max(turn - 1, 0) : turn + 1])


def _windows(scores: _Ranking) -> tuple[Floats, Floats]:
    vertices = _vertices(scores)
    return vertices, np.array([_radius(scores, vertex) for vertex in vertices.tolist()])


def _powers(distances: Floats) -> Floats:
    return np.array([np.ones(len(distances)), distances, distances * distances])


def _tricube(distances: Floats) -> Floats:
    closeness = 1 - np.abs(distances * distances * distances)
    kernel: Floats = closeness * closeness * closeness
    return kernel


@dataclass(frozen=True, eq=False)
class _Parabola:
    """A local fit, in powers of the distance from its vertex as a share of its radius.

    `influence` holds two more polynomials: times the kernel, they are the pull of one outcome
    on the level and on the slope.
    """

    vertex: float
    radius: float
    coefficients: Floats
    influence: Floats
    is_singular: bool

    def pulls_and_fit(self, scores: Floats) -> tuple[Floats, Floats]:
        distances = np.clip((scores - self.vertex) / self.radius, -1, 1)
        powers = _powers(distances)
        return self.influence @ powers * _tricube(distances), self.coefficients @ powers


def _fit_parabola(points: Tally, vertex: float, radius: float) -> _Parabola:
    """Through QR, since the normal equations lose too many digits where scores crowd together."""
    near = slice(*points.scores.searchsorted([vertex - radius, vertex + radius]))
    distances = np.clip((points.scores[near] - vertex) / radius, -1, 1)
    weights = points.weights[near]
    system = np.vstack([_powers(distances), points.events[near] / weights])
    system *= np.sqrt(_tricube(distances) * weights)
    triangle = np.asarray(np.linalg.qr(system.T, mode="r"))
    terms, outcomes = triangle[:, :-1], triangle[:, -1]
    # Among equally good parabolas, R's is the least once the terms are scaled alike.
    sizes = np.linalg.norm(terms, axis=0)
    sizes[sizes <= _LEAST_TERM * sizes[0]] = np.inf
    left, strengths, right = np.linalg.svd(terms / sizes, full_matrices=False)
    kept = strengths > _SINGULAR * strengths.max(initial=0)
    root = right[kept].T / strengths[kept] / sizes[:, None]
    coefficients = root @ (outcomes @ left[:, kept])
    influence = root[:2] @ root.T / [[1], [radius]]
    return _Parabola(vertex, radius, coefficients, influence, kept.sum() < len(sizes))


def _joined(vertices: Floats, knots: Floats, scores: Floats) -> Floats:
    """Hermite's cubics through `knots`, whose last axes are vertex and (level, slope)."""
    left = np.clip(vertices.searchsorted(scores) - 1, 0, len(vertices) - 2)
    width = np.diff(vertices)[left]
    along = (scores - vertices[left]) / width
    rest, levels, slopes = 1 - along, knots[..., 0], knots[..., 1]
    from_left = levels[..., left] * (1 + 2 * along) + slopes[..., left] * (along * width)
    from_right = levels[..., left + 1] * (1 + 2 * rest) - slopes[..., left + 1] * (rest * width)
    curve: Floats = from_left * (rest * rest) + from_right * (along * along)
    return curve


@dataclass(frozen=True, eq=False)
class _Curve:
    """The fit, and the `points` that it was made on: the cells, or runs of them from `starts`."""

    vertices: Floats
    parabolas: list[_Parabola]
    points: Tally
    starts: Indices | None
    unit: float

    @cached_property
    def knots(self) -> Floats:
        return np.array([each.coefficients[:2] / (1, each.radius) for each in self.parabolas])

    def gaps(self, scores: Floats) -> Floats:
        return _joined(self.vertices, self.knots, scores) - scores

    @cached_property
    def sizes(self) -> Floats:
        """The absolute gap at each point."""
        return np.abs(self.gaps(self.points.scores))

    @property
    def mean_size(self) -> float:
        return float(self.sizes @ self.points.weights / self.points.total)

    @cached_property
    def ranked_sizes(self) -> _Ranking:
        return _ranked(self.sizes, self.points.weights, self.unit)


def _run_starts(scores: Floats, vertices: Floats, radii: Floats) -> Indices:
    """Runs that are narrow beside the range, and beside every window that they lie in."""
    spans = [(scores[0], scores[-1])]
    # The slope from a narrow window is carried across a wide leaf, which magnifies its error.
    narrow = radii < _NARROW * (scores[-1] - scores[0])
    spans += zip((vertices - radii)[narrow], (vertices + radii)[narrow], strict=True)
    by_score = scores.searchsorted(np.concatenate([np.linspace(*span, _RUNS) for span in spans]))
    by_place = np.arange(0, len(scores), len(scores) // _RUNS)
    return np.union1d(by_place, by_score[by_score < len(scores)])


def _run_weights(tally: Tally, starts: Indices) -> Floats:
    """Events on the first line, non-events on the second."""
    bounds = np.append(starts, len(tally))
    return np.diff([tally.events_below[bounds], tally.non_events_below[bounds]])


def _condensed(tally: Tally, starts: Indices) -> Tally:
    """Each run's events at their mean score, and its non-events at theirs."""
    scores, weights = tally.probabilities, _run_weights(tally, starts)
    sums = np.zeros_like(weights)
    for cells in cache_sized(len(tally)):
        first, stop = starts.searchsorted([cells.start + 1, cells.stop])
        within = np.append(0, starts[first:stop] - cells.start)
        for line, each in enumerate((tally.events, tally.non_events)):
            sums[line, first - 1 : stop] += run_sums(each[cells] * scores[cells], within)
    means = run_means(scores, sums / np.where(weights > 0, weights, 1), starts).ravel()
    events, non_events = (np.eye(2)[..., None] * weights).reshape(2, -1)
    points, order = Tally(means, means, events, non_events, "probability"), np.argsort(means)
    return points.take(order[points.weights[order] > 0])


def _weight_of_one_row(tally: Tally) -> float:
    """The lightest row counts once, so weights that are counts on any scale act as counts."""
    if tally.moments is None:
        return 1.0
    lightest = min(
        np.divide(weights, rows, out=np.full(len(tally), np.inf), where=rows > 0).min()
        for weights, rows in zip((tally.events, tally.non_events), tally.rows, strict=True)
    )
    return float(max(lightest, tally.total / _MOST_ROWS))


@once
def _curve(tally: Tally) -> _Curve | None:
    """None where a window has no width, or too few distinct scores to say where the curve runs."""
    scores, unit = tally.probabilities, _weight_of_one_row(tally)
    vertices, radii = _windows(_Ranking(scores, tally.events_below + tally.non_events_below, unit))
    if radii.min() < _LEAST_RADIUS:
        return None
    starts = _run_starts(scores, vertices, radii) if len(tally) > 4 * _RUNS else None
    if starts is None:
        points = Tally(scores, scores, tally.events, tally.non_events, "probability")
    else:
        points = _condensed(tally, starts)
    parabolas = [_fit_parabola(points, *window) for window in zip(vertices, radii, strict=True)]
    curve = _Curve(vertices, parabolas, points, starts, unit)
    return None if _invents_gaps(curve) else curve


def _invents_gaps(curve: _Curve) -> bool:
    """Whether singular fits would miss event rates that equal the scores, as no others can."""
    if not any(parabola.is_singular for parabola in curve.parabolas):
        return False
    perfect = curve.points.reweighted(
        curve.points.expected, curve.points.weights - curve.points.expected
    )
    refitted = [_fit_parabola(perfect, each.vertex, each.radius) for each in curve.parabolas]
    rarer = min(perfect.total_events, perfect.total_non_events) / perfect.total
    return bool(replace(curve, parabolas=refitted).mean_size > _MOST_INVENTED * rarer)


def mean_gap(tally: Tally) -> float:
    curve = _curve(tally)
    return curve.mean_size if curve else math.nan


def gap_quantile(tally: Tally, share: float) -> float:
    curve = _curve(tally)
    if curve is None:
        return math.nan
    rank = curve.ranked_sizes.rank_of(share)
    if curve.starts is None:
        return curve.ranked_sizes.between(rank)
    return _sizes_around(rank, tally, curve, curve.starts).between(rank)


def _sizes_around(rank: float, tally: Tally, curve: _Curve, starts: Indices) -> _Ranking:
    """Rank the cells of just those runs whose gaps could hold this rank or the next."""
    scores, stops = tally.probabilities, np.append(starts[1:], len(tally))
    weights = _run_weights(tally, starts).sum(axis=0)
    ends = curve.gaps(scores[np.array([starts, stops - 1])])
    least, most = gap_sizes(ends.min(axis=0), ends.max(axis=0), np.zeros(len(starts)))
    floor = _ranked(least, weights, curve.unit).at(math.floor(rank))
    ceiling = _ranked(most, weights, curve.unit).at(math.floor(rank) + 1)
    doubtful = (most >= floor) & (least <= ceiling)
    cells = np.concatenate(list(map(np.arange, starts[doubtful], stops[doubtful])))
    sizes = np.abs(curve.gaps(scores[cells]))
    own_weights = tally.events[cells] + tally.non_events[cells]
    return _ranked(sizes, own_weights, curve.unit, skipped=weights[most < floor].sum())


@dataclass(frozen=True, eq=False)
class _Noise:
    """Absolute values in equal strata of the rows, in rising order on the last axis.

    `gaps` are those seen. In each resample, `errors` are the curve's, and `moved` are the gaps
    with those errors added.
    """

    gaps: Floats
    errors: Floats
    moved: Floats


def _shares_below(weights: Floats, shares: Floats) -> Floats:
    """How much of each cell lies within each of these lowest shares of the weight."""
    below = running_total(weights)
    within: Floats = np.clip((shares[:, None] * below[-1] - below[:-1]) / weights, 0, 1)
    return within


def _noise(curve: _Curve, evidence: Evidence) -> _Noise:
    """The knots are linear in the outcomes, so a resample needs no new fit."""
    cells, table = evidence.cells, evidence.buckets
    scores = cells.probabilities
    local = [parabola.pulls_and_fit(scores) for parabola in curve.parabolas]
    pulls = np.concatenate([pull for pull, _ in local])
    expected = np.concatenate([pull * fitted for pull, fitted in local])
    by_bucket = table.events @ pulls.T - table.weights @ expected.T
    by_bucket -= np.outer(table.total / cells.total, by_bucket.sum(axis=0))

    strata = np.diff(_shares_below(cells.weights, np.linspace(0, 1, _STRATA + 1)), axis=0)
    strata *= cells.weights * (_STRATA / cells.total)
    each_knot = np.eye(len(pulls)).reshape(len(pulls), -1, 2)
    to_strata = _joined(curve.vertices, each_knot, scores) @ strata.T
    errors = evidence.resample(by_bucket) @ to_strata

    # Where no events fell the residuals show no noise, so make up what the scores forecast.
    forecast = (to_strata.T @ pulls) ** 2 @ (cells.weights * scores * (1 - scores))
    shortfall = np.maximum(forecast * cells.row_unit - errors.var(axis=0), 0)
    deviates = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    errors += deviates[:, None] * np.sqrt(shortfall)
    gaps = strata @ curve.gaps(scores)
    return _Noise(*(np.sort(np.abs(each)) for each in (gaps, errors, gaps + errors)))


def _interval(
    curve: _Curve, evidence: Evidence, value: float, summary: Floats, luck: tuple[float, float]
) -> Estimate:
    """`summary` weighs the ordered strata; the `luck` of the scores reaches so far down and up."""
    noise = remembered(evidence, f"{__name__}.noise", partial(_noise, curve))
    level = (1 + evidence.confidence) / 2
    moves = (noise.moved - noise.gaps) @ summary
    # Near zero, absolute values fold noise away, so the noise's own size must count as a move.
    shifts = np.quantile([moves, -moves, noise.errors @ summary], level, axis=1)
    reach = shifts.max() * evidence.widening
    low, high = value - math.hypot(reach, luck[0]), value + math.hypot(reach, luck[1])
    return evidence.between(value, max(low, 0), high, "noise-corrected bounds")


def mean_gap_interval(evidence: Evidence, value: float) -> Estimate:
    curve, cells = _curve(evidence.tally), evidence.cells
    if curve is None or evidence.shortage:
        return evidence.without_interval(value)
    sizes = np.abs(curve.gaps(cells.probabilities))
    reach = evidence.critical_value() * evidence.error_of_sum(sizes, sizes) / cells.total
    return _interval(curve, evidence, value, np.full(_STRATA, 1 / _STRATA), (reach, reach))


def gap_quantile_interval(evidence: Evidence, value: float, share: float) -> Estimate:
    """The luck of the scores moves the share of rows below the quantile."""
    curve, cells = _curve(evidence.tally), evidence.cells
    if curve is None or evidence.shortage:
        return evidence.without_interval(value)
    order, is_below = np.argsort(np.abs(curve.gaps(cells.probabilities))), np.empty(len(cells))
    is_below[order] = _shares_below(cells.weights[order], np.array([share]))[0]
    reach = evidence.critical_value() * evidence.error_of_sum(is_below, is_below) / cells.total
    ranked = curve.ranked_sizes
    low, middle, high = (ranked.between(ranked.rank_of(share + by)) for by in (-reach, 0, reach))
    summary = np.maximum(1 - np.abs(np.arange(_STRATA) + 0.5 - share * _STRATA), 0)
    return _interval(curve, evidence, value, summary, (middle - low, high - middle))
