"""Features as people bring them: codes, text, time zones, leaks and a shared economy."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy.special import expit, logit, ndtr, ndtri

import calibrant as cb
from calibrant.cli import main

ROWS = 12_000
RANDOM = np.random.default_rng(5)
SCORES, DRAWS, CHANCE = expit(RANDOM.normal(-2, 1, ROWS)), *RANDOM.random((2, ROWS))
IS_OFF = CHANCE > 0.75


def frame(feature, shift=1.0 * IS_OFF):
    return pd.DataFrame({"y": expit(logit(SCORES) + shift) > DRAWS, "p": SCORES, "f": feature})


def search(data, **options):
    return cb.audit("y", "p", data=data, features=["f"], n_resamples=20, **options).slices


def fit(data, **options):
    return cb.fit_policy("y", "p", data=data, features=["f"], threshold=0.2, **options)


@pytest.mark.parametrize(
    "marks",
    [
        lambda y: ~y & (CHANCE < 0.5),
        lambda y: y & (CHANCE < 0.08),
        lambda y: np.where(y, 0.5, 0.005) > CHANCE,
    ],
    ids=["paid off", "collections", "nearly sure"],
)
def test_a_status_that_tells_either_outcome_is_a_leak(marks):
    data = frame(np.where(marks(DRAWS < SCORES), "closed", "open"), shift=0)
    assert search(data).set_aside["f"].reason == "leak"
    assert fit(data).repair is None


def test_a_much_safer_subgroup_is_no_leak():
    assert search(frame(IS_OFF, shift=-2 * IS_OFF))[0].rule == "f is True"


def test_a_timestamp_has_the_day_of_its_own_zone_in_every_frame():
    hours = pd.to_timedelta((CHANCE * 96).astype(int), "h")
    data = frame(pd.Timestamp("2024-01-12", tz="America/Los_Angeles") + hours)
    policy, [found] = fit(data), search(pl.from_pandas(data))
    for other in (data, pl.from_pandas(data), pa.table(data)):
        assert np.array_equal(found.contains(other), IS_OFF)
        assert policy.probability(SCORES, data=other) == approx(
            policy.probability(SCORES, data=data)
        )


CODES = 10 * (1 + (CHANCE * 4).astype(int))


@pytest.mark.parametrize(
    ("feature", "options"),
    [
        (pd.Categorical(CODES), {}),
        (pd.Categorical(CODES.astype(str)), {}),
        (np.char.zfill(CODES.astype(str), 5), {}),
        (CODES, {"categorical": "f"}),
    ],
)
def test_a_new_code_gets_no_correction(feature, options):
    known, *new = fit(frame(feature), **options).probability(
        [0.1] * 4, data={"f": [40, 35, 50, 99]}
    )
    assert new == [new[0]] * 3
    assert known > 1.4 * new[0]


def test_the_command_takes_categorical_and_a_monitor_takes_the_repair(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    frame(CODES).to_csv("rows.csv", index=False)
    rows = ["rows.csv", "--label", "y", "--score", "p"]
    assert main(["fit", *rows, "--features", "f", "--categorical", "f", "--out", "p.json"]) == 0
    assert "times the map's log-odds" in capsys.readouterr().out
    assert cb.Policy.load("p.json").repair.kinds == {"f": "name"}
    assert main(["monitor", "with.json", *rows, "--policy", "p.json", "--gate"]) == 0
    assert main(["monitor", "without.json", *rows, "--gate"]) == 1


@pytest.mark.parametrize(
    "feature",
    [
        [f"2025-{1 + int(12 * each):02}" for each in CHANCE],
        [f"{int(100 * each)}%" for each in CHANCE],
        ["NA" if each < 0.05 else f"{each:.2f}" for each in CHANCE],
    ],
)
def test_the_text_that_was_searched_can_be_asked_about(feature):
    data = frame(feature)
    found = search(data)[0]
    assert found.contains(data).sum() == found.rows


def test_columns_without_names_are_found_by_their_place():
    columns = pd.DataFrame(np.column_stack([SCORES, CHANCE]))
    found = cb.audit(frame(0)["y"], SCORES, features=columns, n_resamples=20).slices[0]
    assert found.contains(columns).sum() == found.rows


@pytest.mark.parametrize("kind", [bool, int])
def test_true_is_one(kind, tmp_path):
    policy = fit(frame(IS_OFF.astype(kind)))
    low, *high = (policy.probability(0.1, data={"f": each}) for each in (0, True, 1, "true", 1.0))
    assert high == [high[0]] * 4
    assert high[0] > 1.4 * low


def test_a_word_among_many_numbers_is_refused_with_a_remedy():
    data = frame(np.where(CHANCE < 0.03, "NO HIT", (300 + 500 * CHANCE).astype(int).astype(str)))
    with pytest.raises(cb.InputError, match=r"NO HIT.*Leave such cells empty"):
        search(data)
    assert search(data, categorical="f").features == ("f",)


def test_a_branch_id_with_many_rows_each_is_searched():
    data = pd.concat([frame((CHANCE * 110).astype(int))] * 2).rename(columns={"f": "branch_id"})
    assert cb.audit("y", "p", data=data, features="branch_id", n_resamples=20).slices


def test_the_day_of_origination_bears_on_censoring_and_is_no_leak():
    followed, until = 3 * CHANCE, np.log1p(-DRAWS) / np.log1p(-SCORES)
    data = frame(followed).assign(y=until <= followed, t=np.minimum(until, followed))
    assert search(data, time="t", horizon=1).set_aside["f"].reason == "censoring"


@pytest.mark.long
@pytest.mark.parametrize("shift", [0, 0.6])
def test_a_bad_year_is_no_slice_and_hides_none(shift):
    rules = []
    for random in map(np.random.default_rng, range(6)):
        year = random.integers(12, size=ROWS)
        probits = ndtri(SCORES) + 0.12**0.5 * random.normal(size=12)[year]
        data = frame(2010 + year).assign(
            date=(40 + year).astype("datetime64[Y]").astype("datetime64[s]"), g=IS_OFF
        )
        data["y"] = ndtr(probits / 0.88**0.5 + shift * IS_OFF) > random.random(ROWS)
        economy = {"asset_correlation": 0.12, "date": "date", "n_resamples": 20}
        rules += [
            s.rule for s in cb.audit("y", "p", data=data, features=["f", "g"], **economy).slices
        ]
    assert rules == ["g is True"] * 6 * (shift > 0)
