"""Findings are frozen records, and their JSON follows from their types in both directions."""

import copy
import dataclasses
import json
import math
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibrant as cb
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record, Table, sparse
from calibrant.records.decoding import decoded
from calibrant.sections.section import Worded
from tests.report.cases import CASES, QUICK, result_of

STORED = sorted((Path(__file__).parents[1] / "core/stored").glob("result-*.json"))
LOANS = cb.simulated_portfolio(3000)
Y, P = LOANS["default"], LOANS["pd"]


def findings_of(case):
    return getattr(result_of(case), "findings", result_of(case))


def within(value):
    yield value
    inner = vars(value) if isinstance(value, Record | Worded) else value
    for each in (
        inner.values() if isinstance(inner, Mapping) else inner if isinstance(inner, tuple) else ()
    ):
        yield from within(each)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], each) for key, each in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part, strict=True))
    return whole == part and type(whole) is type(part)


@pytest.mark.parametrize("case", CASES)
def test_json_gives_back_the_same_records(case):
    made = findings_of(case)
    loaded = type(made).from_dict(json.loads(made.to_json()))
    assert loaded == made
    assert loaded.to_text(full=True) == made.to_text(full=True)
    kinds = [[type(each) for each in within(r) if isinstance(each, Record)] for r in (loaded, made)]
    assert kinds[0] == kinds[1]


@pytest.mark.parametrize("case", CASES)
def test_findings_are_frozen_and_hold_plain_values(case):
    for each in within(findings_of(case)):
        assert not isinstance(each, list | np.generic), each
        if isinstance(each, Record | Worded):
            with pytest.raises(dataclasses.FrozenInstanceError):
                setattr(each, next(iter(vars(each))), None)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_a_stored_result_opens_whole(path):
    stored = json.loads(path.read_text())
    kinds = {"comparison": cb.Comparison, "loss": cb.LossFindings}
    assert holds(kinds.get(stored["kind"], cb.Audit).load(path).to_dict(), stored)


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (("verdict", "status"), "fine", "verdict.status is not of the right kind"),
        (("segments", "rows", 1, "rows"), "many", r"segments.rows\[1\].rows is not of the right"),
        (("metrics", "brier"), {"title": "x"}, "it lacks metrics.brier.value"),
        (("curves", "smooth", "low"), [[0.1]], "curves.smooth.low is not of the right kind"),
    ],
)
def test_damage_is_named_by_its_place(path, value, complaint):
    holder = stored = result_of("segmented").to_dict()
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    with pytest.raises(cb.InputError, match=f"The document is damaged: {complaint}"):
        cb.Audit.from_dict(stored)


def test_keys_of_a_later_release_are_passed_over():
    stored = result_of("raw").to_dict()
    stored["verdict"]["novelty"] = stored["novelty"] = [1]
    assert cb.Audit.from_dict(stored) == result_of("raw")


class Leaf(Record):
    size: float
    shade: Literal["red", "green"] | None


class Tree(Record):
    leaves: Table[Leaf]
    by_name: Mapping[str, Leaf]
    curve: Floats
    start: str | tuple[int, ...] | Absent = sparse("from")


leaves = st.builds(Leaf, st.floats(), st.sampled_from(["red", "green", None]))


@given(
    st.lists(leaves, max_size=3),
    st.dictionaries(st.text(max_size=3), leaves, max_size=2),
    st.lists(st.floats(), max_size=4),
    st.none() | st.text(max_size=3) | st.tuples(st.integers()),
)
def test_any_record_survives_strict_json(rows, by_name, curve, start):
    tree = Tree(Table(rows), by_name, np.array(curve), start)
    stored = json.loads(json.dumps(tree.to_dict(), allow_nan=False))
    loaded = decoded(Tree, stored)
    assert ("from" in stored, loaded.start) == (start is not None, start)
    np.testing.assert_equal(loaded.curve, curve)
    np.testing.assert_equal([vars(leaf) for leaf in loaded.leaves], [vars(leaf) for leaf in rows])
    assert loaded == tree


