"""The monitor's evidence, against sums that are written out and against known truths."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

import calibrant as cb
from benchmarks import monitor as worlds
from benchmarks.reporting import rates, seeded
from calibrant.stats.watching.cells import Cells
from calibrant.stats.watching.process import Process, Rules


def evidence(scores, rows, events, **rules):
    cells = [Cells(np.array(scores), np.array(rows, float), np.array(e, float)) for e in events]
    return np.exp(Process(cells, Rules(**rules)).log_evidence)


@given(
    st.floats(-1, 1),
    st.lists(st.sampled_from([0.01, 0.1, 0.3, 0.6, 0.95]), min_size=1, max_size=2, unique=True),
    st.booleans(),
)
def test_within_tolerance_the_evidence_is_expected_to_stay_below_its_stake(
    error, scores, one_sided
):
    """Over every outcome of one batch. Ville's inequality does the rest."""
    scores, rows = sorted(scores), [4, 3][: len(scores)]
    risks = expit(logit(scores) + np.log(1.3) * error - one_sided * (error < 0))
    mean = sum(
        stats.binom.pmf(events, rows, risks).prod()
        * evidence(scores, rows, [events], tolerance=0.3, one_sided=one_sided)[0]
        for events in itertools.product(*(range(n + 1) for n in rows))
    )
    assert 0.5 / 25 < mean <= 1.002 / 25


def test_every_stake_is_kept_exactly_under_a_right_model_and_its_economy():
    nodes, shares = np.polynomial.hermite_e.hermegauss(40)
    risks = stats.norm.cdf((stats.norm.ppf(0.2) + 0.1**0.5 * nodes) / 0.9**0.5)
    chances = stats.binom.pmf(np.arange(13)[:, None], 12, risks) @ shares / shares.sum()
    found = [evidence([0.2], [12], [[k]], tolerance=0, asset_correlation=0.1)[0] for k in range(13)]
    assert chances @ found == approx(1 / 25, rel=1e-3)


@pytest.mark.long
@pytest.mark.parametrize(
    ("trial", "setting"),
    [
        (worlds.quiet, (0.04, "eight grades", "plain")),
        (worlds.quiet, (0.04, "normal", "weights that fall with risk")),
        (worlds.quiet, (-0.04, "normal", "clusters of 5 copies")),
        (worlds.quiet, (0.04, "normal", "5 clusters a batch")),
        (worlds.economies, ("yearly", 0.04)),
    ],
)
def test_false_alarms_are_rare(trial, setting):
    found = rates(trial, setting, "tests", 20)
    assert found.pop("alarm if it is ignored", 1) > 0.8
    assert max(found.values()) <= 0.1


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "months"),
    [("shift -0.4", 2.4), ("slope 0.8 about the centre", 5.5), ("top 5% +0.7", 4.5)],
)
def test_a_change_is_seen_soon_and_is_dated_and_named(change, months):
    assert worlds.delays(change, "normal", "tests", 12, [worlds.by_calibrant])[0] < months
    assert min(rates(worlds.diagnoses, (change, 12), "tests", 12).values()) >= 0.65


@pytest.mark.parametrize("correlation", [0, 0.04])
def test_an_error_that_no_fixed_bet_fits_is_learned(correlation):
    random, monitor = seeded("grades"), cb.Monitor(asset_correlation=correlation)
    pds = np.array([0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3])
    for _ in range(24 if correlation else 4):
        defaults = random.binomial(100_000, np.where(pds == 0.04, 0.059, pds))
        result = monitor.update(defaults, pds, rows=[100_000] * 8)
    assert "the scores of about 4% are too low" in result.watches[0].broke.sentence


def shifted(shifts):
    random = seeded(shifts)
    _, scores, month = worlds.history(random, months=len(shifts))
    events = random.random(len(month)) < expit(logit(scores) + np.array(shifts)[month])
    return worlds.replayed(events, scores, month)


def test_a_second_break_is_told_from_the_first():
    result = shifted([0] * 3 + [0.7] * 2 + [0] * 15 + [-0.7] * 4)
    names, watch = [batch.name for batch in result.batches], result.watches[0]
    assert [(each.began, each.last_seen) for each in watch.breaks] == [
        (names[3], names[4]),
        (names[20], names[23]),
    ]
    assert watch.alarm_at == names[3]
    assert result.mending_map().intercept == approx(-0.7, abs=0.15)


def test_a_break_that_is_over_is_not_mended():
    result = shifted([0] * 3 + [0.6] * 2 + [0] * 15)
    assert (result.status, result.watches[0].broke.is_over) == ("alarm", True)
    assert "were too low" in result.watches[0].broke.sentence
    with pytest.raises(cb.InputError, match="needs no map"):
        result.mending_map()


@pytest.mark.parametrize(
    ("outcomes", "said"), [(lambda p: p < 0.1, "No map can mend"), (lambda p: p > 1, "missing?")]
)
def test_a_fault_in_the_data_is_not_given_a_map(outcomes, said):
    scores = np.linspace(0.01, 0.4, 3000)
    assert said in cb.Monitor().update(outcomes(scores), scores).watches[0].broke.sentence


def test_one_side_lets_cautious_scores_be():
    for shift, status in ((-0.6, "ok"), (0.6, "alarm")):
        rows = worlds.history(seeded(shift), lambda x, by=shift: x + by, months=6)
        assert worlds.replayed(*rows, {"one_sided": True}).status == status


def test_a_broken_segment_is_named_although_it_came_late_and_is_spelled_otherwise():
    random, monitor = seeded("segments"), cb.Monitor()
    for month in range(8):
        names = ["East", "West", *([["North", "NORTH"][month % 2]] if month > 1 else [])]
        by, scores = random.choice(names, 3000), random.uniform(0.02, 0.3, 3000)
        is_off = (np.char.lower(by) == "north") & (month >= 5)
        result = monitor.update(random.random(3000) < scores * (1 + is_off), scores, by=by)
    assert [each.status for each in result.watches[1:]] == ["ok", "ok", "alarm"]
    assert result.sentence.startswith("Alarm: calibration broke in segment North")
    assert result.watches["North"].broke.began == "batch 6"
    assert result.mending_map("North")(0.15) == approx(0.3, abs=0.03)
    assert sum(1 / each.alarm_level for each in result.watches) <= 0.05
    with pytest.raises(cb.InputError, match="no alarm for 'East'"):
        result.mending_map("East")


@pytest.mark.parametrize("scores", [[0.0, 1.0], [0.0, 0.0], [1.0, 1.0], [0.5, 0.5], [1e-300, 0.2]])
@pytest.mark.parametrize("events", [[0, 0], [1, 1], [1, 0]])
@pytest.mark.parametrize("correlation", [0, 0.2])
def test_certain_scores_and_lone_outcomes_get_a_page(scores, events, correlation):
    monitor = cb.Monitor(asset_correlation=correlation)
    monitor.update(events[:1], scores[:1])
    result = monitor.update(events, scores, counts=[500, 300])
    assert np.isfinite(result.watches[0].path).all()
    assert ">nan" not in result.to_html().lower()
