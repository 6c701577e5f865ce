"""No rule of a certificate may pass an opposing score that is optimal."""

from fractions import Fraction

import pytest

from calibrant.losses import verdicts
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.infima import minimise
from calibrant.losses.loss import MarginLoss
from calibrant.losses.verdicts import decide
from tests.losses import further_losses
from tests.losses.proofs.broken_lines import BrokenLine, bends, gap


@pytest.mark.parametrize("seed", range(120))
def test_verdicts_on_broken_lines_are_the_exact_ones(seed):
    line = BrokenLine(seed)
    loss = MarginLoss(line.formula)
    uneven = Fraction(2, 3) if seed % 2 else Fraction(3, 2)
    for weight, risk in ((1, loss.risk), (uneven, loss.risk.weighted(uneven))):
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


@pytest.mark.parametrize("ends", [("1/2", "1/2"), ("1/2", "3/5"), ("1/2", "1"), ("9/10", "1")])
def test_a_proof_that_stalls_looks_for_a_witness_only_above_one_half(monkeypatch, ends):
    probed = []

    def watched(risk, eta, budget):
        probed.append(eta)
        return minimise(risk, eta, budget)

    monkeypatch.setattr(verdicts, "minimise", watched)
    monkeypatch.setattr(verdicts, "contest", lambda *_: (tuple(map(Fraction, ends)), []))
    assert decide(MarginLoss("where(u <= 0, 1, 0)").risk, Budget()).status == "undecided"
    assert Fraction(1, 2) < min(probed) <= max(probed) <= 1