def test_the_verdict_is_text_with_findings():
    verdict = result_of("miscalibrated").verdict
    assert verdict == verdict.status == "miscalibrated"
    assert {"miscalibrated": 1}[verdict] == 1
    assert (json.dumps(verdict), f"{verdict:>14}") == ('"miscalibrated"', " miscalibrated")
    assert verdict.relative_error - verdict.noise_level > verdict.tolerance == 0.1


def test_verdicts_go_into_frames_as_text():
    verdicts = [result_of("miscalibrated").verdict, findings_of("logistic_loss").verdict]
    words = ["miscalibrated", "calibrated"]
    assert pd.DataFrame(verdicts, columns=["verdict"]).verdict.tolist() == words
    assert pl.DataFrame({"verdict": verdicts})["verdict"].to_list() == verdicts == words


def test_curves_compare_by_value_and_cannot_be_written_to():
    result = result_of("miscalibrated")
    twin = cb.Audit.from_dict(result.to_dict())
    assert len({result.decision_curve, twin.decision_curve, result_of("rare").decision_curve}) == 2
    assert result.decision_curve != result_of("rare").decision_curve
    with pytest.raises(ValueError, match="read-only"):
        result.curves.smooth.values[0] = 9


def test_no_map_is_recommended_for_scores_that_run_the_wrong_way():
    assert cb.audit(Y, 1 - P, **QUICK).recommended == "none"


def test_an_estimate_formats_as_its_value_and_equals_the_metric_alone():
    ratio = result_of("miscalibrated").threshold.cost_ratio
    assert (f"{ratio:.1f}", f"{ratio:8.0%}", f"{ratio}") == ("4.1", "    411%", str(ratio))
    assert f"{cb.Estimate(math.nan):.2f}" == "nan"
    in_audit = cb.audit(Y, P, **QUICK).metrics["event_rate"]
    assert in_audit == cb.interval("event_rate", Y, P, **QUICK) != ratio


@pytest.mark.parametrize("case", CASES)
def test_every_result_pickles(case):
    result = result_of(case)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (twin.to_json(), str(twin)) == (result.to_json(), str(result))
        assert twin.chart_names == result.chart_names


@pytest.mark.parametrize(
    "make",
    [
        lambda y, p: cb.audit(y, p, threshold=0.2, **QUICK),
        lambda y, p: cb.compare(y, {"a": p, "b": p**1.1}, **QUICK),
        lambda y, p: cb.choose_threshold(y, p, current=0.3, min_recall=0.5, **QUICK),
        lambda y, p: cb.fit_policy(y, p, **QUICK),
        cb.decision_curve,
    ],
)
def test_a_pickle_holds_no_rows(make):
    draws = np.random.default_rng(0)
    scores = draws.uniform(0.01, 0.99, 200_000)
    result = make(draws.random(len(scores)) < scores, scores)
    pickled = pickle.dumps(result)
    assert len(pickled) < len(scores)
    twin = pickle.loads(pickled)
    assert (twin.to_dict(), repr(twin)) == (result.to_dict(), repr(result))


def test_a_pickled_loss_answers_new_questions_if_it_has_a_formula():
    traced = pickle.loads(pickle.dumps(cb.analyze_loss(lambda u: np.exp(-u))))
    assert traced.at(0.9).c_star == pytest.approx(0.6)
    assert traced.link()(np.log(3)) == pytest.approx(0.9)
    for part in (traced.at(0.75), traced.costs(fn_cost=2)):
        assert pickle.loads(pickle.dumps(part)).to_dict() == part.to_dict()
    with pytest.raises(cb.InputError, match="not the function that they were estimated from"):
        pickle.loads(pickle.dumps(result_of("estimated_loss"))).at(0.75)
    assert copy.copy(result_of("estimated_loss")).at(0.75).gap == pytest.approx(0.5)
