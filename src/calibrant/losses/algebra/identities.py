"""Zeros that the normal form hides, such as 1/(1 + e) + 1/(1 + 1/e) - 1."""

from calibrant.losses.algebra.expressions import (
    Atom,
    Expr,
    Monomial,
    Rational,
    expanded_product,
    remembered,
    term,
    total,
)

_MAX_TERMS = 150
_MAX_DEGREE = 8
_MAX_ROUNDS = 12


@remembered
def is_zero(expr: Expr) -> bool:
    """Clear denominators and multiply out, one bracket at a time. False means not proved."""
    for _ in range(_MAX_ROUNDS):
        if not 1 < len(expr.terms) <= _MAX_TERMS:
            break
        brackets = [
            atom
            for monomial in expr.terms
            for atom, power in monomial
            if atom.kind == "group" and not 0 < power < 1
        ]
        if not brackets:
            break
        bracket = max(brackets, key=lambda atom: len(atom.argument.key))
        powers = [dict(monomial).get(bracket, 0) // 1 for monomial in expr.terms]
        degree = max(powers) - min(0, *powers)
        if degree > _MAX_DEGREE or len(bracket.argument.terms) ** degree > _MAX_TERMS:
            break
        expr = total(
            _opened(monomial, weight, bracket, power, power - min(0, *powers))
            for (monomial, weight), power in zip(expr.terms.items(), powers, strict=True)
        )
    return not expr.terms


def _opened(monomial: Monomial, weight: Rational, bracket: Atom, old: int, new: int) -> Expr:
    """A term with bracket**old exchanged for bracket**new, multiplied out."""
    product = term(weight, (*monomial, (bracket, -old)))
    for _ in range(new):
        product = expanded_product(product, bracket.argument)
    return product
