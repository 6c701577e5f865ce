"""Vector and matrix scaling, as departures from temperature scaling under a normal prior.

The prior's spread is the one with the most evidence, judged from the slope and curvature of the
likelihood at the temperature fit. `auto` also weighs the departure against having none.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import scipy

from calibrant.errors import InputError, require_choice
from calibrant.evidence.gather import tally_of
from calibrant.evidence.multiclass import ClassSample
from calibrant.policy.multiclass import SoftmaxMap, log_softmax, mixed
from calibrant.policy.scales import Floats, sigmoid
from calibrant.stats.multiclass.temperature import fit_temperature, sum_by_row_block

MAX_MATRIX_CLASSES = 100
_AUTO_MATRIX_CLASSES = 30
_BIAS_SPREADS = (0.03, 0.1, 0.3, 1.0, 3.0)
_SLOPE_SPREADS = (0.003, 0.03, 0.1, 0.3)
_CROSS_SPREADS = (0.001, 0.01, 0.03, 0.1, 0.3)


class _Departure:
    """Each class adds a bias and slopes on the tempered log-probabilities: its own, or all."""

    def __init__(self, sample: ClassSample, unit: float, is_full: bool) -> None:
        self.sample, self.is_full, self.size = sample, is_full, len(sample.classes)
        self.base = fit_temperature(sample)
        self.inverse = float(self.base.weights) or 1.0
        self.inputs = np.maximum(sample.log_probabilities, self.base.floor) * self.inverse
        self.kept = float(self.base.weights) / self.inverse
        self.mass = sample.mass / unit
        self.shape = (self.size, 1 + (self.size if is_full else 1))
        self.curvature: Floats = sum_by_row_block(self._curvature, self.inputs)
        # The classes' probabilities add up to 1, which couples the blocks by about this much.
        self.curvature *= self.size / (self.size - 1)
        self.curvature *= 1 + 1e-9 * np.eye(self.shape[1])  # keeps collinear inputs solvable

    def _log_probabilities(self, terms: Floats, rows: slice) -> Floats:
        inputs = self.inputs[rows]
        slopes = mixed(inputs, terms[:, 1:]) if self.is_full else inputs * terms[:, 1]
        return log_softmax(self.kept * inputs + slopes + terms[:, 0])

    def _curvature(self, rows: slice) -> Floats:
        inputs = self.inputs[rows]
        fitted = np.exp(log_softmax(self.kept * inputs))
        information = fitted * (1 - fitted) * self.mass[rows, None]
        if not self.is_full:
            zeroth, first, second = (
                (information * inputs**power).sum(axis=0) for power in range(3)
            )
            return np.array([[zeroth, first], [first, second]]).transpose(2, 0, 1)
        features = np.vstack([np.ones(len(inputs)), inputs.T])
        return np.array([(features * weights) @ features.T for weights in information.T])

    def loss_and_gradient(self, terms: Floats) -> tuple[float, Floats]:
        def of_block(rows: slice) -> Floats:
            logs, inputs = self._log_probabilities(terms, rows), self.inputs[rows]
            truth = np.arange(len(logs)), self.sample.truth[rows]
            excess = np.exp(logs)
            excess[truth] -= 1
            excess *= self.mass[rows, None]
            slopes = excess.T @ inputs if self.is_full else np.einsum("nk,nk->k", excess, inputs)
            gradient = np.column_stack([excess.sum(axis=0), slopes])
            return np.append(-self.mass[rows] @ logs[truth], gradient)

        sums = sum_by_row_block(of_block, self.inputs)
        return float(sums[0]), sums[1:].reshape(self.shape)

    def spreads(self, bias: float, own: float, cross: float) -> Floats:
        spreads = np.full(self.shape, cross)
        spreads[:, 0] = bias
        spreads[np.arange(self.size), 1 + np.arange(self.size) * self.is_full] = own
        return spreads

    def precision(self, spreads: Floats) -> Floats:
        """Of the posterior, for terms that are divided by their prior spreads."""
        return self.curvature * spreads[:, :, None] * spreads[:, None, :] + np.eye(self.shape[1])

    def best_spreads(self, gradient: Floats) -> tuple[float, Floats]:
        def log_evidence(spreads: Floats) -> float:
            precision, slope = self.precision(spreads), (gradient * spreads)[..., None]
            gain = np.sum(slope * np.linalg.solve(precision, slope))
            return float(gain - np.linalg.slogdet(precision)[1].sum()) / 2

        choices = product(_BIAS_SPREADS, _SLOPE_SPREADS, _CROSS_SPREADS if self.is_full else (0.0,))
        tried = [self.spreads(*choice) for choice in choices]
        return max(
            ((log_evidence(spreads), spreads) for spreads in tried), key=lambda pair: pair[0]
        )

    def fit(self, spreads: Floats) -> tuple[Floats, float]:
        """The terms, and minus their log evidence. L-BFGS runs where the curvature is about 1."""
        precision = self.precision(spreads)
        whitening = np.linalg.inv(np.linalg.cholesky(precision)).mT

        def standard_terms(point: Floats) -> Any:
            return (whitening @ point.reshape(*self.shape, 1))[..., 0]

        def objective(point: Floats) -> tuple[float, Floats]:
            standard = standard_terms(point)
            loss, gradient = self.loss_and_gradient(standard * spreads)
            slope = whitening.mT @ (gradient * spreads + standard)[..., None]
            return loss + float(np.sum(standard**2)) / 2, slope.ravel()

        options: Any = {"gtol": 0.01, "ftol": 1e-12, "maxiter": 200}
        found = scipy.optimize.minimize(
            objective, np.zeros(spreads.size), jac=True, method="L-BFGS-B", options=options
        )
        return standard_terms(found.x) * spreads, found.fun + np.linalg.slogdet(precision)[
            1
        ].sum() / 2

    def as_map(self, method: str, terms: Floats) -> SoftmaxMap:
        slopes = (
            terms[:, 1:] + self.kept * np.eye(self.size)
            if self.is_full
            else terms[:, 1] + self.kept
        )
        return replace(self.base, method=method, weights=slopes * self.inverse, bias=terms[:, 0])


def _fit_vector(sample: ClassSample, unit: float) -> SoftmaxMap:
    """Under a prior too wide to matter, unless a class never occurs."""
    departure = _Departure(sample, unit, is_full=False)
    return departure.as_map("vector", departure.fit(departure.spreads(5.0, 1.0, 0.0))[0])


def _fit_matrix(sample: ClassSample, unit: float) -> SoftmaxMap:
    if len(sample.classes) > MAX_MATRIX_CLASSES:
        raise InputError(f"Matrix scaling takes up to {MAX_MATRIX_CLASSES} classes; use 'auto'.")
    departure = _Departure(sample, unit, is_full=True)
    _, spreads = departure.best_spreads(departure.loss_and_gradient(np.zeros(departure.shape))[1])
    return departure.as_map("matrix", departure.fit(spreads)[0])


def _fit_auto(sample: ClassSample, unit: float) -> SoftmaxMap:
    departure = _Departure(sample, unit, len(sample.classes) <= _AUTO_MATRIX_CLASSES)
    loss, gradient = departure.loss_and_gradient(np.zeros(departure.shape))
    promise, spreads = departure.best_spreads(gradient)
    # The spreads were the best of many, so the departure starts at odds of about 1 to 7.
    if promise < 0:
        return replace(departure.base, method="auto")
    terms, misfit = departure.fit(spreads)
    return departure.as_map("auto", terms * sigmoid(loss - misfit - 2))


def _no_map(sample: ClassSample, unit: float) -> SoftmaxMap:
    if sample.scale == "raw":
        raise InputError("Raw scores are not probabilities, so they need a map other than 'none'.")
    return SoftmaxMap(
        "none", sample.scale, sample.classes, np.array(1.0), np.zeros(len(sample.classes))
    )


# Each takes the sample, and the weight that counts as one independent row.
SCALERS: dict[str, Callable[[ClassSample, float], SoftmaxMap]] = {
    "auto": _fit_auto,
    "none": _no_map,
    "temperature": lambda sample, _: fit_temperature(sample),
    "vector": _fit_vector,
    "matrix": _fit_matrix,
}


def fit_scaling(sample: ClassSample, method: str) -> SoftmaxMap:
    require_choice("method", method, SCALERS)
    is_plain = sample.rows.weights is None and sample.rows.clusters is None
    fitted = SCALERS[method](sample, 1.0 if is_plain else tally_of(sample.top_label()).unit)
    return replace(fitted, intake=sample.rows.intake)
