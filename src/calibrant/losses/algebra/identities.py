"""What the normal form hides, such as that 1/(1 + e) + 1/(1 + 1/e) - 1 is zero."""

from collections.abc import Callable

from calibrant.losses.algebra.expressions import (
    Atom,
    Expr,
    Monomial,
    expanded_product,
    opened,
    remembered,
    term,
)

_MAX_TERMS = 150
_MAX_DEGREE = 8
_MAX_ROUNDS = 12


@remembered
def is_zero(expr: Expr) -> bool:
    """False means not proved."""
    return not _multiplied_out(expr, lambda bracket: True).terms


@remembered
def numerator(expr: Expr) -> Expr:
    """An expression with the same sign, in which the positive denominators are cleared."""
    return _multiplied_out(expr, lambda bracket: bracket.positive and not bracket.constant)


@remembered
def collected(expr: Expr) -> Expr:
    """The same, with the terms over each bracket made one fraction where its t then cancels."""
    brackets = {atom for monomial in expr.terms for atom, power in monomial if power == -2}
    for bracket in sorted(brackets, key=lambda atom: atom.argument.key):
        if bracket.kind != "group" or len(bracket.argument.terms) > _MAX_DEGREE:
            continue
        own = {m: w for m, w in expr.terms.items() if dict(m).get(bracket) in (-1, -2)}
        top = opened(Expr(own), bracket, 2)
        if all(map(_vanishes_far_out, top.terms)) and not all(map(_vanishes_far_out, own)):
            expr = expr - Expr(own) + expanded_product(top, term(1, [(bracket, -2)]))
    return expr


def _vanishes_far_out(monomial: Monomial) -> bool:
    """By its looks: it has an exponential as a factor, or the logarithm of one plus one."""
    return any(atom.kind in ("exp", "log") and power > 0 for atom, power in monomial)


def _multiplied_out(expr: Expr, may_open: Callable[[Atom], bool]) -> Expr:
    """Clear denominators and multiply out, one bracket at a time."""
    for _ in range(_MAX_ROUNDS):
        if not 1 < len(expr.terms) <= _MAX_TERMS:
            break
        brackets = [
            atom
            for monomial in expr.terms
            for atom, power in monomial
            if atom.kind == "group" and not 0 < power < 1 and may_open(atom)
        ]
        if not brackets:
            break
        bracket = max(brackets, key=lambda atom: len(atom.argument.key))
        powers = [dict(monomial).get(bracket, 0) // 1 for monomial in expr.terms]
        degree = max(powers) - min(0, *powers)
        if degree > _MAX_DEGREE or len(bracket.argument.terms) ** degree > _MAX_TERMS:
            break
        expr = opened(expr, bracket, -int(min(0, *powers)))
    return expr
