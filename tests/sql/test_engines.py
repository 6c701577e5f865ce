"""The SQL, run in real engines, answers as Python does. One file, so that servers start once."""

import math
import re
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

import calibrant as cb
from calibrant.policy import maps
from calibrant.policy.costs import Review, RowCosts
from calibrant.policy.grading import Grading
from calibrant.policy.sql.dialects import dialect_named
from tests.samples import PROBABILITIES, draw
from tests.sql import policies
from tests.sql.engines import SPARK
from tests.sql.policies import (
    AWKWARD_CLASSES,
    AWKWARD_NAMES,
    assert_agrees,
    binary_policy,
    class_policy,
    cut_at,
    in_python,
    matrix_policy,
    neighbours,
    unscaled,
    with_intake,
)

OVERFLOW = math.log(sys.float_info.max)
EXTREME_PROBABILITIES = [0, 1, 0.5, 1e-200, 1e-310, 1e-12, 1 - 1e-12, 1 - 1e-9, -1e-6, 1 + 1e-6, 2]
EXTREME_SCORES = [
    0,
    *(sign * x for sign in (-1, 1) for x in (1e-310, 1, 20, 37, 709, OVERFLOW, 900, 1e100)),
]
LARGE_DATA = (Path(__file__).parents[2] / "docs/large-data.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", policies.BINARY)
def test_every_map_gives_pythons_answers(target, name):
    policy = binary_policy(name)
    extremes = EXTREME_PROBABILITIES if policy.scale == "probability" else EXTREME_SCORES
    # Maps step and bend at the scores that they were fitted on.
    usual = policies.SCORES[policy.scale][:12]
    scores = neighbours([policy.threshold, *extremes, *usual]).tolist()
    assert_agrees(target, policy, [*scores, None])


@pytest.mark.parametrize("name", ["three-maps", "venn_abers-probability", "spline-raw"])
def test_a_reversed_policy_flags_low_scores(target, name):
    rising = binary_policy(name)
    pivot, extremes = (0, EXTREME_SCORES) if "raw" in name else (1, EXTREME_PROBABILITIES)
    policy = replace(with_intake(rising, reverse=True), threshold=pivot - rising.threshold)
    usual = pivot - policies.SCORES[policy.scale][:12]
    assert_agrees(target, policy, neighbours([policy.threshold, *extremes, *usual]))


def test_no_engine_takes_the_logarithm_of_zero_where_a_link_ends(target):
    line = maps.LogisticMap("given", "probability", 0.9, 0.0)
    # At some of these, the engine's logit rounds past the end and Python's does not.
    for reach in (*np.linspace(0.1, 2, 12), 0.12, 0.17):
        link = maps.InterpolatedMap(
            "link", "probability", np.array([-reach, reach]), np.array([0.0, 1.0]), True
        )
        ends = link.lowest_scores([5e-324, 1])[:, None]
        target.load({"score": (ends + np.spacing(ends) * np.arange(-8, 9)).ravel()})
        found = target.select(
            cb.Policy(maps.compose(link, line), 0.5).to_sql(dialect=target.dialect)
        )
        assert [probability for probability, _ in found] == approx([0] * 17 + [1] * 17, abs=1e-9)


@pytest.mark.parametrize("reverse", [False, True])
def test_thresholds_at_the_ends_and_beyond(target, reverse):
    scores = neighbours([0, 1, -1e-7, 1 + 1e-7, 0.5, 7])
    for threshold in (-math.inf, 0, 5e-324, 1, math.inf):
        assert_agrees(target, with_intake(cut_at(threshold), reverse=reverse), scores)


@settings(max_examples=25)
@given(
    st.tuples(PROBABILITIES, st.just("probability"))
    | st.tuples(st.floats(-1e100, 1e100), st.just("logit")),
    st.booleans(),
)
@example((0.24, "probability"), False)
@example((0.7, "probability"), False)
@example((0.1, "probability"), True)
@example((0.50000001, "probability"), False)
@example((0.99999999, "probability"), True)
@example((1e50, "logit"), False)
def test_a_threshold_arrives_bit_for_bit_in_both_precisions(target, cut, reverse):
    policy = with_intake(cut_at(*cut), reverse=reverse)
    narrow = neighbours([policy.threshold, 1], np.float32)
    assert_agrees(target, policy, np.append(neighbours(policy.threshold), narrow))
    if target.single:
        # MySQL refuses to store the largest float32.
        assert_agrees(target, policy, narrow[np.abs(narrow) < 3e38], target.single)


