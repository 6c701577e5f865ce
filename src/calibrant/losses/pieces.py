"""Cut a loss into smooth pieces, and prove on the way that it is defined and bounded below.

Each half-line is written in t >= 0. Every cut is a fraction: a switch at an irrational place gets
a piece of its own, about 1e-27 wide, that keeps the switch as an atom.
"""

import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.algebra import calculus
from calibrant.losses.algebra.calculus import HALF, exp, log, ramp, step, value_inside
from calibrant.losses.algebra.enclosures import ball_at, enclose
from calibrant.losses.algebra.expressions import ONE, PI, ZERO, Expr, T, TooLargeError, number
from calibrant.losses.algebra.limits import End, ends, limit
from calibrant.losses.algebra.numbers import INFINITY, Budget, Position, to_ball
from calibrant.losses.algebra.signs import Run, chart, is_narrow
from calibrant.losses.formulas import Node
from calibrant.losses.wording import approach, short, span

MAX_EXPONENT = 1000
MAX_PIECES = 200
_MAX_STEPS = 20_000
_NEARER = tuple(Fraction(10**digits) for digits in (1, 2, 3, 6, 12, 24, 48))

_ARITHMETIC: dict[str, Callable[[Expr, Expr], Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_EVERYWHERE_SMOOTH: dict[str, Callable[[Expr], Expr]] = {
    "exp": exp,
    "expm1": lambda x: exp(x) - 1,
    "sigmoid": lambda x: (exp(-x) + 1) ** -1,
    "softplus": lambda x: log(exp(x) + 1),
    "sinh": lambda x: (exp(x) - exp(-x)) * HALF,
    "cosh": lambda x: (exp(x) + exp(-x)) * HALF,
    "tanh": calculus.tanh,
    "atan": calculus.atan,
    "erf": calculus.erf,
    "erfc": calculus.erfc,
    "sin": calculus.sin,
    "cos": calculus.cos,
}
# The value where the switch is negative, zero and positive.
_STEPPED = {
    "<": (1, 0, 0),
    "<=": (1, 1, 0),
    ">": (0, 0, 1),
    ">=": (0, 1, 1),
    "==": (0, 1, 0),
    "!=": (1, 0, 1),
    "sign": (-1, 0, 1),
}


class Piece(NamedTuple):
    """The loss on an open interval of t, or at a point if `low == high`."""

    low: Fraction
    high: Position
    expr: Expr


class HalfLine(NamedTuple):
    """φ(rate * t) for t >= 0. `doubts` lists what could not be proved of its validity."""

    pieces: list[Piece]
    doubts: list[str]


def half_line(tree: Node, rate: Fraction, budget: Budget) -> HalfLine:
    cutter = _Cutter(rate, budget)
    zero = Fraction(0)
    pieces = [*cutter.cut(tree, zero, zero), *cutter.cut(tree, zero, math.inf)]
    if len(pieces) > 2 * MAX_PIECES:
        raise InputError(f"The loss has more than {MAX_PIECES} pieces on one side of zero.")
    for piece in pieces:
        cutter.check_floor(piece)
    return HalfLine(pieces, cutter.doubts)


def value_of(tree: Node, margin: Fraction, budget: Budget) -> Expr:
    return next(_Cutter(margin, budget).cut(tree, Fraction(1), Fraction(1))).expr


def restricted(expr: Expr, low: Fraction, high: Position) -> Expr:
    """The expression on part of its piece: at a point, that is a constant."""
    return value_inside(expr, low) if low == high else expr


class _Cutter:
    def __init__(self, rate: Fraction, budget: Budget) -> None:
        self._rate = rate
        self._budget = budget
        self._steps = Budget(_MAX_STEPS)
        self.doubts: list[str] = []

    def cut(self, node: Node, low: Fraction, high: Position) -> Iterator[Piece]:
        if not self._steps.spend(1):
            raise TooLargeError
        match node.operation, node.operands:
            case "number", _:
                yield Piece(low, high, number(node.value))
            case "u", _:
                yield Piece(low, high, restricted(T * self._rate, low, high))
            case "pi" | "e" as name, _:
                yield Piece(low, high, PI if name == "pi" else exp(ONE))
            case "where", (condition, *branches):
                for piece in self.cut(condition, low, high):
                    yield from self._choose(piece, *branches)
            case name, (operand,):
                for piece in self.cut(operand, low, high):
                    yield from self._unary(name, piece)
            case name, (left, right):
                for piece, second in self._pairs(left, right, low, high):
                    yield from self._binary(name, piece, second)

    def check_floor(self, piece: Piece) -> None:
        """A piece is bounded on every closed part of it, so only its ends can fall away."""
        low, high, expr = piece
        if low == high or enclose(expr, low, high)[0].is_finite():
            return
        for end in ends(low, high):
            approached = limit(expr, end, self._budget)
            if approached.high == -INFINITY:
                raise self._unbounded(piece, end)
            if approached.low == -INFINITY:
                self._doubt("bounded below", Run(low, high, None))

    def _pairs(
        self, left: Node, right: Node, low: Fraction, high: Position
    ) -> Iterator[tuple[Piece, Expr]]:
        for first in self.cut(left, low, high):
            for start, stop, second in self.cut(right, first.low, first.high):
                yield Piece(start, stop, restricted(first.expr, start, stop)), second

    def _runs(self, piece: Piece) -> list[tuple[Run, Expr]]:
        runs = chart(piece.expr, piece.low, piece.high, self._budget)
        return [(run, restricted(piece.expr, run.low, run.high)) for run in runs]

    def _choose(self, condition: Piece, chosen: Node, otherwise: Node) -> Iterator[Piece]:
        low, high, holds = condition
        if holds.rational is not None:
            yield from self.cut(chosen if holds.rational else otherwise, low, high)
            return
        # It is not known which branch is in use, so a fault in one proves nothing.
        try:
            pairs = list(self._pairs(chosen, otherwise, low, high))
        except _UndefinedLossError:
            raise InputError(
                f"Cannot tell whether the loss is defined at {self._span(Run(low, high, None))}: "
                "the condition there could not be settled, and one branch has no value."
            ) from None
        for (start, stop, first), second in pairs:
            yield Piece(start, stop, _blend(restricted(holds, start, stop), first, second))

    def _unary(self, name: str, piece: Piece) -> Iterator[Piece]:
        if name in _EVERYWHERE_SMOOTH:
            yield piece._replace(expr=_EVERYWHERE_SMOOTH[name](piece.expr))
            return
        runs = self._runs(piece)
        if name == "log":
            for run, x in _widest_first(runs):
                self._require(
                    run, x, {1}, "it takes the logarithm of a number that is not positive"
                )
        for run, x in runs:
            if name == "log":
                result = log(x)
            elif name == "abs":
                result = ramp(x) + ramp(-x) if run.sign is None else x * run.sign
            else:
                result = _stepped(name, run.sign, x)
            yield Piece(run.low, run.high, result)

    def _binary(self, name: str, piece: Piece, second: Expr) -> Iterator[Piece]:
        low, high, first = piece
        if name in _ARITHMETIC:
            yield Piece(low, high, _ARITHMETIC[name](first, second))
        elif name == "pow":
            yield from self._power(piece, second)
        elif name == "/":
            for start, stop, inverse in self._power(Piece(low, high, second), -ONE):
                yield Piece(start, stop, restricted(first, start, stop) * inverse)
        else:
            for run, switch in self._runs(Piece(low, high, first - second)):
                if name in _STEPPED:
                    result = _stepped(name, run.sign, switch)
                else:
                    a, b = (restricted(side, run.low, run.high) for side in (first, second))
                    result = _extreme(1 if name == "max" else -1, run.sign, a, b)
                yield Piece(run.low, run.high, result)

    def _power(self, base: Piece, exponent: Expr) -> Iterator[Piece]:
        power = exponent.rational
        whole = power is not None and power.denominator == 1
        if power is not None and abs(power) > MAX_EXPONENT:
            if base.expr.constant and base.expr.positive and base.low == base.high != 0:
                power = None  # such as 2**-u at a distant cut
            else:
                raise InputError(
                    f"The exponent {short(power)} is past the limit of {MAX_EXPONENT}."
                )
        if power is not None and whole and power >= 0:
            yield base._replace(expr=base.expr**power)
            return
        runs = self._runs(base)
        for run, x in _widest_first(runs):
            y = restricted(exponent, run.low, run.high)
            if y.rational is None or y.rational.denominator != 1:
                self._require(run, x, {0, 1}, "it takes a root or a power of a negative number")
            if y != ZERO and not (y.positive or enclose(y, run.low, run.high)[0] > 0):
                self._require(run, x, {-1, 1}, "it divides by zero")
        for run, x in runs:
            y = restricted(exponent, run.low, run.high)
            if y.rational is not None and (power is not None or run.sign != 1):
                yield Piece(run.low, run.high, x**y.rational)
            else:
                yield Piece(run.low, run.high, ZERO if run.sign == 0 else exp(y * log(x)))

    def _require(self, run: Run, x: Expr, signs: set[int], fault: str) -> None:
        if run.sign in signs:
            return
        if run.sign is not None or (run.has_root and 0 not in signs):
            where = self._span(run) if run.sign is None else f"u = {short(run.inside * self._rate)}"
            raise _UndefinedLossError(
                f"The loss is undefined at {where}: {fault}. A margin loss needs a finite value "
                "at every real u."
            )
        if not (0 in signs and enclose(x, run.low, run.high)[0] >= 0):
            self._doubt("defined", run)

    def _doubt(self, quality: str, run: Run) -> None:
        self.doubts.append(f"The loss could not be proved {quality} for {self._span(run)}.")

    def _span(self, run: Run) -> str:
        size = abs(self._rate)
        return span("u", run.low * size, run.high * size, -1 if self._rate < 0 else 1)

    def _unbounded(self, piece: Piece, end: End) -> InputError:
        said = f"The loss is unbounded below: it falls without limit as {self._approach(end)}"
        for t in map(end.near, _NEARER):
            if piece.low < t < piece.high and (value := ball_at(piece.expr, to_ball(t))) < 0:
                said += f", and at u = {short(t * self._rate)} it is {float(value):.6g}"
                break
        return InputError(f"{said}. The risk then has no least value.")

    def _approach(self, end: End) -> str:
        scaled = End(end.position * abs(self._rate), end.side)
        return approach(scaled, -1 if self._rate < 0 else 1, "u")


class _UndefinedLossError(InputError):
    pass


def _widest_first(runs: list[tuple[Run, Expr]]) -> list[tuple[Run, Expr]]:
    """A fault on an interval shows at a plainer point than one at the interval's rim."""
    return sorted(runs, key=lambda item: is_narrow(*item[0][:2]))


def _stepped(name: str, sign: int | None, switch: Expr) -> Expr:
    negative, zero, positive = _STEPPED[name]
    if sign is None:
        return step(-switch) * (negative - zero) + step(switch) * (positive - zero) + zero
    return number(_STEPPED[name][sign + 1])


def _extreme(direction: int, sign: int | None, first: Expr, second: Expr) -> Expr:
    """max for direction 1 and min for -1, given the sign of first - second."""
    if sign is not None:
        return first if sign == direction else second
    base, other = (first, second) if first.constant else (second, first)
    return base + ramp((other - base) * direction) * direction


def _blend(holds: Expr, chosen: Expr, otherwise: Expr) -> Expr:
    """Either branch. If they differ by just the switch, this is a kink and not a jump."""
    difference = chosen - otherwise
    for direction in (1, -1):
        ahead = difference * direction
        if holds in (step(ahead), ONE - step(-ahead)):
            return _extreme(direction, None, chosen, otherwise)
    return otherwise + difference * holds
