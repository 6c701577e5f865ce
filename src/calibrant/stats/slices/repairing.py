"""Fitting a repair, and judging it on rows that had no part in the fit."""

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
from calibrant.records import Absent, Record, Table
from calibrant.stats.means import Means
from calibrant.stats.scores import clipped_log_loss
from calibrant.stats.slices import terms
from calibrant.stats.slices.regression import Regression
from calibrant.stats.slices.residuals import BinnedRows
from calibrant.stats.slices.screening import SetAside, most_rows, screened
from calibrant.stats.slices.search import Search
from calibrant.stats.slices.terms import Candidate

Mended = tuple[CalibrationMap, Repair]
_RULES_A_ROUND = 4
_MOST_FEATURE_TERMS = 36
# A repair is used if its gain out of sample is at least so many standard errors.
_LEAST_GAIN = 0.7


class RepairFit(Record):
    """The log loss that a repair's fit on two thirds of the rows saved on the others."""

    is_used: bool
    gain: Estimate | Absent
    set_aside: Table[SetAside]
    reason: str | None = None

    @property
    def sentence(self) -> str:
        said = f"None is used, as {self.reason}."
        if self.is_used:
            saved = f"{self.gain.value:.2g} ({self.gain.low:.2g} to {self.gain.high:.2g})"
            said = f"It saves {saved} in log loss on held-out rows. The log-odds become the sum of:"
        aside = "; ".join(map(str, self.set_aside))
        return f"Not used: {aside}. {said}" if aside else said


def fit_repair(
    source: Source, evidence: Evidence, calibration: CalibrationMap
) -> tuple[Mended | None, RepairFit]:
    names = list(source.first_chunk().features or ())
    split = Split.of(evidence, most := most_rows(len(names)))
    if reason := evidence.shortage:
        return None, RepairFit(False, None, Table(), f"there are {reason}")
    table, aside = screened(split.sample(source), calibration, names)
    unused = partial(RepairFit, False, set_aside=Table(aside))
    if (mended := _fitted(table, calibration)) is None:
        return None, unused(None, reason="the features explain none of the scores' errors")
    held_out = viewed(source, split.held_out)
    losses = partial(_losses, calibration, mended)
    means = Means.of(held_out, gather(held_out, Request(evidence.resampling)), losses)
    gain = means.contrast(0, 1)
    if not gain.has_interval or gain.value < _LEAST_GAIN * means.error(np.array([1.0, -1.0])):
        return None, unused(gain, reason=gain.reason or "it does not gain on held-out rows")
    if (rows := evidence.everyone.cells.rows.sum()) < 1.5 * most or split.roster:
        everything = Split(min(1.5 * most / rows, 1), split.seed).sample(source)
        usable = [feature.name for feature in table.features]
        mended = _fitted(screened(everything, calibration, usable)[0], calibration) or mended
    return mended, RepairFit(True, gain, Table(aside))


def _losses(calibration: CalibrationMap, mended: Mended, rows: Sample) -> list[Floats]:
    both = calibration.evaluate(rows.scores), repaired(*mended, rows).scores
    return [clipped_log_loss.loss(each, "probability", rows.events) for each in both]


def _fitted(table: BinnedRows, calibration: CalibrationMap) -> Mended | None:
    """Rules are sought before any smooth term can hide their first condition, and after."""
    if not table.features:
        return None
    fit, smooth = Regression(table, calibration), _likeliest(table, list(terms.of_features(table)))
    rules = _rules(table, fit.log_odds)
    fit.choose_among([*smooth, *rules])
    if used := sum(each.priors.size > 1 for each in fit.terms):
        # Where some features matter, it takes less to believe that others do.
        smooth = [each.cheaper(np.log(used)) for each in smooth]
        fit.choose_among([*smooth, *rules, *_rules(table, fit.log_odds)])
    return fit.result() if fit.terms else None


def _rules(table: BinnedRows, log_odds: Floats) -> list[Candidate]:
    return [terms.of_rule(table, rule) for rule, _ in Search(table, log_odds).rules(_RULES_A_ROUND)]


def _likeliest(table: BinnedRows, candidates: list[Candidate]) -> list[Candidate]:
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
