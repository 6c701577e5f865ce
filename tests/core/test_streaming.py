"""Files that are streamed, on threads or on a cluster, against the same rows in memory."""

import os
import re
import signal
from concurrent.futures import Executor
from functools import partial

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pytest import approx
from scipy.special import logit

import calibrant as cb
from benchmarks import features, loan_files
from benchmarks.loan_files import CLASSES
from calibrant.cli import main
from calibrant.evidence import class_draws
from calibrant.files import mapping, samples
from tests.samples import alike, leaves

STREAMED = {"rows_in_memory": 0}


@pytest.fixture(scope="module")
def loans():
    rows = pd.DataFrame(cb.simulated_portfolio(120_000))
    rows["pd"] = np.clip(rows.pd + np.random.default_rng(0).random(len(rows)) * 1e-6, 0, 1)
    return rows.assign(logit=logit(rows.pd), branch=np.arange(len(rows)) % 40)


def write_shards(rows, folder):
    for place, part in enumerate(np.array_split(np.arange(len(rows)), 8)):
        rows.iloc[part].to_parquet(folder / f"part-{place}.parquet")
    return folder


@pytest.fixture(scope="module")
def shards(loans, tmp_path_factory):
    return write_shards(loans, tmp_path_factory.mktemp("shards"))


@pytest.mark.parametrize(
    ("score", "options", "is_sorted"),
    [
        ("pd", {}, False),
        ("pd", {}, True),
        ("logit", {"scale": "logit", "cluster": "branch"}, False),
        (
            "pd",
            {
                "sample_weight": "exposure",
                "by": "region",
                "date": "opened",
                "grade": "grade",
                "fn_cost": "exposure",
                "fp_cost": 2000,
            },
            False,
        ),
    ],
)
def test_a_stream_gives_the_audit_of_its_rows(loans, shards, tmp_path, score, options, is_sorted):
    files = write_shards(loans.sort_values(score), tmp_path) if is_sorted else shards
    streamed = cb.audit(
        "default", score, data=files, threshold=0.2137, **STREAMED, **options
    ).to_dict()
    exact = cb.audit("default", score, data=loans, threshold=0.2137, **options).to_dict()
    assert streamed["threshold"]["confusion"] == approx(exact["threshold"]["confusion"], rel=1e-12)
    for key in ("count", "event_rate", "mean_score"):
        assert [row[key] for row in streamed["bins"]] == approx(
            [row[key] for row in exact["bins"]], rel=1e-7
        )
    assert streamed["decision_curve"]["net_benefit"] == approx(
        exact["decision_curve"]["net_benefit"]
    )
    assert streamed["verdict"]["status"] == exact["verdict"]["status"]
    for name, tolerance in {
        "brier": 1e-13,
        "log_loss": 1e-13,
        "mean_score": 1e-13,
        "roc_auc": 1e-5,
        "mcb": 1e-5,
        "slope": 1e-5,
    }.items():
        ours, theirs = streamed["metrics"][name], exact["metrics"][name]
        assert ours["value"] == approx(theirs["value"], abs=tolerance), name
        assert ours["high"] - ours["low"] == approx(theirs["high"] - theirs["low"], rel=0.25), name
    error = abs(streamed["metrics"]["roc_auc"]["value"] - exact["metrics"]["roc_auc"]["value"])
    assert error <= streamed["data"]["streamed"]["auc_error_bound"] < 1e-3
    for key in ("segments", "periods", "grades") if "by" in options else ():
        assert sorted(row["rows"] for row in streamed[key]["rows"]) == sorted(
            row["rows"] for row in exact[key]["rows"]
        )


def test_comparing_and_fitting_stream_too(loans, shards):
    streamed, exact = (
        cb.compare("default", ["pd", "challenger_pd"], **data).to_dict()["differences"][0][
            "metrics"
        ]["brier"]
        for data in ({"data": shards, **STREAMED}, {"data": loans})
    )
    assert streamed == approx(exact)
    streamed, exact = (
        cb.fit_policy("default", "pd", **data)
        for data in ({"data": shards, **STREAMED}, {"data": loans})
    )
    assert streamed.probability(loans.pd) == approx(exact.probability(loans.pd), abs=0.01)
    assert streamed.threshold == approx(exact.threshold, abs=0.002)


