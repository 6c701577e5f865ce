"""A target is beaten only if, at every η above ½, some rival surely does better."""

import math
import random
from fractions import Fraction
from itertools import product

import pytest
from flint import arb

from calibrant.losses.algebra.expressions import number
from calibrant.losses.algebra.limits import Value
from calibrant.losses.rivals import Outcome, contest
from tests.losses.proofs.broken_lines import Corner, bends, gap


def loss_between(low, high):
    return Value.of(number(low)) if low == high else Value(arb(float(low)), arb(float(high)))


@pytest.mark.parametrize("seed", range(4))
def test_a_contest_is_judged_on_the_worst_case_within_the_enclosures(seed):
    generator = random.Random(seed)

    def entrant(name):
        lows = [Fraction(generator.randrange(7), 4) for _ in range(2)]
        highs = [low + generator.choice([0, 0, 0, Fraction(1, 2)]) for low in lows]
        worst = Corner(name == "target", True, *(lows if name == "target" else highs))
        return Outcome(*map(loss_between, lows, highs, strict=True), name), worst

    for _ in range(150):
        (target, *rivals), corners = zip(*map(entrant, ["target", "a", "b", "c"]), strict=True)
        unbeaten = [eta for eta in bends(corners) if gap(corners, eta) == 0]
        open_range, winners = contest(target, rivals)
        assert (open_range is None) == (not unbeaten)
        assert all(open_range[0] <= eta <= open_range[1] for eta in unbeaten)
        if open_range is None:
            named = [c for c, r in zip(corners[1:], rivals, strict=True) if r.where in winners]
            assert all(gap([corners[0], *named], eta) > 0 for eta in bends(corners))


def test_an_infinite_loss_on_the_negatives_costs_nothing_at_eta_one():
    one, endless = loss_between(1, 1), Value(arb(math.inf), arb(math.inf))
    open_range, _ = contest(Outcome(one, endless, ""), [Outcome(one, one, "")])
    assert open_range[1] == 1


def test_a_loss_that_may_be_infinite_is_not_taken_to_be():
    one, two = loss_between(1, 1), loss_between(2, 2)
    target = Outcome(two, Value(arb(0), arb(math.inf)), "")
    assert contest(target, [Outcome(one, two, "")]).open_range is not None


@pytest.mark.parametrize("crossing", [Fraction(3, 4), Fraction(2, 3), Fraction(5, 7)])
def test_two_rivals_that_both_tie_at_one_eta_leave_it_open(crossing):
    def tilted(slope):
        losses = (9 + slope * (eta - crossing) for eta in (1, 0))
        return Outcome(*(loss_between(loss, loss) for loss in losses), "")

    for up, down in product((1, 3, 7), repeat=2):
        (low, high), _ = contest(tilted(0), [tilted(up), tilted(-down)])
        assert low <= crossing <= high


def test_a_lead_lost_in_rounding_goes_to_the_target():
    def enclosed(*losses):
        return Outcome(*(Value(arb(loss), arb(loss)) for loss in losses), "")

    tiny = 2.0**-400
    assert contest(enclosed(2, 0), [enclosed(tiny, 2)]).open_range is not None
    assert contest(enclosed(2, tiny), [enclosed(2 * tiny, 2)]).open_range is not None
