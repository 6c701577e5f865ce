"""The catalogue of metrics. Each carries its title, its formula and its way to an interval."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence.cells import count_closely
from calibrant.evidence.counting import count
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Evidence, Resampling, Transform
from calibrant.evidence.sample import Sample, known
from calibrant.evidence.source import Source
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.stats import influence, pair_counting, ranking, scores, shortcuts
from calibrant.stats.held_out import best_saving_interval, event_rate_map
from calibrant.stats.rates import critical_normal, wilson
from calibrant.stats.recalibration.calibrators import face_value
from calibrant.stats.reliability import calibration_error as errors
from calibrant.stats.reliability import ici, loess, weak_calibration
from calibrant.stats.reliability.bins import Binning

ONE_OUTCOME = "only one outcome occurs"


@dataclass(frozen=True)
class Metric:
    """Without an `interval` of its own, a metric is resampled on the scale of its `transform`.

    A `batched` formula takes replicates on a leading axis. `edges` are the scores that the
    evidence's cells must not straddle, and `resolution` asks for finer cells than the coarse ones.
    `shortcut` is a quicker way to the value alone, where it applies. So is to name the pooled
    cells whose inner order it `depends_on`. Only a value that `needs_design` depends on whether
    weights are counts. Resamples take the weights for censoring as known, so a metric that is
    resampled has another way to its estimate `under_censoring`.
    """

    title: str
    formula: Callable[[Tally], Any]
    transform: Transform = "linear"
    interval: Callable[[Evidence, float], Estimate] | None = None
    batched: bool = True
    shortcut: Callable[[Sample], float | None] | None = None
    depends_on: Callable[[Tally], Any] | None = None
    needs_design: bool = False
    edges: Callable[[Tally], Floats] | None = None
    resolution: int = 0
    needs_probabilities: bool = True
    undefined_when: str = ONE_OUTCOME
    under_censoring: Callable[[Evidence, float], Estimate] | None = None

    def value(self, sample: Sample) -> float:
        value = self.shortcut(sample) if self.shortcut else None
        if value is not None:
            return value
        if sample.weighting is not None and not self.needs_design:
            sample = known(sample)
            sample = replace(sample, counts=sample.mass, weights=None, uplifts=None)
        # A cell's mean probability is exact; the sigmoid of its mean logit is not.
        if self.depends_on and (sample.scale == "probability" or not self.needs_probabilities):
            return float(self.formula(count_closely(sample, self.depends_on)))
        return float(self.formula(count(sample)))

    def estimate(self, evidence: Evidence, value: float | None = None) -> Estimate:
        value = float(self.formula(evidence.tally)) if value is None else value
        if not math.isfinite(value):
            return self.unbounded(evidence, value)
        if evidence.cohort and self.under_censoring:
            return self.under_censoring(evidence, value)
        if self.interval:
            return self.interval(evidence, value)
        if evidence.shortage:
            return evidence.without_interval(value)
        return evidence.estimate(value, self.replicates(evidence, value), self.transform)

    def percentile(self, evidence: Evidence) -> Estimate:
        value = float(self.formula(evidence.tally))
        if not math.isfinite(value):
            return self.unbounded(evidence, value)
        return evidence.percentile(value, self.replicates(evidence, value))

    def interval_of(self, source: Source, method: str, resampling: Resampling) -> Estimate:
        """`method` is "auto", "percentile" or, for the AUC, "delong"."""
        if method != "auto" and source.first_chunk().uplifts is not None:
            raise InputError(f"The {method} interval cannot allow for censoring; the default does.")
        request = Request(resampling, more_edges=self.edges, resolution=self.resolution)
        ways: Mapping[str, Callable[[Evidence], Estimate]] = {
            "auto": self.estimate,
            "percentile": self.percentile,
            "delong": delong_interval,
        }
        return ways[method](gather(source, request))

    def unbounded(self, evidence: Evidence, value: float) -> Estimate:
        if math.isnan(value):
            return evidence.without_interval(value, self.undefined_when)
        wrong = scores.certain_and_wrong(evidence.tally)
        rows = "1 forecast is" if wrong == 1 else f"{wrong:,} forecasts are"
        return evidence.without_interval(value, f"{rows} certain and wrong")

    def replicates(self, evidence: Evidence, value: float) -> Floats:
        """The metric in each resample, centred on its exact value."""
        if self.batched:
            resampled = np.concatenate(list(map(self.formula, evidence.replicates())))
        else:
            # A replicate's weights are read as counts, so they must shed the scale of weights.
            unit = evidence.tally.row_unit
            each = (
                table.reweighted(events / unit, non_events / unit)
                for table in evidence.replicates()
                for events, non_events in zip(table.events, table.non_events, strict=True)
            )
            resampled = np.array([self.formula(one.take(one.weights > 0)) for one in each])
        centred: Floats = resampled + (value - self.formula(evidence.cells))
        return centred


def _event_rate_interval(evidence: Evidence, value: float) -> Estimate:
    """Wilson's interval, which is honest even with no events, on the effective number of rows."""
    cells = evidence.cells
    if evidence.cluster_shortage:
        return evidence.without_interval(value, evidence.cluster_shortage)
    rows = evidence.everyone.cells.total / evidence.everyone.cells.unit
    critical = critical_normal(evidence.confidence)
    if cells.moments is not None or evidence.cluster_table is not None:
        if evidence.shortage:
            return evidence.without_interval(value)
        error = evidence.error_of_sum(np.ones(len(cells)), np.zeros(len(cells))) / cells.total
        rows, critical = (
            min(rows, value * (1 - value) / max(error**2, 1e-300)),
            evidence.critical_value(),
        )
    continuity = 0.5 if evidence.shortage else 0.0
    low, high = wilson(value * rows, rows, critical, continuity)
    return Estimate(value, low, high, evidence.confidence, "Wilson")


