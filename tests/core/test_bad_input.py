"""Bad input gets an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import calibrant as cb

Y, P = [0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]


@pytest.mark.parametrize(
    ("y", "p", "options", "cause"),
    [
        (P, Y, {}, "swapped"),
        (np.column_stack([P, P]), Y, {}, "swapped"),
        ("y", "p", {}, "give data="),
        (Y, P, {"grid": [10, 20]}, "from 0 to 1"),
        (Y, P, {"policy": "absent.json"}, "does not exist"),
        (Y, P[:3], {}, "4 rows and y_score has 3"),
        ([], [], {}, "no rows"),
        (None, P, {}, "needs outcomes"),
        (Y, 0.5, {}, "column of scores"),
        (Y, [0.1, np.nan, None, 0.9], {}, r"missing \(NaN\) in 2 rows, first at position 1"),
        ([0, 1, None, 1], P, {}, "y_true is missing.*position 2"),
        (pd.array([0, 1, pd.NA, 1]), P, {}, "y_true is missing.*position 2"),
        (pl.Series([True, None, False, True]), P, {}, "y_true is missing.*position 1"),
        (["a", np.nan, "b", "a"], P, {"pos_label": "a"}, "y_true is missing.*position 1"),
        (Y, np.ma.masked_equal(P, 0.6), {}, "missing.*position 2"),
        (Y, [0.1, 0.4, 1.2, 0.9], {}, r"outside \[0, 1\] \(1.2\) in 1 row, at position 2"),
        (Y, [0, 1, np.inf, 2], {"scale": "logit"}, "infinite"),
        (Y, ["0.1", "high", "0.2", "0.3"], {}, "'high' at position 1"),
        (Y, np.full((4, 2), 0.3), {}, "do not add up to 1"),
        ([1, 2, 1, 2], P, {}, "pos_label"),
        ([0, 1, 2, 1], P, {}, "two labels"),
        ([-1, 0, 1, 1], P, {}, "two labels"),
        (["a", "b", "a", "b"], P, {"pos_label": "c"}, "'c' is not among"),
        (Y, P, {"scale": "percent"}, "scale must be one of"),
        (Y, P, {"sample_weight": [1, -1, 1, 1]}, "negative in 1 row, at position 1"),
        (Y, P, {"sample_weight": [0, 0, 0, 0]}, "no rows"),
        (Y, P, {"counts": [1, 0.5, 1, 1]}, "not a whole number"),
        ([3, 0, 0, 0], P, {"rows": [2, 2, 2, 2]}, "exceeds rows"),
        (Y, P, {"cluster": [1, None, 2, 2]}, "cluster is missing"),
        (Y, P, {"by": ["a", "b"]}, "lengths must match"),
        (Y, P, {"date": [202413] * 4}, "is not a date"),
        (Y, P, {"threshold": 24}, "threshold must be a number from 0 to 1"),
        (Y, P, {"confidence": 95}, "confidence must be"),
        (Y, P, {"n_bins": 0}, "n_bins must be"),
        (Y, P, {"n_resamples": 10**9}, "n_resamples must be"),
        (Y, P, {"tolerance": 0}, "tolerance must be"),
        (Y, P, {"tolerance": 10}, "tolerance must be"),
        (Y, P, {"random_state": -1}, "random_state must be"),
        (Y, P, {"fn_cost": -1}, "fn_cost must be"),
        (Y, P, {"cost_ratio": 3, "objective": "youden"}, "one goal"),
        (Y, P, {"objective": "cost"}, "needs fp_cost"),
        (Y, P, {"assurance": 0.9}, "assurance goes with"),
        (Y, P, {"validation": (Y, P[:2])}, "In the validation rows"),
        ("y", "q", {"data": {"y": Y, "p": P}}, "no column 'q'. Its columns are 'y', 'p'"),
        (Y * 600, P * 600, {"by": range(2400)}, "over 2,000 segments"),
    ],
)
def test_the_error_names_the_cause(y, p, options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.audit(y, p, **options)


def test_a_misspelt_option_gets_a_suggestion():
    for function in (cb.audit, cb.brier_score, cb.recalibrate, cb.choose_threshold):
        with pytest.raises(TypeError, match="Did you mean sample_weight"):
            function(Y, P, sample_weights=[1, 1, 1, 1])


def test_raw_scores_are_not_read_as_probabilities():
    with pytest.raises(ValueError, match="raw scores are neither"):
        cb.brier_score(Y, P, scale="raw")


def test_dropped_rows_are_counted():
    result = cb.audit([*Y, None, 1], [*P, 0.5, np.nan], drop_missing=True)
    assert (result.to_dict()["data"]["rows"], result.to_dict()["data"]["dropped"]) == (4, 2)
    assert "2 more dropped as missing" in str(result)


def test_the_callers_arrays_are_left_alone():
    y, p = np.array(Y), np.array(P)
    y.flags.writeable = p.flags.writeable = False
    assert cb.audit(y, p, sample_weight=p, threshold=0.5).verdict == "inconclusive"


def test_a_map_is_not_fitted_on_a_column_that_it_would_not_take():
    labels, both = ["paid", "late", "paid", "late"], np.column_stack([P, 1 - np.array(P)])
    for fit in (cb.recalibrate, cb.fit_policy):
        with pytest.raises(cb.InputError, match="event's column alone"):
            fit(labels, both, pos_label="late")
