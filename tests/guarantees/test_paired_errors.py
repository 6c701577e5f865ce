"""The covariance of row-wise statistics, and the paired intervals that come of it."""

import numpy as np
import pytest
from pytest import approx

import calibrant as cb
from calibrant.evidence.rowwise import covariance, influence_sums
from calibrant.evidence.sample import Sample
from tests.guarantees.rows import DESIGNS, Rows, counted, graded, kish


@pytest.mark.parametrize("design", DESIGNS)
def test_a_difference_in_brier_scores_has_the_paired_sandwich_interval(design):
    rows = graded(design)
    rival = rows.p**2
    found = cb.compare(y_scores={"a": rows.p, "b": rival}, **rows.arguments, n_resamples=20)
    brier = found.to_dict()["differences"][0]["metrics"]["brier"]
    error = rows.error_of_mean((rows.y - rival) ** 2 - (rows.y - rows.p) ** 2)
    assert (brier["high"] - brier["low"]) / 2 == approx(rows.t() * error, rel=0.01)


@pytest.mark.parametrize("events", [1, 2, 7])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_outcome_gives_up_its_own_degree_of_freedom(events, weighted):
    rows, random = counted(events, 12, 0.3), np.random.default_rng(0)
    weights = random.uniform(1, 3, 12) if weighted else None
    rows = Rows(rows.y, rows.p, weights)
    influences, expected = random.normal(size=(2, 12)), 0
    for own in (rows.y == 1, rows.y == 0):
        terms, count = (influences * rows.w)[:, own], kish(rows.w[own])
        expected += terms @ terms.T * (count / (count - 1) if own.sum() > 1 else 1)
    sums = influence_sums(influences, Sample(rows.y == 1, rows.p, weights=weights), None, 0)
    assert covariance(rows.evidence(), sums) == approx(expected)
