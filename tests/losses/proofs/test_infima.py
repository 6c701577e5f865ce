"""Infima, their attainment and the gap, against exact answers and with any amount of work."""

from fractions import Fraction

import pytest

from calibrant.losses.algebra.intervals import ball_of
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.infima import minimise
from calibrant.losses.loss import MarginLoss
from tests.losses.proofs.broken_lines import BrokenLine, bends, least
from tests.losses.proofs.truths import agrees, ball, holds, sign, truth

# At η = 3/4: C*, whether it is attained, C*opp, and whether that is.
CLOSED_FORMS = [
    ("exp(-u)", "sqrt(3)/2", True, "1", True),
    ("exp(-u)/8", "sqrt(3)/16", True, "1/8", True),
    ("exp(u)", "sqrt(3)/2", True, "sqrt(3)/2", True),
    ("log(1 + exp(-u))", "log(4) - 3*log(3)/4", True, "log(2)", True),
    ("sqrt(1 + u**2) - u", "sqrt(3)/2", True, "1", True),
    ("(2*atan(u) - 1)**2", "3/4", True, "1", True),
    ("sigmoid(-u)**2", "3/16", True, "1/4", True),
    ("1 - tanh(u)", "1/2", False, "1", True),
    ("1 + tanh(u)", "1/2", False, "1/2", False),
    ("exp(-u**2)", "0", False, "0", False),
    ("(u**2 - 2)**2 + 1", "1", True, "1", True),
    ("cosh(u**2 - pi)", "1", True, "1", True),
    ("cosh(u**2 - pi) + (u < 0)*1e-20", "1 + 1e-20/4", True, "1 + 3e-20/4", True),
    ("cosh(u**2 - pi) + (u > 0)*1e-20", "1 + 1e-20/4", True, "1 + 1e-20/4", True),
    ("cosh(u**2 - pi) + (u < 0)*1e-40**3", "1 + 1e-120/4", True, "1 + 3e-120/4", True),
    ("2 + cos(u)", "1", True, "1", True),
    ("max(0, sqrt(2) - u)", "sqrt(2)/2", True, "sqrt(2)", True),
    ("where(u < sqrt(2), 2 - u, 2)", "2 - sqrt(2)/2", False, "2", True),
    ("where(u <= sqrt(2), 2 - u, 2)", "2 - sqrt(2)/2", True, "2", True),
    ("where(u == 0, 3, exp(u**2) - u**2/2)", "1", False, "1", False),
    ("where(u == 0, 3, exp(u**2) - u**2/2 + u**2*sin(u)/9)", "1", False, "1", False),
    ("where(abs(u) < 1, exp(-u/4), 9)", "(3*exp(-1/4) + exp(1/4))/4", False, "1", True),
    ("where(u**2 == 2, 0, 1)", "0", True, "0", True),
    ("1 - (exp(u) == 3)", "1/4", True, "3/4", True),
    ("2 - exp(-(1e3*(u**2 - 3))**2)", "1", True, "1", True),
    ("abs(u**2 - 2)**0.5 + 1", "1", True, "1", True),
    ("1 + (u**2 - 1)**2*(u**2 - 3)**2*exp(u)", "1", True, "1", True),
]


@pytest.mark.parametrize(("formula", "best", "reached", "opposing", "opposed"), CLOSED_FORMS)
def test_less_work_widens_an_answer_and_never_changes_it(formula, best, reached, opposing, opposed):
    risk, gap = MarginLoss(formula).risk, truth(f"{opposing} - ({best})")
    for units, non_negative in ((0, True), (0, False), (150, True), (700, False), (6000, True)):
        found = minimise(risk, Fraction(3, 4), Budget(units), non_negative)
        values = found.best.value, found.opposing.value, found.gap
        for value, expected in zip(values, (truth(best), truth(opposing), gap), strict=True):
            assert holds(value, expected), units
            assert value.exact is None or agrees(ball_of(value.exact), expected), units
        assert found.best.attained in (None, reached), units
        assert found.opposing.attained in (None, opposed), units
        assert found.gap_sign in (None, sign(gap)), units


@pytest.mark.parametrize("seed", range(60))
def test_infima_of_broken_lines_are_the_exact_ones(seed):
    line = BrokenLine(seed)
    loss, corners = MarginLoss(line.formula), line.corners()
    for eta in bends(corners)[-4:]:
        found = loss.minima(eta)
        best, opposing = least(corners, eta), least([c for c in corners if c.opposes], eta)
        for infimum, (value, attained) in ((found.best, best), (found.opposing, opposing)):
            assert (infimum.value.exact.rational, infimum.attained) == (value, attained)
            assert holds(infimum.value, ball(value))
        assert holds(found.gap, ball(opposing[0] - best[0]))
        assert found.gap_sign == (opposing[0] > best[0])
