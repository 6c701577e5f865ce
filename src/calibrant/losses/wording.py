"""Exact numbers in, and exact numbers and intervals out."""

import math
import re
import sys
from fractions import Fraction
from numbers import Real

from calibrant.errors import InputError
from calibrant.losses.algebra.expressions import Atom, Expr
from calibrant.losses.algebra.limits import End
from calibrant.losses.algebra.numbers import Position, Rational
from calibrant.losses.formulas import exact_decimal

Number = float | Fraction | str

_DECIMAL = r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"
_RATIO = re.compile(rf"\s*{_DECIMAL}\s*(?:/\s*{_DECIMAL}\s*)?", re.ASCII)
_LONGEST_CLOSED_FORM = 60
_LARGEST = sys.float_info.max


def read_number(name: str, value: object) -> Fraction:
    """A number as it was written: 0.1 is one tenth, and "2/3" two thirds."""
    if isinstance(value, Fraction | int) and not isinstance(value, bool):
        if max(abs(value.numerator), value.denominator) > 10**100:
            raise InputError(f"{name} has more than 100 digits.")
        return Fraction(value)
    text = str(value)[:200] if isinstance(value, str | Real) else ""
    if (match := _RATIO.fullmatch(text)) and (denominator := exact_decimal(match[2] or "1")):
        return exact_decimal(match[1]) / denominator
    raise InputError(
        f"{name} must be a finite number or a fraction such as 2/3; got {value!r:.60}."
    )


def as_float(value: Position) -> float:
    return float(value) if -_LARGEST < value < _LARGEST else math.inf if value > 0 else -math.inf


def short(value: Position) -> str:
    """A decimal, unless only a simple fraction is exact."""
    if isinstance(value, float):
        return "∞" if value == math.inf else "-∞"
    decimal = f"{as_float(value):.12g}"
    simple = max(value.denominator, abs(value.numerator)) < 10**5
    return str(value) if simple and Fraction(decimal) != value else decimal


def span(variable: str, low: Position, high: Position, side: int = 1) -> str:
    """A point or an open interval, mirrored if `side` is -1."""
    start, stop = map(short, sorted([side * low, side * high]))
    if start == stop:
        return f"{variable} {'=' if low == high else '≈'} {start}"
    if math.inf in (low, high):
        return f"{variable} > {start}" if side > 0 else f"{variable} < {stop}"
    return f"{start} < {variable} < {stop}"


def approach(end: End, side: int, variable: str = "s") -> str:
    """The sequence of scores side * t, as t tends to an end."""
    text = f"{variable} → {short(side * end.position)}"
    if isinstance(end.position, float):
        return text
    return f"{text} from {'above' if side == end.side else 'below'}"


def closed_form(constant: Expr | None) -> str | None:
    """A constant in the formula language, unless it is too long to be of use."""
    if constant is None or len(constant.key) > 10 * _LONGEST_CLOSED_FORM:
        return None
    text = _spell(constant)
    return text if len(text) <= _LONGEST_CLOSED_FORM else None


def _spell(constant: Expr) -> str:
    parts = []
    for monomial, weight in sorted(constant.terms.items(), key=lambda item: item[1] < 0):
        factors = [_spell_power(atom, power) for atom, power in monomial]
        if abs(weight.numerator) != 1 or not factors:
            factors.insert(0, str(abs(weight.numerator)))
        divisor = f"/{weight.denominator}" * (weight.denominator != 1)
        parts.append(("- " if weight < 0 else "+ ") + "*".join(factors) + divisor)
    text = " ".join(parts) or "+ 0"
    return text[2:] if text[0] == "+" else "-" + text[2:]


def _spell_power(atom: Atom, power: Rational) -> str:
    inner = _spell(atom.argument)
    if atom.kind == "group" and power == Fraction(1, 2):
        return f"sqrt({inner})"
    base = "pi" if atom.kind == "pi" else f"{atom.kind.removeprefix('group')}({inner})"
    return base if power == 1 else f"{base}**({power})"
