"""Expressions in t > 0 in a normal form, so that equal things cancel exactly.

An expression is a sum of terms, and a term a fraction times powers of atoms. The rewriting here
holds wherever the operands are defined; `pieces` checks that before it builds anything.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import wraps
from typing import Any, NamedTuple

from flint import fmpz

from calibrant.losses.algebra.numbers import Rational

MAX_TEXT = 200_000
MAX_BITS = 40_000
_WRITTEN_BITS = 6000
_FACTORED_BITS = 48
_MAX_OPENED = 4
_MAX_SHIFT = 8
_ALWAYS_POSITIVE = {"t", "pi", "exp", "erfc"}


class UndefinedError(ArithmeticError):
    """The expression has no value here."""


class RoundingError(ArithmeticError):
    """A number is too near zero to tell whether the expression has a value."""


class TooLargeError(ArithmeticError):
    """An exact number or an expression has outgrown its limit."""


class Atom(NamedTuple):
    """t, pi, a bracketed "group", or a function of `argument`."""

    kind: str
    argument: Expr

    @property
    def positive(self) -> bool:
        if self.kind == "log":
            return (self.argument - 1).positive
        return self.kind in _ALWAYS_POSITIVE or (
            self.kind in ("group", "atan") and self.argument.positive
        )

    @property
    def constant(self) -> bool:
        return self.kind != "t" and self.argument.constant


Monomial = tuple[tuple[Atom, Rational], ...]


def remembered[Found](compute: Callable[[Expr], Found]) -> Callable[[Expr], Found]:
    """Keep a function's result on the expression, where it lives exactly as long as needed."""

    @wraps(compute)
    def recall(expr: Expr) -> Found:
        if compute not in expr.memory:
            expr.memory[compute] = compute(expr)
        found: Found = expr.memory[compute]
        return found

    return recall


class Expr:
    __slots__ = ("memory", "terms")

    def __init__(self, terms: dict[Monomial, Fraction]) -> None:
        self.terms = terms
        self.memory: dict[object, Any] = {}

    @property
    @remembered
    def key(self) -> str:
        """Canonical text: equal keys mean equal functions."""
        text = "+".join(
            sorted(f"{_text(monomial)}{_hex(weight)}" for monomial, weight in self.terms.items())
        )
        if len(text) > MAX_TEXT:
            raise TooLargeError
        return text

    @property
    @remembered
    def constant(self) -> bool:
        return all(atom.constant for monomial in self.terms for atom, _ in monomial)

    @property
    @remembered
    def positive(self) -> bool:
        """Whether the form alone shows a positive value for every t > 0."""
        return bool(self.terms) and all(
            weight > 0 and all(atom.positive for atom, _ in monomial)
            for monomial, weight in self.terms.items()
        )

    @property
    def rational(self) -> Fraction | None:
        if not self.terms:
            return Fraction(0)
        return self.terms.get(()) if len(self.terms) == 1 else None

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self.key == other.key)

    def __add__(self, other: Expr | Rational) -> Expr:
        return total([self, other if isinstance(other, Expr) else number(other)])

    def __neg__(self) -> Expr:
        return self * -1

    def __sub__(self, other: Expr | Rational) -> Expr:
        return self + -other

    def __mul__(self, other: Expr | Rational) -> Expr:
        if not isinstance(other, Expr):
            if other == 1:
                return self
            return Expr({monomial: w * other for monomial, w in self.terms.items() if other})
        for first, second in ((self, other), (other, self)):
            if (scalar := first.rational) is not None:
                return second * scalar
        if (self.constant or other.constant) and len(self.terms) * len(other.terms) <= 16:
            return expanded_product(self, other)
        (weight, monomial), (other_weight, other_monomial) = _as_term(self), _as_term(other)
        return term(weight * other_weight, monomial + other_monomial)

    def __pow__(self, exponent: Rational) -> Expr:
        if exponent == 1:
            return self
        if (value := self.rational) is not None:
            return _rational_power(value, exponent)
        weight, monomial = _as_term(self)
        if exponent.denominator != 1 and (weight < 0 or not all(a.positive for a, _ in monomial)):
            return term(1, [(Atom("group", self), exponent)])
        powers = [(atom, power * exponent) for atom, power in monomial]
        return _rational_power(weight, exponent) * term(1, powers)


def number(value: Rational) -> Expr:
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
        raise TooLargeError
    return Expr({(): Fraction(value)} if value else {})


def total(parts: Iterable[Expr]) -> Expr:
    terms: dict[Monomial, Fraction] = {}
    for part in parts:
        for monomial, weight in part.terms.items():
            terms[monomial] = terms[monomial] + weight if monomial in terms else weight
    return Expr({monomial: weight for monomial, weight in terms.items() if weight})


def expanded_product(left: Expr, right: Expr) -> Expr:
    return total(
        term(weight * other_weight, monomial + other)
        for monomial, weight in left.terms.items()
        for other, other_weight in right.terms.items()
    )


def term(weight: Rational, factors: Iterable[tuple[Atom, Rational]]) -> Expr:
    """A product in normal form: like atoms merged, and all exponentials gathered into one."""
    powers: dict[Atom, Rational] = {}
    exponents = []
    for atom, power in factors:
        if atom.kind == "exp":
            exponents.append(atom.argument * power)
        else:
            powers[atom] = powers.get(atom, 0) + power
    if exponents and (exponent := total(exponents) if exponents[1:] else exponents[0]).terms:
        powers[Atom("exp", exponent)] = 1
    kept = []
    for atom, power in powers.items():
        if atom.kind == "group" and (base := atom.argument.rational) and _fits(base, power):
            whole, power = divmod(power, 1)
            weight *= base ** int(whole)
        if power:
            kept.append((atom, power.numerator if power.denominator == 1 else power))
    if len(kept) == 1 and kept[0][0].kind == "group" and kept[0][1] == 1:
        return kept[0][0].argument * weight
    kept.sort(key=lambda factor: (factor[0].kind, factor[0].argument.key))
    return Expr({tuple(kept): Fraction(weight)} if weight else {})