@pytest.mark.parametrize("kind", ["SMALLINT", "INTEGER", "BIGINT", "DECIMAL(9, 2)"])
def test_whole_and_decimal_scores_are_read_as_doubles(target, kind):
    scores = [0, 1, 599, 600, 601, -5]
    # As a float32, this threshold would be 600.
    assert_agrees(target, replace(binary_policy("spline-raw"), threshold=600.00001), scores, kind)
    assert_agrees(target, binary_policy("platt-probability"), scores, kind)


def test_a_float32_is_known_through_a_subquery(target):
    target.load({"pd": np.float32([0.7, 0.7, 0.1, 0.9])}, target.single)
    inner = (
        f"SELECT {cut_at(0.7).to_sql(dialect=target.dialect)} FROM (SELECT pd AS score FROM t) AS a"
    )
    assert target.execute(f"SELECT SUM(decision) FROM ({inner}) AS b") == [
        (3 if target.single else 1,)
    ]


def test_a_decimal_score_reaches_the_same_decimal_threshold(target):
    target.load({"score": ["0.23", "0.24", "1.13", "1.14"]}, "DECIMAL(30, 18)")
    for threshold, flags in ((0.24, [0, 1, 1, 1]), (1.14, [0, 0, 0, 1])):
        found = target.select(cut_at(threshold, "logit").decision_sql(dialect=target.dialect))
        assert [flag for (flag,) in found] == flags


def test_nan_and_infinity_give_null(target):
    # MySQL can hold them only as text.
    kind = target.text if target.name == "mysql" else None
    for name in ("platt-logit", "spline-probability"):
        assert_agrees(
            target,
            binary_policy(name),
            ["nan", "inf", "-inf", "0.5"] if kind else [math.nan, math.inf, -math.inf, 0.5],
            kind,
        )


def test_text_is_read_as_a_number_or_gives_no_decision(target):
    policy = replace(binary_policy("platt-probability"), threshold=0.7)
    numbers, junk = ["0.7", "0.699999988079071", "1e-3", " 0.9", "1"], ["", "high", "0.9x", "0,9"]
    if target.dialect is None and target.name != "sqlite":
        with pytest.raises(target.error):
            assert_agrees(target, policy, numbers, target.text)
        return
    assert_agrees(target, policy, numbers, target.text)
    if target.name == "postgres":
        with pytest.raises(target.error, match="invalid input syntax"):
            assert_agrees(target, policy, junk, target.text)
    else:
        assert_agrees(target, policy, junk, target.text)


def test_awkward_column_names_stay_names(target):
    target.load({name: [0.1, 1, None] for name in AWKWARD_NAMES})
    for name in AWKWARD_NAMES:
        found = target.select(cut_at(0.24).to_sql(name, target.dialect))
        assert found == [(0.1, 0), (1, 1), (None, None)], name


@pytest.mark.parametrize("name", ["misspelt", "1"])
def test_a_column_that_is_not_there_is_an_error(target, name):
    target.load({"pd": [0.5], "x": [0.5]})
    with pytest.raises(target.error):
        target.select(cut_at(0.24).decision_sql(name, target.dialect))
    with pytest.raises(target.error):
        target.select(unscaled(range(3), "logit").to_sql(["pd", name, "x"], target.dialect))


@pytest.mark.parametrize("name", ["mariadb", SPARK])
def test_sql_without_a_dialect_fails_where_quotes_make_strings(running, name):
    engine = running(name)
    engine.load({"score": [0.5], "0": [0.1], "1": [0.2], "2": [0.7]})
    for items in (
        cut_at(0.24).probability_sql(),
        cut_at(-math.inf).decision_sql(),
        unscaled(range(3)).to_sql(),
    ):
        with pytest.raises(engine.error):
            engine.select(items)


def test_the_deepest_sql_fits_inside_another_query(target):
    target.load({"score": [0.01, 0.9], "ok": [0.9, 0], "review": [0.1, 0], "fraud": [0, 1]})
    for policy in (binary_policy("three-maps"), class_policy("matrix", "probability", True)):
        inner = f"SELECT {policy.to_sql(dialect=target.dialect)} FROM t"
        assert target.execute(f"SELECT COUNT(DISTINCT decision) FROM ({inner}) AS a") == [(2,)]