def _mean_score_interval(evidence: Evidence, value: float) -> Estimate:
    cells = evidence.cells
    error = evidence.error_of_sum(cells.probabilities, cells.probabilities) / cells.total
    if not 0 < value < 1:
        return evidence.between(value, value, value, "constant")
    return ranking.on_logits(evidence, value, error)


def _mean_score_of_everyone(evidence: Evidence, _: float) -> Estimate:
    return _mean_score_interval(evidence.everyone, influence.mean_score(evidence))


def _mean_loss(title: str, score: scores.ProperScore, key: str) -> Metric:
    interval = partial(influence.loss_interval, score)
    return Metric(title, score, "log", shortcut=shortcuts.MEANS[key], under_censoring=interval)


def _gini_interval(evidence: Evidence, value: float) -> Estimate:
    auc = ROC_AUC.estimate(evidence, (value + 1) / 2)
    return replace(auc.through(lambda area: 2 * area - 1), value=value)


def _ks_interval(evidence: Evidence, value: float) -> Estimate:
    """A maximum is flattered by noise, so the lower bound allows for noise at any cut."""
    if evidence.shortage:
        return evidence.without_interval(value)
    seen, largest = scores.separation(evidence.cells), []
    moments = np.zeros((2, len(seen)))
    for table in evidence.replicates():
        moves = scores.separation(table) - seen
        moves = moves[~np.isnan(moves[:, 0])]
        moments += moves.sum(axis=0), np.einsum("rc,rc->c", moves, moves)
        largest.append(np.abs(moves).max(axis=1))
    mean, mean_square = moments / sum(map(len, largest))
    errors = np.sqrt(np.maximum(mean_square - mean**2, 0)) * evidence.inflation
    reach = evidence.critical_value() * errors
    noise = np.quantile(np.concatenate(largest), evidence.confidence) * evidence.widening
    high = max(float(np.max(np.abs(seen) + reach)), value + reach[np.argmax(np.abs(seen))])
    return evidence.between(value, max(value - noise, 0), min(high, 1), "noise-corrected bounds")


def delong_interval(evidence: Evidence) -> Estimate:
    if evidence.cluster_table is not None:
        raise InputError("DeLong's interval needs independent rows; the default allows clusters.")
    value = float(scores.roc_auc(evidence.tally))
    if math.isnan(value):
        return evidence.without_interval(value, ONE_OUTCOME)
    reach = critical_normal(evidence.confidence) * math.sqrt(scores.delong_variance(evidence.tally))
    return evidence.between(value, max(value - reach, 0), min(value + reach, 1), "DeLong")


def _decomposition(prefix: str, name: str, score: scores.ProperScore) -> dict[str, Metric]:
    def miscalibration(evidence: Evidence, value: float) -> Estimate:
        return best_saving_interval(evidence, value, score, face_value(evidence.tally.scale))

    def discrimination(evidence: Evidence, value: float) -> Estimate:
        return best_saving_interval(evidence, value, score, event_rate_map(evidence.tally))

    def uncertainty(evidence: Evidence, value: float) -> Estimate:
        rate = _event_rate_interval(evidence, scores.event_rate(evidence.tally))
        if evidence.shortage:
            return evidence.without_interval(value)
        rates = np.array([rate.low, np.clip(0.5, rate.low, rate.high), rate.high])
        at_rates = score.uncertainty(evidence.cells.reweighted(rates[:, None], 1 - rates[:, None]))
        return evidence.between(value, at_rates.min(), at_rates.max(), "from the event rate's")

    slow = partial(Metric, batched=False, resolution=96)
    dsc = slow(f"DSC of {name}", score.discrimination, interval=discrimination)
    unc = Metric(f"UNC of {name}", score.uncertainty, interval=uncertainty)
    return {
        f"{prefix}mcb": slow(f"MCB of {name}", score.miscalibration, interval=miscalibration),
        f"{prefix}dsc": replace(dsc, needs_probabilities=False),
        f"{prefix}unc": replace(unc, needs_probabilities=False),
    }


