"""Slices that are there are found, and none that are not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from benchmarks import slices, timed_worlds
from benchmarks.reporting import rates
from benchmarks.slice_worlds import SLICES, draw
from tests.samples import alike, leaves

QUICK = {"n_resamples": 20}
WORLD = draw(np.random.default_rng(0), 30_000, "two conditions", count=6, shift=1.0)
FRAME = pd.DataFrame(WORLD.features | {"y": WORLD.outcome, "p": WORLD.score.round(6)})
NAMES = list(WORLD.features)


def audit(data=FRAME, features=NAMES, **options):
    return cb.audit("y", "p", data=data, features=features, **QUICK, **options)


def overlap(first, second):
    return np.sum(first & second) / np.sum(first | second)


@pytest.mark.parametrize("name", SLICES)
def test_a_planted_slice_is_found(name):
    world = draw(np.random.default_rng(1), 50_000, name, count=6, shift=0.9)
    result = cb.audit(world.outcome, world.score, features=world.features, **QUICK)
    (found,) = result.slices
    inside = found.contains(world.features)
    assert overlap(inside, world.planted) > 0.8
    assert (found.rows, found.events) == (inside.sum(), world.outcome[inside].sum())
    assert [found.forecast, found.observed.value] == approx(
        [world.score[inside].mean(), world.outcome[inside].mean()]
    )
    assert found.forecast < found.observed.low < found.observed.value < found.observed.high
    assert result.verdict == found.verdict == "miscalibrated"
    assert found.rule in result.verdict.sentence
    assert "repair" in result.advice.actions


@pytest.mark.long
@pytest.mark.parametrize(
    "design", ["plain", "weights", "downsampled", "all off alike", "60 clusters"]
)
def test_none_is_found_where_there_is_none(design):
    found = rates(slices.no_slice, (3000, 8, design), "test", 20)
    assert max(found.values()) <= 0.1


def test_the_one_right_part_is_no_slice():
    scores = expit(logit(WORLD.score) + 1)
    result = cb.audit(WORLD.outcome, scores, features=WORLD.features, **QUICK)
    assert all(overlap(each.contains(FRAME), WORLD.planted) < 0.2 for each in result.slices)


def test_two_slices_are_told_apart():
    random = np.random.default_rng(2)
    other = WORLD.features["income"] < 15_000
    outcome = random.random(30_000) < expit(logit(WORLD.risk) - other)
    found = {each.direction: each for each in audit(FRAME.assign(y=outcome)).slices}
    assert overlap(found["too_low"].contains(FRAME), WORLD.planted) > 0.7
    assert overlap(found["too_high"].contains(FRAME), other) > 0.8
    one_sided = audit(FRAME.assign(y=outcome), one_sided=True).slices
    assert [each.direction for each in one_sided] == ["too_low"]


def test_a_slice_within_the_tolerance_is_listed_and_fails_nothing():
    result = audit(tolerance=0.9)
    assert [each.verdict for each in result.slices] == ["calibrated"]
    assert result.verdict != "miscalibrated"


@pytest.mark.long
@pytest.mark.parametrize("form", ["shuffled", "polars", "lists", "csv", "european", "parquet"])
def test_the_same_rows_give_the_same_slices(tmp_path, form):
    data = {
        "shuffled": lambda: FRAME.sample(frac=1, random_state=0),
        "polars": lambda: pl.from_pandas(FRAME),
        "lists": lambda: FRAME.to_dict("list"),
        "csv": lambda: FRAME.to_csv(tmp_path / "a.csv", index=False) or tmp_path / "a.csv",
        "european": lambda: (
            FRAME.to_csv(
                tmp_path / "a.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
            )
            or tmp_path / "a.csv"
        ),
        "parquet": lambda: FRAME.to_parquet(tmp_path / "a.parquet") or tmp_path / "a.parquet",
    }[form]()
    expected = audit().slices
    assert expected[0].rule == "age < 31 and channel is broker"
    assert leaves(audit(data).slices.to_dict()) == alike(expected.to_dict())
    if not form.endswith(("csv", "european", "parquet", "shuffled")):
        assert (expected[0].contains(data) == WORLD.planted).all()


@pytest.mark.parametrize("design", ["stream", "clusters", "counts", "weights", "classes"])
def test_it_is_found_under_every_design(tmp_path, design):
    frame, options = FRAME.assign(c=np.arange(30_000) % 500, w=1 + np.arange(30_000) % 3), {}
    if design in ("stream", "clusters"):
        for part in range(3):
            frame[part::3].to_parquet(tmp_path / f"{part}.parquet")
        frame, options = (
            tmp_path,
            {"rows_in_memory": 0, "cluster": "c" if design == "clusters" else None},
        )
    if design == "counts":
        keys = ["age", "channel", "y", frame.p.round(2).clip(0.01, 0.99)]
        frame, options = frame.groupby(keys).size().reset_index(name="n"), {"counts": "n"}
    if design == "weights":
        options = {"sample_weight": "w"}
    if design == "classes":
        frame = frame.assign(
            top=0.4 + 0.6 * frame.p, other=0.3 - 0.3 * frame.p, rest=0.3 - 0.3 * frame.p
        )
        frame["y"] = np.where(
            frame.y | (np.random.default_rng(0).random(30_000) < 0.4), "top", "other"
        )
        result = cb.audit("y", ["top", "other", "rest"], data=frame, features=NAMES, **QUICK)
    else:
        result = audit(frame, ["age", "channel"], **options)
    inside = result.slices[0].contains(FRAME)
    assert overlap(inside, WORLD.planted) > 0.75
    assert result.slices[0].rows == inside.sum()


_RANDOM = np.random.default_rng(3)
_Y = WORLD.outcome


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (_Y, "leak"),
        (_Y + _RANDOM.normal(0, 0.25, 30_000), "leak"),
        (np.where(_Y, _RANDOM.lognormal(size=30_000), np.nan), "leak"),
        (np.where(_Y & (_RANDOM.random(30_000) < 0.3), "collections", "current"), "leak"),
        (np.arange(30_000), "id"),
        (_RANDOM.integers(10**9, 10**10, 30_000), "id"),
        (np.array([f"L-{each}" for each in range(30_000)]), "id"),
        (np.full(30_000, np.nan), "constant"),
        (np.full(30_000, "x"), "constant"),
        (WORLD.score, None),
        (_RANDOM.lognormal(12, 1, 30_000).round(), None),
        (_RANDOM.integers(2000, size=30_000).astype(str).astype(object) + "z", None),
    ],
)
def test_features_that_are_set_aside(values, reason):
    found = audit(FRAME.assign(extra=values), ["age", "channel", "extra"]).slices
    assert [(each.feature, each.reason) for each in found.set_aside] == [("extra", reason)] * bool(
        reason
    )
    assert ("extra" in found.sentence) == bool(reason) == ("extra" not in found.features)
    assert overlap(found[0].contains(FRAME), WORLD.planted) > 0.8


def test_censoring_by_a_feature_is_no_slice():
    rows = timed_worlds.draw(np.random.default_rng(0), 20_000, censoring="by group")
    options = {"features": {"centre": rows.group % 4}, **rows.timing, **QUICK}
    found = cb.audit(rows.event, rows.risk, **options).slices
    assert (len(found), found.set_aside["centre"].reason) == (0, "censoring")
    found = cb.audit(
        rows.event, rows.risk / (1 + (rows.group % 4 == 2)), strata=rows.group % 4, **options
    ).slices
    assert [each.rule for each in found] == ["centre is 2"]


def test_a_stored_result_still_tells_its_rows(tmp_path):
    result = audit()
    (tmp_path / "a.json").write_text(result.to_json())
    assert (cb.Audit.load(tmp_path / "a.json").slices[0].contains(FRAME) == WORLD.planted).all()
    assert result.slices.to_pandas()["rule"].tolist() == [result.slices[0].rule]
    with pytest.raises(cb.InputError, match="no column 'channel'"):
        result.slices[0].contains(FRAME[["age"]])


@pytest.mark.parametrize("rows", [1, 25, 120])
def test_few_rows_have_none(rows):
    assert len(audit(FRAME[:rows]).slices) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["age", "height"]}, "no column 'height'"),
        ({"features": ["age", "age"]}, "names a column twice"),
        ({"scale": "raw"}, "raw scores are none. Fit a policy"),
        (
            {"data": FRAME.assign(income=["?", *map(str, FRAME.income[1:])])},
            "'\\?' .* is not a number",
        ),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(cb.InputError, match=message):
        audit(**options)
