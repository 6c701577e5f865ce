"""Censored rows against weights that are worked out by the book, and the laws that they obey."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import calibrant as cb
from benchmarks.timed_worlds import HORIZON, draw, first_days, loan_book
from tests.samples import alike, leaves

QUICK = {"n_resamples": 50}


def cohort(rows=3000, seed=0, **world):
    return draw(np.random.default_rng(seed), rows, **world)


def aalen_johansen(event, time, horizon=HORIZON):
    risk, free = 0.0, 1.0
    for at in np.unique(time[time <= horizon]):
        at_risk, ending = np.sum(time >= at), event[time == at]
        risk += free * np.sum(ending == 1) / at_risk
        free *= 1 - np.sum(ending > 0) / at_risk
    return risk


def by_the_book(rows):
    """The outcomes that are known, their scores and their weights, and which rows they are."""
    weights, stays = np.zeros(len(rows.time)), 1.0
    for at in np.unique(rows.time[rows.time <= HORIZON]):
        weights[(rows.time == at) & (rows.event > 0)] = 1 / stays
        leaving = np.sum((rows.time == at) & (rows.event == 0))
        stays *= 1 - leaving / (leaving + np.sum(rows.time > at))
    weights[rows.time > HORIZON] = 1 / stays
    known = weights > 0
    return rows.truth[known], rows.risk[known], weights[known], known


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6)), max_size=30), st.integers(1, 5))
def test_the_event_rate_is_aalen_and_johansens(pairs, horizon):
    event, time = np.array([*pairs, (0, 7)]).T
    assume(np.sum(event == 0) < 30)
    timing = {"time": time, "horizon": horizon, "competing": 2}
    rate = cb.event_rate(event, np.full(len(time), 0.3), **timing)
    assert rate == approx(aalen_johansen(event, time, horizon), abs=1e-12)


@pytest.mark.parametrize("monthly", [False, True])
def test_every_answer_is_that_of_the_weighted_rows(monthly):
    rows = cohort(monthly=monthly)
    outcomes, scores, weights, known = by_the_book(rows)
    costs = np.random.default_rng(1).lognormal(1, 0.5, len(known))
    ours = cb.audit(rows.event, rows.risk, threshold=0.4, fn_cost=costs, **rows.timing, **QUICK)
    theirs = cb.audit(
        outcomes, scores, threshold=0.4, fn_cost=costs[known], sample_weight=weights, **QUICK
    )

    def answers(result):
        skipped = ("mean_score", "observed_expected")
        return [
            *(each.value for key, each in result.metrics.items() if key not in skipped),
            *result.threshold.confusion.counts,
            *result.decision_curve.net_benefit,
            result.threshold.cost_ratio.value,
            result.best_threshold.smooth.threshold.value,
            result.policy_effect.cost.value,
            result.verdict.relative_error,
        ]

    assert answers(ours) == approx(answers(theirs))
    grid = np.linspace(0.05, 0.9, 9)
    assert cb.recalibrate(rows.event, rows.risk, **rows.timing)(grid) == approx(
        cb.recalibrate(outcomes, scores, sample_weight=weights)(grid)
    )
    for test in (cb.spiegelhalter_test, cb.hosmer_lemeshow_test):
        statistic = test(outcomes, scores, sample_weight=weights).statistic
        assert test(rows.event, rows.risk, **rows.timing).statistic == approx(statistic, rel=0.2)


def test_a_change_of_policy_is_priced_on_the_weighted_rows():
    rows = cohort()
    outcomes, scores, weights, _ = by_the_book(rows)
    pair = [
        cb.fit_policy(rows.event, rows.risk, fn_cost=3, threshold=cut, **rows.timing)
        for cut in (0.5, 0.25)
    ]
    ours = cb.compare_policies(rows.event, rows.risk, *pair, **rows.timing)
    theirs = cb.compare_policies(outcomes, scores, *pair, sample_weight=weights)
    assert ours.cost_change.value == approx(theirs.cost_change.value)
    assert ours.swapped_out.rows == np.sum((rows.risk >= 0.25) & (rows.risk < 0.5))


def test_what_needs_no_outcome_counts_all_the_rows():
    rows = cohort(600, share=0.6)
    result = cb.audit(rows.event, rows.risk, threshold=0.4, **rows.timing, **QUICK)
    assert result.threshold.alert_rate.value == approx(np.mean(rows.risk >= 0.4))
    assert result.verdict.mean_score == approx(rows.risk.mean())
    for each in result.bins:
        assert each.count == np.sum((rows.risk >= each.start) & (rows.risk < each.end))
    assert [tail.rows for tail in result.verdict.tails] == approx([30, 30], abs=20)
    policy = cb.fit_policy(rows.event, rows.risk, target_rate=0.2, **rows.timing)
    assert policy.probability(rows.risk).mean() == approx(0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_limit_on_alerts_holds_on_all_the_rows(seed):
    rows = cohort(600, seed, share=0.6)
    choice = cb.choose_threshold(rows.event, rows.risk, max_alerts=120, **rows.timing)
    assert 110 <= np.sum(rows.risk >= choice.value) <= 120


@pytest.mark.parametrize("capped", [False, True])
def test_full_follow_up_gives_the_plain_audit(capped):
    rows = cohort(share=0)
    time = np.minimum(rows.time, HORIZON) if capped else rows.time
    event = rows.event * (rows.time <= HORIZON) if capped else rows.event
    timed = cb.audit(event, rows.risk, **rows.timing | {"time": time}, **QUICK).to_dict()
    assert timed["data"].pop("censoring")["censored"] == 0
    assert leaves(timed) == alike(cb.audit(rows.truth, rows.risk, **QUICK).to_dict())


def test_capping_times_at_the_horizon_changes_no_rate():
    rows = cohort()
    capped = rows.timing | {"time": np.minimum(rows.time, HORIZON)}
    for metric in (cb.event_rate, cb.roc_auc):
        found = metric(rows.event * (rows.time <= HORIZON), rows.risk, **capped)
        assert found == approx(metric(rows.event, rows.risk, **rows.timing))


def test_counts_are_repeated_rows_in_any_order():
    rows, random = cohort(800, monthly=True), np.random.default_rng(1)
    counts = random.integers(0, 4, 800)
    places = random.permutation(np.repeat(np.arange(800), counts))
    repeated = type(rows)(*(column[places] for column in rows))
    ours = cb.audit(rows.event, rows.risk, counts=counts, by=rows.group % 2, **rows.timing, **QUICK)
    theirs = cb.audit(
        repeated.event, repeated.risk, by=repeated.group % 2, **repeated.timing, **QUICK
    )
    assert leaves(ours.to_dict()) == alike(theirs.to_dict(), rel=1e-5)


def test_weights_are_free_of_scale():
    rows, weights = cohort(), np.random.default_rng(1).lognormal(size=3000)
    small, large = (
        cb.interval(cb.event_rate, rows.event, rows.risk, sample_weight=each, **rows.timing)
        for each in (weights, 1000 * weights)
    )
    assert [small.low, small.value, small.high] == approx([large.low, large.value, large.high])


def test_a_life_table_is_its_rows():
    table = cb.event_rate([3, 2, 0], [0.1] * 3, rows=[10, 8, 20], time=[1, 2, 9], horizon=5)
    assert table == approx(1 - (1 - 3 / 38) * (1 - 2 / 28))


def test_censoring_by_the_score_is_allowed_for():
    rows = cohort(60_000, censoring="by score", share=0.4)
    result = cb.audit(rows.event, rows.risk, **rows.timing, **QUICK)
    assert (result.verdict, result.data.censoring.within) == ("calibrated", ("score",))
    assert any("risky scores are censored sooner" in note for note in result.data.notes)
    with pytest.warns(UserWarning, match="within bands of the score"):
        assert cb.event_rate(rows.event, rows.risk, **rows.timing) == approx(
            rows.truth.mean(), abs=0.006
        )
    one_curve = cb.audit(rows.event, rows.risk, strata=False, **rows.timing, **QUICK)
    assert one_curve.metrics["event_rate"].high < rows.truth.mean() - 0.01


def test_strata_have_a_curve_each():
    rows = cohort(1500, censoring="by group", monthly=True)
    strata = rows.group % 4
    own = [aalen_johansen(rows.event[strata == k], rows.time[strata == k]) for k in range(4)]
    rate = cb.event_rate(rows.event, rows.risk, strata=strata, **rows.timing)
    assert rate == approx(np.average(own, weights=np.bincount(strata)))


def test_each_part_is_judged_by_its_own_curve():
    rows = cohort(1500, censoring="by group", monthly=True)
    by, grade = rows.group % 4, rows.group // 12
    result = cb.audit(rows.event, rows.risk, by=by, **rows.timing, **QUICK)
    for part in result.segments:
        own = by == int(part.name)
        assert part.event_rate == approx(aalen_johansen(rows.event[own], rows.time[own]))
        assert (part.rows, part.mean_score) == (own.sum(), approx(rows.risk[own].mean()))
    crossed = cb.audit(
        rows.event,
        rows.risk,
        by=by,
        grade=grade,
        date=first_days(rows.group % 20),
        **rows.timing,
        **QUICK,
    )
    assert [row.rows for row in sorted(crossed.grades, key=lambda row: row.grade)] == [
        *np.bincount(grade)
    ]
    for part in crossed.segments:
        assert part.weight == approx(part.rows)


class TestYoungVintages:
    book = loan_book(np.random.default_rng(2), 20_000)
    is_young = 30 - book.group < HORIZON

    def audit(self, scores=None, **options):
        book = self.book
        scores = book.risk if scores is None else scores
        options = book.timing | QUICK | options
        return cb.audit(book.event, scores, date=first_days(book.group), **options)

    def test_they_are_inconclusive_and_left_out(self):
        result, mature = self.audit(), ~self.is_young
        young = [part for part in result.periods if part.reason and "too young" in part.reason]
        assert [part.name for part in young] == [part.name for part in result.periods[-11:]]
        assert {part.status for part in young} == {"inconclusive"}
        assert (
            sum(part.rows for part in young)
            == result.data.censoring.left_out
            == self.is_young.sum()
        )
        assert result.metrics["event_rate"].value == approx(self.book.truth[mature].mean())
        assert result.periods.to_pandas()["event_rate"].isna().sum() == 11

    def test_a_break_is_found_among_the_others(self):
        result = self.audit(self.book.risk / np.where(self.book.group >= 12, 2, 1))
        assert (result.verdict, result.periods.broke_at) == ("miscalibrated", "2023-01")

    def test_they_count_toward_drift(self):
        drift = self.audit(reference=self.book.risk[~self.is_young]).drift
        assert (
            drift.psi
            == cb.audit(None, self.book.risk, reference=self.book.risk[~self.is_young]).drift.psi
        )

    def test_a_small_one_is_not_judged_and_does_not_lend_its_censoring(self):
        rows = cohort(400, share=0)
        by = np.where(np.arange(400) < 6, "new", "old")
        event, time = np.where(by == "new", 0, rows.event), np.where(by == "new", 1, rows.time)
        result = cb.audit(event, rows.risk, by=by, **rows.timing | {"time": time}, **QUICK)
        parts = {part.name: part for part in result.segments}
        assert "none was followed" in parts["new"].reason
        assert parts["old"].event_rate == approx(rows.truth[6:].mean())
        assert (result.data.rows, result.data.censoring.left_out) == (400, 0)

    @pytest.mark.parametrize("options", [{}, {"cluster": "branch"}, {"asset_correlation": 0.03}])
    def test_a_stream_gives_the_same(self, tmp_path, options):
        book = self.book
        columns = {
            "y": book.event,
            "p": book.risk.round(3),
            "t": book.time,
            "d": first_days(book.group),
        }
        frame = pd.DataFrame(columns | {"branch": np.arange(20_000) % 40}).sort_values("d")
        for part in range(4):
            frame[part * 5000 : part * 5000 + 5000].to_parquet(tmp_path / f"{part}.parquet")
        given = book.timing | QUICK | options | {"time": "t", "date": "d", "period": "quarter"}
        whole, streamed = (
            cb.audit("y", "p", data=tmp_path, rows_in_memory=most, **given) for most in (10**6, 0)
        )
        assert streamed.data.streamed
        assert streamed.data.censoring == whole.data.censoring
        for name in ("brier", "observed_expected", "mean_score", "roc_auc"):
            assert leaves(streamed.metrics[name].to_dict()) == alike(
                whole.metrics[name].to_dict(), 1e-4
            )
        assert [part.event_rate for part in streamed.periods] == approx(
            [part.event_rate for part in whole.periods], nan_ok=True
        )

    def test_they_raise_alerts(self):
        book = self.book
        assert self.audit(threshold=0.2).threshold.alert_rate.value == approx(
            np.mean(book.risk >= 0.2)
        )
        with pytest.warns(UserWarning, match="11 strata"):
            choice = cb.choose_threshold(
                book.event, book.risk, max_alerts=1000, strata=book.group, **book.timing
            )
        assert 990 <= np.sum(book.risk >= choice.value) <= 1000

    def test_one_that_is_already_over_its_forecast_keeps_the_headline_from_a_pass(self):
        book = loan_book(np.random.default_rng(2), 100_000)
        options = {"date": first_days(book.group), **book.timing, **QUICK}
        assert cb.audit(book.event, book.risk, **options).verdict == "calibrated"
        event = np.where((book.group == 29) & (np.arange(100_000) % 2), 1, book.event)
        verdict = cb.audit(event, book.risk, **options).verdict
        assert verdict == "inconclusive"
        assert "2024-06 have more events already" in verdict.sentence


@pytest.mark.parametrize("chance", [lambda risk: risk > 0.25, lambda risk: 2.5 * risk])
@pytest.mark.parametrize("seed", range(3))
def test_a_range_of_scores_that_is_young_is_not_judged(chance, seed):
    rows, random = cohort(30_000, seed, risks="credit", share=0.1), np.random.default_rng(seed + 9)
    age = np.where(random.random(30_000) < chance(rows.risk), random.uniform(1, 6, 30_000), np.inf)
    timing = rows.timing | {"time": np.minimum(rows.time, age), "strata": rows.group % 3}
    result = cb.audit(rows.event * (rows.time <= age), rows.risk, **timing, **QUICK)
    assert result.verdict == "inconclusive"
    assert result.data.censoring.young_scores.startswith("scores from 0.")


@pytest.mark.parametrize("censored_at", [1, 7])
def test_a_part_whose_rows_have_nearly_all_ended_is_judged(censored_at):
    rows = cohort(500)
    event, time = (
        np.append(rows.event, [1] * 35 + [0]),
        np.append(rows.time, [6] * 35 + [censored_at]),
    )
    by, scores = np.arange(536) >= 500, np.append(rows.risk, [0.02] * 36)
    part = cb.audit(event, scores, by=by, **rows.timing | {"time": time}, **QUICK).segments["True"]
    assert (part.status, part.event_rate) == (
        "miscalibrated",
        approx(aalen_johansen(event[by], time[by])),
    )