def _binned(title: str, formula: Any, interval: Any, binning: Binning) -> Metric:
    is_uniform_ece = formula is errors.ece and binning.strategy == "uniform"
    return Metric(
        f"{title}, {binning.n_bins} {binning.strategy} bins",
        partial(formula, binning=binning),
        interval=partial(interval, binning=binning),
        batched=is_uniform_ece,
        shortcut=partial(shortcuts.uniform_ece, binning.n_bins) if is_uniform_ece else None,
        depends_on=binning.may_cut if binning.strategy == "quantile" else None,
        edges=binning.edges,
        needs_design=formula is errors.debiased_ece,
    )


_ICI = Metric(
    "ICI",
    ici.mean_gap,
    interval=ici.mean_gap_interval,
    batched=False,
    needs_design=True,
    undefined_when=loess.UNDETERMINED,
)


def _gap_quantile(title: str, share: float) -> Metric:
    return replace(
        _ICI,
        title=title,
        formula=partial(ici.gap_quantile, share=share),
        interval=partial(ici.gap_quantile_interval, share=share),
    )


_RANKING = Metric("ROC AUC", scores.roc_auc, "logit", needs_probabilities=False)
ROC_AUC = replace(
    _RANKING,
    shortcut=pair_counting.roc_auc,
    under_censoring=lambda evidence, _: ranking.auc_estimate(evidence),
)
_NO_FIT = "the scores are constant or separate the outcomes, or only one outcome occurs"

UNBINNED = {
    "brier": _mean_loss("Brier score", scores.brier, "brier"),
    "log_loss": _mean_loss("Log loss", scores.log_loss, "log_loss"),
    "brier_skill": Metric(
        "Brier skill",
        lambda tally: scores.skill(scores.brier(tally), scores.event_rate(tally)),
        shortcut=shortcuts.brier_skill,
        under_censoring=influence.skill_interval,
    ),
    "roc_auc": ROC_AUC,
    "gini": replace(_RANKING, title="Gini", formula=scores.gini, interval=_gini_interval),
    "ks": replace(
        _RANKING,
        title="KS",
        formula=scores.kolmogorov_smirnov,
        interval=_ks_interval,
        depends_on=scores.may_hold_widest_gap,
        resolution=96,
    ),
    "average_precision": replace(
        _RANKING,
        title="Average precision",
        formula=ranking.average_precision,
        interval=ranking.average_precision_interval,
    ),
    "mean_score": Metric(
        "Mean score",
        scores.mean_score,
        interval=_mean_score_interval,
        shortcut=shortcuts.mean_score,
        under_censoring=_mean_score_of_everyone,
    ),
    "event_rate": Metric(
        "Event rate", scores.event_rate, interval=_event_rate_interval, needs_probabilities=False
    ),
    "observed_expected": Metric(
        "Observed / expected",
        scores.observed_expected,
        "log",
        shortcut=shortcuts.observed_expected,
        undefined_when="every score is 0",
        under_censoring=lambda evidence, _: influence.ratio_estimate(evidence),
    ),
    "intercept": Metric(
        "Intercept",
        weak_calibration.intercept,
        interval=weak_calibration.intercept_interval,
        batched=False,
        undefined_when="the scores between 0 and 1 do not have both outcomes",
    ),
    "slope": Metric(
        "Slope",
        weak_calibration.slope,
        interval=weak_calibration.slope_interval,
        batched=False,
        undefined_when=_NO_FIT,
    ),
    **_decomposition("", "Brier", scores.brier),
    **_decomposition("log_loss_", "log loss", scores.log_loss),
    "smooth_ece": Metric(
        "Smooth ECE",
        errors.smooth_ece,
        interval=errors.smooth_ece_interval,
        shortcut=shortcuts.smooth_ece,
        batched=False,
    ),
    "ici": _ICI,
    "e50": _gap_quantile("E50", 0.5),
    "e90": _gap_quantile("E90", 0.9),
}
BINNED: dict[str, Callable[[Binning], Metric]] = {
    "ece": partial(_binned, "ECE", errors.ece, errors.ece_interval),
    "debiased_ece": partial(
        _binned, "Debiased ECE", errors.debiased_ece, errors.debiased_ece_interval
    ),
    "maximum_ece": partial(
        _binned, "Maximum ECE", errors.maximum_error, errors.maximum_error_interval
    ),
}


def catalogue(n_bins: int) -> dict[str, Metric]:
    """Every metric that an audit reports, by its key in the document."""
    binned = {name: build(Binning(n_bins)) for name, build in BINNED.items()}
    return UNBINNED | binned | {"ece_quantile": BINNED["ece"](Binning(n_bins, "quantile"))}
