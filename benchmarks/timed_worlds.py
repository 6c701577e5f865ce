"""Cohorts with a known risk by a horizon of 12, a competing event, and kinds of censoring."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

HORIZON = 12
# Each draws true log-odds.
RISKS = {
    "clinical": lambda random, size: random.normal(-0.7, 1.0, size),
    "credit": lambda random, size: random.normal(-3.0, 1.1, size),
    "sharp": lambda random, size: -1 + 1.8 * random.standard_t(5, size),
    "grades": lambda random, size: random.choice(np.linspace(-3.5, 0, 7), size),
}
# Each draws times of censoring, up to a factor that sets how many rows they cut short.
CENSORING = {
    "uniform": lambda random, x, group: random.random(len(x)),
    "early": lambda random, x, group: random.weibull(0.6, len(x)),
    "late": lambda random, x, group: random.weibull(2.5, len(x)),
    "by score": lambda random, x, group: random.exponential(
        np.exp(-0.5 * (x - x.mean()) / x.std())
    ),
    "a little by score": lambda random, x, group: random.exponential(np.exp(0.08 * x / x.std())),
    "top tenth": lambda random, x, group: random.exponential(1 - 0.6 * (x > np.quantile(x, 0.9))),
    "by group": lambda random, x, group: random.exponential(np.linspace(0.5, 2, 4)[group % 4]),
}


class Cohort(NamedTuple):
    """`truth` is the outcome under full follow-up, and `group` one of 60 that differ in risk."""

    event: np.ndarray
    time: np.ndarray
    log_odds: np.ndarray
    group: np.ndarray
    truth: np.ndarray

    @property
    def risk(self):
        return expit(self.log_odds)

    @property
    def timing(self):
        return {"time": self.time, "horizon": HORIZON, "competing": 2}


def _uncensored(random, log_odds, competing=0.25):
    """High risks strike sooner, and this share of the other rows meets the `competing` event."""
    size, risk = len(log_odds), expit(log_odds)
    is_event = random.random(size) < risk
    cause = np.where(is_event, 1, 2)
    within = HORIZON * random.random(size) ** np.where(is_event, 0.7 + risk, 1)
    ends_within = is_event | (random.random(size) < competing)
    beyond = HORIZON * (1 + random.exponential(1, size))
    return np.where(ends_within, cause, random.integers(1, 3, size)), np.where(
        ends_within, within, beyond
    )


def _followed(cause, time, until, log_odds, group, monthly=False):
    if monthly:
        time, until = np.ceil(time), np.ceil(until)
    truth = (cause == 1) & (time <= HORIZON)
    return Cohort(cause * (time <= until), np.minimum(time, until), log_odds, group, truth)


def draw(
    random, rows, risks="clinical", censoring="uniform", share=0.4, monthly=False, competing=0.25
):
    """About this `share` of the rows is censored before the horizon."""
    group = random.integers(60, size=rows)
    log_odds = RISKS[risks](random, rows) + 0.2 * (group % 4 - 1.5) * (risks != "grades")
    cause, time = _uncensored(random, log_odds, competing)
    until = CENSORING[censoring](random, log_odds, group)
    # The factor comes from other rows, so that it tells nothing of these.
    other = RISKS[risks](pilot := np.random.default_rng(0), 4000)
    ends = np.minimum(_uncensored(pilot, other, competing)[1], HORIZON)
    unit = CENSORING[censoring](pilot, other, np.arange(4000))
    factor = brentq(lambda f: np.mean(f * unit < ends) - share, 1e-3, 1e6) if share else np.inf
    return _followed(cause, time, factor * until, log_odds, group, monthly)


def loan_book(random, rows, months=30, drift=0.03):
    """Each month's loans are riskier than the last's. The group is the month, from the oldest."""
    month = random.integers(months, size=rows)
    log_odds = RISKS["credit"](random, rows) + drift * month
    cause, time = _uncensored(random, log_odds)
    return _followed(cause, time, months - month, log_odds, month, monthly=True)


def first_days(month):
    return (np.datetime64("2022-01") + np.timedelta64(1, "M") * month).astype("datetime64[D]")