def test_an_untaken_branch_is_not_evaluated_for_a_constant_score(target):
    policy = binary_policy("beta-probability")
    for score in (0, 1):
        query = (
            f"SELECT {policy.to_sql(dialect=target.dialect)} FROM (SELECT {score}e0 AS score) AS t"
        )
        assert target.execute(query) == in_python(policy, [score])


def test_a_map_with_thousands_of_knots(target):
    knots = np.linspace(-5, 5, 2000)
    calibration = maps.InterpolatedMap("given", "logit", knots, np.linspace(0, 1, 2000) ** 2)
    assert_agrees(target, cb.Policy(calibration, 0.3), np.linspace(-6, 6, 101))


@pytest.mark.parametrize("event_column", [0, 1])
def test_a_pair_of_logits_or_of_probabilities(target, event_column):
    of_logits = with_intake(
        replace(binary_policy("platt-logit"), threshold=0.2), event_column=event_column
    )
    logits = [
        [0.1, 0.3],
        [0, 0.2],
        [0.2, 0],
        [1e200, 1e200],
        [-1e308, 1e308],
        [0, 2e100],
        [None, 1],
    ]
    assert_agrees(target, of_logits, logits)
    policy = with_intake(cut_at(0.7), event_column=event_column)
    pairs = [
        [0.3, 0.7],
        [0.7, 0.3],
        [0.3, 0.71],
        [0.3, 0.72],
        [-0.5, 1.5],
        [-1e-7, 1],
        [1e308, 1e308],
    ]
    assert_agrees(target, policy, pairs)
    if target.single:
        assert_agrees(target, policy, np.float32(pairs[:4]), target.single)


def test_two_columns_are_taken_by_their_names(target):
    policy = with_intake(cut_at(0.7), columns=("bad", "good"), event_column=0)
    target.load({"good": [0.2, None], "bad": [0.8, 0.8]})
    assert target.select(policy.to_sql(["good", "bad"], target.dialect)) == [(0.8, 1), (None, None)]
    assert target.select(policy.to_sql("bad", target.dialect)) == [(0.8, 1), (0.8, 1)]


CLASS_ROWS = {
    "probability": [
        [1, 0, 0], [0, 5e-324, 1], [1e-200, 0.5, 0.5], [-1e-7, 0, 1 + 1e-7], [0.33, 0.33, 0.33],
        [0.5, 0.3, 0.3], [0, 0, 0], [-0.1, 0.6, 0.5], [0.5, None, 0.5], [1e308, 1e308, 0],
    ],
    "logit": [
        [0, -900, 900], [1e100, 0, -1e100], [5e-324, 0, -1], [-720, 0, -740], [1000, None, 0],
        [2e100, 0, 0], [None, None, None],
    ],
}  # fmt: skip


@pytest.mark.parametrize(("method", "scale"), policies.MANY_CLASSES)
def test_many_classes_give_pythons_answers(target, method, scale):
    rows = policies.CLASS_SCORES[scale][:25].tolist() + CLASS_ROWS[scale]
    for with_costs in (False, True):
        assert_agrees(target, class_policy(method, scale, with_costs), rows, names=policies.CLASSES)


def test_a_tie_goes_to_the_first_class(target):
    rows = [list(row) for row in product([0, 1, 1e-200], repeat=3)]
    twins = np.array([[1.0, 0, 0], [0, 2, 2], [4, 1, 1]])
    for costs in (None, twins, np.zeros((3, 3))):
        assert_agrees(target, unscaled([7, 3, 5], "logit", costs), [*rows, [None, 0, 0]])


def test_rounding_does_not_decide_between_equal_costs(target):
    tenths = [row for row in product(range(1, 8), repeat=4) if sum(row) == 10]
    distances = np.abs(np.subtract.outer(np.arange(4.0), np.arange(4.0)))
    policy = unscaled(range(4), "probability", distances)
    assert policy.decide(np.divide(tenths, 10)).tolist() == (tenths @ distances).argmin(1).tolist()
    assert_agrees(target, policy, np.divide(tenths, 10))


