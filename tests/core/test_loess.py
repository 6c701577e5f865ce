"""ICI, E50 and E90 against R, and the laws that loess could break.

The reference values are from R 4.2.2, given the outcomes and scores below in full precision:

    gaps <- abs(predict(loess(Y ~ P)) - P)
    c(mean(gaps), median(gaps), quantile(gaps, 0.9))
"""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from benchmarks import truths
from benchmarks.designs import exposure, plain
from benchmarks.worlds import world

METRICS = (cb.ici, cb.e50, cb.e90)


def figures(y, p, **options):
    return [metric(y, p, **options) for metric in METRICS]


def simulated(rows, centre=-1.0, spread=1.2, coarsen=np.asarray):
    random = np.random.default_rng(rows)
    p = coarsen(expit(random.normal(centre, spread, rows)))
    return (random.random(rows) < p**0.8).astype(int), p


def in_grades(*pds):
    return lambda p: np.array(pds)[np.abs(np.log(p[:, None] / pds)).argmin(axis=1)]


def table(sizes, events, pds):
    outcomes = [np.arange(size) < hits for size, hits in zip(sizes, events, strict=True)]
    return np.concatenate(outcomes).astype(int), np.repeat(pds, sizes)


SAMPLES = {
    "continuous": simulated(1001),
    "six rows": simulated(6),
    "twenty rows": simulated(20),
    "rare events": simulated(5000, centre=-6),
    "two decimals": simulated(800, coarsen=lambda p: p.round(2)),
    "two decimals, many zeros": simulated(900, centre=-4.5, coarsen=lambda p: p.round(2)),
    "eight grades": simulated(700, -3, coarsen=in_grades(*0.004 * 2.0 ** np.arange(8))),
    "a tie centred on the middle row": table(
        [3, 4, 2, 3, 3, 2, 3], [0, 1, 0, 2, 1, 2, 2], [0.1, 0.2, 0.35, 0.4, 0.55, 0.7, 0.9]
    ),
    "five grades, singular fits": table(
        [20, 60, 90, 60, 20], [1, 2, 9, 8, 7], [0.01, 0.03, 0.06, 0.12, 0.25]
    ),
    "no events": (np.zeros(50, int), simulated(50)[1]),
    "condensed": simulated(60_000),
    "condensed, over many decades": simulated(19_000, centre=-18, spread=9),
}
FROM_R = {
    "continuous": (0.0713903088624, 0.0753291069547, 0.0929333202734),
    "six rows": (0.360138862562, 0.344962746018, 0.608179023385),
    "twenty rows": (0.252274815189, 0.144900004126, 0.675851526116),
    "rare events": (0.0106197296274, 0.00465485799448, 0.0251502929999),
    "two decimals": (0.075141412465, 0.0616136178257, 0.138637759906),
    "two decimals, many zeros": (0.0135928597716, 0.0202023910003, 0.0234544723746),
    "eight grades": (0.0541140180701, 0.0347066650932, 0.0796923076923),
    "a tie centred on the middle row": (0.0666987597611, 0.0393943520297, 0.194753427202),
    "five grades, singular fits": (0.029599453059, 0.04, 0.04),
    "no events": (0.272200118367, 0.221990491612, 0.491143725111),
    "condensed": (0.0664544807367, 0.071824246273, 0.084210305832),
    "condensed, over many decades": (0.0475745621336, 1.6251434166e-08, 0.00873330112709),
}
PUBLISHED_FROM_R = {
    ("credit-default/test.csv", "default", "saved"): (0.0064176623, 0.0066929065, 0.0099259342),
    ("niamey/niamey.csv", "obs", "ENS"): (0.2190789135, 0.2443292799, 0.3366066176),
    ("niamey/niamey.csv", "obs", "EMOS"): (0.0638576254, 0.0562318231, 0.1362972018),
    ("dcurves-binary/df_binary.csv", "cancer", "cancerpredmarker"): (
        0.0193647012,
        0.0105379966,
        0.0509410275,
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_simulated_rows_give_the_figures_of_r(name):
    assert figures(*SAMPLES[name]) == approx(
        FROM_R[name], abs=1e-7 if "condensed" in name else 1e-11
    )


@pytest.mark.parametrize(("file", "outcome", "score"), PUBLISHED_FROM_R)
def test_published_rows_give_the_figures_of_r(shared_data, file, outcome, score):
    rows = pd.read_csv(shared_data / file)
    expected = PUBLISHED_FROM_R[file, outcome, score]
    assert figures(rows[outcome], rows[score]) == approx(expected, abs=1e-9)


def test_three_grades_are_measured_by_their_own_rates():
    y, p = table([6000, 13000, 8000], [120, 1040, 1600], [0.01, 0.04, 0.15])
    assert figures(y, p) == approx([(6 * 0.01 + 13 * 0.04 + 8 * 0.05) / 27, 0.04, 0.05])


@pytest.mark.parametrize(
    "rows",
    [
        table([100], [20], [0.3]),
        table([10, 80, 10], [1, 20, 5], [0.1, 0.3, 0.5]),
        table([20, 70, 10], [1, 20, 8], [0.1, 0.3, 0.9]),
    ],
    ids=["one score", "a window of no width", "a fit that misses a perfect model"],
)
def test_too_few_distinct_scores_give_nan_and_the_reason(rows):
    for metric in METRICS:
        with pytest.warns(UserWarning, match="too few to determine a loess curve"):
            assert math.isnan(metric(*rows))
    assert "loess" in cb.audit(*rows).metrics["ici"].reason


@pytest.mark.parametrize("rows", [40, 30_000])
def test_weights_that_are_counts_on_any_scale_act_as_counts(rows):
    y, p = simulated(rows)
    counts = np.random.default_rng(0).integers(0, 4, rows)
    repeated = approx(figures(y.repeat(counts), p.repeat(counts)), abs=1e-12)
    assert figures(y, p, counts=counts) == repeated
    assert figures(y, p, sample_weight=counts / 7) == repeated
    assert figures(y, p, sample_weight=np.full(rows, 0.1)) == approx(figures(y, p), abs=1e-12)


def test_a_row_of_next_to_no_weight_changes_next_to_nothing():
    y, p = SAMPLES["continuous"]
    weights = np.append(1e-30, np.ones(len(y) - 1))
    assert figures(y, p, sample_weight=weights) == approx(figures(y[1:], p[1:]), rel=0.01)


@pytest.mark.parametrize("metric", [cb.e90, cb.debiased_ece])
def test_percentile_intervals_are_free_of_the_scale_of_weights(metric):
    y, p = SAMPLES["continuous"]
    small, large = (
        cb.interval(metric, y, p, sample_weight=(1 + y) * size, method="percentile", n_resamples=20)
        for size in (2.0**-10, 2.0**20)
    )
    assert small.to_dict() == approx(large.to_dict())


def test_logits_are_read_as_probabilities_with_the_ties_that_they_round_to():
    y, p = SAMPLES["continuous"]
    logits = np.where(p > 0.35, 40 + p, logit(p))
    assert figures(y, logits, scale="logit") == approx(figures(y, expit(logits)), abs=1e-12)


def test_a_stream_gives_the_figures_of_its_rows(tmp_path):
    y, p = SAMPLES["condensed"]
    pd.DataFrame({"y": y, "p": p}).to_parquet(tmp_path / "rows.parquet")
    found = cb.audit("y", "p", data=tmp_path / "rows.parquet", rows_in_memory=0).metrics
    streamed = [found[metric.__name__].value for metric in METRICS]
    assert streamed == approx(FROM_R["condensed"], abs=2e-5)


def unlike_clusters(known, rows, random):
    """Thirty clusters whose scores differ so much that the luck of the draw outweighs all else."""
    cluster = np.arange(rows) % 30
    mixed = 0.6 * random.normal(size=30)[cluster] + 0.8 * random.normal(size=rows)
    logits = known.centre + known.spread * mixed
    return random.random(rows) < known.truth(logits), expit(logits), {"cluster": cluster}


@pytest.mark.long
@pytest.mark.parametrize(
    ("population", "design", "rows"),
    [
        (("perfect", 0.2, 0.0), plain, 1000),
        (("perfect", 0.02, 0.0, 3.5), plain, 1000),
        (("shifted", 0.3, 1.5), exposure, 2000),
        (("shifted", 0.1, 2.0), unlike_clusters, 10_000),
    ],
    ids=["truth of zero", "no events among low scores", "weights", "case mix of clusters"],
)
def test_intervals_cover_the_population_value(population, design, rows):
    known, random, runs = world(*population), np.random.default_rng(0), 100
    true, misses = truths.metrics(known), np.zeros(len(METRICS))
    for _ in range(runs):
        y, p, options = design(known, rows, random)
        for place, metric in enumerate(METRICS):
            found, truth = cb.interval(metric, y, p, **options), true[metric.__name__]
            misses[place] += not found.low - 1e-9 <= truth <= found.high
    assert misses.max() <= 0.08 * runs


@pytest.mark.parametrize("metric", METRICS)
def test_a_clear_error_gets_a_narrow_interval(metric):
    found = cb.interval(metric, *SAMPLES["condensed"])
    assert 0.8 * found.value < found.low < found.high < 1.2 * found.value
