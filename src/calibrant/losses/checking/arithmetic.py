"""Bounds on a function of t, over a finite range or over all t from some start.

Far out, intervals cannot tell ∞ - ∞ or ∞/∞. So there a value is a short sum of terms, each of
which is size * t**power * exp(rate * t) for some numbers in the intervals `size` and `rate`.
"""

from fractions import Fraction
from functools import reduce
from typing import NamedTuple, Protocol

from flint import arb

from calibrant.losses.algebra import intervals
from calibrant.losses.algebra.intervals import Interval, interval_of, plus, times
from calibrant.losses.algebra.numbers import INFINITY, NOUGHT, above, below, to_ball

_ZERO, _ONE, _MINUS_ONE = (interval_of(Fraction(each)) for each in (0, 1, -1))
_MAX_TERMS = 4
# For x >= 1, erfc(x) * x * exp(x²) is from 0.42 to 1/√π (Abramowitz and Stegun 7.1.13).
_ERFC_SHARE = (arb(0.375), arb(0.625))


class UnprovedError(ArithmeticError):
    """The bounds do not show that the formula has a value."""


class Arithmetic[Value](Protocol):
    def constant(self, bounds: Interval, /) -> Value: ...
    def plus(self, a: Value, b: Value, /) -> Value: ...
    def times(self, a: Value, b: Value, /) -> Value: ...
    def power(self, x: Value, exponent: Fraction, /) -> Value: ...
    def applied(self, function: str, x: Value, /) -> Value: ...
    def bounds(self, x: Value, /) -> Interval: ...
    def is_positive(self, x: Value, /) -> bool: ...


class Near:
    """Plain intervals, which refuse to leave a function's domain."""

    plus, times = staticmethod(plus), staticmethod(times)

    def constant(self, bounds: Interval) -> Interval:
        return bounds

    bounds = constant

    def is_positive(self, x: Interval) -> bool:
        return x[0] > 0

    def power(self, x: Interval, exponent: Fraction) -> Interval:
        if (exponent.denominator != 1 and x[0] < 0) or (exponent < 0 and x[0] <= 0 <= x[1]):
            raise UnprovedError
        if exponent.denominator != 1:
            return intervals.power(x, exponent)
        return intervals.power(x, exponent.numerator) if exponent else _ONE

    def applied(self, function: str, x: Interval) -> Interval:
        if function == "log" and not x[0] > 0:
            raise UnprovedError
        return intervals.applied(function, x)


NEAR = Near()


class Term(NamedTuple):
    size: Interval
    power: Fraction = Fraction(0)
    rate: Interval = _ZERO

    @property
    def order(self) -> tuple[float, Fraction]:
        return float(self.rate[1]), self.power

    @property
    def is_bounded(self) -> bool:
        return self.size[0].is_finite() and self.size[1].is_finite()

    @property
    def vanishes(self) -> bool:
        shrinks = self.rate[1] < 0 or (self.rate[1] == 0 and self.power < 0)
        return shrinks and self.is_bounded

    def times(self, other: Term) -> Term:
        size, rate = times(self.size, other.size), plus(self.rate, other.rate)
        return Term(size, self.power + other.power, rate)

    def over_scale_of(self, other: Term) -> Term:
        return self.times(Term(_ONE, -other.power, times(other.rate, _MINUS_ONE)))


type Terms = list[Term]