def test_rows_that_rounding_explains_are_accepted(target):
    rows = [[0.1] * 9 + [last] for last in (0.05, 0.04, 0.15, 0.16, 0.125, 0.109)]
    rows += [[0.5, 0.52] + [0] * 8, [0.5, 0.48] + [0] * 8]
    assert_agrees(target, unscaled(range(10)), rows)


# DuckDB has no limit to meet here, and takes seconds to plan the query.
@pytest.mark.parametrize("name", ["sqlite", "postgres", "mariadb", SPARK])
def test_as_many_classes_as_are_allowed(running, name):
    engine = running(name)
    size = dialect_named(engine.dialect).most_classes
    rows = np.random.default_rng(0).dirichlet(np.ones(size), 3)
    assert_agrees(engine, matrix_policy(size), rows)


@pytest.mark.parametrize(
    "classes",
    [AWKWARD_CLASSES, [0.1, 2.0, -3.5], [-1, 2**55 + 1, 0]],
)
def test_classes_come_back_as_they_are(target, classes):
    policy = unscaled(classes)
    columns = [f"x{letter}" for letter in "klmn"[: len(classes)]]
    assert_agrees(target, policy, np.eye(len(classes)), names=columns)


def test_the_columns_of_classes_are_found_and_named(target):
    policy = unscaled(["cat", "dog", "it's"])
    target.load(
        {"it's": [0.2], "dog": [0.7], "cat": [0.1], "p_dog": [0.3], "p_cat": [0.6], "p_it's": [0.1]}
    )
    fitted = with_intake(policy, columns=("dog", "it's", "cat"))
    wanted = target.quoted("probability_it's")
    for each, columns, expected in (
        (policy, None, (approx(0.2), "dog")),
        (policy, ["p_it's", "p_dog", "p_cat"], (approx(0.1), "cat")),
        (fitted, None, (approx(0.1), "cat")),
        (fitted, ["cat", "dog", "it's"], (approx(0.1), "cat")),
    ):
        inner = f"SELECT {each.to_sql(columns, target.dialect)} FROM t"
        assert target.execute(f"SELECT {wanted}, decision FROM ({inner}) AS a") == [expected]


def aggregated(engine, labels, scores, kinds, reading="score + 0e0"):
    """The result of the manual's query."""
    (query,) = re.findall(r"```sql\n(.*?)```", LARGE_DATA, re.DOTALL)
    engine.load({"label": labels, "score": scores}, kinds)
    rows = engine.execute(query.replace("predictions", "t").replace("score + 0e0", reading))
    return pd.DataFrame(rows, columns=["score", "n", "events"]).astype(float)


def assert_same_audit(table, labels, scores):
    grouped = cb.audit("events", "score", rows="n", data=table, threshold=0.24).to_dict()
    exact = cb.audit(labels, scores, threshold=0.24).to_dict()
    assert grouped["threshold"]["confusion"] == exact["threshold"]["confusion"]
    assert [row["count"] for row in grouped["bins"]] == [row["count"] for row in exact["bins"]]
    for name in ("brier", "log_loss", "ece", "roc_auc", "slope", "mcb"):
        assert grouped["metrics"][name]["value"] == approx(
            exact["metrics"][name]["value"], abs=3e-5
        )


def test_the_aggregate_query_gives_the_audit_of_its_rows(engine):
    y, p = draw(30_000)
    tied = [0.24, 0.3, 0.7, math.nextafter(0.24, 0), math.nextafter(0.6, 0)]
    p[:5000], p[5000:5010], y[5000:5010] = np.repeat(tied, 1000), 0, 0
    table = aggregated(engine, y, p, ["INTEGER", engine.double])
    assert len(table) < 12_000
    assert_same_audit(table, y, p)


def test_the_aggregate_query_keeps_unusable_rows_apart(engine):
    rows = [
        (1, 0.5),
        (0, 0.5),
        (None, 0.5),
        (2, 0.5),
        (1, None),
        (None, None),
        (1, 1.5),
        (0, -3),
        (1, 1),
    ]
    table = aggregated(engine, *zip(*rows, strict=True), ["INTEGER", engine.double])
    assert set(table.fillna(-1).itertuples(index=False, name=None)) == {
        (0.5, 2, 1), (0.5, 2, -1), (-1, 1, 1), (-1, 1, -1), (1.5, 1, 1), (-3, 1, 0), (1, 1, 1)
    }  # fmt: skip


