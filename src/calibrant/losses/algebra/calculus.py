"""Functions of expressions, their derivatives, and substitution.

Three atoms stand for a switch whose place is not known exactly: ramp(x) = max(x, 0), its
derivative step(x) = [x > 0], and that one's derivative spike(x), which is unbounded at 0.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from calibrant.losses.algebra.enclosures import sign_of
from calibrant.losses.algebra.expressions import (
    ONE,
    PI,
    ZERO,
    Atom,
    Expr,
    RoundingError,
    UndefinedError,
    atom_of,
    cancelled,
    expanded_product,
    growth,
    leading_weight,
    number,
    prime_powers,
    remembered,
    term,
    total,
)

HALF = Fraction(1, 2)
_LARGEST_EXTRACTED_POWER = 64


def exp(x: Expr) -> Expr:
    result, rest = ONE, {}
    for monomial, weight in x.terms.items():
        match monomial:
            case ((Atom("log", base), 1),) if abs(weight) <= _LARGEST_EXTRACTED_POWER:
                result *= base**weight
            case _:
                rest[monomial] = weight
    return result * atom_of("exp", Expr(rest))


def log(x: Expr) -> Expr:
    if (value := x.rational) is not None:
        if value <= 0:
            raise UndefinedError
        return total(atom_of("log", number(p)) * k for p, k in prime_powers(value))
    if not (x := cancelled(x)).positive:
        return atom_of("log", x)
    if len(x.terms) > 1:
        # log(1 + exp(t)) is t + log(1 + exp(-t)), so that the two spellings cancel.
        exponent = growth(x)
        return exponent + atom_of("log", expanded_product(x, atom_of("exp", -exponent)))
    [(monomial, weight)] = x.terms.items()
    return log(number(weight)) + total(_log_of_atom(atom) * power for atom, power in monomial)


def _log_of_atom(atom: Atom) -> Expr:
    if atom.kind == "exp":
        return atom.argument
    if atom.kind == "group" and len(atom.argument.terms) > 1:
        return log(atom.argument)
    return atom_of("log", atom_of(*atom))


def _odd(function: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    """Write f(-x) as -f(x), so that the two cancel."""

    def normalised(x: Expr) -> Expr:
        if not x.terms:
            return ZERO
        return function(x) if leading_weight(x) > 0 else -function(-x)

    return normalised


tanh = _odd(lambda x: ONE - (exp(x * 2) + 1) ** -1 * 2)
erf = _odd(lambda x: ONE - atom_of("erfc", x))
atan = _odd(lambda x: PI * Fraction(1, 4) if x == ONE else atom_of("atan", x))
sin = _odd(lambda x: atom_of("sin", x))


def cos(x: Expr) -> Expr:
    return atom_of("cos", x if leading_weight(x) > 0 else -x) if x.terms else ONE


def erfc(x: Expr) -> Expr:
    return ONE - erf(x)


def ramp(x: Expr) -> Expr:
    sign = sign_of(x) if x.constant else None
    return atom_of("ramp", x) if sign is None else x * (sign > 0)


def step(x: Expr) -> Expr:
    sign = sign_of(x) if x.constant else None
    return atom_of("step", x) if sign is None else number(sign > 0)


def _spike(x: Expr) -> Expr:
    return ZERO if x.constant and sign_of(x) else atom_of("spike", x)


_BUILD: dict[str, Callable[[Expr], Expr]] = {
    "group": lambda x: x,
    "exp": exp,
    "log": log,
    "atan": atan,
    "erfc": erfc,
    "sin": sin,
    "cos": cos,
    "ramp": ramp,
    "step": step,
    "spike": _spike,
}
_SLOPE: dict[str, Callable[[Expr], Expr]] = {
    "group": lambda _: ONE,
    "exp": lambda x: atom_of("exp", x),
    "log": lambda x: x**-1,
    "atan": lambda x: (x**2 + 1) ** -1,
    "erfc": lambda x: exp(-(x**2)) * PI**-HALF * -2,
    "sin": cos,
    "cos": lambda x: -sin(x),
    "ramp": step,
    "step": _spike,
    "spike": _spike,
}


@remembered
def derivative(expr: Expr) -> Expr:
    parts = []
    for monomial, weight in expr.terms.items():
        for atom, power in monomial:
            if atom.constant:
                continue
            outer = term(weight * power, (*monomial, (atom, -1)))
            if atom.kind != "t":
                inner = _product(_SLOPE[atom.kind](atom.argument), derivative(atom.argument))
                outer = _product(outer, inner)
            parts.append(outer)
    return total(parts)


def _product(left: Expr, right: Expr) -> Expr:
    """Multiply out, so that like terms cancel; but a polynomial keeps its roots in sight."""
    for side in (left, right):
        if len(side.terms) > 1 and all(atom.kind == "t" for atom in atoms(side)):
            return left * right
    return expanded_product(left, right)


def substitute(expr: Expr, value: Expr, is_defined: bool = False) -> Expr:
    """Put `value` in the place of t. Unless it `is_defined` there, a pole is looked for."""
    known: dict[Atom, Expr] = {}

    def not_zero(x: Expr) -> Expr:
        """A zero in disguise must not slip through, or 0/0 would cancel."""
        if not is_defined and x.constant and not (sign := sign_of(x)):
            raise RoundingError if sign is None else UndefinedError
        return x

    def of_atom(atom: Atom) -> Expr:
        if atom.constant:
            return atom_of(*atom)
        if atom.kind == "t":
            return value
        inner = of(atom.argument)
        return _BUILD[atom.kind](not_zero(inner) if atom.kind == "log" else inner)

    def of(part: Expr) -> Expr:
        if part.constant:
            return part
        products = []
        for monomial, weight in part.terms.items():
            product = number(weight)
            for atom, power in monomial:
                if atom not in known:
                    known[atom] = of_atom(atom)
                product *= (not_zero(known[atom]) if power < 0 else known[atom]) ** power
            products.append(product)
        return total(products)

    return of(expr)


def value_at(expr: Expr, t: Fraction) -> Expr:
    return substitute(expr, number(t))


def value_inside(expr: Expr, t: Fraction) -> Expr:
    """The value at a point of a piece, on which the expression is known to be defined."""
    return substitute(expr, number(t), is_defined=True)


def atoms(expr: Expr) -> Iterator[Atom]:
    """Every atom, at any depth."""
    for monomial in expr.terms:
        for atom, _ in monomial:
            yield atom
            yield from atoms(atom.argument)


@remembered
def may_jump(expr: Expr) -> bool:
    return any(atom.kind in ("step", "spike") for atom in atoms(expr))
