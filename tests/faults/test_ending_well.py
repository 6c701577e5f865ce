"""A run loses nothing, leaves nothing behind, and neither hangs nor runs out of memory."""

import os
import signal
import stat
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import calibrant as cb
from calibrant.evidence import cluster_tables, resampling
from calibrant.files import mapping
from calibrant.saving import replacing
from tests import samples

LOANS = cb.simulated_portfolio()
Y, P = LOANS["default"], LOANS["pd"]
COLUMNS = "--label default --score pd"


@pytest.mark.parametrize(
    "line",
    [
        f"fit '*.csv' {COLUMNS} --out loans.csv",
        f"fit ./loans.csv {COLUMNS} --out link.json",
        f"fit 'in/*' {COLUMNS} --out in/rows.json",
        f"audit 'in/*' {COLUMNS} --html in/rows.json",
        f"audit loans.csv {COLUMNS} --validation 'in/*' --html in/rows.json",
        f"audit loans.csv {COLUMNS} --outcomes 'in/*' --html in/rows.json",
        f"audit loans.csv {COLUMNS} --policy p --html p",
        "compare 'in/*' --label default --score pd --score challenger_pd --html in/rows.json",
        "apply p loans.csv --out policy.csv",
    ],
)
def test_an_input_is_never_replaced(run, line):
    run(f"fit loans.csv {COLUMNS} --out p")
    Path("in").mkdir()
    Path("in/rows.json").write_bytes(Path("loans.csv").read_bytes())
    Path("link.json").symlink_to("loans.csv")
    Path("policy.csv").hardlink_to("p")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "is an input" in run(line, 2)
    assert {path: path.read_bytes() for path in before} == before


def test_a_replaced_file_keeps_its_permissions_and_a_new_one_follows_the_umask(tmp_path):
    (old := tmp_path / "old").touch(0o640)
    (usual := tmp_path / "usual").touch()
    for path, like in ((old, 0o640), (tmp_path / "new", stat.S_IMODE(usual.stat().st_mode))):
        with replacing(path) as scratch:
            assert not (scratch.stat().st_mode | scratch.parent.stat().st_mode) & 0o077
        assert stat.S_IMODE(path.stat().st_mode) == like


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_apply_leaves_no_copy_of_the_rows(run, tmp_path, stop):
    run(f"fit loans.csv {COLUMNS} --out p.json")
    (spool := tmp_path / "spool").mkdir()
    command = [sys.executable, "-m", "calibrant", "apply", "p.json", "-", "--out", "out.csv"]
    environment = os.environ | {"TMPDIR": str(spool)}
    # Under nohup the signal is ignored, and the command would inherit that.
    command = ["env", "--default-signal", *command]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(b"pd\n0.5\n")
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not list(spool.glob("*/*")) and time.monotonic() < deadline:
            time.sleep(0.05)
        scratch = [*spool.rglob("*"), *tmp_path.glob(".*"), *tmp_path.glob(".*/*")]
        assert scratch
        assert not any(path.stat().st_mode & 0o077 for path in scratch)
        process.send_signal(stop)
        assert process.wait(60) == 128 + stop
    assert {path.name for path in tmp_path.rglob("*")} == {"loans.csv", "p.json", "spool"}


def test_batches_of_resamples_give_what_one_would(monkeypatch):
    whole = cb.audit(Y, P, threshold=0.2, n_resamples=200).to_dict()
    monkeypatch.setattr(resampling, "_BATCH_CELLS", 50_000)
    batched = cb.audit(Y, P, threshold=0.2, n_resamples=200).to_dict()
    assert samples.leaves(batched) == samples.alike(whole)


@pytest.mark.long
def test_memory_does_not_grow_as_resamples_times_bins_times_thresholds():
    tracemalloc.start()
    try:
        cb.interval(cb.ks, Y, P, n_resamples=20_000)
        grid = np.linspace(0.001, 0.9, 2000)
        choice = cb.choose_threshold(Y, P, grid=grid, method="empirical", n_resamples=20_000)
        assert choice.threshold.has_interval
        assert tracemalloc.get_traced_memory()[1] < 400 * 2**20
    finally:
        tracemalloc.stop()


def test_too_many_clustered_parts_are_refused_before_their_tables_are_made(monkeypatch):
    monkeypatch.setattr(cluster_tables, "MAX_TABLE_ENTRIES", 2**20)
    rows = np.arange(len(Y))
    with pytest.raises(cb.InputError, match="50 parts of this size"):
        cb.audit(Y, P, by=rows % 50, cluster=rows // 3)


def test_a_scheduler_without_workers_is_named(run, monkeypatch):
    monkeypatch.setattr(mapping, "PATIENCE_SECONDS", 0.5)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        line = f"audit loans.csv {COLUMNS} --scheduler {client.scheduler.address}"
        assert "has had no workers" in run(line, 2)
