"""Fitting a repair, and judging it on rows that had no part in the fit."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, repaired, viewed
from calibrant.evidence.splitting import Split
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.repair import Repair
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record
from calibrant.records import Table as Records
from calibrant.stats.means import Means
from calibrant.stats.scores import clipped_log_loss
from calibrant.stats.slices import terms
from calibrant.stats.slices.residuals import Table
from calibrant.stats.slices.screening import SetAside, most_rows, screened
from calibrant.stats.slices.search import Search
from calibrant.stats.slices.sparsity import Priors, chosen_priors, places_of
from calibrant.stats.slices.terms import Candidate

_RULES_A_ROUND = 4
_MOST_FEATURE_TERMS = 36
_ROWS_AT_ONCE = 8192
# A repair is used if its gain out of sample is at least so many standard errors.
_LEAST_GAIN = 0.7


class RepairFit(Record):
    """The log loss that a repair's fit on two thirds of the rows saved on the others."""

    is_used: bool
    gain: Estimate | Absent
    set_aside: Records[SetAside]
    reason: str | None = None

    @property
    def sentence(self) -> str:
        said = f"None is used, as {self.reason}."
        if self.is_used:
            saved = f"{self.gain.value:.2g} ({self.gain.low:.2g} to {self.gain.high:.2g})"
            said = f"It saves {saved} in log loss on held-out rows, by adding to the log-odds:"
        aside = "; ".join(map(str, self.set_aside))
        return f"Not used: {aside}. {said}" if aside else said


def fit_repair(
    source: Source, evidence: Evidence, calibration: CalibrationMap
) -> tuple[Repair | None, RepairFit]:
    names = list(source.first_chunk().features or ())
    split = Split.of(evidence, most := most_rows(len(names)))
    if reason := evidence.shortage:
        return None, RepairFit(False, None, Records(), f"there are {reason}")
    table, aside = screened(split.sample(source), calibration, names)
    unused = partial(RepairFit, False, set_aside=Records(aside))
    if (repair := _fitted(table)) is None:
        return None, unused(None, reason="the features explain none of the scores' errors")
    held_out = viewed(source, split.held_out)
    losses = partial(_losses, calibration, repair)
    means = Means.of(held_out, gather(held_out, Request(evidence.resampling)), losses)
    gain = means.contrast(0, 1)
    if not gain.has_interval or gain.value < _LEAST_GAIN * means.error(np.array([1, -1])):
        return None, unused(gain, reason=gain.reason or "it does not gain on held-out rows")
    if (rows := evidence.everyone.cells.rows.sum()) < 1.5 * most or split.roster:
        everything = Split(min(1.5 * most / rows, 1), split.seed).sample(source)
        usable = [feature.name for feature in table.features]
        repair = _fitted(screened(everything, calibration, usable)[0]) or repair
    return repair, RepairFit(True, gain, Records(aside))


def _losses(calibration: CalibrationMap, repair: Repair, rows: Sample) -> list[Floats]:
    both = calibration.evaluate(rows.scores), repaired(calibration, repair, rows).scores
    return [clipped_log_loss.loss(each, "probability", rows.events) for each in both]


def _fitted(table: Table) -> Repair | None:
    """Rules are sought before any smooth term can hide their first condition, and after."""
    if not table.features:
        return None
    fit, candidates = _Fit(table), _likeliest(table, list(terms.of_features(table)))
    for _ in range(2):
        rules = Search(table, fit.log_odds).rules(_RULES_A_ROUND)
        candidates += [terms.of_rule(table, rule) for rule, _ in rules]
        fit.choose_among(candidates)
        if not fit.terms:
            return None
    return fit.repair()


