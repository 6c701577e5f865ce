"""Losses typed as their authors wrote them."""

import numpy as np
import pytest
from scipy.optimize import brentq

import calibrant as cb
from tests.losses.published_losses import PUBLISHED

SCORES = np.linspace(-12, 12, 24_001)


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.source for case in cases])


def risks(case, eta):
    return eta * case.positive(SCORES) + (1 - eta) * (case.negative or case.positive)(-SCORES)


@named(PUBLISHED)
def test_it_is_read_and_decided_rightly(case):
    loss = cb.analyze_loss(case.text, negative=case.negative_text)
    assert loss.verdict == ("calibrated" if case.is_calibrated else "not_calibrated")
    assert (loss.negative_formula is None) == (case.negative is None)
    for score in (-2.5, 0.25, 4):
        at = loss.at(0.25, score=score)
        paid = (
            case.positive(np.float64(score)),
            (case.negative or case.positive)(-np.float64(score)),
        )
        assert at.risk == pytest.approx(0.25 * paid[0] + 0.75 * paid[1], rel=1e-9)
    assert at.c_star <= risks(case, 0.25).min() + 1e-9
    if case.source != "uneven hinge (Scott 2012)":
        assert cb.check_certificate(loss.certificate()).verdict == loss.verdict


@pytest.mark.long
@named([case for case in PUBLISHED if case.negative and not case.is_calibrated])
def test_two_partial_losses_imply_the_threshold_and_link_that_a_search_finds(case):
    loss = cb.analyze_loss(case.text, negative=case.negative_text)

    def best(eta):
        return SCORES[risks(case, eta).argmin()]

    assert loss.implied_threshold == pytest.approx(brentq(best, 0.01, 0.99), abs=1e-3)
    assert loss.implied_cost_ratio == pytest.approx(1 / loss.implied_threshold - 1)
    etas = [0.05, 0.3, 0.6, 0.95]
    assert loss.link()(list(map(best, etas))) == pytest.approx(etas, abs=1e-3)
    assert loss.witness.gap == 0
    ends = sorted([0.5, loss.implied_threshold])
    assert ends[0] <= loss.witness.eta <= ends[1]
