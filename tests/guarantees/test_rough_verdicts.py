"""The verdict where errors sit in a tail, on a tie or in a part, and where they are harmless."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit, ndtr, ndtri

import calibrant as cb
from benchmarks import rough
from benchmarks.rough_worlds import SHAPES
from calibrant.cli import main

QUICK = {"n_resamples": 20}
GROSS = list(rough.NAMED)[:6]
SCORES = np.array([0.002, 0.01, 0.03, 0.06, 0.12, 0.3])


def table(risks, rows=40_000, scores=SCORES, **options):
    rows = np.broadcast_to(rows, len(scores))
    return cb.audit(np.rint(rows * risks), scores, rows=rows, **QUICK, **options)


def with_odds(factor, place):
    return expit(logit(SCORES) + np.log(factor) * (np.arange(len(SCORES)) == place))


@pytest.mark.parametrize("name", GROSS)
def test_a_gross_local_error_fails_and_the_same_scores_without_it_do_not(name):
    assert rough.named_shares(name, False, 5, "test")["miscalibrated"] == approx(1)
    sound = rough.named_shares(name, True, 5, "test")
    assert sound["calibrated"] > 0.7
    assert not sound["miscalibrated"]


def test_an_overfitted_model_on_few_rows_fails_or_has_its_slope_named():
    world, random, failed = rough.NAMED["slope 0.6"][0], np.random.default_rng(0), 0
    for _ in range(40):
        scores, risks = world(500, random)
        verdict = rough.verdict_of(random.random(500) < risks, scores, {})
        failed += verdict == "miscalibrated"
        assert verdict == "miscalibrated" or verdict.slope.high >= 1 or "slope" in verdict.sentence
    assert failed >= 26


@pytest.mark.long
@pytest.mark.parametrize("design", ["plain", "exposure weights", "500 clusters"])
def test_random_rough_worlds_seldom_get_the_wrong_verdict(design):
    totals = {}
    for shape in [*SHAPES, "override"]:
        for case, counts in rough.verdict_errors(shape, design, 0, "test", runs=5)[1].items():
            totals[case] = totals.get(case, 0) + counts
    assert len(totals) >= 2
    assert all(wrong <= max(0.05 * runs, 2) for runs, wrong in totals.values())


def test_the_sentence_says_which_scores_how_many_rows_and_how_far_off():
    verdict = table(with_odds(2, 1)).verdict
    stretch = verdict.stretch
    assert "stretch" in verdict.failed
    assert (stretch.lowest, stretch.highest, stretch.rows) == (0.01, 0.01, 40_000)
    assert (stretch.forecast, stretch.observed) == approx((0.01, 0.0198))
    assert "at 1%, where 40,000 rows were forecast 1% and came out at 1.98%" in verdict.sentence


@pytest.mark.parametrize(
    ("factor", "place", "tolerance", "fails"),
    [
        (1.45, 2, 0.1, False),
        (1.6, 2, 0.1, True),
        (1 / 1.45, 2, 0.1, False),
        (1 / 1.6, 2, 0.1, True),
        (1.6, 2, 0.2, False),
        (2, 0, 0.1, False),  # it misplaces 0.4% of the events
        (3, 0, 0.1, True),
    ],
)
def test_a_stretch_fails_beyond_its_odds_and_its_share_of_events(factor, place, tolerance, fails):
    verdict = table(with_odds(factor, place), 10**7, tolerance=tolerance).verdict
    assert ("stretch" in verdict.failed) == fails


@pytest.mark.parametrize(("slope", "fails"), [(0.88, 1), (0.92, 0), (1.09, 0), (1.13, 1)])
def test_the_spread_fails_beyond_its_limits(slope, fails):
    verdict = table(expit(slope * (logit(SCORES) + 2) - 2), 10**6).verdict
    assert verdict.failed == ("spread",) * fails
    assert verdict == ("miscalibrated" if fails else "calibrated")


def test_scores_are_not_calibrated_while_the_data_lean_against_a_limit():
    scores, rows = np.array([0.1, 0.2, 0.3, 0.9]), np.array([30_000] * 3 + [200])
    verdicts = [table(np.append(scores[:3], top), rows, scores).verdict for top in (0.45, 0.385)]
    assert [each.status for each in verdicts] == ["calibrated", "inconclusive"]
    assert (verdicts[1].suspect, verdicts[1].upper_bound < 0.1) == (("stretch",), True)


def test_a_grade_beyond_its_limit_overrules_a_pass_and_a_red_one_within_it_is_explained():
    scores, names = np.append(SCORES, 0.06), list("ABCDEFG")
    risks = np.append(SCORES, 0.06) * [1, 1, 1, 1.7, 1, 1.05, 0.3]
    result = table(risks, scores=scores, grade=names)
    assert (result.verdict, result.verdict.overall_status) == ("miscalibrated", "calibrated")
    assert [row.grade for row in result.grades if row.limit == "beyond"] == ["D", "G"]
    assert "in grade" in result.verdict.sentence
    assert (result.grades["F"].jeffreys_light, result.grades["F"].limit) == ("red", "within")
    assert "Significant but within tolerance: F." in result.grades.sentence


@pytest.mark.parametrize(
    ("risks", "status"),
    [
        (SCORES / 3, "calibrated"),
        (SCORES * 1.3, "miscalibrated"),
        (SCORES / 3 + 0.02 * (SCORES == 0.01), "miscalibrated"),
    ],
)
def test_one_side_fails_only_where_risk_is_understated(risks, status, tmp_path):
    assert table(risks).verdict == "miscalibrated"
    assert table(risks, one_sided=True).verdict == status
    path = tmp_path / "table.csv"
    lines = [f"{round(40_000 * q)},{p},40000" for q, p in zip(risks, SCORES, strict=True)]
    path.write_text("\n".join(["y,p,n", *lines]))
    command = ["audit", str(path), "--label", "y", "--score", "p", "--rows", "n"]
    assert main([*command, "--one-sided", "--gate"]) == (status != "calibrated")


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "status", "least", "most"),
    [
        ("the same, one off by 1 in log-odds", "miscalibrated", 1, 1),
        ("sound, clusters of 10 copies", "miscalibrated", 0, 0),
        ("odds doubled, clusters of 10 copies", "miscalibrated", 1, 1),
        ("12 sound centres, by and cluster", "miscalibrated", 0, 0),
        ("the same, with segments and grades", "miscalibrated", 0, 0),
        ("10 years, true PDs 1.6 times higher", "miscalibrated", 0.25, 1),
        ("1 year, true PDs 1.6 times higher", "calibrated", 0, 0),
    ],
)
def test_centres_and_economies(name, status, least, most):
    assert least <= rough.part_shares(name, 4, "test")[status] <= most


def test_a_few_giant_clusters_do_not_fail_a_sound_model():
    random, failed = np.random.default_rng(5), 0
    for _ in range(30):
        rows = rough._repeated(random, random.zipf(1.8, 3000).clip(max=2000))
        failed += rough.verdict_of(*rows) == "miscalibrated"
    assert failed <= 2


def test_a_centre_is_judged_though_a_stray_row_has_another_cluster():
    events, scores, options = rough._centres(np.random.default_rng(0), 1)
    options["cluster"] = np.append(5, options["cluster"][1:])
    assert cb.audit(events, scores, **QUICK, **options).segments["0"].status == "miscalibrated"


@pytest.mark.parametrize(("rate", "rows"), [(0, 600), (1, 150)])
def test_a_segment_with_one_outcome_can_fail(rate, rows):
    table_of = (np.append(SCORES, rate), [40_000] * 6 + [rows], np.append(SCORES, 0.15))
    verdict = table(*table_of, by=["rest"] * 6 + ["odd"]).verdict
    assert verdict == "miscalibrated"


def test_a_grade_that_leans_against_its_limit_keeps_the_verdict_from_a_pass():
    table_of = (np.append(SCORES, 0.29), [6000] * 6 + [150], np.append(SCORES, 0.12))
    verdict = table(*table_of, grade=["rest"] * 6 + ["W"]).verdict
    assert (verdict, verdict.overall_status) == ("inconclusive", "calibrated")
    assert "in grade W the PD of 12% is too low" in verdict.sentence


def test_a_bad_year_of_risky_loans_is_no_error_of_the_slope_and_periods_are_years_by_default():
    scores, luck = np.append(SCORES / 4, SCORES), np.repeat([-1.2, 1.2], len(SCORES))
    risks = ndtr((ndtri(scores) + 0.12**0.5 * luck) / 0.88**0.5)
    dates = [f"{year}-0{month}-01" for year in (2020, 2021) for month in range(1, 7)]
    result = table(risks, scores=scores, date=dates, asset_correlation=0.12)
    assert [part.name for part in result.periods] == ["2020", "2021"]
    assert (result.verdict, result.verdict.slope.value) == ("inconclusive", approx(1, abs=0.01))


def test_a_part_in_few_clusters_bars_a_pass_if_its_rows_look_wrong():
    events, scores, _ = rough._centres(np.random.default_rng(0), 0)
    place = np.arange(len(events))
    is_site = place < 600
    options = {"by": np.where(is_site, 0, 1 + place % 2), "cluster": ~is_site * (place // 4)}
    assert cb.audit(events, scores, **options, **QUICK).verdict == "calibrated"
    verdict = cb.audit(events & ~is_site, scores, **options, **QUICK).verdict
    assert (verdict, "wrong in 0, with too few" in verdict.sentence) == ("inconclusive", True)


def test_rows_without_a_date_add_no_economy_and_a_good_year_is_no_reason_for_a_map():
    scores = np.tile(SCORES, 2)
    risks = ndtr((ndtri(scores) - 0.1**0.5) / 0.9**0.5)
    dated, half = (
        table(risks, scores=scores, date=dates, asset_correlation=0.1)
        for dates in (["2020-01-01"] * 12, ["2020-01-01"] * 6 + [None] * 6)
    )
    assert half.verdict.economy_margin == approx(dated.verdict.economy_margin)
    assert (dated.verdict, dated.recommended) == ("inconclusive", "none")
    assert table(risks, scores=scores).recommended == "auto"


def test_one_side_passes_no_handful_of_rows_and_no_top_labels():
    assert cb.audit([0, 0, 0], [0.9] * 3, one_sided=True).verdict == "inconclusive"
    with pytest.raises(cb.InputError, match="one_sided"):
        cb.audit(["a", "b"], [0.9, 0.8], predicted=["a", "a"], one_sided=True)


def test_a_year_that_matches_its_forecast_proves_little_and_many_such_years_prove_more():
    scores, years = np.tile(SCORES, 40), np.repeat(np.arange(1981, 2021).astype(str), len(SCORES))
    options = {"scores": scores, "asset_correlation": 0.01}
    assert table(scores, **options).verdict == "inconclusive"
    assert table(scores, date=years, period="year", **options).verdict == "calibrated"


def test_risk_that_falls_is_named():
    verdict = table(np.append(SCORES[:-1], 0.02)).verdict
    assert (verdict, verdict.stretch.falls) == ("miscalibrated", True)
    assert "risk falls there" in verdict.sentence
    assert not table(np.append(SCORES[:-1], 0.15)).verdict.stretch.falls


@pytest.mark.parametrize(("sharpening", "status"), [(1, "calibrated"), (3, "miscalibrated")])
def test_an_accurate_but_overconfident_model_of_many_classes_fails(sharpening, status):
    random = np.random.default_rng(0)
    logits = random.normal(0, 8, (60_000, 4))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    verdict = cb.audit(truth, sharpening * logits, scale="logit", **QUICK).verdict
    assert (verdict, "spread" in verdict.failed) == (status, sharpening > 1)
