"""Policies of every form, and what Python says of a row."""

from dataclasses import replace
from functools import cache

import numpy as np
from pytest import approx
from scipy.special import expit, logit, softmax

import calibrant as cb
from calibrant.policy import maps
from calibrant.policy.intake import Intake
from calibrant.policy.multiclass import SoftmaxMap
from calibrant.stats.multiclass.scaling import SCALERS
from tests.samples import draw

Y, P = draw(600, lambda x: expit(0.7 * x + 0.3 * np.sin(2 * x)))
SCORES = {"probability": np.where(P < 0.02, 0, P), "logit": logit(P), "raw": 40 * logit(P) + 600}
FITS = {
    f"{method}-{scale}": {"method": method, "scale": scale}
    for method in ("none", "platt", "beta", "spline", "isotonic", "venn_abers")
    for scale in SCORES
    if (method, scale) != ("none", "raw")
} | {
    "three-maps": {
        "scale": "probability",
        "trained_with": "focal(gamma=2)",
        "negatives_kept": 0.5,
    },
    "link-then-curve": {"scale": "logit", "trained_with": "squared", "method": "spline"},
    "link-then-steps": {"scale": "probability", "trained_with": "squared", "method": "venn_abers"},
    "link-then-line": {"scale": "probability", "trained_with": "squared", "method": "platt"},
}
AROUND_ZERO = np.array([-30.0, 0.0, 50.0])
# Shallow slopes and knots at 0, where products underflow and the tails still matter.
BY_HAND = {
    "shallow-line": maps.LogisticMap("given", "logit", 0.01, 0.0),
    "steep-line": maps.LogisticMap("given", "probability", 40.0, 3.0, -0.2, 0.1),
    "level-line": maps.LogisticMap("given", "raw", 0.0, -1.0),
    "shallow-beta": maps.BetaMap("given", "logit", 0.01, 0.02, 0.0),
    "one-sided-beta": maps.BetaMap("given", "probability", 0.0, 0.3, -1.0),
    "curve-at-zero": maps.LogitCurveMap("given", "raw", AROUND_ZERO[1:], np.array([0.0, 1.0])),
    "one-knot": maps.LogitCurveMap("given", "logit", np.array([0.5]), np.array([-1.0])),
    "lines-at-zero": maps.InterpolatedMap("given", "raw", AROUND_ZERO, np.array([0, 0.5, 1])),
    "shallow-after-sigmoid": maps.compose(
        maps.IdentityMap("none", "logit"), maps.LogisticMap("given", "probability", 0.01, 0.0)
    ),
}
BINARY = [*FITS, *BY_HAND]

_RANDOM = np.random.default_rng(0)
CLASSES = ["ok", "review", "fraud"]
LOGITS = _RANDOM.normal(0, 3, (600, 3))
LABELS = np.array(CLASSES)[(LOGITS * [0.4, 0.6, 1] + _RANDOM.gumbel(size=(600, 3))).argmax(axis=1)]
CLASS_SCORES = {"probability": softmax(LOGITS, axis=1), "logit": LOGITS}
COSTS = [[0, 1, 3], [2, 0, 2], [30, 5, 0]]
MANY_CLASSES = [(method, scale) for method in SCALERS for scale in CLASS_SCORES]

AWKWARD_NAMES = [
    'the "score"; --', "it's", "a`b", "[a]b]", "a\\", "a\\'b", "100%s %", "select", "Mixed Case",
    "{column}", "a.b", "é?", "probability", "1",
]  # fmt: skip
AWKWARD_CLASSES = ["it's", "a\\", "\\'; --\n", '"é" `%s` {0} ?']


@cache
def binary_policy(name):
    if name in BY_HAND:
        return cb.Policy(BY_HAND[name], 0.24)
    options = FITS[name]
    return cb.fit_policy(Y, SCORES[options["scale"]], threshold_method="empirical", **options)


@cache
def class_policy(method, scale, with_costs=False):
    costs = {"cost_matrix": COSTS} if with_costs else {}
    scores = CLASS_SCORES[scale]
    return cb.fit_policy(LABELS, scores, method=method, scale=scale, classes=CLASSES, **costs)


def cut_at(threshold, scale="probability"):
    return cb.Policy(maps.IdentityMap("none", scale), threshold)


def unscaled(classes, scale="probability", costs=None):
    calibration = SoftmaxMap("none", scale, tuple(classes), np.array(1.0), np.zeros(len(classes)))
    return cb.MulticlassPolicy(calibration, costs)


def matrix_policy(size):
    random = np.random.default_rng(0)
    weights, bias = random.normal(size=(size, size)), random.normal(size=size)
    calibration = SoftmaxMap("matrix", "probability", tuple(range(size)), weights, bias, -750.0)
    return cb.MulticlassPolicy(calibration, random.random((size, size)))


def with_intake(policy, **intake):
    return replace(policy, map=replace(policy.map, intake=Intake(**intake)))


def neighbours(values, precision=np.float64):
    """Each value, and the float on either side of it."""
    with np.errstate(over="ignore"):
        values = np.ravel(values).astype(precision)
    sides = [np.nextafter(values, precision(end)) for end in (-np.inf, np.inf)]
    every = np.concatenate([values, *sides])
    return every[np.isfinite(every)]


def in_python(policy, rows):
    """What a SELECT should give for each row: NULLs where Python refuses it."""
    width = len(getattr(policy, "classes", [1])) + 1

    def answer(row):
        try:
            probabilities = np.ravel(policy.probability([row]))
        except cb.InputError:
            return (None,) * width
        return (*(approx(p, abs=1e-9) for p in probabilities), policy.decide([row]).item())

    return [answer(row) for row in rows]


def assert_agrees(target, policy, rows, kind=None, names=None):
    """`rows` are single scores, or lists of them."""
    is_single = np.ndim(rows) == 1
    columns = [rows] if is_single else [np.array(each).tolist() for each in zip(*rows, strict=True)]
    names = names or ["pd", *(f"other{at}" for at in range(1, len(columns)))]
    target.load(dict(zip(names, columns, strict=True)), kind)
    found = target.select(policy.to_sql(names[0] if is_single else names, target.dialect))
    answers = zip(rows, found, in_python(policy, rows), strict=True)
    assert [(row, sql, python) for row, sql, python in answers if sql != python] == []