def atom_of(kind: str, argument: Expr) -> Expr:
    return term(1, [(Atom(kind, argument), 1)])


def prime_powers(value: Fraction) -> list[tuple[Fraction, int]]:
    """A positive fraction as a product of primes, or as itself if it is too long to factor."""
    if max(value.numerator, value.denominator).bit_length() > _FACTORED_BITS:
        return [(value, 1)]
    return [
        (Fraction(int(prime)), side * int(count))
        for side, part in ((1, value.numerator), (-1, value.denominator))
        for prime, count in fmpz(part).factor()
    ]


def leading_weight(expr: Expr) -> Fraction:
    """The weight of the term with the highest power of t, which fixes a sum's sign and size."""

    def rank(monomial: Monomial) -> tuple[Rational, str]:
        return dict(monomial).get(T_ATOM, 0), _text(monomial)

    return expr.terms[max(expr.terms, key=rank)]


def _hex(value: Rational) -> str:
    """Unlike decimal, this is quick at any length."""
    return f"{value.numerator:x}/{value.denominator:x}"


def _text(monomial: Monomial) -> str:
    return "".join(f"{atom.kind}({atom.argument.key})^{_hex(power)}*" for atom, power in monomial)


@remembered
def _as_term(expr: Expr) -> tuple[Fraction, Monomial]:
    """Bracket a sum. Growth is taken outside, so 1 + exp(t) and 1 + exp(-t) share an atom."""
    if len(expr.terms) == 1:
        [(monomial, weight)] = expr.terms.items()
        return weight, monomial
    if (fraction := cancelled(expr)) is not expr:
        return _as_term(fraction)
    outside: Monomial = ()
    if (exponent := growth(expr)).terms:
        outside = ((Atom("exp", exponent), 1),)
        expr = expanded_product(expr, atom_of("exp", -exponent))
    weight = leading_weight(expr)
    return weight, (*outside, (Atom("group", expr * (1 / weight)), 1))


@remembered
def cancelled(expr: Expr) -> Expr:
    """A difference as one fraction, if that shows its sign: 1 - 1/(1 + E) is E/(1 + E)."""
    if len({weight > 0 for weight in expr.terms.values()}) < 2:
        return expr
    groups = [factor for monomial in expr.terms for factor in monomial if factor[0].kind == "group"]
    if len({atom for atom, _ in groups}) != 1 or any(p.denominator != 1 for _, p in groups):
        return expr
    bracket, lowest = min(groups, key=lambda factor: factor[1])
    sizes = len(expr.terms), len(bracket.argument.terms), *(abs(int(power)) for _, power in groups)
    if lowest > 0 or not bracket.positive or max(sizes) > _MAX_OPENED:
        return expr
    top = opened(expr, bracket, -int(lowest))
    if not (top.positive or (-top).positive):
        return expr
    weight, monomial = _as_term(top)
    return term(weight, (*monomial, (bracket, lowest)))


def opened(expr: Expr, bracket: Atom, raised: int) -> Expr:
    """expr * bracket**raised, with the whole powers of the bracket multiplied out."""
    parts = []
    for monomial, weight in expr.terms.items():
        whole = int(dict(monomial).get(bracket, 0) // 1)
        product = term(weight, (*monomial, (bracket, -whole)))
        for _ in range(whole + raised):
            product = expanded_product(product, bracket.argument)
        parts.append(product)
    return total(parts)


def growth(expr: Expr) -> Expr:
    """The exponent of the term that grows fastest, as exp(rate * t + shift); zero if none does.

    Of a constant, it is the largest exponent. With a large shift, the growth comes too late.
    """
    best, best_rank = ZERO, (Fraction(0), Fraction(0))
    for monomial in expr.terms:
        exponent = next((atom.argument for atom, _ in monomial if atom.kind == "exp"), ZERO)
        rank = exponent.terms.get(_LINEAR, Fraction(0)), exponent.terms.get((), Fraction(0))
        counts = expr.constant or (rank[0] > 0 and abs(rank[1]) <= _MAX_SHIFT)
        if counts and exponent.terms.keys() <= {_LINEAR, ()} and rank > best_rank:
            best, best_rank = exponent, rank
    return best


def _fits(base: Fraction, exponent: Rational) -> bool:
    """Whether a power is short enough to write out; if not, it stays a power."""
    size = max(abs(base.numerator), base.denominator)
    return -_WRITTEN_BITS <= (size - 1).bit_length() * exponent <= _WRITTEN_BITS


def _rational_power(base: Fraction, exponent: Rational) -> Expr:
    if (base == 0 and exponent < 0) or (base < 0 and exponent.denominator != 1):
        raise UndefinedError
    if exponent.denominator == 1 and _fits(base, exponent):
        return number(base**exponent.numerator)
    if base == 0:
        return ZERO
    sign = -1 if base < 0 and exponent % 2 else 1
    factors = prime_powers(abs(base))
    return term(sign, [(Atom("group", number(prime)), k * exponent) for prime, k in factors])


ZERO = number(0)
ONE = number(1)
T_ATOM = Atom("t", ZERO)
T = atom_of("t", ZERO)
_LINEAR: Monomial = ((T_ATOM, 1),)
PI = atom_of("pi", ZERO)
