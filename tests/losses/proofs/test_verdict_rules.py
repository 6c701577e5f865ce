"""No rule of a certificate may pass an opposing score that is optimal."""

from fractions import Fraction

import pytest

from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.loss import MarginLoss
from calibrant.losses.verdicts import decide
from tests.losses import further_losses
from tests.losses.proofs.broken_lines import BrokenLine, bends, gap


@pytest.mark.parametrize("seed", range(120))
def test_verdicts_on_broken_lines_are_the_exact_ones(seed):
    line = BrokenLine(seed)
    loss = MarginLoss(line.formula)
    uneven = Fraction(2, 3) if seed % 2 else Fraction(3, 2)
    for weight, risk in ((1, loss.risk), (uneven, loss.uneven_risk(uneven, Fraction(1), Budget()))):
        corners = line.corners(weight)
        fails = any(gap(corners, eta) == 0 for eta in bends(corners))
        verdict = decide(risk, Budget())
        assert verdict.status == ("not_calibrated" if fails else "calibrated")
        if fails:
            assert gap(corners, verdict.witness[0]) == 0
            assert decide(risk, Budget(0)).status == "undecided"


@pytest.mark.parametrize("formula", further_losses.NOT_CALIBRATED)
def test_running_out_of_work_proves_nothing(formula):
    risk = MarginLoss(formula).risk
    for units in (0, 450, 1200):
        assert decide(risk, Budget(units)).status != "calibrated"