class Far:
    """Sums of terms, the largest first, for every t >= start >= 1."""

    def __init__(self, start: Fraction) -> None:
        self._start = to_ball(start)

    def constant(self, bounds: Interval) -> Terms:
        return self.plus([Term(bounds)], [])

    def plus(self, a: Terms, b: Terms) -> Terms:
        terms: Terms = []
        for term in a + b:
            twins = (at for at, each in enumerate(terms) if each[1:] == term[1:])
            if term.rate[0] == term.rate[1] and (at := next(twins, None)) is not None:
                terms[at] = term._replace(size=plus(terms[at].size, term.size))
            else:
                terms.append(term)
        terms = sorted((t for t in terms if t.size != _ZERO), key=lambda t: t.order, reverse=True)
        small = terms[_MAX_TERMS - 1 :]
        return [*terms[: _MAX_TERMS - 1], self._gathered(small)] if small else terms

    def times(self, a: Terms, b: Terms) -> Terms:
        if not all(term.is_bounded for term in a + b):  # multiplying out would give ∞ - ∞
            a, b = [self._gathered(a)], [self._gathered(b)]
        return self.plus([first.times(second) for first in a for second in b], [])

    def bounds(self, x: Terms) -> Interval:
        apart, together = reduce(plus, map(self._reach, x), _ZERO), self._reach(self._gathered(x))
        return max(apart[0], together[0]), min(apart[1], together[1])

    def is_positive(self, x: Terms) -> bool:
        return self._gathered(x).size[0] > 0 or self.bounds(x)[0] > 0

    def power(self, x: Terms, exponent: Fraction) -> Terms:
        if exponent.denominator == 1 and self.is_positive(negated := self._scaled(x, _MINUS_ONE)):
            return self._scaled(self.power(negated, exponent), _MINUS_ONE if exponent % 2 else _ONE)
        if not (factors := self._factored(x)):
            return self.constant(NEAR.power(self.bounds(x), exponent))
        lead, small, between = factors
        factor = interval_of(exponent)
        raised = Term(
            NEAR.power(lead.size, exponent), lead.power * exponent, times(lead.rate, factor)
        )
        slope = times(NEAR.power(between, exponent - 1), factor)
        return self.times([raised], self._near_one(small, slope, NEAR.power(between, exponent)))

    def applied(self, function: str, x: Terms) -> Terms:
        if function == "exp":
            return reduce(self.times, map(self._exp, x), [Term(_ONE)])
        if function == "erfc" and self.bounds(x)[0] >= 1:
            bell = self.applied("exp", self._scaled(self.power(x, Fraction(2)), _MINUS_ONE))
            return self._scaled(self.times(bell, self.power(x, Fraction(-1))), _ERFC_SHARE)
        if function != "log" or not (factors := self._factored(x)):
            return self.constant(NEAR.applied(function, self.bounds(x)))
        lead, small, between = factors
        slow = times(interval_of(lead.power), (below(self._start.log()), INFINITY))
        level = plus(NEAR.applied("log", lead.size), slow)
        rest = self._scaled([small], NEAR.power(between, Fraction(-1)))
        if not small.vanishes:
            rest = [Term(NEAR.applied("log", between))]
        return self.plus([Term(lead.rate, Fraction(1)), Term(level)], rest)

    def _exp(self, term: Term) -> Terms:
        low, high = reach = self._reach(term)
        if term.vanishes:
            between = NEAR.applied("exp", (min(low, NOUGHT), max(high, NOUGHT)))
            return self._near_one(term, between, between)
        if term.order <= (0, 0):
            return [Term(NEAR.applied("exp", reach))]
        return [Term(_ONE, rate=self._reach(term._replace(power=term.power - 1)))]

    def _near_one(self, small: Term, slope: Interval, values: Interval) -> Terms:
        """f(small), where f(0) = 1: by the mean value theorem if it vanishes, else its `values`."""
        if small.vanishes or small.size == _ZERO:
            return self.plus([Term(_ONE)], self._scaled([small], slope))
        return [Term(values)]

    def _factored(self, x: Terms) -> tuple[Term, Term, Interval] | None:
        """A positive x as lead * (1 + small), and bounds on all between 1 and 1 + small."""
        if not x or not x[0].size[0] > 0:
            return None
        lead, inverse = x[0], NEAR.power(x[0].size, Fraction(-1))
        small = self._gathered(self._scaled([each.over_scale_of(lead) for each in x[1:]], inverse))
        low, high = self._reach(small)
        between = plus((min(low, NOUGHT), max(high, NOUGHT)), _ONE)
        return (lead, small, between) if between[0] > 0 else None

    def _scaled(self, x: Terms, factor: Interval) -> Terms:
        return [term._replace(size=times(term.size, factor)) for term in x]

    def _gathered(self, x: Terms) -> Term:
        """One term on the scale of the first, or on a fixed one above it if that is not enough."""
        lead = x[0] if x else Term(_ZERO)
        size = reduce(plus, (self._reach(each.over_scale_of(lead)) for each in x[1:]), lead.size)
        if size[0] > 0 or size[1] < 0 or all(end.is_finite() for end in size):
            return lead._replace(size=size)
        ceiling = (
            lead._replace(rate=(lead.rate[1],) * 2) if lead.rate[1].is_finite() else Term(_ONE)
        )
        return ceiling._replace(
            size=reduce(plus, (self._reach(e.over_scale_of(ceiling)) for e in x))
        )

    def _reach(self, term: Term) -> Interval:
        """t**power * exp(rate * t) is bounded by its first value where it only rises or falls."""
        (slowest, fastest), power = term.rate, to_ball(term.power)
        if term.rate == _ZERO and not term.power:
            return term.size

        def first(rate: arb) -> arb:
            return (power * self._start.log() + rate * self._start).exp()

        rises = slowest >= 0 and power + slowest * self._start >= 0
        falls = fastest <= 0 and power + fastest * self._start <= 0
        low = max(below(first(slowest)), NOUGHT) if rises else NOUGHT
        return times(term.size, (low, above(first(fastest)) if falls else INFINITY))
