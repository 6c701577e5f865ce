"""What the first screen says: the use, the error, each part's direction, and what to do."""

import re

import numpy as np
import pytest
from scipy.special import expit, logit

import calibrant as cb
from calibrant.report.wording import some_of
from tests.report.cases import QUICK, result_of

LOANS = cb.simulated_portfolio(60_000)
Y, TRUTH, REGION = LOANS["default"], LOANS["challenger_pd"], LOANS["region"]


def shifted(by):
    return expit(logit(TRUTH) + by)


@pytest.mark.parametrize(
    ("case", "use", "action"),
    [
        ("calibrated", "as_probabilities", "keep"),
        ("miscalibrated", "as_ranking", "recalibrate"),
        ("segmented", "as_ranking", "recalibrate"),
        ("tail", "as_ranking", "mend_model"),
        ("opposite", "as_ranking", "recalibrate_segments"),
        ("ten_classes", "as_ranking", "recalibrate"),
        ("sixty_rows", "unknown", "gather_more"),
        ("raw", "as_ranking", "recalibrate"),
        ("wrong_way", "no", "fix_direction"),
    ],
)
def test_the_advice_follows_the_findings(case, use, action):
    advice = result_of(case).advice
    assert (advice.use, advice.actions) == (use, (action,))


@pytest.mark.parametrize("case", ["calibrated", "miscalibrated", "tail", "sixty_rows", "raw"])
def test_a_plain_audit_fits_one_screen(case):
    assert len(str(result_of(case)).splitlines()) <= 24


def test_the_error_is_told_in_events_that_the_rows_bear_out():
    scores = shifted(-0.4)
    result = cb.audit(Y, scores, **QUICK)
    assert result.verdict.misplaced == pytest.approx((TRUTH - scores).sum(), rel=0.05)
    assert f"{Y.sum():,} events for {scores.sum():,.0f} expected" in result.verdict.sentence
    errors = re.findall(r"about ([\d.]+%) of the event rate", " ".join(str(result).split()))
    assert errors == [f"{result.verdict.estimated_error:.0%}"] * 2


def test_each_part_that_fails_is_named_with_its_own_direction():
    result = result_of("opposite")
    assert {part.name: part.direction for part in result.segments if part.failed} == {
        "East": "too_low",
        "North": "too_high",
    }
    assert result.verdict.sentence.endswith(
        "in segment East the scores are too low, and in segment North they are too high."
    )
    assert "in class 7 they are too low" in result_of("ten_classes").verdict.sentence


def test_periods_and_grades_have_their_own_directions_too():
    quarter = LOANS["opened"].astype("datetime64[M]").astype(int) // 3 % 8
    scores = shifted(0.8 * (quarter == 1) - 0.8 * (quarter == 4))
    said = cb.audit(Y, scores, date=LOANS["opened"], period="quarter", **QUICK).periods.problem
    assert re.search("2024-Q2 th[a-z ]+ too high", said)
    assert re.search("2025-Q1 th[a-z ]+ too low", said)
    table = {"rows": [20_000, 20_000, 20_000], "grade": list("ABC")}
    grades = cb.audit([600, 1000, 800], [0.01, 0.05, 0.1], **table, **QUICK).grades
    assert grades.problem == "in grade A the PD is too low, and in grade C the PD is too high"


def test_no_single_name_is_left_out():
    for count in range(1, 60):
        said = some_of([f"segment {place}" for place in range(count)])
        assert " 1 more" not in said
        assert len(said) < 190
    assert "segment 11" in some_of([f"segment {place}" for place in range(12)])


@pytest.mark.parametrize(
    ("common", "apart", "recommended", "action"),
    [
        (0.6, 0, "auto", "recalibrate"),
        (0, 0.9, "none", "recalibrate_segments"),
        (1.5, 0.35, "auto", "recalibrate_segments"),
    ],
)
def test_a_map_is_the_cure_only_where_it_mends_the_parts(common, apart, recommended, action):
    scores = shifted(common + apart * ((REGION == "East") * 1.0 - (REGION == "North")))
    result = cb.audit(Y, scores, by=REGION, **QUICK)
    assert (result.recommended, result.advice.actions) == (recommended, (action,))
    assert result.recalibration.sentence.startswith("One map cannot") == bool(apart)


def test_a_break_in_time_calls_for_recent_rows():
    scores = shifted(-0.7 * (LOANS["opened"] >= np.datetime64("2025-07-01")))
    result = cb.audit(Y, scores, date=LOANS["opened"], **QUICK)
    assert result.advice.actions == ("recalibrate_recent",)
    assert "2025-07" in result.advice.sentence


def test_a_grade_with_too_few_rows_to_fail_is_not_green():
    table = {"rows": [60, 8, 3000, 4], "grade": list("ABCD")}
    grades = cb.audit([0, 0, 90, 4], [0.0003, 0.02, 0.03, 0.1], **table, **QUICK).grades
    assert [row.jeffreys_light for row in grades] == ["grey", "grey", "green", "red"]
    assert "too few rows to tell in A and B" in grades.sentence


def test_a_comparison_says_how_surely_and_whether_its_winner_is_calibrated():
    sound = cb.compare(Y, {"true": TRUTH, "off": shifted(1)}, **QUICK).sentence
    assert re.match(r"true wins: it leads off in Brier score by .*\(p <0.0001\)", sound)
    assert sound.endswith("its scores are calibrated.")
    both = cb.compare(Y, {"near": shifted(0.5), "off": shifted(1)}, **QUICK)
    assert "But near is itself miscalibrated: its scores are too high" in both.sentence
    assert "verdict good" not in both.to_html()


@pytest.mark.parametrize(
    ("events", "scores", "options"),
    [([100, 500], [0.02, 0.1], {"one_sided": True}), ([135, 500, 2000], [0.01, 0.05, 0.2], {})],
)
def test_a_model_that_passes_is_given_no_order_to_recalibrate(events, scores, options):
    result = cb.audit(events, scores, rows=[10_000] * len(scores), **options)
    assert (result.advice.actions, result.recommended) == (("keep",), "auto")
    assert result.recalibration.sentence.startswith("It is optional")


def test_noise_is_to_be_replaced_and_a_past_blip_explained():
    assert cb.audit(Y, TRUTH[::-1], **QUICK).advice.actions == ("mend_model",)
    is_blip = LOANS["opened"].astype("datetime64[M]") == np.datetime64("2024-05")
    advice = cb.audit(Y, shifted(-0.9 * is_blip), date=LOANS["opened"], **QUICK).advice
    assert advice.actions == ("explain_periods",)
    assert "2024-05" in advice.sentence


def test_a_failure_among_the_lowest_scores_is_drawn_on_logit_axes():
    result = cb.audit(Y, np.where(TRUTH < 0.03, TRUTH / 10, TRUTH), **QUICK)
    assert "(logit axis)" in result.chart("reliability").to_svg()
