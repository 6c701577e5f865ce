"""A column with a name is read by its name."""

import itertools
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy.special import logit, softmax

import calibrant as cb
from tests.samples import alike, leaves

LOANS = cb.simulated_portfolio()
Y, P = LOANS["default"], LOANS["pd"]
WORDS = np.where(Y, "bad", "good")
TABLE = [[0.8, 0.2, 0.1], [0.1, 0.7, 0.2], [0.1, 0.1, 0.7]]  # a line for each class
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, dict]
ANIMALS = ["cat", "dog", "eel"]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("labels", "form"),
    [
        ([0, 1, 2], "{}"),
        ([0, 1, 2], "p{}"),
        ([1, 2, 3], "class_{}_prob"),
        ([-1, 0, 1], "P({})"),
        (ANIMALS, "{}"),
        (ANIMALS, "prob_{}"),
        (ANIMALS, ".pred_{}"),
        (["car", "cart", "cat"], "p{}"),
        (["a", "A", "b"], "{}"),
        (["NA", "EU", "null"], "{}"),
    ],
)
def test_many_classes_in_any_order(frame, labels, form):
    for order in itertools.permutations(range(3)):
        scores = frame({form.format(labels[at]): TABLE[at] for at in order})
        assert cb.log_loss(labels, scores) == approx(0.31216, abs=1e-5)


def test_names_as_r_and_spreadsheets_spell_labels():
    scores = dict(zip(["P.High.Risk", "P.Low.Risk", "P.Other"], TABLE, strict=True))
    reordered = dict(reversed(scores.items()))
    assert cb.log_loss(["high risk", "low risk", "other"], reordered) == approx(0.31216, abs=1e-5)


def test_names_win_over_the_order_of_classes():
    scores = {"dog": TABLE[1], "cat": TABLE[0], "eel": TABLE[2]}
    assert cb.log_loss(ANIMALS, scores, classes=ANIMALS) == approx(0.31216, abs=1e-5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_placeholder_names_say_nothing(frame):
    scores = frame(np.transpose(TABLE)[:, [2, 0, 1]].copy())
    assert cb.log_loss([0, 1, 2], scores, classes=[2, 0, 1]) == approx(0.31216, abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "names", "classes", "cause"),
    [
        ([0, 1, 2], ["p1", "p2", "p3"], None, "do not match all of the labels"),
        (ANIMALS, ["dog", "cat", "other"], None, "not one of the classes"),
        (ANIMALS, ["dog", "cat", "other"], ANIMALS, "named for another class"),
        ([0, 1, 2], ["p0", "p1", "p2"], [2, 0, 1], "by their place or by their class"),
    ],
)
def test_names_that_half_fit_are_refused(labels, names, classes, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.log_loss(labels, dict(zip(names, TABLE, strict=True)), classes=classes)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("labels", "event", "other", "pos_label"),
    [
        (WORDS, "bad", "good", "bad"),
        (WORDS, ".pred_bad", ".pred_good", "bad"),
        (WORDS, "bad", "not_bad", "bad"),
        (Y, "1", "0", None),
        (Y, "p1", "p0", None),
        (Y == 1, "prob_true", "prob_false", None),
        (2 * Y - 1, "p1", "p0", None),
        (1 - Y, "p0", "p1", 0),
    ],
)
def test_two_columns_in_either_order(frame, labels, event, other, pos_label):
    for scores in ({event: P, other: 1 - P}, {other: 1 - P, event: P}):
        assert cb.roc_auc(labels, frame(scores), pos_label=pos_label) == approx(0.7706, abs=5e-5)


@pytest.mark.parametrize("names", [("bad", "good"), ("p1", "p2")])
def test_two_columns_whose_names_do_not_say_are_refused(names):
    with pytest.raises(cb.InputError, match="event's column alone"):
        cb.roc_auc(Y, dict(zip(names, (P, 1 - P), strict=True)))


@pytest.mark.parametrize("scale", ["probability", "logit"])
def test_a_policy_on_two_columns_finds_the_events(scale, tmp_path):
    bad, good = (P, 1 - P) if scale == "probability" else (logit(P) + 3, np.full(len(P), 3.0))
    both = pd.DataFrame({"bad": bad, "good": good})
    cb.fit_policy(WORDS, both, pos_label="bad", scale=scale).save(tmp_path / "p.json")
    policy = cb.Policy.load(tmp_path / "p.json")
    expected = (bad if scale == "probability" else bad - good) >= policy.threshold
    for scores in (both, both[["good", "bad"]], both.assign(id=1), both.to_numpy()):
        assert np.array_equal(policy.decide(scores), expected)
    with pytest.raises(cb.InputError, match="do not say which is which"):
        policy.decide(both.set_axis(["a", "b"], axis=1))


