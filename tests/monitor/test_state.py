"""Batches, the state file and the command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

import calibrant as cb
from calibrant.cli import main

LOANS = pd.DataFrame(cb.simulated_portfolio(8000))
PARTS = [LOANS[start::4] for start in range(4)]
COLUMNS = "--label default --score pd"


def fed(*parts, monitor=None, **options):
    monitor = monitor or cb.Monitor()
    for part in parts:
        monitor.update("default", "pd", data=PARTS[part], name=f"part {part}", **options)
    return monitor


def names(path):
    return [batch.name for batch in cb.Monitor.load(path).result.batches]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place, part in enumerate(PARTS):
        part.to_csv(f"{place}.csv", index=False)
    LOANS.to_csv("all.csv", index=False)


def test_a_saved_monitor_goes_on_as_if_it_had_never_stopped(tmp_path):
    fed(0, 1, by="region").save(tmp_path / "state.json")
    resumed = fed(2, 3, monitor=cb.Monitor.load(tmp_path / "state.json"), by="region")
    assert resumed.result == fed(0, 1, 2, 3, by="region").result
    assert resumed.status == "alarm"
    assert resumed.result.watches[0].broke.way == "spread"


def test_a_replay_is_its_periods_one_by_one_and_a_file_may_grow(files):
    months, stepwise = pd.to_datetime(LOANS.opened).dt.strftime("%Y-%m"), cb.Monitor()
    for month, rows in LOANS.groupby(months):
        stepwise.update("default", "pd", data=rows, name=month, by="region")
    monitor, options = cb.Monitor(), {"date": "opened", "by": "region"}
    monitor.update("default", "pd", data=LOANS[months < "2025"], **options)
    whole = monitor.update("default", "pd", data=LOANS, **options)
    assert (whole.watches, whole.batches) == (stepwise.result.watches, stepwise.result.batches)
    with pytest.raises(cb.InputError, match="All of these batches were given before"):
        monitor.update("default", "pd", data="all.csv", rows_in_memory=0, **options)
    streamed = cb.Monitor().update("default", "pd", data="all.csv", rows_in_memory=0, **options)
    assert streamed.watches[2].path == approx(monitor.result.watches[2].path, rel=1e-6)


def test_every_form_of_the_scores_gives_the_same_evidence():
    y, p = LOANS["default"], LOANS["pd"]
    policy = cb.fit_policy(y, -logit(p), scale="raw", reverse=True)
    forms = [
        ((p, {}), (logit(p), {"scale": "logit"})),
        ((p, {}), (1 - p, {"reverse": True})),
        ((p, {}), (p, {"sample_weight": np.full(len(p), 250.0)})),
        ((policy.probability(-logit(p)), {}), (-logit(p), {"policy": policy})),
    ]
    for pair in forms:
        one, other = (cb.Monitor().update(y, s, **more).watches[0].evidence for s, more in pair)
        assert one == approx(other, rel=1e-6)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (PARTS[0], {"name": "part 0"}, "'part 0' was given before"),
        (PARTS[0][::-1], {"name": "other"}, "given before, as batch 'part 0'"),
        (PARTS[0], {}, "given before, as batch 'part 0'"),
        (PARTS[1], {"name": "part 0"}, "with other rows"),
        (PARTS[1], {"by": "region"}, "has no segments"),
        (PARTS[1], {"policy": cb.fit_policy(negatives_kept=0.5)}, "scores without a policy"),
        (PARTS[1], {"scale": "raw"}, "Raw scores"),
        (PARTS[1], {"date": "opened", "name": "x"}, "name .* does not apply"),
        (PARTS[1].assign(opened=[None, *PARTS[1].opened[1:]]), {"date": "opened"}, "no date"),
        (PARTS[1], {"name": " "}, "must not be empty"),
    ],
)
def test_a_batch_that_is_refused_changes_nothing(rows, options, cause):
    monitor = fed(0)
    with pytest.raises(cb.InputError, match=cause):
        monitor.update("default", "pd", data=rows, **options)
    assert monitor.result == fed(0).result


def test_a_table_of_grades_may_repeat_by_chance():
    monitor = cb.Monitor()
    for options in ({}, {"identical": True}, {"name": "March"}):
        result = monitor.update([0, 1], [0.001, 0.01], rows=[200, 90], **options)
    assert [(batch.rows, batch.events) for batch in result.batches] == [(290, 1)] * 3
    with pytest.raises(cb.InputError, match="given before"):
        monitor.update([0, 1], [0.001, 0.01], rows=[200, 90])


def test_a_replay_counts_no_row_twice():
    monitor = cb.Monitor()
    monitor.update("default", "pd", data=LOANS, date="opened")
    with pytest.raises(cb.InputError, match="a batch for each month"):
        monitor.update("default", "pd", data=LOANS, date="opened", period="year")
    twice = pd.concat(PARTS[0].assign(opened=day) for day in ("2026-01-05", "2026-02-05"))
    with pytest.raises(cb.InputError, match="rows of '2026-02' were given before"):
        monitor.update("default", "pd", data=twice, date="opened")


def test_outcomes_find_their_scores_in_any_order_and_the_baseline_stays():
    monitor = cb.Monitor()
    for part in PARTS:
        before = monitor.update(None, part.pd)
    for part in PARTS[::-1]:
        after = monitor.update(part["default"], part.pd)
    assert [(b.name, b.psi) for b in after.batches] == [(b.name, b.psi) for b in before.batches]
    assert [batch.events for batch in after.batches] == [part["default"].sum() for part in PARTS]


def test_batches_without_names_are_numbered_anew_when_they_meet_in_a_file(tmp_path):
    monitors = [cb.Monitor(), cb.Monitor()]
    for monitor, part in zip(monitors, PARTS, strict=False):
        monitor.update(part["default"], part.pd)
    for monitor in monitors * 2:
        monitor.save(tmp_path / "state.json")
    assert names(tmp_path / "state.json") == ["batch 1", "batch 2"]


def test_a_segment_cannot_pass_for_all_the_rows():
    result = cb.Monitor().update(LOANS["default"], LOANS.pd, by=["all rows", "x"] * 4000)
    assert result.watches["all rows"].rows == 8000


def test_drift_shows_before_the_outcomes_which_follow_under_the_same_name():
    monitor, later = fed(0), PARTS[1].assign(pd=PARTS[1].pd ** 0.7)
    waiting = monitor.update(None, "pd", data=later, name="later")
    audited = cb.audit(None, "pd", data=later, reference=PARTS[0]).drift.scores.psi
    assert waiting.batches["later"].psi.value == approx(audited.value, rel=0.1)
    assert "have moved since part 0" in " ".join(str(waiting).split())
    assert (waiting.batches["later"].events, waiting.watches[0].rows) == (None, 2000)
    fed(2, monitor=monitor)
    result = monitor.update("default", "pd", data=later, name="later")
    assert [batch.name for batch in result.batches] == ["part 0", "later", "part 2"]
    ratio = later["default"].sum() / later.pd.sum()
    assert result.batches["later"].observed_expected.value == approx(ratio)
    assert cb.Monitor().update(None, later.pd).status == cb.Monitor().status == "ok"


def test_two_monitors_that_save_to_one_file_lose_nothing(tmp_path):
    fed(0).save(path := tmp_path / "state.json")
    one, other = cb.Monitor.load(path), cb.Monitor.load(path)
    fed(1, monitor=one).save(path)
    fed(2, monitor=other).save(path)
    one.save(path)
    assert cb.Monitor.load(path).result == one.result == fed(0, 1, 2).result
    with pytest.raises(cb.InputError, match="other settings"):
        cb.Monitor(tolerance=0.2).save(path)


@pytest.mark.long
def test_commands_that_run_at_once_take_turns(files):
    command = [sys.executable, "-m", "calibrant", "monitor", "state.json"]
    running = [
        subprocess.Popen([*command, f"{part}.csv", *COLUMNS.split()], stdout=subprocess.DEVNULL)
        for part in (0, 1, 1, 2)
    ]
    assert sorted(each.wait() for each in running) == [0, 0, 0, 2]
    assert names("state.json") == ["batch 1", "batch 2", "batch 3"]


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_kill_in_mid_write_leaves_the_old_state_and_no_lock(files):
    fed(0).save("state.json")
    program = (
        "import os, pathlib, sys; from calibrant.cli import main\n"
        "def dying(path, text, **_): path.write_bytes(b'{'); os.kill(os.getpid(), 9)\n"
        "pathlib.Path.write_text = dying; main(sys.argv[1:])"
    )
    words = f"monitor state.json 1.csv {COLUMNS}".split()
    assert subprocess.run([sys.executable, "-c", program, *words]).returncode == -9
    assert names("state.json") == ["part 0"]
    assert main(words) == 0
    assert names("state.json") == ["part 0", "batch 2"]


def test_the_command_gates_shows_and_reports(files, capsys):
    def run(line):
        return main(line.split()), *capsys.readouterr()

    assert run("monitor s.json 0.csv --label default --score challenger_pd --gate")[0] == 0
    status, printed, _ = run(f"monitor t.json all.csv {COLUMNS} --date opened --gate --html t.html")
    assert (status, printed) == run("monitor t.json --gate")[:2]
    assert status == 1
    assert json.loads(run("monitor t.json --json")[1])["status"] == "alarm"
    assert run("report t.json --out t.xlsx")[0] == 0
    for line, cause in {
        f"monitor s.json 1.csv {COLUMNS} --tolerance 0.2": "began with tolerance=0.05",
        f"monitor 0.csv 1.csv {COLUMNS}": "written as JSON",
        f"monitor new.json 1.csv {COLUMNS} --html no/page.html": "folder does not exist",
        f"monitor same 1.csv {COLUMNS} --html same": "as the page too",
        "monitor s.json --name x": "without FILE",
        "monitor s.json 1.csv": "--score",
        "monitor new.json": "new.json",
    }.items():
        status, _, said = run(line)
        assert (status, cause in said) == (2, True), said


@pytest.mark.parametrize("damage", [{"weights": [1]}, {"scores": "x"}, {"events": None}])
def test_a_damaged_state_is_refused_and_kept(tmp_path, damage):
    stored = fed(0).result.to_dict()
    stored["history"][0]["whole"]["cells"] |= damage
    (path := tmp_path / "state.json").write_text(json.dumps(stored))
    with pytest.raises(cb.InputError, match="is damaged"):
        fed(1).save(path)
    assert json.loads(path.read_text()) == stored


def test_a_stored_state_opens_whole_and_goes_on():
    path = Path(__file__).with_name("state-2.json")
    monitor = cb.Monitor.load(path)
    assert monitor.result.to_dict() == json.loads(path.read_text())
    result = monitor.update([2, 25], [0.002, 0.02], rows=[900, 1100], by=["a", "b"])
    assert [(batch.name, batch.events) for batch in result.batches[1:]] == [("Q2", 82), ("Q3", 27)]
    assert (result.watches["a"].alarm_at, result.watches["b"].status) == ("Q2", "ok")
