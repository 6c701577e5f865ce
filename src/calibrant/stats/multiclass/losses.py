"""Each row's loss under many classes, and intervals for means of such values."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.rowwise import covariance, influence_sums
from calibrant.policy.multiclass import least_cost
from calibrant.policy.scales import Floats
from calibrant.stats.ranking import mean_auc, on_logits


def log_losses(sample: ClassSample) -> Floats:
    losses: Floats = 0 - sample.log_probabilities[np.arange(len(sample)), sample.truth]
    return losses


def brier_losses(sample: ClassSample) -> Floats:
    """Squared errors summed over the classes, so from 0 to 2."""
    probabilities = sample.probabilities
    of_truth = probabilities[np.arange(len(sample)), sample.truth]
    losses: Floats = np.maximum(np.vecdot(probabilities, probabilities) - 2 * of_truth + 1, 0)
    return losses


def decision_costs(sample: ClassSample, cost_matrix: Floats | None) -> Floats:
    """What the least-cost decision turns out to cost; without a matrix, 1 for each error."""
    decided = least_cost(sample.probabilities, cost_matrix)
    if cost_matrix is None:
        return np.where(decided == sample.truth, 0.0, 1.0)
    costs: Floats = cost_matrix[sample.truth, decided]
    return costs


def mean(sample: ClassSample, values: Floats) -> float:
    return float(np.average(values, weights=sample.mass))


def class_shares(sample: ClassSample) -> Floats:
    shares: Floats = np.bincount(sample.truth, sample.mass, len(sample.classes)) / sample.mass.sum()
    return shares


def mean_estimate(sample: ClassSample, evidence: Evidence, values: Floats) -> Estimate:
    """`evidence` is the sample's top-label evidence, which knows its clusters and its errors."""
    value = mean(sample, values)
    if not math.isfinite(value):
        wrong = int(np.isinf(values).sum())
        return evidence.without_interval(value, f"{wrong:,} forecasts are certain and wrong")
    error = _error_of_mean(sample, evidence, values - value)
    if values.min() < 0 or value == 0:
        return evidence.around(value, error)
    return replace(evidence.around(math.log(value), error / value).through(math.exp), value=value)


def _error_of_mean(sample: ClassSample, evidence: Evidence, centred: Floats) -> float:
    influences = centred[None] / sample.mass.sum()
    rows = replace(sample.rows, events=sample.scores.argmax(axis=1) == sample.truth)
    sums = influence_sums(influences, rows, evidence.roster, evidence.resampling.random_state)
    return math.sqrt(max(covariance(evidence, sums)[0, 0], 0))


def auc_estimate(sample: ClassSample, evidence: Evidence) -> Estimate:
    auc, influences = mean_auc(sample)
    if math.isnan(auc):
        return evidence.without_interval(auc, "only one class occurs")
    return on_logits(evidence, auc, _error_of_mean(sample, evidence, influences))


def log_loss_skill(sample: ClassSample, evidence: Evidence) -> Estimate:
    """1 - log loss / the entropy of the class shares."""
    shares = class_shares(sample)
    entropy, losses = float(scipy.special.entr(shares).sum()), log_losses(sample)
    if entropy == 0:
        return evidence.without_interval(math.nan, "only one class occurs")
    share = mean(sample, losses) / entropy
    if math.isfinite(share):
        # The entropy is estimated from the same rows, and its noise partly cancels.
        losses = losses + share * (np.log(shares[sample.truth]) + entropy)
    return mean_estimate(sample, evidence, losses).through(lambda loss: 1 - loss / entropy)


ESTIMATES: dict[str, Callable[[ClassSample, Evidence], Estimate]] = {
    "brier": lambda sample, evidence: mean_estimate(sample, evidence, brier_losses(sample)),
    "log_loss": lambda sample, evidence: mean_estimate(sample, evidence, log_losses(sample)),
    "roc_auc": auc_estimate,
    "error_rate": lambda sample, top: mean_estimate(sample, top, decision_costs(sample, None)),
}
