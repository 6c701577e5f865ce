"""R's default loess curve of outcomes on scores.

That loess (Cleveland, Grosse and Shyu) fits a local parabola only at the few vertices of a k-d
tree, and joins their levels and slopes by cubics.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibrant.cores import blocks
from calibrant.evidence.memo import once
from calibrant.evidence.tally import Indices, Tally, run_means, run_sums, running_total
from calibrant.policy.scales import Floats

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


@dataclass(frozen=True, eq=False)
class Ranking:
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


def ranked(values: Floats, weights: Floats, unit: float, skipped: float = 0.0) -> Ranking:
    order = np.argsort(values)
    return Ranking(values[order], skipped + running_total(weights[order]), unit)


def _vertices(scores: Ranking) -> Floats:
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


def _radius(scores: Ranking, vertex: float) -> float:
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


def _windows(scores: Ranking) -> tuple[Floats, Floats]:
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


def joined(vertices: Floats, knots: Floats, scores: Floats) -> Floats:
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
class Loess:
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
        return joined(self.vertices, self.knots, scores) - scores

    @cached_property
    def sizes(self) -> Floats:
        """The absolute gap at each point."""
        return np.abs(self.gaps(self.points.scores))

    @property
    def mean_size(self) -> float:
        return float(self.sizes @ self.points.weights / self.points.total)

    @cached_property
    def ranked_sizes(self) -> Ranking:
        return ranked(self.sizes, self.points.weights, self.unit)


def _run_starts(scores: Floats, vertices: Floats, radii: Floats) -> Indices:
    """Runs that are narrow beside the range, and beside every window that they lie in."""
    spans = [(scores[0], scores[-1])]
    # The slope from a narrow window is carried across a wide leaf, which magnifies its error.
    narrow = radii < _NARROW * (scores[-1] - scores[0])
    spans += zip((vertices - radii)[narrow], (vertices + radii)[narrow], strict=True)
    by_score = scores.searchsorted(np.concatenate([np.linspace(*span, _RUNS) for span in spans]))
    by_place = np.arange(0, len(scores), len(scores) // _RUNS)
    return np.union1d(by_place, by_score[by_score < len(scores)])


def run_weights(tally: Tally, starts: Indices) -> Floats:
    """Events on the first line, non-events on the second."""
    bounds = np.append(starts, len(tally))
    return np.diff([tally.events_below[bounds], tally.non_events_below[bounds]])


def _condensed(tally: Tally, starts: Indices) -> Tally:
    """Each run's events at their mean score, and its non-events at theirs."""
    scores, weights = tally.probabilities, run_weights(tally, starts)
    sums = np.zeros_like(weights)
    for cells in blocks(len(tally)):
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
def loess_curve(tally: Tally) -> Loess | None:
    """None where a window has no width, or too few distinct scores to say where the curve runs."""
    scores, unit = tally.probabilities, _weight_of_one_row(tally)
    vertices, radii = _windows(Ranking(scores, tally.events_below + tally.non_events_below, unit))
    if radii.min() < _LEAST_RADIUS:
        return None
    starts = _run_starts(scores, vertices, radii) if len(tally) > 4 * _RUNS else None
    if starts is None:
        points = Tally(scores, scores, tally.events, tally.non_events, "probability")
    else:
        points = _condensed(tally, starts)
    parabolas = [_fit_parabola(points, *window) for window in zip(vertices, radii, strict=True)]
    curve = Loess(vertices, parabolas, points, starts, unit)
    return None if _invents_gaps(curve) else curve


def _invents_gaps(curve: Loess) -> bool:
    """Whether singular fits would miss event rates that equal the scores, as no others can."""
    if not any(parabola.is_singular for parabola in curve.parabolas):
        return False
    perfect = curve.points.reweighted(
        curve.points.expected, curve.points.weights - curve.points.expected
    )
    refitted = [_fit_parabola(perfect, each.vertex, each.radius) for each in curve.parabolas]
    rarer = min(perfect.total_events, perfect.total_non_events) / perfect.total
    return bool(replace(curve, parabolas=refitted).mean_size > _MOST_INVENTED * rarer)
