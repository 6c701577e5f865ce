"""What a sentence says is what the findings beside it hold."""

import numpy as np
import pytest
from scipy.special import expit, logit

import calibrant as cb

LOANS = cb.simulated_portfolio(60_000)
Y, TRUTH, QUICK = LOANS["default"], LOANS["challenger_pd"], {"n_resamples": 50}
IS_LATE = LOANS["opened"] >= np.datetime64("2025-01-01")


@pytest.mark.parametrize(("flipped", "rate"), [(False, "event rate"), (True, "non-event rate")])
def test_an_error_is_a_share_of_the_rarer_outcome(flipped, rate):
    y, p = (1 - Y, 1 - LOANS["pd"]) if flipped else (Y, LOANS["pd"])
    verdict = cb.audit(y, p, tolerance=0.075, **QUICK).verdict
    said = f"off by about {verdict.estimated_error:.1%} of the {rate}, beyond the 7.5% tolerance."
    assert said in verdict.sentence


def test_parts_are_counted_by_their_verdicts():
    names = np.where(np.arange(len(Y)) < 200, "tiny", LOANS["region"])
    scores = np.where(names == "East", TRUTH / 2, TRUTH)
    sentence = cb.audit(Y, scores, by=names, tolerance=0.2, **QUICK).segments.sentence
    assert sentence.startswith(
        "Of 5 segments: 1 miscalibrated, 1 inconclusive, 3 calibrated; in segment East"
    )


@pytest.mark.parametrize(
    ("slope", "shift", "mends", "said"),
    [(1, -0.6, True, "would mend"), (2, 1.5, False, "would not mend")],
)
def test_a_shift_is_said_to_mend_only_a_shift(slope, shift, mends, said):
    scores = np.where(IS_LATE, expit(slope * logit(TRUTH) + shift), TRUTH)
    periods = cb.audit(Y, scores, date=LOANS["opened"], period="year", **QUICK).periods
    assert (periods.broke_at, periods.shift.mends) == ("2025", mends)
    assert f"A shift of {periods.shift.log_odds:+.2f} in the log-odds {said} it" in periods.sentence


def test_many_classes_name_every_failing_family_and_give_no_advice_when_backwards():
    draws = np.random.default_rng(0)
    logits = draws.normal(0, 1.6, (60_000, 3))
    truth, side = (logits + draws.gumbel(size=logits.shape)).argmax(axis=1), np.arange(60_000) % 10
    scores = logits * np.where(side, 1, 0.7)[:, None] + [0.35, 0, 0]
    verdict = cb.audit(truth, scores, scale="logit", by=side, **QUICK).verdict
    assert (verdict, verdict.overall_status) == ("miscalibrated", "calibrated")
    assert "in segment" in verdict.sentence
    assert "; and in class 0" in verdict.sentence
    backwards = cb.audit(truth[:2000], -logits[:2000], scale="logit", **QUICK)
    assert backwards.recalibration.sentence.startswith("There is no advice")
