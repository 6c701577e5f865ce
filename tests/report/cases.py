"""One simulated result for each kind of report, each computed once."""

from functools import cache

import numpy as np
from scipy.special import expit, softmax

import calibrant as cb

MARKUP = '<img src=x onerror="alert(1)"></script></svg>&amp;'
QUICK = {"n_resamples": 200}


def _draw(rows, centre, spread=1.0):
    random = np.random.default_rng(3)
    risk = random.normal(centre, spread, rows)
    return (random.random(rows) < expit(risk)).astype(int), risk


def _rare():
    outcomes, risk = _draw(150_000, -6.6, 1.3)
    return cb.audit(outcomes, expit(risk + 0.5), threshold=0.02, cost_ratio=50, **QUICK)


def _raw(per_logit=40, **options):
    outcomes, risk = _draw(5000, -1)
    points = (600 + per_logit * risk).round()
    return cb.audit(outcomes, points, scale="raw", threshold=590, **QUICK, **options)


def _multiclass():
    random = np.random.default_rng(1)
    logits = random.normal(0, 1.6, (3000, 4))
    classes = ["cat", "dog", "fox", "owl"]
    truth = np.array(classes)[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)]
    return cb.audit(truth, softmax(1.5 * logits, axis=1), classes=classes, **QUICK)


def _hostile():
    loans = cb.simulated_portfolio(3000)
    names = np.where(loans["region"] == "East", MARKUP, loans["region"])
    data = {"default": loans["default"], f"pd{MARKUP}": loans["pd"], MARKUP: names}
    return cb.audit("default", f"pd{MARKUP}", data=data, by=MARKUP, grade=MARKUP, **QUICK)


def _loans(rows, score, **options):
    return cb.audit("default", score, data=cb.simulated_portfolio(rows), **QUICK, **options)


CASES = {
    "calibrated": lambda: _loans(40_000, "challenger_pd", threshold=0.2),
    "miscalibrated": lambda: _loans(20_000, "pd", threshold=0.2),
    "inconclusive": lambda: _loans(300, "challenger_pd", min_recall=0.8),
    "rare": _rare,
    "segmented": lambda: _loans(
        20_000, "pd", by="region", date="opened", grade="grade", threshold=0.2137
    ),
    "raw": _raw,
    "reversed": lambda: _raw(-40, reverse=True),
    "wrong_way": lambda: _raw(-40),
    "one_class": lambda: cb.audit(np.zeros(200, int), np.linspace(0.01, 0.2, 200), **QUICK),
    "multiclass": _multiclass,
    "comparison": lambda: cb.compare(
        "default", ["pd", "challenger_pd"], data=cb.simulated_portfolio(), cost_ratio=4, **QUICK
    ),
    "hostile": _hostile,
    "logistic_loss": lambda: cb.analyze_loss("logistic", eta="2/3", score=-0.5),
    "refuted_loss": lambda: cb.analyze_loss("(1 + u)**2"),
    "unattained_loss": lambda: cb.analyze_loss("sigmoid"),
    "estimated_loss": lambda: cb.analyze_loss(lambda u: np.interp(u, [-60, 1], [61, 0])),
}


@cache
def result_of(name):
    return CASES[name]()
