import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from calibrant.stats.recalibration.calibrators import CALIBRATORS
from tests.samples import draw

Y, P = draw(1500, lambda x: expit(0.7 * x + 0.3 * np.sin(2 * x)))
SCORES = {"probability": np.where(P < 0.02, 0, P), "logit": logit(P), "raw": 40 * logit(P) + 600}
FITS = [
    {"method": method, "scale": scale}
    for method in CALIBRATORS
    for scale in SCORES
    if (method, scale) != ("none", "raw")
]
FITS += [
    {"scale": "probability", "trained_with": "focal(gamma=2)", "negatives_kept": 0.5},
    {"scale": "logit", "trained_with": "squared"},
]


@pytest.mark.parametrize("options", FITS, ids=str)
def test_the_file_agrees_with_python(options, tmp_path):
    scores = SCORES[options["scale"]]
    policy = cb.fit_policy(Y, scores, threshold_method="empirical", **options)
    policy.save(tmp_path / "policy.json")
    loaded = cb.Policy.load(tmp_path / "policy.json")
    extremes = [0, 1, 1e-300, 1 - 1e-16] if options["scale"] == "probability" else [-1e6, 0, 1e6]
    new = np.concatenate(
        [
            scores[:200],
            extremes,
            np.nextafter(policy.threshold, [-np.inf, policy.threshold, np.inf]),
        ]
    )
    assert loaded.to_dict() == policy.to_dict()
    assert np.array_equal(loaded.probability(new), policy.probability(new))
    assert loaded.decide(new)[-3:].tolist() == [False, True, True]


def test_one_score_gives_plain_values_and_a_bad_one_an_error():
    policy = cb.fit_policy(Y, P, threshold=0.24)
    assert (policy.decide(0.24), policy.decide(np.float32(0.1)), policy.decide(1)) == (
        True,
        False,
        True,
    )
    assert type(policy.probability(0.24)) is float
    for bad in (np.nan, 1.5, None, "high"):
        with pytest.raises(cb.InputError):
            policy.decide(bad)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged or is not JSON"),
        (lambda text: "[]", "not a Calibrant policy"),
        (
            lambda text: text.replace('"format_version": 2', '"format_version": 3'),
            "Upgrade Calibrant",
        ),
        (lambda text: text.replace('"threshold": 0.24', '"threshold": 0.25'), "checksum"),
        (lambda text: text.replace('"threshold": 0.24', '"threshold": null'), "damaged"),
        (lambda text: text.replace('"knots"', '"nots"'), "'knots' is missing"),
        (lambda text: text.replace('"logits": [', '"logits": [9,'), "non-decreasing"),
        (lambda text: text.replace("logit_curve", "pickle"), "'pickle' is missing or unknown"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, damage, cause):
    path = tmp_path / "policy.json"
    cb.fit_policy(Y, P, threshold=0.24).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(cb.InputError, match=cause):
        cb.Policy.load(path)


@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).with_name("stored").glob("policy-*.json")),
    ids=lambda path: path.name,
)
def test_stored_policies_still_open_and_decide_alike(path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.name]
    policy = cb.Policy.load(path)
    assert np.ravel(policy.probability(expected["scores"])) == approx(
        np.ravel(expected["probability"]), abs=1e-12
    )
    scores, costs = expected["scores"], expected.get("costs", {})
    assert policy.decide(scores, **costs).tolist() == expected["decision"]
    if "action" in expected:
        assert policy.action(scores, **costs).tolist() == expected["action"]
        assert policy.grade(scores).tolist() == expected["grade"]
    assert policy.to_dict() | {"calibrant_version": ""} == json.loads(path.read_text()) | {
        "calibrant_version": ""
    }


def test_a_policy_of_version_1_finds_the_columns_of_its_fit():
    stored = Path(__file__).with_name("stored")
    assert cb.Policy.load(stored / "policy-1-named.json").score_columns == ["pd"]
    policy = cb.Policy.load(stored / "policy-1-named-classes.json")
    assert policy.decide({"a": 0.1, "b": 0.1, "c": 0.8}) == policy.decide([0.8, 0.1, 0.1]) == 0


def test_applying_a_policy_imports_numpy_alone(tmp_path):
    cb.fit_policy(Y, P).save(tmp_path / "policy.json")
    program = (
        "import sys, numpy; before = set(sys.modules); from calibrant import Policy;"
        "policy = Policy.load(sys.argv[1]); policy.probability([0.2]); policy.to_sql();"
        "new = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(*new - sys.stdlib_module_names)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "policy.json"], text=True
    )
    assert set(output.split()) <= {"calibrant", "numpy"}


def test_corrections_without_outcomes_undo_what_training_did():
    odds = np.array([0.01, 0.5, 3.0])
    for option, factor in (
        ({"negatives_kept": 0.1}, 10),
        ({"class_weight": {0: 2, 1: 7}}, 3.5),
        ({"prevalence": (0.5, 0.1)}, 9),
    ):
        assert cb.recalibrate(**option)(expit(np.log(factor * odds))) == approx(odds / (1 + odds))
    policy = cb.fit_policy(negatives_kept=0.1, cost_ratio=4)
    assert policy.probability(policy.threshold) == approx(0.2)


def test_a_deployed_policy_is_audited_on_new_rows():
    def truth(x):
        return expit(0.6 * x + 0.5)

    policy = cb.fit_policy(*draw(40_000, truth), cost_ratio=3)
    y, p = draw(20_000, truth, seed=1)
    found = cb.audit(y, p, policy=policy).to_dict()
    assert (found["verdict"]["status"], found["recalibration"]["recommended"]) == (
        "calibrated",
        "none",
    )
    assert found["metrics"]["brier"]["value"] == approx(cb.brier_score(y, policy.probability(p)))
    assert found["threshold"]["confusion"]["tp"] == np.sum(y[policy.decide(p)])
    assert found["best_threshold"]["objective"]["fn_cost"] == 3
    assert cb.audit(*draw(20_000, seed=2), policy=policy).verdict == "miscalibrated"


def test_a_multiclass_policy_decides_at_least_cost(tmp_path):
    random = np.random.default_rng(0)
    logits, classes = random.normal(0, 3, (3000, 3)), ["ok", "review", "fraud"]
    labels = np.array(classes)[(logits / 2 + random.gumbel(size=logits.shape)).argmax(axis=1)]
    costs = [[0, 1, 3], [2, 0, 2], [30, 5, 0]]
    cb.fit_policy(labels, logits, scale="logit", classes=classes, cost_matrix=costs).save(
        tmp_path / "p.json"
    )
    policy = cb.Policy.load(tmp_path / "p.json")
    assert policy.map.temperature == approx(2, rel=0.1)
    assert policy.decide(logits).tolist() == [
        classes[k] for k in (policy.probability(logits) @ costs).argmin(axis=1)
    ]
    assert policy.decide([1.0, 0.0, 0.0]) == "review"
    assert cb.audit(labels, logits, policy=policy).recommended == "none"


def test_knots_a_few_subnormals_apart_keep_the_map_rising():
    g = cb.recalibrate([0, 0, 0, 1, 1], [0, 1e-320, 1e-320, 1e-320, 0.5], "isotonic")
    assert g([0, 5e-321, 1e-320]) == approx([0, 1 / 3, 1 / 3])
