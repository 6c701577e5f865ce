"""Applicants with features, a score made from some of them, and a known error in it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

CHANNELS = np.array(["branch", "online", "broker", "phone", "partner"])


class World(NamedTuple):
    """`planted` marks the rows of any planted slice, and `risk` is each row's true probability."""

    features: dict
    score: np.ndarray
    risk: np.ndarray
    outcome: np.ndarray
    planted: np.ndarray

    def excess_log_loss(self, forecast):
        risk, forecast = self.risk, np.clip(forecast, 1e-9, 1 - 1e-9)
        return np.mean(
            risk * np.log(risk / forecast) + (1 - risk) * np.log((1 - risk) / (1 - forecast))
        )


def features_of(random, rows, count):
    """The first five have names. The others are alike to a degree, and every fourth is a name."""
    shared = random.normal(size=rows)
    features = {
        "age": np.clip(42 + 13 * random.normal(size=rows), 18, 90).round(),
        "income": np.exp(10.4 + 0.4 * shared + 0.45 * random.normal(size=rows)).round(),
        "channel": CHANNELS[random.choice(5, rows, p=[0.3, 0.25, 0.2, 0.15, 0.1])],
        "tenure": np.where(random.random(rows) < 0.15, np.nan, random.exponential(6, rows)),
        "opened": np.datetime64("2024-01-01")
        + random.integers(730, size=rows).astype("timedelta64[D]"),
    }
    for place in range(5, count):
        values = 0.5 * shared + 0.87 * random.normal(size=rows)
        names = (
            np.array(list("abcdefgh"))[random.integers(8, size=rows)] if place % 4 == 0 else None
        )
        features[f"x{place}"] = values if names is None else names
    return features


def _standard(features):
    return (features["age"] - 42) / 13, (np.log(features["income"]) - 10.4) / 0.6


# Each is 3% to 5% of the rows. Those from "a band" on had no part in tuning.
SLICES = {
    "two conditions": lambda f: (f["age"] < 31) & (f["channel"] == "broker"),
    "one tail": lambda f: f["income"] > 93_700,
    "three conditions": lambda f: (f["age"] > 46) & (f["income"] < 26_300) & (f["tenure"] < 3),
    "a band": lambda f: (f["age"] >= 37) & (f["age"] < 46) & (f["channel"] == "phone"),
    "missing": lambda f: np.isnan(f["tenure"]) & (f["income"] < 23_000),
    "two names, lately": lambda f: (
        np.isin(f["channel"], ["phone", "partner"]) & (f["opened"] >= np.datetime64("2025-09-10"))
    ),
}
# Each is added to the log-odds. Those from "a wave" on had no part in tuning.
SMOOTH = {
    "a line": lambda age, income: 0.25 * age,
    "a bowl": lambda age, income: 0.17 * (income**2 - 1),
    "a wave": lambda age, income: 0.35 * np.sin(2 * age),
    "a hinge and a line": lambda age, income: 0.4 * np.maximum(-income, 0) - 0.15 * age,
    "a product": lambda age, income: 0.25 * age * income,
}


def draw(random, rows, error=None, count=10, centre=-1.7, shift=0.7, noise=0.0):
    """`error` names a slice or a smooth error, and `noise` is added to the true log-odds too."""
    features = features_of(random, rows, count)
    age, income = _standard(features)
    log_odds = centre - 0.3 * age - 0.5 * income + 0.8 * random.normal(size=rows)
    planted = SLICES[error](features) if error in SLICES else np.zeros(rows, bool)
    moved = log_odds + shift * planted + (SMOOTH[error](age, income) if error in SMOOTH else 0)
    risk = expit(moved + noise)
    return World(features, expit(log_odds), risk, random.random(rows) < risk, planted)
