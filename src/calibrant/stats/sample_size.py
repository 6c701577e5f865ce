"""The rows that a validation needs for intervals of a given width (Riley and others 2021)."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from calibrant.policy.scales import Floats, logit, sigmoid
from calibrant.stats.rates import shift_to_mean

_NORMALS = np.linspace(-8, 8, 2001)
_DENSITY = np.exp(-(_NORMALS**2) / 2) / np.exp(-(_NORMALS**2) / 2).sum()


class Risks(NamedTuple):
    """The log-odds that a calibrated model is expected to give, in order, and the share of each."""

    log_odds: Floats
    shares: Floats

    @staticmethod
    def normal(mean: float, deviation: float) -> Risks:
        return Risks(mean + deviation * _NORMALS, _DENSITY)

    @staticmethod
    def beta(a: float, b: float) -> Risks:
        """Each tail is taken from its own end, where floats are fine enough."""
        low = logit(scipy.special.betaincinv(a, b, scipy.special.ndtr(_NORMALS)))
        high = -logit(scipy.special.betaincinv(b, a, scipy.special.ndtr(-_NORMALS)))
        return Risks(np.where(low < 0, low, high).clip(-700, 700), _DENSITY)

    @staticmethod
    def binormal(event_rate: float, auc: float) -> Risks:
        """Normal within each outcome, with the one spread and gap that keep it calibrated."""
        spread = math.sqrt(2) * float(scipy.special.ndtri(auc))
        gaps = (spread / 2 + _NORMALS[-1]) / _NORMALS[-1] * _NORMALS
        of_events, of_others = (np.exp(-((gaps - side * spread / 2) ** 2) / 2) for side in (1, -1))
        density = event_rate * of_events + (1 - event_rate) * of_others
        return Risks(float(logit(event_rate)) + spread * gaps, density / density.sum())

    @property
    def rate(self) -> float:
        return float(self.shares @ sigmoid(self.log_odds))

    def at_rate(self, event_rate: float) -> Risks:
        shift = shift_to_mean(self.log_odds, self.shares, event_rate)
        return Risks(self.log_odds + shift, self.shares)

    def rates_at(self, threshold: float) -> tuple[float, float]:
        """The sensitivity and the specificity of flagging from this risk."""
        risks, cut = sigmoid(self.log_odds), float(logit(threshold))
        events, others = (
            np.interp(cut, self.log_odds, (np.cumsum(mass) - mass / 2) / mass.sum())
            for mass in (self.shares * risks, self.shares * (1 - risks))
        )
        return float(1 - events), float(others)


def for_observed_expected(event_rate: float, width: float, z: float) -> float:
    return (1 - event_rate) / event_rate / (math.asinh(width / 2) / z) ** 2


def for_slope(risks: Risks, width: float, z: float) -> float:
    information = risks.shares * sigmoid(risks.log_odds) * sigmoid(-risks.log_odds)
    centred = risks.log_odds - np.average(risks.log_odds, weights=information)
    return float((2 * z / width) ** 2 / (information @ centred**2))


def for_auc(event_rate: float, auc: float, width: float, z: float) -> float:
    """Newcombe's variance is (a n + b) / n², which makes the rows the root of a quadratic."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    scale = auc * (1 - auc) / (event_rate * (1 - event_rate)) * (2 * z / width) ** 2
    a, b = scale * shape / 2, scale * (1 - shape)
    return (a + math.sqrt(a * a + 4 * b)) / 2


def for_net_benefit(
    event_rate: float, threshold: float, rates: tuple[float, float], width: float, z: float
) -> float:
    """Of the net benefit over the event rate. `rates` are the sensitivity and the specificity."""
    (caught, cleared), others = rates, 1 - event_rate
    price = others / event_rate * threshold / (1 - threshold)
    of_alarms = cleared * (1 - cleared) / others + (1 - cleared) ** 2 / (event_rate * others)
    return (caught * (1 - caught) / event_rate + price**2 * of_alarms) * (2 * z / width) ** 2
