"""An option is used or refused, and a situation that changes the answer is said."""

import inspect
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logit, softmax

import calibrant as cb
from calibrant.estimators import scorer

LOANS = cb.simulated_portfolio()
Y, P = LOANS["default"], LOANS["pd"]
_random = np.random.default_rng(0)
MANY = softmax(_random.normal(0, 2, (300, 3)), 1)
CLASSES = (np.log(MANY) + _random.gumbel(size=MANY.shape)).argmax(1)
PUBLIC = [each for name in cb.__all__ if inspect.isfunction(each := getattr(cb, name))]


@pytest.mark.parametrize("function", [*PUBLIC, scorer], ids=lambda each: each.__name__)
def test_help_shows_and_explains_every_option(function):
    parameters = inspect.signature(function).parameters.values()
    assert not [each for each in parameters if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    options = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
    assert [name for name in options if name not in function.__doc__] == []


OF_TWO_CLASSES = [
    {"fn_cost": 50}, {"fp_cost": np.ones(300)}, {"cost_ratio": 3}, {"min_recall": 0.99},
    {"min_precision": 0.9}, {"max_alerts": 0.1}, {"objective": "f1"}, {"beta": 2}, {"grid": [0.5]},
    {"threshold": 0.5}, {"pos_label": 0}, {"reverse": True}, {"negatives_kept": 0.5},
    {"predicted": CLASSES}, {"rows": np.full(300, 5)},
]  # fmt: skip


@pytest.mark.parametrize("function", [cb.audit, cb.fit_policy])
@pytest.mark.parametrize("option", OF_TWO_CLASSES, ids=lambda option: next(iter(option)))
def test_many_classes_refuse_the_options_of_two(function, option):
    with pytest.raises(cb.InputError, match=f"{next(iter(option))} .* does not apply"):
        function(CLASSES, MANY, **option)


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (partial(cb.fit_policy, CLASSES, MANY), {"threshold_method": "empirical"}),
        (partial(cb.fit_policy, CLASSES, MANY), {"confidence": 0.9}),
        (partial(cb.audit, CLASSES, MANY), {"asset_correlation": 0.1}),
        (partial(cb.recalibrate, CLASSES, MANY), {"negatives_kept": 0.1}),
        (partial(cb.fit_policy, Y, P), {"cost_matrix": [[0, 1], [1, 0]]}),
        (partial(cb.fit_policy, Y, P, threshold=0.2), {"grid": [0.1, 0.2]}),
        (partial(cb.fit_policy, Y, P, threshold=0.2), {"threshold_method": "empirical"}),
        (partial(cb.fit_policy, negatives_kept=0.5), {"sample_weight": P}),
        (partial(cb.fit_policy, negatives_kept=0.5), {"fn_cost": P}),
        (partial(cb.fit_policy, negatives_kept=0.5), {"y_score": P}),
        (partial(cb.fit_policy, negatives_kept=0.5), {"n_resamples": 50}),
        (partial(cb.recalibrate, negatives_kept=0.5), {"data": LOANS}),
        (partial(cb.recalibrate, negatives_kept=0.5), {"pos_label": 0}),
        (partial(cb.audit, Y, P), {"period": "year"}),
        (partial(cb.audit, Y, P), {"date_order": "dmy"}),
        (partial(cb.audit, Y, P), {"date_origin": "sas"}),
        (partial(cb.audit, Y, P), {"ignore_case": False}),
        (partial(cb.audit, Y, P), {"sheet": "one"}),
        (partial(cb.audit, Y, P), {"decimal": ","}),
        (partial(cb.audit, Y, P), {"header": False}),
        (partial(cb.audit, Y, P), {"outcomes": LOANS}),
        (partial(cb.audit, Y, P, scale="raw"), {"tolerance": 0.2}),
        (partial(cb.audit, "default", "pd", data=LOANS), {"rows_in_memory": 0}),
        (partial(cb.audit, "default", "pd", data=LOANS), {"on": "region"}),
        (partial(cb.compare, Y, {"a": P, "b": P}, scale="raw"), {"n_bins": 5}),
        (partial(cb.interval, cb.roc_auc, Y, P), {"n_bins": 5}),
        (partial(cb.interval, cb.roc_auc, Y, P, method="delong"), {"n_resamples": 50}),
        (partial(cb.roc_auc, Y, np.column_stack([1 - P, P])), {"reverse": True}),
        (partial(cb.ece, Y, P, predicted=Y), {"pos_label": 0}),
    ],
    ids=lambda each: next(iter(each)) if isinstance(each, dict) else each.func.__name__,
)
def test_an_option_that_does_not_apply_is_refused(call, option):
    with pytest.raises(cb.InputError, match=f"{next(iter(option))} .* does not apply"):
        call(**option)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(cb.audit, ["default", "pd"], "pd", data=LOANS), "must be one column"),
        (partial(cb.audit, "default", "pd", data=LOANS, grade=["grade", "region"]), "one column"),
        (partial(cb.audit, Y, P, reverse="no"), "True or False"),
        (partial(cb.audit, Y, P, validation=(Y, P, {"fn_costs": P})), "third item"),
        (partial(cb.compare, Y, {"a": P, "b": P}, threshold={"a": 0.1, "b": 0.1, "c": 0.1}), "'c'"),
        (partial(cb.compare, Y, {"a": P, "b": P}, reverse=["c"]), "must be one of a, b"),
    ],
)
def test_part_of_an_option_is_not_passed_over(call, cause):
    with pytest.raises(cb.InputError, match=cause):
        call()