def test_the_aggregate_query_takes_booleans_and_whole_scores(engine):
    table = aggregated(engine, [True, False, True, False], [1, 1, 1, 0], ["BOOLEAN", "INTEGER"])
    assert sorted(table.to_numpy().tolist()) == [[0, 1, 0], [1, 3, 2]]


@pytest.mark.parametrize(
    "name", ["DuckDB", "PostgreSQL", "MariaDB", pytest.param("Spark", marks=pytest.mark.spark)]
)
def test_the_aggregate_query_reads_32_bit_scores_as_written(running, name):
    engine = running(name.lower().removesuffix("ql"))
    (reading,) = re.findall(rf"\| {name} \| `(.*?)`", LARGE_DATA)
    y, p = draw(2000)
    p = p.round(2).clip(0.01, 0.99).astype(np.float32)
    table = aggregated(engine, y, p, ["INTEGER", engine.single], reading)
    assert table["n"][table["score"] >= 0.24].sum() == cut_at(0.24).decide(p).sum()
    assert table["n"][table["score"] >= 0.7].sum() == cut_at(0.7).decide(p).sum()


@pytest.mark.parametrize("name", ["none-probability", "spline-raw", "isotonic-logit", "three-maps"])
@pytest.mark.parametrize("reverse", [False, True])
def test_costs_by_row_review_and_grades_give_pythons_answers(target, name, reverse):
    calibration = with_intake(binary_policy(name), reverse=reverse).map
    grading = Grading.of({"it's": 0.05, "b\\": 0.2, "none": 0.200001, "é": 1}, calibration)
    rules = {"review": Review(0.5, None, 0.5), "grades": grading}
    policy = cb.Policy(calibration, 0.5, row_costs=RowCosts(1.0, None), **rules)
    pivot = policy.scale == "probability"
    rising = [
        *policies.SCORES[policy.scale][:40],
        *neighbours(grading.cuts),
        1e-300,
        0.2,
        0.2,
        0.125,
    ]
    scores = np.array(rising)[np.abs(rising) < 1e100]
    scores = (pivot - scores if reverse else scores).tolist()
    losses = [*np.resize([0, 1e-200, 2, 9, 1e15], len(scores) - 3).tolist(), 4, 1.9, 4]
    target.load({"pd": [*scores, None, 0.2, 0.2], "the loss": [*losses, 1, None, -1]})
    found = target.select(policy.to_sql("pd", target.dialect, fn_cost="the loss"))
    expected = policy.decide(scores, fn_cost=losses), policy.action(scores, fn_cost=losses)
    assert [row[1:] for row in found[:-3]] == list(
        zip(*expected, policy.grade(scores), strict=True)
    )
    assert [row[1:3] for row in found[-3:]] == [(None, None)] * 3


@pytest.mark.parametrize("reverse", [False, True])
def test_the_cuts_of_a_band_and_of_grades_arrive_bit_for_bit(target, reverse):
    lower, upper = (0.7, 0.1) if reverse else (0.1, 0.7)
    policy = replace(with_intake(cut_at(upper), reverse=reverse), review_threshold=lower)
    grades = Grading.of({"A": 0.1, "B": 0.3, "C": 0.7, "D": 0.9, "E": 1}, policy.map)
    policy = replace(policy, grades=grades)
    for precision, kind in ((np.float64, None), (np.float32, target.single)):
        scores = neighbours([lower, upper, 0.5], precision if kind else np.float64)
        target.load({"score": scores}, kind)
        found = [row[1:] for row in target.select(policy.to_sql(dialect=target.dialect))]
        expected = policy.decide(scores), policy.action(scores), policy.grade(scores)
        assert found == list(zip(*expected, strict=True))


@pytest.mark.parametrize("costs", [None, np.array([[1.0, 2, 5], [2, 0, 2], [30, 5, 0]])])
def test_many_classes_abstain_as_in_python(target, costs):
    policy = replace(unscaled([7, 8, 9], "logit", costs), review=Review(0.3, None, 0.3))
    logits = policies.LOGITS[:40]
    target.load(dict(zip("abc", logits.T, strict=True)))
    found = [row[-1] for row in target.select(policy.to_sql(list("abc"), target.dialect))]
    assert found == list(map(str, policy.action(logits)))
    assert 0 < found.count("review") < 40
