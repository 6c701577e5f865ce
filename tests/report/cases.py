"""One simulated result for each kind of report, each computed once."""

from functools import cache

import numpy as np
from scipy.special import expit, logit, softmax

import calibrant as cb
from benchmarks import slice_worlds, timed_worlds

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


def _tail():
    """Right but for one row in 250, which a rule sends to the top."""
    outcomes, risk = _draw(60_000, -2.6, 0.9)
    scores = expit(risk)
    overridden = np.arange(len(scores)) % 250 == 0
    return cb.audit(outcomes, np.where(overridden, 0.75 + scores / 5, scores), **QUICK)


def _opposite():
    loans = cb.simulated_portfolio(60_000)
    shifts = 0.45 * (loans["region"] == "North") - 0.55 * (loans["region"] == "East")
    loans["score"] = expit(logit(loans["challenger_pd"]) + shifts)
    return cb.audit("default", "score", data=loans, by="region", **QUICK)


def _classes(count, rows):
    random = np.random.default_rng(1)
    logits = random.normal(0, 2, (rows, count))
    return (logits + random.gumbel(size=logits.shape)).argmax(axis=1), logits


def _ten_classes():
    truth, logits = _classes(10, 20_000)
    biases = np.array([0, 0, 0, 0.7, 0, 0, 0, -0.7, 0, 0])
    return cb.audit(truth, softmax(logits + biases, axis=1), **QUICK)


def _class_comparison():
    truth, logits = _classes(4, 5000)
    blurred = logits + np.random.default_rng(2).normal(0, 1, logits.shape)
    return cb.compare(truth, {"blurred": blurred, "sharp": 1.3 * logits}, scale="logit", **QUICK)


def _drifted(label="default"):
    development, loans = cb.simulated_portfolio(8000, 1), cb.simulated_portfolio(30_000)
    random = np.random.default_rng(4)
    kept = random.random(30_000) < expit(0.5 * logit(loans["pd"]) + 1)
    loans = {name: column[kept] for name, column in loans.items()}
    places = np.searchsorted(list("ABCDEFG"), loans["grade"])
    steps = random.choice([-3, -1, 0, 1], len(places), p=[0.04, 0.2, 0.66, 0.1])
    loans["before"] = np.array(list("ABCDEFG"))[(places + steps).clip(0, 6)]
    grades = {"grade": "grade", "previous_grade": "before"}
    return cb.audit(label, "pd", data=loans, reference=development, **grades)


def _by_exposure(judge):
    loans = cb.simulated_portfolio()
    early, late = ({name: column[half::2] for name, column in loans.items()} for half in range(2))
    costs = {"fn_cost": "exposure", "fp_cost": 2000, "review_cost": 1500}
    policy = cb.fit_policy("default", "pd", data=early, grades=5, **costs)
    if judge is cb.audit:
        return cb.audit("default", "pd", data=late, policy=policy, **QUICK)
    return judge("default", "pd", cb.Policy(policy.map, 0.3), policy, data=late)


def _monitored():
    loans = cb.simulated_portfolio()
    is_off = (loans["region"] == "East") & (loans["opened"] >= np.datetime64("2025-03-01"))
    scores = np.where(is_off, 0.5, 1) * loans["challenger_pd"]
    monitor = cb.Monitor()
    monitor.update(loans["default"], scores, date=loans["opened"], by=loans["region"])
    return monitor.update(None, scores[:900] ** 0.8, by=loans["region"][:900], name="2026-01")


def _vintages():
    """The newest loans are too young, and all of them are on the grade N."""
    book = timed_worlds.loan_book(np.random.default_rng(5), 30_000)
    grades = np.array(list("ABCD"))[np.searchsorted([0.03, 0.07, 0.15], book.risk)]
    parts = {
        "date": timed_worlds.first_days(book.group),
        "period": "quarter",
        "grade": np.where(book.group > 26, "N", grades),
        "by": np.where(book.group > 27, "app", np.array(["branch", "broker"])[book.group % 2]),
    }
    return cb.audit(book.event, book.risk, threshold=0.2, **book.timing, **parts, **QUICK)


def _sliced():
    world = slice_worlds.draw(np.random.default_rng(1), 40_000, "three conditions", count=6)
    shop = np.array([MARKUP, "b", "c", "d", "e"])[np.arange(40_000) % 5]
    scores = expit(logit(world.score) + 0.4 * (shop == MARKUP))
    features = world.features | {"shop": shop, "loan": np.arange(40_000)}
    return cb.audit(world.outcome, scores, features=features, **QUICK)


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
    "tail": _tail,
    "opposite": _opposite,
    "sixty_rows": lambda: _loans(60, "pd", threshold=0.2),
    "ten_classes": _ten_classes,
    "class_comparison": _class_comparison,
    "drifted": _drifted,
    "no_outcomes": lambda: _drifted(None),
    "by_exposure": lambda: _by_exposure(cb.audit),
    "change": lambda: _by_exposure(cb.compare_policies),
    "monitor": _monitored,
    "sliced": _sliced,
    "vintages": _vintages,
    "hostile": _hostile,
    "logistic_loss": lambda: cb.analyze_loss("logistic", eta="2/3", score=-0.5),
    "refuted_loss": lambda: cb.analyze_loss("(1 + u)**2"),
    "negative_loss": lambda: cb.analyze_loss("-tanh(z)"),
    "two_losses": lambda: cb.analyze_loss("relu(1 - s)**2", negative="3*relu(1 + s)**2"),
    "family": lambda: cb.analyze_family("max(1 - u, t*(u - 1))", "t", -1, 2),
    "unattained_loss": lambda: cb.analyze_loss("sigmoid"),
    "estimated_loss": lambda: cb.analyze_loss(lambda u: np.interp(u, [-60, 1], [61, 0])),
}


@cache
def result_of(name):
    return CASES[name]()
