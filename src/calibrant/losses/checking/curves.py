"""A formula over a range of margins: bounds on it, the branches that it takes, and its series."""

from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import arb, arb_series

from calibrant.losses.algebra.intervals import Interval, applied, interval_of, times
from calibrant.losses.algebra.numbers import NOUGHT, Position, above, below, to_ball
from calibrant.losses.checking.arithmetic import NEAR, Arithmetic, Far, Term, UnprovedError
from calibrant.losses.checking.gates import Gate

_ORDERS = 4
_NAN = arb.nan()
_ZERO = Fraction(0)
_MINUS_ONE = interval_of(Fraction(-1))


class Curve:
    """The formula at u = side * t, for t from `low` to `high`; zero itself only if both are zero.

    `choices` has the operand that each max and where takes, and the value of each comparison,
    or None if that changes within the range.
    """

    def __init__(self, output: Gate, side: int, low: Fraction, high: Position) -> None:
        self.output, self._side, self._low, self._high = output, side, low, high
        self.arithmetic: Arithmetic[Any] = Far(low) if isinstance(high, float) else NEAR
        self.choices: dict[Gate, int | None] = {}
        self._values: dict[Gate, Any] = {}
        self._series: dict[Fraction | None, dict[Gate, arb_series]] = {}
        self.value = self._value(output)
        if not self.arithmetic.bounds(self.value)[0].is_finite():
            raise UnprovedError

    def series(self, t: Fraction | None, gate: Gate | None = None) -> arb_series:
        """The Taylor coefficients at t, or bounds on them over the whole range. NaN is unknown."""
        gate, known = gate or self.output, self._series.setdefault(t, {})
        if gate not in known:
            try:
                known[gate] = self._expanded(gate, t)
            except ValueError, ZeroDivisionError:
                known[gate] = _line(_NAN, _NAN, _NAN)
        return known[gate]

    @cached_property
    def _at_zero(self) -> Curve:
        return Curve(self.output, 1, _ZERO, _ZERO)

    @property
    def compares_as_zero_does(self) -> bool:
        """Whether no comparison changes between zero and this range beside it."""
        return all(
            choice is not None and self._at_zero.choices.get(gate) == choice
            for gate, choice in self.choices.items()
            if gate.operation == "positive"
        )

    @property
    def joins_zero(self) -> bool:
        """Whether the formula tends to its value at zero."""
        if self.compares_as_zero_does:
            return True
        start = self.series(_ZERO)
        return start[1].is_finite() and (start[0] - self._at_zero.series(_ZERO)[0]).is_zero()

    def _value(self, gate: Gate) -> Any:
        if gate not in self._values:
            self._values[gate] = self._evaluated(gate)
        return self._values[gate]

    def _evaluated(self, gate: Gate) -> Any:
        of, value = self.arithmetic, self._value
        match gate.operation, gate.operands:
            case "number", _:
                return of.constant(interval_of(gate.value))
            case "range", (a, b):
                return of.constant((interval_of(a.value)[0], interval_of(b.value)[1]))
            case "pi", _:
                return of.constant((below(arb.pi()), above(arb.pi())))
            case "u", _ if isinstance(self._high, float):
                return [Term(interval_of(Fraction(self._side)), Fraction(1))]
            case "u", _:
                span = below(to_ball(self._low)), above(to_ball(self._high))
                return span if self._side > 0 else times(span, _MINUS_ONE)
            case "+", (a, b):
                return of.plus(value(a), value(b))
            case "*", (a, b):
                return of.times(value(a), value(b))
            case "power", (a,):
                return of.power(value(a), gate.value)
            case "pow", (a, b):
                return self._raised(value(a), value(b))
            case "positive", (switch,):
                choice = self.choices[gate] = self._is_positive(switch)
                return of.constant((arb(choice or 0), arb(1 if choice is None else choice)))
            case "max", (a, b):
                low, high = of.bounds(of.plus(value(a), self._negated(value(b))))
                sign = 1 if low >= 0 else -1 if high <= 0 else self._sign_from_zero(a, b)
                choice = self.choices[gate] = {1: 0, -1: 1, None: None}[sign]
            case "where", (condition, _, _):
                low, high = of.bounds(value(condition))
                choice = self.choices[gate] = 1 if low > 0 else 2 if high < 1 else None
            case function, operands:
                return of.applied(function, value(operands[0]))
        if choice is not None:
            return value(gate.operands[choice])
        lows, highs = zip(*(of.bounds(value(each)) for each in gate.operands[-2:]), strict=True)
        return of.constant(((max if gate.operation == "max" else min)(lows), max(highs)))

    def _negated(self, x: Any) -> Any:
        return self.arithmetic.times(x, self.arithmetic.constant(_MINUS_ONE))

    def _raised(self, base: Any, exponent: Any) -> Any:
        of = self.arithmetic
        if of.is_positive(base):
            return of.applied("exp", of.times(exponent, of.applied("log", base)))
        bounds = of.bounds(base)
        if not (bounds[0] >= 0 and of.bounds(exponent)[0] > 0):
            raise UnprovedError
        logs: Interval = times(of.bounds(exponent), applied("log", bounds))
        return of.constant((NOUGHT, applied("exp", logs)[1] if bounds[1] > 0 else NOUGHT))

    def _is_positive(self, switch: Gate) -> int | None:
        if self.arithmetic.is_positive(self._value(switch)):
            return 1
        if self.arithmetic.bounds(self._value(switch))[1] <= 0:
            return 0
        return {1: 1, -1: 0, None: None}[self._sign_from_zero(switch)]

    def _sign_from_zero(self, gate: Gate, less: Gate | None = None) -> int | None:
        """What is zero at the open end of the range has the sign of its slope."""

        def series(t: Fraction | None) -> arb_series:
            return self.series(t, gate) - self.series(t, less) if less else self.series(t, gate)

        if self._low == 0 < self._high and series(_ZERO)[0].is_zero():
            return 1 if (slope := series(None)[1]) > 0 else -1 if slope < 0 else None
        return None

    def _expanded(self, gate: Gate, t: Fraction | None) -> arb_series:
        def series(operand: Gate) -> arb_series:
            return self.series(t, operand)

        match gate.operation, gate.operands, self.choices.get(gate):
            case "u", _, _:
                place = to_ball(self._low).union(to_ball(self._high)) if t is None else to_ball(t)
                return _line(place * self._side, arb(self._side))
            case ("number" | "range" | "pi", _, _) | ("positive", _, 0 | 1):
                low, high = self._value(gate)
                return _line(low if low == high else low.union(high))
            case "positive", _, _:
                return _line(arb(0.5, 0.5), _NAN, _NAN)
            case "max" | "where", operands, int(choice):
                return series(operands[choice])
            case "max", (a, b), _:
                return _line(series(a)[0].max(series(b)[0]), series(a)[1].union(series(b)[1]), _NAN)
            case "where", (_, a, b), _:
                return _line(series(a)[0].union(series(b)[0]), _NAN, _NAN)
            case "+", (a, b), _:
                return series(a) + series(b)
            case "*", (a, b), _:
                return series(a) * series(b)
            # A series that starts with zeros has lost the terms that these would bring forward.
            case "log" | "pow", (a, *_), _ if not series(a)[0] > 0:
                return _line(_NAN, _NAN, _NAN)
            case "power", (a,), _ if _is_singular(gate.value, series(a)[0]):
                return _line(_NAN, _NAN, _NAN)
            case "power", (a,), _:
                return series(a).inv() if gate.value == -1 else series(a) ** to_ball(gate.value)
            case "pow", (a, b), _:
                return (series(b) * series(a).log()).exp()
        result: arb_series = getattr(series(gate.operands[0]), gate.operation)()
        return result


def _is_singular(exponent: Fraction, base: arb) -> bool:
    if exponent.denominator != 1:
        return not base > 0
    return exponent < 0 and not (base > 0 or base < 0)


def _line(value: arb, slope: arb = NOUGHT, rest: arb = NOUGHT) -> arb_series:
    return arb_series([value, slope, rest, rest], prec=_ORDERS)
