import json
import pickle
from itertools import pairwise

import pytest

import calibrant as cb
from calibrant.cli import main
from tests.losses.known_families import QUICK


@pytest.fixture(scope="module")
def kinked():
    return cb.analyze_family("exp(-u) + k*abs(u)", "k", 0, 2)


@pytest.mark.long
@pytest.mark.parametrize("known", QUICK, ids=[known.loss for known in QUICK])
def test_the_parts_are_right_and_leave_little_open(known):
    parts = cb.analyze_family(*known[:4]).parts
    assert (parts[0].low, parts[-1].high) == (known.low, known.high)
    assert all(first.high == second.low for first, second in pairwise(parts))
    for part in parts:
        if part.status == "undecided":
            assert part.high - part.low <= 1e-3 * (known.high - known.low)
            assert any(part.low <= end <= part.high for end in (known.start, known.stop))
        elif part.status == "calibrated":
            assert known.start <= part.low <= part.high <= known.stop
        else:
            assert part.high <= known.start or part.low >= known.stop


def test_a_narrow_island_between_samples_is_not_covered_over():
    family = cb.analyze_family("exp(-u) + abs(u)*max(0, 0.001 - abs(k - 0.3711))", "k", 0, 1)
    assert not any(p.status == "calibrated" and p.low <= 0.3711 <= p.high for p in family.parts)
    assert family.verdict_at(0.3711) == "not_calibrated"


def test_a_single_value_that_differs_is_shown():
    family = cb.analyze_family("max(1 - a*u, 1 - u, 0)", "a", 0, 3)
    assert [part.text for part in family.parts if part.status == "calibrated"] == ["a = 1"]


def test_a_value_in_an_undecided_part_is_tried_by_itself(kinked):
    assert kinked.parts[1].status == "undecided"
    verdicts = [kinked.verdict_at(k) for k in (0, 1e-6, 0.5, "2")]
    assert verdicts == ["calibrated", *["not_calibrated"] * 3]
    with pytest.raises(cb.InputError, match="k must be from 0 to 2"):
        kinked.verdict_at(3)


def test_values_that_give_no_loss_are_named():
    first, *_ = cb.analyze_family("max(1 - u, t*(u - 1))", "t", -1, 2).parts
    assert (first.status, first.high) == ("undecided", 0)
    assert "With t = -1: The loss is unbounded below" in first.reason


def test_past_its_budget_the_rest_is_undecided(monkeypatch):
    monkeypatch.setattr("calibrant.losses.families._WORK", 30_000)
    family = cb.analyze_family("poly1", "epsilon", -4, 4)
    [left] = [p for p in family.parts if p.low < -2 < p.high or p.high == -2 > p.low]
    assert left.status == "undecided"
    assert left.high - left.low > 0.1


def test_it_is_stored_and_shown(kinked, tmp_path):
    (tmp_path / "family.json").write_text(kinked.to_json())
    assert (
        cb.LossFamily.load(tmp_path / "family.json") == pickle.loads(pickle.dumps(kinked)) == kinked
    )
    assert main(["report", str(tmp_path / "family.json")]) == 0
    assert (tmp_path / "family.html").read_text() == kinked.to_html()
    assert kinked.chart_names == ["family"]


def test_the_command_gives_the_same(command, kinked):
    code, output, _ = command(
        "exp(-a*u) + k*abs(u)", "--vary", "k", "0", "2", "--set", "a=1", "--json"
    )
    assert (code, json.loads(output)["parts"]) == (0, kinked.to_dict()["parts"])
    assert "not for --vary" in command("hinge", "--vary", "margin", "-1", "2", "--eta", "1")[2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("exp(-u)", "k", 0, 1), "no parameter named k"),
        (("exp(-k*u)", "u", 0, 1), "other than u"),
        (("exp(-k*u)", "k", 1, 1), "low must be below high"),
        (("k - u", "k", 0, 1), "unbounded below"),
        ((abs, "k", 0, 1), "formula or a catalogue name"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(cb.InputError, match=message):
        cb.analyze_family(*given)
