"""A beam search for the rules, of up to three conditions, that best explain the residuals.

A rule's merit is the log likelihood that a shift of its rows would gain, less a cost for each
choice that was made in finding it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from calibrant.evidence.tally import running_total
from calibrant.policy.rules import Condition, Mask
from calibrant.policy.scales import Floats
from calibrant.stats.slices.binning import Binned
from calibrant.stats.slices.residuals import BinnedRows

_DEPTH = 3
_WIDTH = 10
# The precision of a shift's prior. It keeps a few surprising rows from making a slice.
_PRIOR = 4.0
# Beside that of choosing among the features: the cost of a condition, and of a second bound in it.
_CONDITION, _SECOND_BOUND = 3.3, 4.0
_COARSE_BOUNDS = 13


class Choice(NamedTuple):
    """Some of the `bins` of the feature at this place."""

    feature: int
    bins: Mask
    cost: float


class Found(NamedTuple):
    choices: tuple[Choice, ...]
    merit: float

    @property
    def cost(self) -> float:
        return sum(choice.cost for choice in self.choices)

    def holds(self, features: Sequence[Binned]) -> Mask:
        masks = [each.bins[features[each.feature].codes] for each in self.choices]
        return np.asarray(np.logical_and.reduce(masks))

    def conditions(self, features: Sequence[Binned]) -> tuple[Condition, ...]:
        return tuple(features[each.feature].condition(each.bins) for each in self.choices)


class _Spans(NamedTuple):
    """Runs of bins, from `starts` up to `stops`, with a line for each of these features."""

    features: Sequence[int]
    starts: Any
    stops: Any
    costs: Floats


def _spans_of(feature: Binned, bounds: int) -> Any:
    """The start, stop and extra cost of each. Names are in the order of their residuals."""
    end = feature.size + 1
    if feature.kind == "name":
        sizes, log_factorial = np.arange(1, min(end // 2, 12) + 1), scipy.special.gammaln
        ways = log_factorial(end + 1) - log_factorial(sizes + 1) - log_factorial(end - sizes + 1)
        costs = np.maximum(ways - math.log(4), 0)
        return np.hstack([[0 * sizes, sizes, costs], [end - sizes, end + 0 * sizes, costs]])
    cuts, grid = np.arange(2, end), np.unique(np.rint(np.linspace(1, end, min(bounds, end))))[1:-1]
    first, second = np.triu_indices(len(grid), 1)
    return np.hstack(
        [
            [[0, 1], [1, end], [0, 0]],
            [1 + 0 * cuts, cuts, 0 * cuts],
            [cuts, end + 0 * cuts, 0 * cuts],
            [grid[first], grid[second], np.full(len(first), _SECOND_BOUND)],
        ]
    )


class Search:
    """With the log-odds at `face` value, it finds only rows that are off there in the same way."""

    def __init__(self, table: BinnedRows, log_odds: Floats, face: Floats | None = None) -> None:
        self._table, self._features = table, table.features
        self._log_odds, self._face = log_odds.copy(), None if face is None else face.copy()
        self._width = max(feature.size for feature in table.features) + 2
        self._coarse = self._spans(range(len(table.features)), _COARSE_BOUNDS)
        self._lines: list[Floats] = []
        self._gap = self._variance = 0.0

    def _spans(self, places: Sequence[int], bounds: int) -> _Spans:
        own = [_spans_of(self._features[place], bounds) for place in places]
        every = np.zeros((3, len(own), max(each.shape[1] for each in own)))
        every[2] = np.inf
        for line, each in enumerate(own):
            every[:, line, : each.shape[1]] = each
        costs = every[2] + math.log(2 * len(self._features)) + _CONDITION
        costs *= self._table.inflations[list(places), None]
        starts, stops = every[:2].astype(np.intp) + np.arange(len(own))[:, None] * (self._width + 1)
        return _Spans(places, starts, stops, costs)

    def rules(self, most: int) -> Iterator[tuple[Found, float]]:
        """Each with its shift. What one explains is taken out before the next is sought."""
        for _ in range(most):
            gaps, _, variances = self._table.outcomes.residuals(self._log_odds)
            self._lines = [gaps, variances]
            if self._face is not None:
                self._lines.append(self._table.outcomes.residuals(self._face).gaps)
            self._gap, self._variance = gaps.sum(), variances.sum()
            found = max(map(self._polished, self._best_by_depth()), key=_merit, default=None)
            if found is None or found.merit <= 0:
                return
            yield found, self._take_out(found.holds(self._features))

    def _take_out(self, inside: Mask) -> float:
        shifts = np.zeros(2)
        for _ in range(3):
            gaps, information, _ = self._table.outcomes.residuals(self._log_odds)
            step = np.bincount(inside, gaps, 2) / (np.bincount(inside, information, 2) + _PRIOR)
            step = step.clip(-1, 1)
            self._log_odds += step[inside.view(np.uint8)]
            shifts += step
        if self._face is not None:
            self._face += inside * (shifts[1] - shifts[0])
        return float(shifts[1] - shifts[0])

    def _best_by_depth(self) -> Iterator[Found]:
        beam = [Found((), 0.0)]
        for _ in range(_DEPTH):
            children = [child for rule in beam for child in self._children(rule, self._coarse)]
            # Of the rules on the same features, the best one stands for all.
            distinct: dict[frozenset[int], Found] = {}
            for child in sorted(children, key=_merit, reverse=True):
                distinct.setdefault(frozenset(each.feature for each in child.choices), child)
            beam = list(distinct.values())[:_WIDTH]
            yield from beam[:1]

    def _polished(self, rule: Found) -> Found:
        """Each condition in turn is chosen afresh among all its bounds, given the others."""
        for _ in range(2 * len(rule.choices) - 1):
            first, *others = rule.choices
            spans = self._spans([first.feature], self._width)
            again = self._children(Found(tuple(others), 0.0), spans)
            rule = max([rule._replace(choices=(*others, first)), *again], key=_merit)
        return rule._replace(choices=tuple(sorted(rule.choices, key=lambda each: each.feature)))

    def _children(self, rule: Found, spans: _Spans) -> list[Found]:
        """The rule with one more condition: the best of each of the best few features."""
        rows = np.flatnonzero(rule.holds(self._features)) if rule.choices else slice(None)
        lines, orders = [line[rows] for line in self._lines], {}
        sums = np.empty((len(lines), len(spans.features), self._width))
        for at, place in enumerate(spans.features):
            feature = self._features[place]
            codes = feature.codes[rows].astype(np.intp)
            own = sums[:, at]
            own[:] = [np.bincount(codes, line, self._width) for line in lines]
            if feature.kind == "name":
                own = own[:, : feature.size + 1]
                orders[at] = np.argsort(own[0] / (own[1] + _PRIOR), kind="stable")
                own[:] = own[:, orders[at]]
        below = running_total(sums).reshape(len(lines), -1)
        merits = self._gains(*(below[:, spans.stops] - below[:, spans.starts])) - spans.costs
        merits[np.isin(spans.features, [each.feature for each in rule.choices])] = -np.inf
        best, children = merits.argmax(axis=1), []
        tops = merits[np.arange(len(best)), best]
        for at in np.argsort(-tops, kind="stable")[: min(_WIDTH, np.isfinite(tops).sum())].tolist():
            span, bins = (at, best[at]), np.zeros(self._width, np.bool_)
            places = np.arange(spans.starts[span], spans.stops[span]) % (self._width + 1)
            # A name that none of these rows has would only lengthen the rule.
            if at in orders:
                has_rows: NDArray[np.bool_] = sums[1, at, places] > 0
                places = orders[at][places[has_rows]]
            bins[places] = True
            choice = Choice(spans.features[at], bins, spans.costs[span])
            children.append(Found((*rule.choices, choice), tops[at] - rule.cost))
        return children

    def _gains(self, gaps: Floats, variances: Floats, face: Floats | None = None) -> Any:
        """Against the other rows, whose own level is free."""
        shares = np.minimum(variances / self._variance, 1)
        gaps = gaps - shares * self._gap
        # Of some rows and all the others, it is the fewer that are named.
        gains = gaps**2 * (1 - shares / 10) / (2 * (np.abs(variances) * (1 - shares) + _PRIOR))
        is_off = True if face is None else face * np.sign(gaps) > 0
        return np.where(is_off & (variances > 1e-9), gains, -np.inf)


def _merit(rule: Found) -> float:
    return rule.merit
