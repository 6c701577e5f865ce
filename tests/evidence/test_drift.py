"""Drift and migration, against the ECB's formulas written out on plain counts."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score

import calibrant as cb
from calibrant.cli import main
from tests import samples

QUICK = {"n_resamples": 20}
THEN = pd.DataFrame(cb.simulated_portfolio(5000, 1))
RANDOM = np.random.default_rng(0)
NOW = pd.DataFrame(cb.simulated_portfolio(12_000)).query("pd > 0.03 or exposure > 9000")
NOW = NOW.assign(
    before=np.where(RANDOM.random(len(NOW)) < 0.7, NOW.grade, RANDOM.permutation(NOW.grade)),
    customer=RANDOM.integers(40, size=len(NOW)),
)
GRADES = {"grade": "grade", "previous_grade": "before"}


@pytest.fixture(scope="module")
def result():
    return cb.audit("default", "pd", data=NOW, reference=THEN, **GRADES, **QUICK)


def psi_of(now, then):
    return ((now - then) * np.log(now / then)).sum()


def shares(frame):
    return frame.grade.value_counts(normalize=True).sort_index().to_numpy()


def test_the_psi_is_on_the_deciles_of_the_reference(result):
    edges = np.r_[-1, (np.sort(THEN.pd)[499:-1:500] + np.sort(THEN.pd)[500::500]) / 2, 2]
    now, then = (np.histogram(each.pd, edges)[0] / len(each) for each in (NOW, THEN))
    assert result.drift.psi.value == approx(psi_of(now, then))
    assert result.drift.scores.largest[0].share == now[0]
    assert result.drift.grades.psi.value == approx(psi_of(shares(NOW), shares(THEN)))
    assert (result.drift.size, result.advice.actions[-1]) == ("moderate", "explain_drift")


def test_the_auc_is_tested_as_the_ecb_does(result):
    now, then = (roc_auc_score(each.default, each.pd) for each in (NOW, THEN))
    good, bad = (NOW.pd[NOW.default == outcome].to_numpy() for outcome in (0, 1))
    wins = (bad[:, None] > good) + (bad[:, None] == good) / 2
    error = np.sqrt(wins.mean(1).var(ddof=1) / len(bad) + wins.mean(0).var(ddof=1) / len(good))
    found = result.drift.auc
    assert (found.current, found.reference, found.change.value) == approx((now, then, now - then))
    assert found.ecb_p_value == approx(stats.norm.sf((then - now) / error))
    assert found.p_value > found.ecb_p_value


def test_concentration_is_tested_as_the_ecb_does(result):
    now, then = (np.sqrt(7 * ((shares(each) - 1 / 7) ** 2).sum()) for each in (NOW, THEN))
    found = result.drift.concentration
    assert (found.current_cv, found.reference_cv) == approx((now, then))
    assert found.current == approx(1 + np.log((now**2 + 1) / 7) / np.log(7))
    z = np.sqrt(6) * (now - then) / np.sqrt(now**2 * (0.5 + now**2))
    assert found.ecb_p_value == approx(stats.norm.sf(z))


def test_the_migration_matrix_and_its_tests(result):
    counts, found = pd.crosstab(NOW.before, NOW.grade).to_numpy(), result.migration
    assert found.to_pandas()["rows"].tolist() == counts.ravel().tolist()
    cells = [(i, j) for i in range(7) for j in range(7)]
    for width, side in ((found.upper_bandwidth, 1), (found.lower_bandwidth, -1)):
        moved = [(i, j) for i, j in cells if np.sign(j - i) == side]
        norm = sum(max(6 - i, i) * counts[i, j] for i, j in moved)
        assert width == approx(sum(abs(i - j) * counts[i, j] for i, j in moved) / norm)
    for move, (i, j) in zip(found, cells, strict=True):
        rows = counts[i].sum()
        far, near = counts[i, j] / rows, counts[i, j + np.sign(i - j)] / rows
        error = np.sqrt((far * (1 - far) + near * (1 - near) + 2 * far * near) / rows)
        expected = stats.norm.cdf((near - far) / error) if i != j else np.nan
        assert move.p_value == approx(expected, nan_ok=True)


def test_rows_that_come_or_leave_are_counted_apart():
    before, after = ["A", "A", "A", "B", None, "C"], ["A", "B", None, "B", "B", "B"]
    scores = [0.1, 0.2, 0.1, 0.2, 0.2, 0.3]
    found = cb.audit(None, scores, grade=after, previous_grade=before).migration
    assert (found.grades, found.new_rows) == (("A", "B", "C"), 1)
    assert [move.share for move in found[:4]] == approx([1 / 3, 1 / 3, 0, 1 / 3])
    assert (found.unchanged, found.downgraded, found.upgraded) == approx((0.4, 0.2, 0.2))
    assert "20.0% have none now" in found.sentence


def test_a_grade_that_has_emptied_keeps_its_place_by_name():
    before, after = [1, 2, 3, 10, 10], [1, 2, 3, 1, 2]
    found = cb.audit(None, np.divide(after, 10), grade=after, previous_grade=before).migration
    assert found.grades == ("1", "2", "3", "10")


def test_tied_scores_may_be_rounded_but_not_moved():
    pds = np.repeat([0.02, 0.05, 0.1, 0.2], 500)
    sizes = [cb.audit(None, pds * by, reference=pds).drift.size for by in (0.999, 1.001, 1.9)]
    assert sizes == ["not_shown", "not_shown", "large"]
    assert cb.audit(None, np.where(pds == 0.2, 0.9, pds), reference=pds).drift.size == "large"
    assert cb.audit(None, pds[:40], reference=pds).drift.size == "untested"


def test_a_fall_in_ranking_and_one_sided_weights_are_told():
    sharper = (THEN.default, (THEN.pd + 0.1 * THEN.default) / 1.1)
    result = cb.audit(
        THEN.default, THEN.pd, sample_weight=THEN.exposure, reference=sharper, **QUICK
    )
    assert "the AUC has fallen" in result.advice.sentence
    assert "Only one of the two samples is weighted" in result.drift.sentence


def test_outcomes_are_needed_in_neither_sample(result):
    ways = [
        cb.audit(None, "pd", data=NOW.drop(columns="default"), reference=THEN),
        cb.audit(None, NOW.pd, reference=THEN.pd),
        cb.audit(None, NOW.pd, reference=THEN.pd.tolist()),
        cb.audit(NOW.default, NOW.pd, reference=(None, THEN.pd), **QUICK),
        cb.audit("default", "pd", data=NOW, reference=THEN[["pd"]], grade="grade", **QUICK),
    ]
    for each in ways:
        assert (each.drift.scores, each.drift.auc) == (result.drift.scores, None)
        assert cb.Audit.from_dict(each.to_dict()) == each
    assert (ways[0].verdict, ways[0].recommended) == ("inconclusive", "none")
    assert "The reference has no outcomes" in ways[-1].drift.sentence
    assert "The reference has no grades" in ways[-1].drift.sentence


def test_a_reference_changes_no_other_finding(result):
    plain = cb.audit("default", "pd", data=NOW, grade="grade", **QUICK)
    assert (plain.metrics, plain.grades) == (result.metrics, result.grades)


def test_a_stream_and_the_command_agree_with_a_frame(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("now.parquet", "then.parquet")]
    for frame, path in zip((NOW, THEN.assign(customer=np.arange(5000) % 300)), paths, strict=True):
        frame.to_parquet(path, row_group_size=1500, index=False)
    options = {"reference": paths[1], "sample_weight": "exposure", "cluster": "customer", **GRADES}
    whole, streamed = (
        cb.audit(None, "pd", data=paths[0], rows_in_memory=most, **options) for most in (None, 0)
    )
    assert samples.leaves(streamed.migration.to_dict()) == samples.alike(whole.migration.to_dict())
    assert streamed.drift.psi.value == approx(whole.drift.psi.value, rel=0.01)
    assert main([*whole.data.repeat.command.split()[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == whole.to_dict()


def test_a_reversed_scorecard_names_its_own_points():
    now, then = (np.round(600 - 40 * np.log(each.pd)) for each in (NOW, THEN))
    found = cb.audit(None, now, reference=then, scale="raw", reverse=True).drift.scores
    edge = float(found[0].name.removeprefix("over "))
    assert found[0].rows == (now > edge).sum() > 0


def test_float32_moves_no_tied_score_out_of_its_range():
    pds = np.repeat([0.01, 0.03, 0.07, 0.21, 0.7], 200)
    for now, then in ((pds.astype(np.float32), pds), (pds, pds.astype(np.float32))):
        assert cb.audit(None, now, reference=then).drift.psi.value == 0


@given(samples.rows(), samples.rows(), st.integers(1, 12))
def test_every_row_is_in_one_range_and_no_part_of_the_psi_is_negative(now, then, n_bins):
    found = cb.audit(None, now[1], reference=then, n_bins=n_bins).drift.scores
    assert sum(row.rows for row in found) == len(now[1])
    assert sum(row.reference_rows for row in found) == len(then[1])
    assert all(0 <= row.contribution < np.inf for row in found)


@given(samples.rows(least=2), st.integers(2, 4))
def test_counts_are_repeated_rows(rows, times):
    scores, counts = rows[1], 1 + np.arange(len(rows[1])) % times
    counted = cb.audit(None, scores, counts=20 * counts, reference=THEN.pd).drift.scores
    repeated = cb.audit(None, np.repeat(scores, 20 * counts), reference=THEN.pd).drift.scores
    assert samples.leaves(counted.to_dict()) == samples.alike(repeated.to_dict())


@pytest.mark.parametrize(
    ("label", "options", "cause"),
    [
        (None, {}, "needs outcomes"),
        (None, {"reference": THEN, "threshold": 0.2}, "threshold .* rows without outcomes"),
        (None, {"reference": THEN, "by": "region"}, "by .* rows without outcomes"),
        ("default", {"previous_grade": "before"}, "without grade"),
        ("default", {"grade": "grade", "previous_grade": "region"}, "share no name"),
        ("default", {"reference": THEN.assign(grade=1), "grade": "grade"}, "share no name"),
        ("default", {"grade": "grade", "previous_grade": "exposure"}, "up to 100 grades"),
        ("default", {"reference": THEN, "cluster": "customer"}, "In the reference rows: .* column"),
        ("default", {"reference": THEN.assign(pd=2.0)}, "In the reference rows"),
    ],
)
def test_what_cannot_be_compared_is_refused(label, options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.audit(label, "pd", data=NOW, **options)
