"""Roots: exact for rational functions, and bracketed by Newton's method for the rest."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from flint import arb, fmpq, fmpq_poly

from calibrant.losses.algebra.calculus import HALF, derivative, log, substitute
from calibrant.losses.algebra.enclosures import ball_at, ball_of, enclose
from calibrant.losses.algebra.expressions import Expr, number, remembered
from calibrant.losses.algebra.intervals import interval_sign
from calibrant.losses.algebra.numbers import ball_sign, simplest_between, to_ball, to_fraction

Bracket = tuple[Fraction, Fraction]

BRACKET_BITS = 90
_MAX_DEGREE = 48
_MAX_COEFFICIENT_BITS = 4000
_NEWTON_STEPS = 120
_SIMPLE_BITS = 32


@remembered
def as_ratio(expr: Expr) -> tuple[fmpq_poly, fmpq_poly] | None:
    """The numerator and denominator, if this is a rational function of modest size."""
    top, bottom = fmpq_poly([0]), fmpq_poly([1])
    for monomial, weight in expr.terms.items():
        upper, lower = fmpq_poly([fmpq(*weight.as_integer_ratio())]), fmpq_poly([1])
        for atom, power in monomial:
            if atom.kind not in ("t", "group") or not isinstance(power, int):
                return None
            base = (
                (fmpq_poly([0, 1]), fmpq_poly([1])) if atom.kind == "t" else as_ratio(atom.argument)
            )
            if base is None or _too_large(base, abs(power)):
                return None
            over, under = base if power > 0 else base[::-1]
            upper, lower = upper * over ** abs(power), lower * under ** abs(power)
        top, bottom = top * lower + upper * bottom, bottom * lower
        if bottom.is_zero():
            return None
        common = top.gcd(bottom)
        top, bottom = top // common, bottom // common
        if _too_large((top, bottom), 1):
            return None
    return top, bottom


def _too_large(ratio: tuple[fmpq_poly, fmpq_poly], power: int) -> bool:
    return any(
        part.degree() * power > _MAX_DEGREE
        or part.numer().height_bits() * power > _MAX_COEFFICIENT_BITS
        for part in ratio
    )


@remembered
def rational_function_roots(expr: Expr) -> list[Bracket]:
    """Brackets round the positive roots, in order; a rational root is its own bracket."""
    ratio = as_ratio(expr)
    found = []
    for factor, _ in ratio[0].factor()[1] if ratio else []:
        if factor.degree() == 1:
            root = -factor[0] / factor[1]
            found.append((Fraction(int(root.p), int(root.q)),) * 2)
        else:
            roots: list[Any] = factor.complex_roots()  # flint's stub omits the multiplicities
            found += [_around(z.real) for z, _ in roots if z.imag.is_zero()]
    return sorted((low, high) for low, high in found if high > 0)


def bracket_root(expr: Expr, low: Fraction, high: Fraction, rising: int) -> Bracket | None:
    """Close in on the one root of a function that is strictly monotone on (low, high)."""
    slope = derivative(expr)
    left, right = to_ball(low).mid(), to_ball(high).mid()
    t = ((left + right) / 2).mid()
    last_move = right - left
    for _ in range(_NEWTON_STEPS):
        value = ball_at(expr, t)
        move = value.mid() / ball_at(slope, t).mid()
        if abs(move) * 2 ** (BRACKET_BITS + 10) < t:
            break
        left, right = (left, t) if value * rising > 0 else (t, right)
        converging = left < t - move < right and abs(move) * 2 < last_move
        following = (t - move if converging else (left + right) / 2).mid()
        t, last_move = following, abs(following - t)
    start, stop = _around(t)
    signs = [ball_sign(ball_at(expr, to_ball(end))) for end in (start, stop)]
    if signs != [-rising, rising] or not low < start < stop < high:
        return None
    simple = simplest_between(start, stop)
    if _is_simple(simple) and _vanishes(expr, number(simple)):
        return simple, simple
    return start, stop


def closed_form_root(expr: Expr, low: Fraction, high: Fraction) -> Expr | None:
    """The only root in a narrow bracket, if it is a square root or a logarithm of a fraction."""
    for guess in _guesses(low, high):
        inside = to_ball(low) < ball_of(guess) < to_ball(high)
        if inside and _vanishes(expr, guess):
            return guess if interval_sign(enclose(derivative(expr), low, high)) else None
    return None


def _guesses(low: Fraction, high: Fraction) -> Iterator[Expr]:
    if _is_simple(square := simplest_between(low**2, high**2)):
        yield number(square) ** HALF
    if high < 20:
        for rate in (1, 2, 4):
            bounds = [to_fraction(to_ball(end * rate).exp()) for end in (low, high)]
            if _is_simple(odds := simplest_between(*bounds)):
                yield log(number(odds)) * Fraction(1, rate)


def _is_simple(value: Fraction) -> bool:
    return (value.numerator * value.denominator).bit_length() <= 2 * _SIMPLE_BITS


def _vanishes(expr: Expr, t: Expr) -> bool:
    with suppress(ArithmeticError):
        return ball_of(substitute(expr, t)).is_zero()
    return False


def _around(ball: arb) -> Bracket:
    """A bracket on a grid, so that one root reached in two ways gets the same bracket."""
    mantissa, exponent = ball.mid().man_exp()
    unit = Fraction(2) ** int(exponent + mantissa.bit_length() - BRACKET_BITS)
    index = round(int(mantissa) * Fraction(2) ** int(exponent) / unit)
    return (index - 1) * unit, (index + 1) * unit
