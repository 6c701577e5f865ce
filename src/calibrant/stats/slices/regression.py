"""A logistic regression on a map's log-odds and on the terms that the evidence chooses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibrant.policy.maps import CalibrationMap, LogitCurveMap
from calibrant.policy.repair import Repair
from calibrant.policy.scales import Floats, margins
from calibrant.stats.slices.residuals import BinnedRows
from calibrant.stats.slices.sparsity import Priors, chosen_priors, places_of
from calibrant.stats.slices.terms import SPREADS, Candidate

_ROWS_AT_ONCE = 8192
_MOST_STEPS = 8
# Of the intercept, of a change in the slope, and of taking back the map's bends.
_OVERALL = [
    Priors(np.ones((1, 1, 1)), -np.inf),
    Priors(SPREADS[:, None, None] ** 2, 0),
    Priors(np.ones((1, 1, 1)), 0),
]


class Regression:
    """A map may bend for what the features explain better, so its bends can be taken back."""

    def __init__(self, table: BinnedRows, calibration: CalibrationMap) -> None:
        self._table, self._map, self.log_odds = table, calibration, table.log_odds
        self._centre = float(np.average(table.log_odds, weights=table.outcomes.mass))
        self._bends, bends = np.zeros(1), np.zeros(len(table.log_odds))
        if isinstance(calibration, LogitCurveMap) and len(knots := calibration.knots) > 2:
            held = margins(table.rows.scores, table.rows.scale).clip(knots[0], knots[-1])
            line = np.linalg.lstsq(np.vander(held, 2), table.log_odds)[0]
            self._bends = calibration.logits - np.polyval(line, knots)
            bends = np.interp(held, knots, self._bends)
        self._overall = np.array([np.ones(len(bends)), table.log_odds - self._centre, bends])
        self.terms: list[Candidate] = []
        self._coefficients = list(np.zeros((len(_OVERALL), 1)))

    def choose_among(self, candidates: Sequence[Candidate]) -> None:
        priors, first = [*_OVERALL, *(each.priors for each in candidates)], len(_OVERALL)
        hessian, linear = self._quadratic(candidates)
        chosen = chosen_priors(priors, hessian, linear)
        kept = [place for place, prior in enumerate(chosen) if place < first or prior.any()]
        self.terms = [candidates[place - first] for place in kept[first:]]
        every, places = places_of(priors), places_of([priors[place] for place in kept])
        columns = np.concatenate(
            [np.arange(every[place].start, every[place].stop) for place in kept]
        )
        hessian, linear = hessian[np.ix_(columns, columns)], linear[columns]
        prior = np.zeros_like(hessian)
        for place, at in zip(kept, places, strict=True):
            prior[at, at] = chosen[place]
        for _ in range(_MOST_STEPS):
            solved = np.linalg.solve(np.eye(len(linear)) + prior @ hessian, prior @ linear)
            self._coefficients = [solved[at] for at in places]
            change = self._evaluated() - self.log_odds
            stride = np.sqrt(np.mean(change**2))
            self.log_odds = self.log_odds + change / max(stride, 1)
            if stride < 0.03:
                return
            hessian, linear = self._quadratic(self.terms)

    def _evaluated(self) -> Floats:
        overall = np.concatenate(self._coefficients[: len(_OVERALL)])
        log_odds: Floats = self._table.log_odds + overall @ self._overall
        for term, coefficients in zip(self.terms, self._coefficients[len(_OVERALL) :], strict=True):
            log_odds += (term.basis @ coefficients)[term.codes]
        return log_odds

    def _quadratic(self, candidates: Sequence[Candidate]) -> tuple[Floats, Floats]:
        """The log likelihood near the present fit, as a function of all the coefficients."""
        gaps, information, _ = self._table.outcomes.residuals(self.log_odds)
        working = gaps / (information + 1e-12) + self.log_odds - self._table.log_odds
        first = np.array([working, *self._overall], np.float32).T
        roots = np.sqrt(information + 1e-12).astype(np.float32)[:, None]
        bases = [(each.basis.astype(np.float32), each.codes) for each in candidates]
        products = np.zeros((1, 1))
        for start in range(0, len(first), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            design = np.hstack([first[rows], *(basis.take(at[rows], 0) for basis, at in bases)])
            design *= roots[rows]
            products = products + design.T @ design
        return products[1:, 1:], products[0, 1:]

    def result(self) -> tuple[CalibrationMap, Repair]:
        (level,), (tilt,), (bend,), *others = self._coefficients
        slope, calibration = max(1 + float(tilt), 0), self._map
        if isinstance(calibration, LogitCurveMap) and bend and slope:
            logits = np.maximum.accumulate(calibration.logits + bend / slope * self._bends)
            calibration = replace(calibration, logits=logits)
        terms = tuple(each.term(own) for each, own in zip(self.terms, others, strict=True))
        intercept = float(level + (1 - slope) * self._centre)
        return calibration, Repair(round(slope, 4), round(intercept, 4), terms)
