"""Expansions as t grows, with a remainder bound that holds for all t >= start.

They settle what intervals cannot: ∞/∞, ∞ - ∞, and the sign of something that tends to zero.
A *scale* is the logarithm of a term's size: a sum of multiples of t**d, log t and log log t.
"""

from collections.abc import Iterable
from fractions import Fraction
from math import factorial
from typing import NamedTuple

from flint import arb

from calibrant.losses.algebra import calculus
from calibrant.losses.algebra.calculus import HALF, derivative, substitute
from calibrant.losses.algebra.enclosures import ball_at, ball_of, enclose, enclose_over, sign_of
from calibrant.losses.algebra.expressions import (
    ONE,
    PI,
    ZERO,
    Atom,
    Expr,
    T,
    atom_of,
    remembered,
    term,
)
from calibrant.losses.algebra.numbers import INFINITY, NOUGHT, Rational, above, below, to_ball

_LOG = atom_of("log", T)
_LOG_LOG = atom_of("log", _LOG)
# How fast each part of a scale grows; t**d has order d.
_LOG_ORDER, _LOG_LOG_ORDER = 0, -1
_WHOLE = 7

Term = tuple[Expr, Expr]  # scale, coefficient
Bound = tuple[Expr, arb]  # scale, size


class NoExpansionError(ArithmeticError):
    """The expression has no expansion in these scales, or none from this start."""


class Series(NamedTuple):
    """Terms, the largest first, and a bound on all that they leave out."""

    terms: list[Term]
    error: Bound | None = None


@remembered
def _parts(scale: Expr) -> list[tuple[Rational, Expr]]:
    """A scale's orders of growth with their rates, the fastest first."""
    rates: dict[Rational, Expr] = {}
    for monomial, weight in scale.terms.items():
        [(atom, power)] = [factor for factor in monomial if not factor[0].constant]
        order = power if atom.kind == "t" else _LOG_ORDER if atom.argument == T else _LOG_LOG_ORDER
        rate = term(weight, [factor for factor in monomial if factor[0].constant])
        rates[order] = rates.get(order, ZERO) + rate
    return sorted(rates.items(), key=lambda part: -part[0])


def direction(scale: Expr) -> int:
    """1 if terms of this scale grow, -1 if they vanish, and 0 if they are constant."""
    if not scale.terms:
        return 0
    # A rate that is zero in disguise would hide a constant from those who look it up by scale.
    if not (sign := sign_of(_parts(scale)[0][1])):
        raise NoExpansionError
    return sign


@remembered
def _rank(scale: Expr) -> list[tuple[float, float]]:
    """A sort key. What grows comes first; other rounding can only loosen a bound."""
    rates = [(float(order) + 2, ball_of(rate)) for order, rate in _parts(scale)]
    return [*((order if rate > 0 else -order, float(rate)) for order, rate in rates), (0, 0)]