@pytest.fixture(scope="module")
def animals():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (900, 3))
    labels = np.array(ANIMALS)[
        (logits + np.array([1, 0, -1]) + random.gumbel(size=(900, 3))).argmax(1)
    ]
    return labels, softmax(logits, 1)


@pytest.mark.parametrize("names", [ANIMALS, ["x", "y", "z"], None])
def test_a_many_class_policy_on_reordered_columns(animals, names, tmp_path):
    labels, scores = animals
    frame = pd.DataFrame(scores, columns=names or [f"prob_{each}" for each in ANIMALS])
    cb.fit_policy(labels, frame if names else scores, classes=ANIMALS).save(tmp_path / "p.json")
    policy = cb.Policy.load(tmp_path / "p.json")
    expected, shuffled = policy.decide(scores), frame.iloc[:, [2, 0, 1]]
    for form in (shuffled, pl.from_pandas(shuffled), pa.table(shuffled)):
        assert np.array_equal(policy.decide(form), expected)
    assert [policy.decide(shuffled.iloc[at]) for at in range(20)] == expected[:20].tolist()
    assert policy.decide(shuffled.iloc[0].to_dict()) == expected[0]
    found, exact = (cb.audit(labels, each, policy=policy) for each in (shuffled, scores))
    assert found.metrics["log_loss"] == exact.metrics["log_loss"]


def test_an_array_is_read_in_the_order_of_the_fit(animals):
    labels, scores = animals
    frame = pd.DataFrame(scores, columns=ANIMALS)[["eel", "cat", "dog"]]
    policy = cb.fit_policy(labels, frame)
    assert policy.classes == ("eel", "cat", "dog")
    assert np.array_equal(policy.decide(frame.to_numpy()), policy.decide(frame))


def test_a_cost_matrix_is_read_by_name_or_needs_an_order(animals):
    labels, scores = animals
    costs = pd.DataFrame([[0, 1, 3], [2, 0, 2], [30, 5, 0]], index=ANIMALS, columns=ANIMALS)
    frame = pd.DataFrame(scores, columns=ANIMALS)
    expected = cb.fit_policy(labels, frame, cost_matrix=costs.to_numpy()).decide(frame)
    shuffled = frame[["eel", "cat", "dog"]]
    policy = cb.fit_policy(labels, shuffled, cost_matrix=costs.iloc[[1, 2, 0], [2, 1, 0]])
    assert np.array_equal(policy.decide(frame), expected)
    with pytest.raises(cb.InputError, match="Say which with classes"):
        cb.fit_policy(labels, shuffled, cost_matrix=costs.to_numpy())


def test_validation_rows_are_read_by_name(animals):
    labels, scores = animals
    frame = pd.DataFrame(scores, columns=ANIMALS)
    found, exact = (
        cb.audit(labels[:400], frame[:400], validation=(labels[400:], other[400:])).to_dict()
        for other in (frame[["eel", "cat", "dog"]], scores)
    )
    assert leaves(found) == alike(exact)


def test_commands_read_names_too(animals, run):
    labels, scores = animals
    frame = pd.DataFrame(scores, columns=["p_cat", "p_dog", "p_eel"]).assign(y=labels)
    frame.sort_values("y").to_parquet("m.parquet", row_group_size=100)
    columns = "m.parquet --label y --score p_eel --score p_cat --score p_dog"
    found = json.loads(run(f"audit {columns} --json"))["metrics"]["log_loss"]["value"]
    assert found == approx(cb.log_loss(labels, scores, classes=ANIMALS))
    run(f"fit {columns} --out p.json")
    run("apply p.json m.parquet --out a.csv --score p_dog --score p_eel --score p_cat")
    scored = pd.read_csv("a.csv")
    assert scored.decision.tolist() == cb.Policy.load("p.json").decide(scored).tolist()
    assert (scored.decision == scored.y).mean() > 0.6


def test_files_that_each_hold_one_class_agree_on_the_classes(animals, tmp_path):
    labels, scores = animals
    frame = pd.DataFrame(scores, columns=ANIMALS).assign(y=np.char.title(labels))
    for label, rows in frame.groupby("y"):
        rows.to_parquet(tmp_path / f"{label}.parquet")
    assert cb.fit_policy("y", ANIMALS, data=tmp_path).classes == ("Cat", "Dog", "Eel")


