"""The terms that a repair may have: their columns in the fit, and the priors to choose among."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from calibrant.policy.repair import NameTerm, RuleTerm, SmoothTerm, Term
from calibrant.policy.scales import Floats
from calibrant.stats.slices.binning import Binned
from calibrant.stats.slices.residuals import BinnedRows
from calibrant.stats.slices.search import Choice, Found
from calibrant.stats.slices.sparsity import Priors

# Among the bins: about even in their normal deviates. Where there are few bins, each is a knot.
_KNOTS = np.array([0, 3, 8, 15, 23, 32, 41, 50, 59, 68, 77, 85, 92, 97, 100]) / 100
_MOST_NAMES = 30
# The spreads, in log-odds, that a term may have.
SPREADS = 0.025 * 2.0 ** np.arange(6)
_DIGITS = 4
# The log evidence that a term must bring, which grows with the features that there are to try.
_COST, _COST_OF_CHOICE, _COST_OF_MISSING = 1.5, 0.75, 2


class Candidate(NamedTuple):
    """A row's columns are the line of `basis` at its code. `term` makes one of its coefficients."""

    codes: NDArray[np.uint8]
    basis: Floats
    priors: Priors
    term: Callable[[Floats], Term]

    def cheaper(self, by: float) -> Candidate:
        return self._replace(priors=self.priors._replace(cost=max(self.priors.cost - by, 0.25)))


def _scaled(shapes: Any, cost: float) -> Priors:
    return Priors(np.concatenate([spread**2 * np.array(shapes) for spread in SPREADS]), cost)


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple((values.round(_DIGITS) + 0.0).tolist())


def of_rule(table: BinnedRows, rule: Found) -> Candidate:
    def term(shift: Floats) -> Term:
        return RuleTerm(rule.conditions(table.features), *_rounded(shift))

    codes = rule.holds(table.features).view(np.uint8)
    return Candidate(codes, np.array([[0.0], [1.0]]), _scaled([[[4.0]]], rule.cost), term)


def of_features(table: BinnedRows) -> Iterator[Candidate]:
    """A date gets rules alone: a trend in it would say nothing of the rows to come."""
    for place, feature in enumerate(table.features):
        cost = (_COST + _COST_OF_CHOICE * math.log(len(table.features))) * table.inflations[place]
        weights: Any = np.bincount(feature.codes, table.outcomes.mass, feature.size + 2)
        if feature.size > 1 and feature.kind != "date":
            yield (_of_names if feature.kind == "name" else _smooth)(feature, weights, cost)
        if weights[0]:
            missing = Choice(place, np.arange(len(weights)) == 0, cost + _COST_OF_MISSING)
            yield of_rule(table, Found((missing,), 0.0))


def _centred(shape: Floats, shares: Floats) -> Floats:
    """So that a term has a mean of 0 and a variance of 1 over the rows."""
    centring = np.eye(len(shares)) - shares
    centred = centring @ shape @ centring.T
    scaled: Floats = centred / max(np.diag(centred) @ shares, 1e-2 * np.diag(centred).max(), 1e-12)
    return scaled


def _of_names(feature: Binned, weights: Floats, cost: float) -> Candidate:
    names = feature.names[:_MOST_NAMES]
    basis = np.eye(len(weights), len(names), -1)
    shape = _centred(np.eye(len(names)), weights @ basis / max((weights @ basis).sum(), 1e-300))

    def term(shifts: Floats) -> Term:
        return NameTerm(feature.name, names, _rounded(shifts))

    return Candidate(feature.codes, basis, _scaled([shape], cost), term)


def _smooth(feature: Binned, weights: Floats, cost: float) -> Candidate:
    """It may be a line in the value; a line or a curve in its normal deviate; or rough."""
    centres = feature.centres
    places = np.unique(np.rint(_KNOTS * (feature.size - 1)).astype(int))
    knots = centres if feature.size <= len(_KNOTS) else centres[places]
    plain = np.array([float(f"{knot:.4g}") for knot in knots])
    knots = (
        plain
        if (np.abs(plain - knots)[1:] < np.diff(knots) / 50).all() and plain[0] < plain[1]
        else knots
    )
    basis = np.zeros((len(weights), len(knots)))
    basis[1:-1] = np.column_stack([np.interp(centres, knots, hat) for hat in np.eye(len(knots))])
    shares = weights @ basis / max((weights @ basis).sum(), 1e-300)
    values, ranks = knots - shares @ knots, np.cumsum(shares) - shares / 2
    deviates = scipy.special.ndtri(ranks.clip(1e-4, 1 - 1e-4))
    apart, steps = np.subtract.outer(deviates, deviates), np.arange(len(knots))
    shapes = [
        *(np.outer(each, each) for each in (values / np.ptp(values), deviates)),
        *(np.exp(-((apart / reach) ** 2) / 2) for reach in (2.5, 1.0)),
        np.exp(-np.abs(np.subtract.outer(steps, steps)) / 3),
    ]

    def term(shifts: Floats) -> Term:
        return SmoothTerm(feature.name, tuple(knots.tolist()), _rounded(shifts))

    priors = _scaled([_centred(shape, shares) for shape in shapes], cost)
    return Candidate(feature.codes, basis, priors, term)