class Expansion:
    """Arithmetic on series of at most `length` terms, valid for t >= start."""

    def __init__(self, start: Fraction, length: int) -> None:
        self._start = start
        self._length = length
        self._known: dict[Atom, Series] = {}

    def of(self, expr: Expr) -> Series:
        if expr.constant:
            return _constant(expr)
        products = []
        for monomial, weight in expr.terms.items():
            product = _constant(term(weight, [f for f in monomial if f[0].constant]))
            for atom, power in monomial:
                if not atom.constant:
                    product = self._times(product, self._power(self._of_atom(atom), power))
            products.append(product)
        return self._sum(products)

    def sign(self, series: Series) -> int | None:
        """The sign for all t >= start, if the first term outweighs the rest."""
        if not series.terms:
            return None if series.error else 0
        (scale, coefficient), *rest = series.terms
        if abs(ball_of(coefficient)) > self._size(Series(rest, series.error), scale):
            return sign_of(coefficient)
        return None

    def _peak(self, scale: Expr) -> arb:
        """The greatest value of exp(scale), found where the scale is seen never to rise."""
        if not scale.terms:
            return arb(1)
        start = to_ball(self._start)
        slopes = [
            ball_of(rate)
            * (start ** to_ball(Fraction(order)) * to_ball(Fraction(order)) if order > 0 else 1)
            / (start.log() if order == _LOG_LOG_ORDER else 1)
            for order, rate in _parts(scale)
        ]
        if not slopes[0] + sum(slope.max(NOUGHT) for slope in slopes[1:]) < 0:
            return INFINITY
        return above(ball_at(scale, start).exp())

    def _size(self, series: Series, scale: Expr) -> arb:
        """A bound on |series| / exp(scale)."""
        return self._gather(_bounds(series), scale)

    def _gather(self, bounds: Iterable[Bound], scale: Expr) -> arb:
        return above(sum((size * self._peak(own - scale) for own, size in bounds), NOUGHT))

    def _tidy(self, terms: Iterable[Term], errors: list[Bound]) -> Series:
        merged: dict[Expr, Expr] = {}
        for scale, coefficient in terms:
            merged[scale] = merged[scale] + coefficient if scale in merged else coefficient
        ordered = [item for item in merged.items() if not ball_of(item[1]).is_zero()]
        ordered.sort(key=lambda item: _rank(item[0]), reverse=True)
        floor = max((_rank(scale) for scale, _ in errors), default=None)
        # A short polynomial stays whole: inside exp, every one of its terms matters.
        whole = (
            not errors and len(ordered) <= _WHOLE and all(_rank(s) >= [(0, 0)] for s, _ in ordered)
        )
        length = _WHOLE if whole else self._length
        kept = [item for item in ordered[:length] if not floor or _rank(item[0]) >= floor]
        errors = errors + _bounds(Series(ordered[len(kept) :]))
        if not errors:
            return Series(kept)
        scale = max((scale for scale, _ in errors), key=_rank)
        return Series(kept, (scale, self._gather(errors, scale)))

    def _sum(self, parts: list[Series]) -> Series:
        terms = [item for part in parts for item in part.terms]
        return self._tidy(terms, [part.error for part in parts if part.error])

    def _times(self, left: Series, right: Series) -> Series:
        terms = [(a + b, c * d) for a, c in left.terms for b, d in right.terms]
        errors = [
            (error[0] + scale, error[1] * size)
            for error, other in ((left.error, right), (right.error, Series(left.terms)))
            if error
            for scale, size in _bounds(other)
        ]
        return self._tidy(terms, errors)

    def _taylor(self, function: Expr, centre: Expr, offset: Series) -> Series:
        """function(centre + offset), with Lagrange's remainder."""
        parts, power = [], _constant(ONE)
        for order in range(self._length):
            coefficient = substitute(function, centre) * Fraction(1, factorial(order))
            parts.append(self._times(_constant(coefficient), power))
            function, power = derivative(function), self._times(power, offset)
        reach, middle = self._size(offset, ZERO), ball_of(centre)
        if not reach.is_finite() or (centre == ONE and not reach < 1):
            raise NoExpansionError
        low, high = enclose_over(function, (below(middle - reach), above(middle + reach)))
        steepest = max(-low, high) / factorial(self._length)
        rest = [(scale, size * steepest) for scale, size in _bounds(power)]
        return self._sum([*parts, self._tidy([], rest)])

    def _factor(self, series: Series) -> tuple[Expr, Expr, Series]:
        """Write a series as coefficient * exp(scale) * (1 + offset)."""
        if not self.sign(series):
            raise NoExpansionError
        (scale, coefficient), *rest = series.terms
        inverse = Series([(-scale, coefficient**-1)])
        return scale, coefficient, self._times(Series(rest, series.error), inverse)

    def _power(self, series: Series, power: Rational) -> Series:
        if power == 1:
            return series
        if power == 2:
            return self._times(series, series)
        scale, coefficient, offset = self._factor(series)
        leading = Series([(scale * power, coefficient**power)])
        return self._times(leading, self._taylor(T**power, ONE, offset))

    def _log(self, series: Series) -> Series:
        scale, coefficient, offset = self._factor(series)
        if any(order == _LOG_LOG_ORDER for order, _ in _parts(scale)):
            raise NoExpansionError
        growth = [(_LOG * order if order else _LOG_LOG, rate) for order, rate in _parts(scale)]
        leading = Series([*growth, (ZERO, calculus.log(coefficient))])
        return self._sum([leading, self._taylor(_LOG, ONE, offset)])

    def _exp(self, series: Series) -> Series:
        growing, centre, offset = _split(series)
        scale = ZERO
        for own, coefficient in growing:
            match _parts(own):
                case [(0, rate)] if rate.rational:
                    scale += T**rate.rational * coefficient
                case [(-1, rate)] if rate == ONE:
                    scale += _LOG * coefficient
                case _:
                    return self._vanishing_exp(series)
        if offset.error and direction(offset.error[0]) > 0:
            return self._vanishing_exp(series)
        leading = Series([(scale, calculus.exp(centre))])
        return self._times(leading, self._taylor(calculus.exp(T), ZERO, offset))

    def _vanishing_exp(self, series: Series) -> Series:
        if self.sign(self._sum([series, self.of(T**2)])) != -1:
            raise NoExpansionError
        return Series([], (-(T**2), arb(1)))

    def _far_out(self, kind: str, series: Series) -> Series:
        """atan or erfc of something that grows without bound."""
        sign = self.sign(series)
        if not sign:
            raise NoExpansionError
        inverse = self._power(series, -1)
        if kind == "atan":
            rest = self._taylor(-calculus.atan(T), ZERO, inverse)
            return self._sum([_constant(PI * HALF * sign), rest])
        # For x > 0, erfc(x) = exp(-x²) / (x √π) * (1 - θ / (2x²)) with 0 < θ < 1.
        bell = self._exp(self._times(self._times(series, series), _constant(-ONE)))
        correction = self._tidy([(ZERO, ONE)], _bounds(self._times(inverse, inverse)))
        tail = self._times(self._times(bell, inverse), _constant(PI**-HALF))
        return self._sum([_constant(ONE - sign), self._times(tail, correction)])

    def _of_atom(self, atom: Atom) -> Series:
        if atom not in self._known:
            try:
                self._known[atom] = self._expand_atom(atom)
            except NoExpansionError:
                low, high = enclose(atom_of(*atom), self._start, float("inf"))
                if not (low.is_finite() and high.is_finite()):
                    raise
                self._known[atom] = Series([], (ZERO, max(-low, high)))
        return self._known[atom]

    def _expand_atom(self, atom: Atom) -> Series:
        if atom.kind == "t":
            return Series([(_LOG, ONE)])
        inner = self.of(atom.argument)
        match atom.kind:
            case "group":
                return inner
            case "exp":
                return self._exp(inner)
            case "log":
                return self._log(inner)
            case "atan" | "erfc" | "sin" | "cos":
                growing, centre, offset = _split(inner)
                if not growing:
                    return self._taylor(atom_of(atom.kind, T), centre, offset)
                if atom.kind in ("atan", "erfc"):
                    return self._far_out(atom.kind, inner)
        raise NoExpansionError


def _constant(value: Expr) -> Series:
    return Series([(ZERO, value)] if value.terms else [])


def _bounds(series: Series) -> list[Bound]:
    sizes = [(scale, abs(ball_of(coefficient))) for scale, coefficient in series.terms]
    return [*sizes, series.error] if series.error else sizes


def _split(series: Series) -> tuple[list[Term], Expr, Series]:
    """The growing terms, the constant, and the rest."""
    growing = [item for item in series.terms if direction(item[0]) > 0]
    vanishing = [item for item in series.terms if direction(item[0]) < 0]
    return growing, dict(series.terms).get(ZERO, ZERO), Series(vanishing, series.error)
