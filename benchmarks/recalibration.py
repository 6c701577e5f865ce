"""Calibration maps against scikit-learn's and probcal's, on simulated and on real scores.

python -m benchmarks.recalibration [simulated] [real] [--runs N] [--data clients.csv.gz]
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy.special import expit, logit, rel_entr

import calibrant as cb
from benchmarks.reporting import print_table, run_all, seeded
from benchmarks.worlds import world

DISTORTIONS = {
    "perfect": 0.0,
    "shifted": 0.5,
    "over-confident": 0.6,
    "tempered": 0.3,
    "asymmetric": 0.5,
    "floored": 0.3,
    "wavy": 0.4,
}
SETTINGS = [
    (kind, rate, rows)
    for kind in DISTORTIONS
    for rate in (0.03, 0.25)
    for rows in (500, 3_000, 20_000)
]
# Peers' maps reach 0 and 1; unclipped, their log loss would be infinite.
CLIP = 1e-6


def scikit_learn(method, events, scores, on_logits=True):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator

    class Scores(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            self.classes_ = np.array([0, 1])
            return self

        def decision_function(self, x):
            return x[:, 0]

        def predict(self, x):
            return (x[:, 0] > 0).astype(int)

    def column(values):
        return (logit(np.clip(values, 1e-12, 1 - 1e-12)) if on_logits else values)[:, None]

    frozen = FrozenEstimator(Scores().fit(None, None))
    fitted = CalibratedClassifierCV(frozen, method=method, cv=2).fit(
        column(scores), events.astype(int)
    )
    return lambda new: fitted.predict_proba(column(new))[:, 1]


def probcal(name, events, scores):
    import probcal

    return getattr(probcal, name)().fit(scores, events.astype(int)).predict_proba


METHODS = {
    "auto": cb.recalibrate,
    "scikit-learn sigmoid": partial(scikit_learn, "sigmoid"),
    "scikit-learn temperature": partial(scikit_learn, "temperature"),
    "scikit-learn isotonic": partial(scikit_learn, "isotonic"),
    "probcal Platt": partial(probcal, "PlattCalibrator"),
    "probcal beta": partial(probcal, "BetaCalibrator"),
    "probcal spline": partial(probcal, "SplineCalibrator"),
    "probcal selector": partial(probcal, "CalibratorSelector"),
}


def _forecasts(name, events, scores, new):
    with warnings.catch_warnings(action="ignore"):
        forecasts = METHODS[name](events, scores)(new)
    return forecasts if name == "auto" else np.clip(forecasts, CLIP, 1 - CLIP)


def excess_log_losses(kind, rate, rows, runs, names=tuple(METHODS)):
    """Rows x the mean excess of each method's log loss over the true map's."""
    population, random = world(kind, rate, DISTORTIONS[kind]), seeded(kind, rate, rows)
    new, risks = population.scores[5::10], population.risks[5::10]
    excess = np.zeros(len(names))
    for _ in range(runs):
        events, scores = population.draw(rows, random)
        for place, name in enumerate(names):
            forecasts = _forecasts(name, events, scores, new)
            excess[place] += np.mean(
                rel_entr(risks, forecasts) + rel_entr(1 - risks, 1 - forecasts)
            )
    return rows * excess / runs


def report_simulated(arguments):
    results = np.array(run_all(excess_log_losses, [(*each, arguments.runs) for each in SETTINGS]))
    by_kind = results.reshape(len(DISTORTIONS), -1, len(METHODS)).mean(axis=1)
    rows = [
        [name, *(f"{value:.2f}" for value in (results[:, place].mean(), *by_kind[:, place]))]
        for place, name in enumerate(METHODS)
    ]
    title = f"Rows x excess log loss, {len(SETTINGS)} settings of {arguments.runs} runs"
    print_table(title, ["method", "mean", *DISTORTIONS], rows)


def _models():
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.svm import SVC

    forest = partial(RandomForestClassifier, 100, random_state=0)
    boosting = partial(HistGradientBoostingClassifier, random_state=0, early_stopping=False)
    return {
        "forest": forest(),
        "naive Bayes": GaussianNB(),
        "SVM": SVC(),
        "boosting": boosting(max_iter=300),
        "weighted boosting": boosting(class_weight="balanced"),
        "weighted logistic": LogisticRegression(class_weight="balanced", max_iter=500),
    }


def held_out_log_losses(path, name, runs):
    """Train on 8,000 clients, fit maps on 500 to 8,000 others, and judge them on the rest."""
    import pandas as pd
    from sklearn.preprocessing import scale

    clients, random = pd.read_csv(path).sample(frac=1, random_state=0), seeded(name)
    outcomes, features = clients.pop("default").to_numpy() == 1, scale(clients)
    model = _models()[name].fit(features[:8000], outcomes[:8000])
    events, features = outcomes[8000:], features[8000:]
    # Every method gets the same input, so margins go through a sigmoid for those that need it.
    scores = (
        expit(model.decision_function(features))
        if name == "SVM"
        else model.predict_proba(features)[:, 1]
    )
    losses = []
    for size in (500, 2_000, 8_000) * runs:
        fit, rest = np.split(random.permutation(len(events)), [size])
        each = (_forecasts(method, events[fit], scores[fit], scores[rest]) for method in METHODS)
        losses.append([cb.log_loss(events[rest], forecasts) for forecasts in each])
    return np.mean(losses, axis=0)


def report_real(arguments):
    runs = max(arguments.runs // 4, 1)
    results = np.array(
        run_all(held_out_log_losses, [(arguments.data, name, runs) for name in _models()])
    )
    rows = [
        [name, *(f"{value:.4f}" for value in (results[:, place].mean(), *results[:, place]))]
        for place, name in enumerate(METHODS)
    ]
    print_table("Held-out log loss on credit-default scores", ["method", "mean", *_models()], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", default=["simulated", "real"])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--data", default="../shared/data/credit-default/clients.csv.gz")
    arguments = parser.parse_args()
    for name in arguments.reports:
        {"simulated": report_simulated, "real": report_real}[name](arguments)