def test_a_third_label_cannot_hide_in_another_shard(tmp_path):
    for name, other in (("a", "paid"), ("b", "unknown")):
        (tmp_path / f"{name}.csv").write_text(f"y,p\nlate,0.5\n{other},0.2\n")
    for options in ({}, STREAMED):
        with pytest.raises(cb.InputError, match="'paid', 'unknown'"):
            cb.audit("y", "p", data=tmp_path / "*.csv", pos_label="late", **options)


@pytest.fixture(scope="module")
def client():
    with (
        # Or the cluster would give up a worker that is down again when it looks.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def audit(shards, **options):
    return cb.audit(
        "default", "pd", data=shards, threshold=0.2, cluster="branch", **options
    ).to_dict()


@pytest.mark.long
def test_a_cluster_gives_the_single_process_answer(shards, client, capsys):
    assert audit(shards, executor=client, **STREAMED) == audit(shards, **STREAMED)
    command = f"audit {shards} --label default --score pd --json".split()
    outputs = [
        (main([*command, *more]), capsys.readouterr().out)
        for more in ([], ["--scheduler", client.scheduler.address])
    ]
    assert outputs[0] == outputs[1]


def _die_once(marker, function, *arguments):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return function(*arguments)


@pytest.fixture(scope="module")
def every_column(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    features.save_policies(folder)
    for part in range(4):
        loan_files.saved(loan_files.loans(3000, seed=part), folder / f"part-{part}.parquet")
    return folder


@pytest.mark.long
@pytest.mark.parametrize(
    "name", sorted((each for each in features.FEATURES if each != "apply"), key=len, reverse=True)
)
def test_a_worker_killed_midway_changes_nothing(name, every_column, client, tmp_path):
    class KillsItsThirdTask(Executor):
        submitted, nthreads = 0, staticmethod(client.nthreads)

        def get_executor(self, pure):
            return self

        def submit(self, *task):
            self.submitted += 1
            doomed = (_die_once, tmp_path / "killed", *task)
            return client.get_executor(pure=False).submit(*doomed if self.submitted == 3 else task)

    run = partial(features.FEATURES[name].call, str(every_column / "*.parquet"), every_column)
    shared, alone = (run(executor=each, **STREAMED) for each in (KillsItsThirdTask(), None))
    assert leaves(shared.to_dict()) == leaves(alone.to_dict())
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("options", [{}, {"sample_weight": "exposure", "cluster": "customer"}])
def test_many_classes_stream(every_column, options):
    files, costs = str(every_column / "*.parquet"), np.triu(np.full((5, 5), 3), 1) + np.tri(5, k=-1)
    rows = {"data": files, "cost_matrix": costs, **options}
    policy = cb.fit_policy("kind", CLASSES, max_review=0.1, **rows, **STREAMED)
    exact = cb.fit_policy("kind", CLASSES, max_review=0.1, **rows)
    assert policy.map.weights == approx(exact.map.weights, abs=1e-9)
    assert policy.review.bar == approx(exact.review.bar, rel=1e-2)

    streamed, exact = (cb.audit("kind", CLASSES, **rows, **more) for more in (STREAMED, {}))
    for name, metric in exact.metrics.items():
        ours, error = streamed.metrics[name], 1e-5 if name == "roc_auc" else 1e-11
        assert ours.value == approx(metric.value, abs=error), name
        assert ours.high - ours.low == approx(metric.high - metric.low, rel=0.1), name
    error = abs(streamed.metrics["roc_auc"].value - exact.metrics["roc_auc"].value)
    assert error <= streamed.data.streamed.auc_error_bound < 1e-2
    assert leaves(streamed.decisions.to_dict()) == alike(exact.decisions.to_dict())
    assert {part.name: part.ece for part in streamed.classes} == approx(
        {part.name: part.ece for part in exact.classes}
    )
    assert (streamed.verdict, streamed.recommended != "none") == (exact.verdict.status, True)

    streamed, exact = (
        cb.audit("kind", CLASSES, data=files, policy=policy, **options, **more).to_dict()
        for more in (STREAMED, {})
    )
    assert leaves(streamed["policy_effect"]) == alike(exact["policy_effect"])


def test_a_long_file_of_many_classes_is_fitted_on_a_part_and_says_so(every_column, monkeypatch):
    fit = partial(cb.recalibrate, "kind", CLASSES, "temperature", data=every_column / "*.parquet")
    exact = fit()
    monkeypatch.setattr(class_draws, "HELD_ROWS", 6000)
    monkeypatch.setattr(class_draws, "_HELD_SCORES", 0)
    assert fit().temperature == approx(exact.temperature, rel=0.05)
    assert re.fullmatch(r"To bound memory, .* random [56],\d+ of the 12,000 rows.", fit().note)


@pytest.mark.parametrize("role", ["counts", "sample_weight"])
def test_that_part_keeps_the_heavy_rows(role, tmp_path, monkeypatch):
    rows = loan_files.loans(20_000, ["kind"]).to_pandas()
    rows.assign(n=np.where(rows.index % 2500, 1, 5000)).to_parquet(path := tmp_path / "n.parquet")
    fit = partial(cb.recalibrate, "kind", CLASSES, "temperature", data=path, **{role: "n"})
    exact = fit().temperature
    monkeypatch.setattr(class_draws, "HELD_ROWS", 5000)
    monkeypatch.setattr(class_draws, "_HELD_SCORES", 0)
    assert (fit().temperature, bool(fit().note)) == (approx(exact, rel=0.03), True)


def test_that_part_is_as_large_as_allowed_however_uneven_the_weights(tmp_path, monkeypatch):
    rows = loan_files.loans(20_000, ["kind"]).to_pandas()
    rows.assign(w=np.where(rows.index % 20, 0.5, 100)).to_parquet(path := tmp_path / "w.parquet")
    monkeypatch.setattr(class_draws, "HELD_ROWS", 15_500)
    monkeypatch.setattr(class_draws, "_HELD_SCORES", 0)
    fitted = cb.recalibrate("kind", CLASSES, "temperature", data=path, sample_weight="w")
    assert re.search("random 15,[3-6]", fitted.note)


def test_many_classes_in_files_of_one_row_each_are_cross_fitted(tmp_path):
    rows = loan_files.loans(50, ["kind"])
    for place in range(len(rows)):
        loan_files.saved(rows.slice(place, 1), tmp_path / f"{place}.parquet")
    found = cb.audit("kind", CLASSES, data=tmp_path, **STREAMED).recalibration
    assert [row.method for row in found.methods] == ["none", "auto", "temperature"]


def test_rows_that_are_kept_between_passes_are_read_once_and_change_nothing(shards, monkeypatch):
    monkeypatch.setattr(mapping, "ROWS_IN_MEMORY", 1000)
    passes, read = [], samples.map_dataset
    monkeypatch.setattr(samples, "map_dataset", lambda *call: passes.append(1) or read(*call))
    kept = audit(shards, by="region", date="opened")
    assert (len(passes), "streamed" in kept["data"]) == (1, True)
    monkeypatch.setattr(samples, "KEPT_BYTES", 10**6)
    assert audit(shards, by="region", date="opened") == kept
    assert len(passes) > 2


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_damaged_shard_is_named(loans, tmp_path, client, on_cluster):
    damaged = write_shards(loans[["default", "pd", "branch"]], tmp_path) / "part-5.parquet"
    content = damaged.read_bytes()
    damaged.write_bytes(content[:4] + bytes(3000) + content[3004:])
    with pytest.raises(cb.InputError, match=r"part-5\.parquet"):
        audit(tmp_path, executor=client if on_cluster else None, **STREAMED)