def test_a_fixed_threshold_records_the_goal_that_a_chosen_one_would():
    for goal in ({"fn_cost": LOANS["exposure"], "fp_cost": 2000}, {"max_alerts": 500}):
        fixed, chosen = (cb.fit_policy(Y, P, threshold=each, **goal) for each in (0.2, None))
        assert fixed.objective == chosen.objective


@pytest.mark.long
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit loans.csv --score pd --negatives-kept 0.5 --out q.json", "--label"),
        ("fit loans.csv --label default --score pd --out q.csv", "written as JSON"),
        ("audit loans.csv --label default --score pd --html a.pdf", "written as HTML"),
        ("audit loans.csv --label default --score pd --threshold 0.1 --threshold 0.2", "twice"),
        ("audit loans.csv --label default --score pd --period year", "without date"),
        ("report a.json --out a.xls", "End its name in .xlsx"),
        ("demo --out a.parquet", "written as CSV"),
        ("loss hinge --html a.png", "written as HTML"),
        ("apply p.json loans.csv --sql", "reads no FILE"),
        ("apply p.json --sql --out a.csv", "does not apply"),
        ("apply p.json loans.csv --out a.csv --dialect postgres", "does not apply"),
    ],
)
def test_commands_refuse_what_they_would_pass_over(run, line, cause):
    run("fit --negatives-kept 0.5 --score pd --out p.json")
    Path("a.json").write_text(cb.audit(Y[:500], P[:500]).to_json())
    assert cause in run(line, 2)
    assert {path.name for path in Path().iterdir()} == {"loans.csv", "p.json", "a.json"}


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (P > 0.3, 0.5),
        (np.where(P > 0.3, 1 - 1e-15, 1e-15), 0.5),
        (np.where(P > 0.3, 0.01, 0), 0.005),
        (np.where(P > 0.3, 1, 0.99), 1),
    ],
)
def test_hard_labels_get_a_cut_that_a_person_would_write(scores, expected):
    assert cb.fit_policy(Y, scores).threshold == expected
    interval = cb.choose_threshold(Y, scores).threshold
    assert (interval.low, interval.high) == pytest.approx((1.0 * scores.min(), 1.0 * scores.max()))


def test_to_flag_every_row_the_cut_is_zero():
    assert cb.audit(Y, 1 - P).to_dict()["best_threshold"]["smooth"]["threshold"]["value"] == 0


@pytest.mark.parametrize("column", [np.asarray, pd.Series, pl.Series, pd.array, list])
def test_float32_scores_meet_a_threshold_as_in_numpy(column):
    scores, labels = column(np.float32([0.7, 0.7, 0.1, 0.9])), [1, 0, 0, 1]
    found = cb.audit(labels, scores, threshold=0.7).to_dict()
    assert found["threshold"]["confusion"] == {"tp": 2, "fp": 1, "fn": 0, "tn": 1}
    assert [(row["from"], row["count"]) for row in found["bins"]] == [(0.1, 1), (0.7, 2), (0.9, 1)]
    policy = cb.fit_policy(labels, scores, threshold=0.7)
    assert policy.decide(scores).tolist() == [True, True, False, True]
    assert policy.decide(np.float32(0.7))
    assert not policy.decide(float(np.float32(0.7)))