def _likeliest(table: Table, candidates: list[Candidate]) -> list[Candidate]:
    if len(candidates) <= _MOST_FEATURE_TERMS:
        return candidates
    gaps, information, _ = table.outcomes.residuals(table.log_odds)

    def merit(each: Candidate) -> float:
        sums, weights = (
            np.bincount(each.codes, own, len(each.basis)) for own in (gaps, information)
        )
        free = each.priors._replace(cost=-10.0)
        return (
            free.best(each.basis.T * weights @ each.basis, sums @ each.basis)[1] - each.priors.cost
        )

    return sorted(candidates, key=merit, reverse=True)[:_MOST_FEATURE_TERMS]


class _Fit:
    """A logistic regression on an intercept, the map's log-odds and the chosen terms."""

    def __init__(self, table: Table) -> None:
        self._table, self.log_odds = table, table.log_odds
        self._centre = np.average(table.log_odds, weights=table.outcomes.mass)
        self.terms: list[Candidate] = []
        self._coefficients = [np.zeros(1), np.zeros(1)]

    def choose_among(self, candidates: Sequence[Candidate]) -> None:
        overall = [
            Priors(np.ones((1, 1, 1)), -np.inf),
            Priors(terms.SPREADS[:, None, None] ** 2, 0),
        ]
        priors = [*overall, *(each.priors for each in candidates)]
        hessian, linear = self._quadratic(candidates)
        chosen = chosen_priors(priors, hessian, linear)
        kept = [place for place, prior in enumerate(chosen) if place < 2 or prior.any()]
        self.terms = [candidates[place - 2] for place in kept[2:]]
        columns = np.r_[tuple(places_of(priors)[place] for place in kept)]
        hessian, linear = hessian[np.ix_(columns, columns)], linear[columns]
        places, covariance = places_of([priors[place] for place in kept]), np.zeros_like(hessian)
        for place, at in zip(kept, places, strict=True):
            covariance[at, at] = chosen[place]
        for _ in range(8):
            solved = np.linalg.solve(
                np.eye(len(linear)) + covariance @ hessian, covariance @ linear
            )
            self._coefficients, before = [solved[at] for at in places], self.log_odds
            change = self._evaluated() - before
            stride = np.sqrt(np.mean(change**2))
            self.log_odds = before + change / max(stride, 1)
            if stride < 0.03:
                return
            hessian, linear = self._quadratic(self.terms)

    def _evaluated(self) -> Floats:
        (intercept,), (tilt,), *others = self._coefficients
        log_odds: Floats = self._table.log_odds * (1 + tilt) + intercept - tilt * self._centre
        for term, coefficients in zip(self.terms, others, strict=True):
            log_odds += (term.basis @ coefficients)[term.codes]
        return log_odds

    def _quadratic(self, candidates: Sequence[Candidate]) -> tuple[Floats, Floats]:
        """The log likelihood near the present fit, as a function of all the coefficients."""
        base = self._table.log_odds
        gaps, information, _ = self._table.outcomes.residuals(self.log_odds)
        roots = np.sqrt(information + 1e-12)
        working = (gaps + information * (self.log_odds - base)) / roots
        bases = [each.basis.astype(np.float32) for each in candidates]
        products = np.zeros((1, 1))
        for start in range(0, len(base), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            first = [
                working[rows] / roots[rows],
                np.ones(len(base[rows])),
                base[rows] - self._centre,
            ]
            own = (
                basis.take(each.codes[rows], 0)
                for basis, each in zip(bases, candidates, strict=True)
            )
            design = np.hstack([np.array(first, np.float32).T, *own])
            design *= roots[rows, None].astype(np.float32)
            products = products + design.T @ design
        return products[1:, 1:], products[0, 1:]

    def repair(self) -> Repair:
        (intercept,), (tilt,), *others = self._coefficients
        found = (
            each.term(coefficients) for each, coefficients in zip(self.terms, others, strict=True)
        )
        slope = max(1 + float(tilt), 0)
        return Repair(
            round(slope, 4), round(float(intercept + (1 - slope) * self._centre), 4), tuple(found)
        )
