"""The ways round a full sort give what the exact tally gives. Their thresholds are lowered here."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import calibrant as cb
from calibrant import cores
from calibrant.evidence import cells, sorting
from calibrant.evidence.counting import count
from calibrant.evidence.gather import Request, gather
from calibrant.policy.ruler import Ruler, locate
from calibrant.stats import pair_counting, shortcuts
from calibrant.stats.reliability.significance import spiegelhalter
from tests import samples
from tests.samples import read_sample

ROWS = 70_000
SHAPES = {
    "smooth": lambda random, n: expit(random.normal(-1.5, 1.2, n)),
    "rare": lambda random, n: expit(random.normal(-6, 2, n)),
    "saturated": lambda random, n: expit(random.normal(1, 25, n)),
    "rounded": lambda random, n: random.random(n).round(2),
    "half tied": lambda random, n: np.maximum(random.random(n), 0.5),
    "sorted": lambda random, n: np.sort(random.random(n)),
    "neighbours": lambda random, n: 0.7 + random.integers(900, size=n) * 2.0**-53,
    "float32": lambda random, n: random.random(n, np.float32),
}
NUMBERS = (
    st.floats(allow_nan=False) | st.floats(0, 1) | st.sampled_from([-0.0, 0.0, 0.5, 1.0, 5e-324])
)


def world(shape, weighted, rows=ROWS):
    random = np.random.default_rng(list(SHAPES).index(shape))
    p = SHAPES[shape](random, rows)
    y = random.random(rows) < 0.02 + 0.9 * p
    return y, p, random.lognormal(0, 1, rows) if weighted else None


@given(*[st.lists(NUMBERS, min_size=least, max_size=30) for least in (0, 1, 1)])
def test_a_ruler_is_a_binary_search_whatever_it_was_made_for(edges, typical, others):
    edges = np.sort(np.array(edges + typical[:3], float))
    scores = np.array([*others, *typical, *edges])
    ruler = Ruler(edges, np.array(typical))
    assert np.array_equal(ruler.places(scores), np.searchsorted(edges, scores, "right"))
    assert (np.diff(ruler.roughly(np.sort(scores))) >= 0).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_many_scores_are_located_among_many_edges(shape):
    scores = world(shape, False, 400_000)[1]
    edges = np.sort(np.append(scores[::50], np.linspace(0, 1, 99)))
    assert np.array_equal(locate(edges, scores), np.searchsorted(edges, scores, "right"))


@given(samples.rows(least=2), st.lists(samples.PROBABILITIES, max_size=8), st.booleans())
def test_counting_on_a_grid_is_counting_then_pooling(rows, edges, weighted):
    sample = read_sample(*rows, sample_weight=np.arange(len(rows[0])) + 1.0 if weighted else None)
    edges, pooled = np.sort(edges), count(sample).pooled(edges)
    halves = [cells.count_pooled(sample.take(slice(at, None, 2)), edges) for at in (0, 1)]
    for direct in (cells.count_pooled(sample, edges), cells.added_up(halves, edges)):
        assert np.array_equal(direct.cuts, pooled.cuts)
        for column in ("scores", "events", "non_events", "rows", "squares"):
            assert getattr(direct, column) == approx(getattr(pooled, column), rel=1e-12)


def test_a_cell_of_tied_scores_keeps_that_score():
    sample = read_sample(*world("rounded", True)[:2], sample_weight=world("rounded", True)[2])
    pooled = cells.count_pooled(sample, np.arange(1000) / 1000)
    assert np.array_equal(pooled.scores, np.arange(101) / 100)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_statistics_of_a_few_cuts_are_exact_without_a_sort(shape, weighted, monkeypatch):
    y, p, w = world(shape, weighted)

    def found():
        binned = {"strategy": "quantile", "n_bins": 7, "sample_weight": w}
        return [
            cb.ks(y, p, sample_weight=w),
            cb.ks(y, 5 - 3 * p, scale="raw", sample_weight=w),
            *(each(y, p, **binned) for each in (cb.ece, cb.debiased_ece, cb.maximum_ece)),
            cb.hosmer_lemeshow_test(y, p, sample_weight=w).statistic,
        ]

    quick = found()
    monkeypatch.setattr(cells, "_POOLING_PAYS_FROM", np.inf)
    assert quick == approx(found(), rel=1e-9)


@pytest.mark.parametrize("rows", [ROWS, 600_000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", ["smooth", "saturated", "half tied", "neighbours"])
def test_the_auc_by_places_is_scikit_learns(shape, weighted, rows, monkeypatch):
    y, p, w = world(shape, weighted, rows)
    monkeypatch.setattr(pair_counting, "sorting_is_quick", lambda: False)
    expected = approx(roc_auc_score(y, p, sample_weight=w), abs=1e-12)
    assert cb.roc_auc(y, p, sample_weight=w) == expected
    assert cb.roc_auc(~y, -p, scale="raw", sample_weight=w) == expected


def test_the_auc_does_not_depend_on_which_sort_the_machine_has(monkeypatch):
    y, p, _ = world("half tied", False, 600_000)
    found = set()
    for is_quick in (True, False):
        monkeypatch.setattr(pair_counting, "sorting_is_quick", lambda answer=is_quick: answer)
        found.add(cb.roc_auc(y, p))
    assert len(found) == 1


@pytest.mark.parametrize("shape", ["smooth", "saturated"])
def test_sums_by_block_are_those_of_the_tally(shape):
    y, p, w = world(shape, True, 300_008)
    p = p.clip(1e-200, 1 - 1e-16)
    assert cb.log_loss(y, p) == approx(-np.log(np.where(y, p, 1 - p)).mean(), rel=1e-12)
    for more in ({}, {"sample_weight": w}, {"sample_weight": w, "counts": np.ceil(w)}):
        sample = read_sample(y, p, **more)
        evidence = gather(sample, Request())
        exact = spiegelhalter(replace(evidence, cells=evidence.tally))
        quick = shortcuts.spiegelhalter(sample)
        assert (quick.statistic, quick.p_value) == approx(
            (exact.statistic, exact.p_value), rel=1e-8
        )


@pytest.mark.parametrize("threads", [1, 2, 3, 4])
def test_any_number_of_cores_sorts_alike(threads, monkeypatch):
    monkeypatch.setattr(cores.os, "process_cpu_count", lambda: threads)
    scores = world("half tied", False, 300_001)[1] - 0.6
    assert np.array_equal(np.sort(scores), scores[sorting.sorting_order(scores)])


def test_work_side_by_side_keeps_its_order_and_reads_little_ahead():
    drawn, before = [], threading.active_count()
    results = cores.side_by_side(str, (drawn.append(item) or item for item in range(1000)))
    assert [next(results) for _ in range(3)] == ["0", "1", "2"]
    assert len(drawn) < 5 + cores.MOST_THREADS
    results.close()
    assert threading.active_count() == before


def test_the_first_fault_is_the_one_that_is_raised():
    def items():
        yield from ("1", "first")
        raise OSError("second")

    with pytest.raises(ValueError, match="first"):
        list(cores.side_by_side(int, items()))
    with pytest.raises(OSError, match="second"):
        list(cores.side_by_side(str, items()))
