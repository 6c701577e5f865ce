"""Infima, their attainment and the gap, against exact answers and with any amount of work."""

import math
import random
from fractions import Fraction

import pytest
from flint import arb

from calibrant.losses import infima
from calibrant.losses.algebra.enclosures import ball_of
from calibrant.losses.algebra.expressions import ONE, number
from calibrant.losses.algebra.limits import Value
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.infima import Candidate, minimise
from calibrant.losses.loss import MarginLoss
from calibrant.losses.risk import Risk, Segment
from tests.losses.proofs.broken_lines import BrokenLine, bends, least
from tests.losses.proofs.truths import agrees, ball, expression, holds, sign, truth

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
    ("where(u == 0, 3, exp(min(u**2, 1)) - min(u**2, 1)/2)", "1", False, "1", False),
    ("where(u == 0, 3, 1 + u**2*(u**2 + 9)/(1 + u**4))", "1", False, "1", False),
    ("(1 + 3*u**2)/(1 + u**4)", "0", False, "0", False),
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
    for units in (0, 150, 700, 6000):
        found = minimise(risk, Fraction(3, 4), Budget(units))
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


@pytest.mark.parametrize("seed", range(3))
def test_candidates_known_only_roughly_lead_to_no_false_claim(monkeypatch, seed):
    generator = random.Random(seed)
    monkeypatch.setattr(infima, "_side_candidates", lambda side, *_: [item for item, _ in side])

    def hidden():
        true, attained = generator.randrange(4), generator.random() < 0.5
        low, high = (arb(true + side * generator.randrange(3)) for side in (-1, 1))
        value = generator.choice([Value.of(number(true)), Value(low, high)])
        claim = generator.choice([attained, attained, None])
        return Candidate(None, 0, 0, value, claim), (true, not attained)

    for _ in range(200):
        left, right = [hidden(), hidden()], [hidden(), hidden()]
        found = minimise(Risk(left, left[:1] + right), Fraction(3, 4), Budget())
        best, opposing = (min(true for _, true in side) for side in (left + right, left))
        for infimum, (value, missed) in ((found.best, best), (found.opposing, opposing)):
            assert holds(infimum.value, arb(value))
            assert infimum.value.exact in (None, number(value))
            assert infimum.attained in (None, not missed)
        assert holds(found.gap, arb(opposing[0] - best[0]))
        assert found.gap_sign in (None, opposing[0] > best[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [("exp(t) - 3*t + 1", "4 - 3*log(3)"), ("t + 2/t", "sqrt(8)"), ("2 + sin(3*t)", "1")],
)
def test_the_search_of_a_stretch_closes_in_on_the_least_value(text, expected):
    for units in (0, 200, 600, 60_000):
        found = infima._search(expression(text), Fraction(1, 2), Fraction(3), Budget(units))
        assert holds(found, truth(expected))
    assert found.high - found.low < 1e-9


@pytest.mark.parametrize("units", [0, 150, 60_000])
@pytest.mark.parametrize(
    ("formula", "score"), [("exp(-u)", "log(3)/2"), ("exp(-pi*u)", "log(3)/2/pi")]
)
def test_the_best_score_is_in_one_of_the_places(formula, score, units):
    places = minimise(MarginLoss(formula).risk, Fraction(3, 4), Budget(units)).best.places
    assert any(ball(place.low) < truth(score) < ball(place.high) for place in places)


def test_the_score_that_stands_for_a_place_is_inside_its_own_piece():
    one, two, hair = Fraction(1), Fraction(2), Fraction(1, 10**30)
    for low, high in ((one, one + hair), (two - hair, two), (one, two), (one, math.inf)):
        for ends in ((low, high), (one, max(two, high))):
            place = Candidate(Segment(1, *ends, ONE, ONE), low, high, Value.of(ONE), True)
            assert low < place.simple_place < high
