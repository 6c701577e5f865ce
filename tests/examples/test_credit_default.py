"""The study from raw data to policy, and its API over a loopback connection."""

import importlib
import json
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

import calibrant as cb

for package in ("xgboost", "fastapi", "uvicorn", "sklearn"):
    pytest.importorskip(package, reason=f"the example's {package} is not installed")
httpx = pytest.importorskip("httpx")

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "credit_default"


@pytest.fixture(scope="module")
def example():
    """Imports the example's modules as they import each other."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        patch.setenv("no_proxy", "127.0.0.1")
        yield importlib.import_module


@pytest.fixture(scope="module")
def raw(shared_data):
    return pd.read_csv(shared_data / "credit-default" / "clients.csv.gz")


@pytest.fixture(scope="module")
def mirror(raw):
    """Stands in for the UCI repository, with its names for the columns."""
    numbered = raw.set_axis([*(f"X{place}" for place in range(1, 24)), "Y"], axis=1).astype(int)
    table = numbered.to_csv(index_label="ID").encode()
    bodies = {"/data.csv": table, "/cut.csv": table, "/page.csv": b"<html>Sign in</html>"}

    class Files(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in bodies:
                return self.send_error(404)
            body = bodies[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            end = body.index(b"\n", 500_000) + 1 if self.path == "/cut.csv" else None
            return self.wfile.write(body[:end])

    with HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def out(example, mirror, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    command = [sys.executable, EXAMPLE / "study.py", "--url", f"{mirror}/data.csv", "--out", folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "Conclusions" in done.stdout
    return folder


@pytest.fixture(scope="module")
def api(example, out):
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(example("app").create_app(out), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
            yield client
        server.should_exit = True
        thread.join()


def features(raw, row):
    return {name: int(value) for name, value in raw.loc[row].drop("default").items()}


def test_the_split_is_the_published_one(out, shared_data):
    for name in ("test.csv", "validation.csv"):
        ours, published = (
            pd.read_csv(each / name) for each in (out, shared_data / "credit-default")
        )
        assert ours[["row", "default"]].equals(published[["row", "default"]])
        assert ours["refit"].corr(published["refit"]) > 0.98


@pytest.mark.parametrize("model", ["full", "refit"])
def test_the_published_conclusions_hold_within_noise(out, model):
    audit = json.loads((out / f"{model}.json").read_text())
    metrics, verdict = audit["metrics"], audit["verdict"]
    assert metrics["brier"]["value"] == pytest.approx(0.1353, abs=0.001)
    assert metrics["roc_auc"]["value"] == pytest.approx(0.778, abs=0.004)
    # Trees differ between versions of XGBoost, and the bound falls either side of the tolerance.
    assert verdict["status"] != "miscalibrated"
    assert verdict["upper_bound"] < 0.13
    assert metrics["ece"]["low"] == 0
    assert audit["recalibration"]["recommended"] == "none"
    ratio, best = audit["threshold"]["cost_ratio"], audit["best_threshold"]
    assert 2.3 < ratio["low"] < 3.17 < ratio["high"] < 4.8
    assert best["smooth"]["threshold"]["value"] == pytest.approx(0.27, abs=0.02)
    assert not best["regret"]["distinguishable"]
    assert "Reliability diagram" in (out / f"{model}.html").read_text(encoding="utf-8")


def test_deciding_by_exposure_saves_a_quarter_of_the_cost(out):
    change = cb.PolicyChange.load(out / "change.json")
    assert change.cost_change.high < -change.effects["cost"].old / 4
    assert 0.07 < sum(swap.share for swap in change.swaps if swap.new == "review") < 0.12
    policy = cb.Policy.load(out / "by-exposure.json")
    assert policy.action([0.15] * 2, fn_cost=[1000, 200_000]).tolist() == ["accept", "review"]


def test_the_api_gives_the_scores_that_were_audited(api, out, raw):
    policy, decisions = cb.Policy.load(out / "policy.json"), set()
    audited = pd.read_csv(out / "test.csv", converters={"refit": float}).head(25)
    for row, score in zip(audited["row"], audited["refit"], strict=True):
        reply = api.post("/predict", json=features(raw, row)).json()
        assert reply == {
            "probability": score,
            "score": score,
            "threshold": policy.threshold,
            "decision": score >= policy.threshold,
        }
        decisions.add(reply["decision"])
    assert decisions == {True, False}


@pytest.mark.parametrize(
    "change",
    [
        {"AGE": None},
        {"AGE": "forty"},
        {"AGE": True},
        {"SEX": 3},
        {"LIMIT_BAL": float("nan")},
        {"PAY_AMT1": 1e300},
        {"PAY_1": 0},
    ],
)
def test_a_bad_feature_gets_a_422_that_names_it(api, raw, change):
    body = json.dumps(features(raw, 0) | change)
    reply = api.post("/predict", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 422
    assert [fault["loc"][-1] for fault in reply.json()["detail"]] == list(change)


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"{}", b"\xff\xfe{", b'{"\\ud800": 1}'])
def test_a_bad_body_gets_a_422(api, body):
    reply = api.post("/predict", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 422


@pytest.mark.parametrize("content", ["", "[]", '{"trees": ""}', '{"trees": "{}", "encoding": {}}'])
def test_a_damaged_model_is_refused(example, out, tmp_path, content):
    shutil.copy(out / "policy.json", tmp_path)
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(cb.InputError, match="is damaged"):
        example("app").create_app(tmp_path)


@pytest.mark.parametrize(
    ("name", "complaint"), [("none", "404"), ("cut", "closed early"), ("page", "lacks the columns")]
)
def test_a_failed_download_leaves_nothing(example, mirror, tmp_path, name, complaint):
    with pytest.raises(cb.InputError, match=complaint):
        example("clients").download(f"{mirror}/{name}.csv", tmp_path / "clients.csv")
    assert list(tmp_path.iterdir()) == []


def test_a_path_gives_the_same_clients_as_the_download(example, out, shared_data):
    read = example("clients").read_clients
    assert read(shared_data / "credit-default" / "clients.csv.gz").equals(read(out / "clients.csv"))


@pytest.mark.parametrize(
    ("change", "complaint"), [({"AGE": "old"}, "not numbers in AGE"), ({"default": 2}, "0 or 1")]
)
def test_damaged_data_are_refused(example, raw, tmp_path, change, complaint):
    raw.head(900).assign(**change).to_csv(tmp_path / "clients.csv")
    with pytest.raises(cb.InputError, match=complaint):
        example("clients").read_clients(tmp_path / "clients.csv")


def test_the_slice_of_the_guide_is_found_and_mended(example, shared_data, capsys):
    example("slices").main(shared_data / "credit-default" / "clients.csv.gz")
    terms, before, after = capsys.readouterr().out.strip().split("\n\n")
    assert "SEX" not in terms
    assert f"{before}\n\n{after}" in (EXAMPLE.parents[1] / "docs" / "slices.md").read_text()
