"""Pieces of SQL that mean the same in DuckDB, SQLite and PostgreSQL."""

import math

from calibrant.errors import InputError
from calibrant.policy.scales import Floats


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise InputError(f"{name!r} cannot be a column name in SQL.")
    return '"' + name.replace('"', '""') + '"'


def number(value: float) -> str:
    """A literal with an exponent, since engines read one without as a fixed-point decimal."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text.startswith("-") else text


def exact_number(value: float) -> str:
    """An integer times a power of two, which no engine's decimal parser can round."""
    numerator, denominator = float(value).as_integer_ratio()
    if denominator <= 1024 and abs(numerator) < 10**9:
        return number(value)
    fraction, exponent = math.frexp(value)
    halves = (exponent - 53) // 2, exponent - 53 - (exponent - 53) // 2
    # Two factors keep each power clear of underflow.
    powers = halves if exponent < -900 else (exponent - 53,)
    factors = " * ".join(f"POWER(2e0, {power})" for power in powers)
    return f"({int(fraction * 2**53)} * {factors} /* {float(value)!r} */)"


def clipped(value: str, low: float, high: float) -> str:
    cases = [
        f"WHEN {value} {sign} {number(limit)} THEN {number(limit)}"
        for sign, limit in (("<", low), (">", high))
        if math.isfinite(limit)
    ]
    return f"CASE {' '.join(cases)} ELSE {value} END" if cases else value


def sigmoid(value: str) -> str:
    return f"(1e0 / (1e0 + EXP(-({value}))))"


def softplus(value: str) -> str:
    return f"CASE WHEN {value} > 36e0 THEN {value} ELSE LN(1e0 + EXP({value})) END"


def piecewise_linear(value: str, knots: Floats, heights: Floats, below: str, above: str) -> str:
    cases = [f"WHEN {value} < {number(knots[0])} THEN {below}"]
    for left, right, start, end in zip(knots, knots[1:], heights, heights[1:], strict=False):
        share = f"({value} - {number(left)}) / {number(right - left)}"
        line = number(start) + (f" + {number(end - start)} * {share}" if end > start else "")
        cases.append(f"WHEN {value} < {number(right)} THEN {line}")
    return "CASE " + "\n  ".join(cases) + f"\n  ELSE {above} END"


def steps(value: str, starts: Floats, heights: Floats) -> str:
    """`heights[i]` from `starts[i]` on; the first start is minus infinity."""
    cases = [
        f"WHEN {value} < {exact_number(end)} THEN {number(height)}"
        for end, height in zip(starts[1:], heights, strict=False)
    ]
    last = number(heights[-1])
    return "CASE " + "\n  ".join(cases) + f"\n  ELSE {last} END" if cases else last