@pytest.mark.parametrize(("event", "other"), [("10", "2"), (" yes", "no"), ("+1", "-1")])
def test_text_labels_sort_as_text(event, other):
    labels, both = np.where(Y, event, other), np.column_stack([P, 1 - P])
    assert cb.roc_auc(labels, both, pos_label=event) == approx(0.7706, abs=5e-5)


def test_numbers_as_text_do_not_show_the_order_of_the_columns(run):
    twelve = np.arange(12)
    with pytest.raises(cb.InputError, match="'10' sorts before '2'"):
        cb.log_loss(twelve.astype(str), np.eye(12))
    pd.DataFrame({"y": twelve, "p": np.eye(12).tolist()}).to_csv("t.csv", index=False)
    assert "12 classes" in run("audit t.csv --label y --score p")
    pd.DataFrame({"y": [10, 2], "p": [[0.2, 0.8], [0.7, 0.3]]}).to_csv("t.csv", index=False)
    assert "pass it alone" in run("audit t.csv --label y --score p --pos-label 10", 2)


def test_a_policy_decides_on_labels_of_the_type_that_it_was_given():
    for labels in (["10", "20", "30"], [10, 20, 30]):
        scores = dict(zip(["10", "20", "30"], TABLE, strict=True))
        assert cb.fit_policy(labels, scores, method="none").decide(scores).tolist() == labels


@pytest.mark.parametrize(
    ("labels", "names", "options"),
    [
        ([0, 1, 2], ["p1_dog", "p0_cat", "p2_eel"], {}),
        (ANIMALS, ["dog_score", "prob_cat", "p_eel"], {"classes": ANIMALS}),
        (ANIMALS, ["a", "b", "c"], {"classes": {"dog": 1, "cat": 0, "eel": 2}}),
    ],
)
def test_a_label_anywhere_in_another_columns_name_is_refused(labels, names, options):
    with pytest.raises(cb.InputError, match=r"named for|in order"):
        cb.log_loss(labels, dict(zip(names, TABLE, strict=True)), **options)


def test_numbered_columns_beside_words_are_read_only_where_both_readings_agree():
    scores = {"p0": 1 - P, "p1": P}
    assert cb.roc_auc(np.where(Y, "yes", "no"), scores, pos_label="yes") == cb.roc_auc(Y, P)
    with pytest.raises(cb.InputError, match="event's column alone"):
        cb.roc_auc(WORDS, scores, pos_label="bad")


RECORDS = {
    "named tuples": lambda frame: list(frame.itertuples(index=False)),
    "pandas rows": lambda frame: [row for _, row in frame.iterrows()],
    "mappings": lambda frame: frame.to_dict("records"),
    "struct": lambda frame: pl.from_pandas(frame).to_struct(),
    "query": duckdb.from_df,
    "reader": lambda frame: pa.table(frame).to_reader(),
}


@pytest.mark.parametrize("form", RECORDS)
def test_records_are_read_by_their_fields(animals, form):
    labels, scores = animals
    shuffled = pd.DataFrame(scores, columns=ANIMALS)[["eel", "cat", "dog"]]
    assert cb.log_loss(labels, RECORDS[form](shuffled)) == cb.log_loss(labels, shuffled)
    policy = cb.fit_policy(labels, scores, classes=ANIMALS)
    assert np.array_equal(policy.decide(RECORDS[form](shuffled)), policy.decide(scores))


def test_one_row_of_a_policy_with_one_threshold():
    frame = pd.DataFrame({"good": 1 - P, "bad": P})
    pair, lone = (cb.fit_policy(WORDS, each, pos_label="bad") for each in (frame, frame.bad))
    row = pd.Series({"bad": 0.9, "good": 0.1})
    for policy in (pair, lone):
        for form in (row, row.to_dict(), next(row.to_frame().T.itertuples(index=False))):
            assert policy.decide(form) is True
            assert policy.probability(form) == policy.probability(0.9)
    for misuse in (lambda: pair.decide(frame[["good"]]), lambda: pair.to_sql("good")):
        with pytest.raises(cb.InputError, match="other outcome"):
            misuse()


def test_a_cost_matrix_whose_rows_are_unclear_is_refused(animals):
    costs = {"eel": [3, 2, 0], "cat": [0, 2, 30], "dog": [1, 0, 5]}
    for form in (dict, pd.DataFrame, pl.DataFrame):
        with pytest.raises(cb.InputError, match=r"mapping|no labels"):
            cb.fit_policy(*animals, classes=ANIMALS, cost_matrix=form(costs))