def test_float32_scores_are_binned_and_compared_as_their_decimals():
    exact, narrow = P.round(2), np.float32(P.round(2))
    assert cb.ece(Y, narrow) == approx(cb.ece(Y, exact), abs=1e-7)
    assert np.array_equal(*(cb.decision_curve(Y, p)["net_benefit"] for p in (narrow, exact)))
    found = cb.compare(Y, {"narrow": narrow, "exact": exact}, threshold=0.35, cost_ratio=3)
    assert found.to_dict()["differences"][0]["metrics"]["cost"]["value"] == 0


def test_apply_compares_float32_in_float32(run):
    run("fit loans.csv --label default --score pd --threshold 0.7 --out p.json")
    pd.DataFrame({"pd": np.float32([0.7, 0.7, 0.1, 0.9])}).to_parquet("t.parquet")
    run("apply p.json t.parquet --out o.csv")
    assert pd.read_csv("o.csv").decision.tolist() == [1, 1, 0, 1]


@given(st.floats(0, 0.5, width=32, exclude_min=True), st.booleans())
def test_a_float32_cut_flags_its_row_in_every_copy(score, reverse):
    scores = np.float32([0.75, score] if reverse else [0, score])
    policy = cb.fit_policy([0, 1], scores, threshold_method="empirical", reverse=reverse)
    for copy in (scores, scores.astype(float), [float(str(each)) for each in scores]):
        assert policy.decide(copy).tolist() == [False, True]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"pd"', '"challenger_pd"'),
        ('"reverse": false', '"reverse": true'),
        ('"event_column": 1', '"event_column": 0'),
        ('"format_version": 2', '"format_version": 1'),
    ],
)
def test_the_checksum_covers_all_that_decides(run, old, new):
    run("fit loans.csv --label default --score pd --out p.json")
    Path("p.json").write_text(Path("p.json").read_text().replace(old, new))
    assert "checksum" in run("apply p.json loans.csv --out o.csv", 2)


def test_a_policy_cannot_pass_on_its_own_rows(run):
    run("fit loans.csv --label default --score pd --out p.json")
    audit = "--label default --score pd --policy p.json --tolerance 0.2 --gate"
    lines = run(f"audit loans.csv {audit} --html a.html", 3).splitlines()
    assert lines[2].startswith("Caution")
    assert "fingerprints match" in " ".join(" ".join(lines).split())
    assert "fingerprints match" in Path("a.html").read_text(encoding="utf-8")
    copy = pd.read_csv("loans.csv").sample(frac=1, random_state=0).astype({"pd": "float32"})
    copy.to_parquet("copy.parquet")
    run(f"audit copy.parquet {audit} --weight exposure", 3)
    copy[1:].to_parquet("others.parquet")
    assert json.loads(run(f"audit others.parquet {audit} --json"))["cautions"] == []


def test_a_policy_knows_its_rows_in_a_stream_and_of_many_classes(tmp_path):
    pd.DataFrame(LOANS).to_parquet(path := tmp_path / "t.parquet")
    policy = cb.fit_policy("default", "pd", data=path, rows_in_memory=0)
    for found in (
        cb.audit(Y, P, policy=policy, tolerance=0.2),
        cb.audit(CLASSES, MANY, policy=cb.fit_policy(CLASSES, MANY), tolerance=1),
    ):
        assert found.verdict == "inconclusive"
        assert [each["kind"] for each in found.to_dict()["cautions"]] == ["own_rows"]


def test_validation_rows_that_are_the_audited_ones_are_named():
    (caution,) = cb.audit(Y, logit(P), scale="logit", validation=(Y, logit(P))).to_dict()[
        "cautions"
    ]
    assert caution["kind"] == "same_validation"
    assert cb.audit(CLASSES, MANY, validation=(CLASSES, MANY)).to_dict()["cautions"] == [caution]
