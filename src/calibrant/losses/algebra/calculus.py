"""Functions of expressions, their derivatives, and substitution.

Three atoms stand for a switch whose place is not known exactly: ramp(x) = max(x, 0), its
derivative step(x) = [x > 0], and that one's derivative spike(x), which is unbounded at 0.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from calibrant.losses.algebra.expressions import (
    ONE,
    PI,
    ZERO,
    Atom,
    Expr,
    UndefinedError,
    atom_of,
    expanded_product,
    leading_weight,
    number,
    prime_powers,
    remembered,
    term,
    total,
)
from calibrant.losses.algebra.intervals import sign_of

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
    if len(x.terms) > 1 or not x.positive:
        return atom_of("log", x)
    [(monomial, weight)] = x.terms.items()
    return log(number(weight)) + total(_log_of_atom(atom) * power for atom, power in monomial)


def _log_of_atom(atom: Atom) -> Expr:
    if atom.kind == "exp":
        return atom.argument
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
    "log": lambda x: log(_not_zero(x)),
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


def substitute(expr: Expr, value: Expr, known: dict[Atom, Expr] | None = None) -> Expr:
    """Put `value` in the place of t. Raises UndefinedError at a pole."""
    if expr.constant:
        return expr
    known = {} if known is None else known
    parts = []
    for monomial, weight in expr.terms.items():
        product = number(weight)
        for atom, power in monomial:
            if atom not in known:
                known[atom] = _substitute_in_atom(atom, value, known)
            product *= (_not_zero(known[atom]) if power < 0 else known[atom]) ** power
        parts.append(product)
    return total(parts)


def _not_zero(x: Expr) -> Expr:
    """A zero in disguise must not slip through, or 0/0 would cancel."""
    if x.constant and not sign_of(x):
        raise UndefinedError
    return x


def _substitute_in_atom(atom: Atom, value: Expr, known: dict[Atom, Expr]) -> Expr:
    if atom.constant:
        return atom_of(*atom)
    if atom.kind == "t":
        return value
    return _BUILD[atom.kind](substitute(atom.argument, value, known))


def value_at(expr: Expr, t: Fraction) -> Expr:
    return substitute(expr, number(t))


def atoms(expr: Expr) -> Iterator[Atom]:
    """Every atom, at any depth."""
    for monomial in expr.terms:
        for atom, _ in monomial:
            yield atom
            yield from atoms(atom.argument)


@remembered
def may_jump(expr: Expr) -> bool:
    return any(atom.kind in ("step", "spike") for atom in atoms(expr))
