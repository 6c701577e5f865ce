"""For many classes: whether rescaling the logits gains out of sample."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.evidence.gather import tally_of
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import FOLDS, Evidence
from calibrant.policy.scales import Floats
from calibrant.records import Table
from calibrant.report.wording import with_interval
from calibrant.sections.audit.parts.classes import each_class
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.recalibration.parts import GROUPINGS, after_map
from calibrant.sections.audit.recalibration.section import CLASS_MAPS, Gain, MapRow, Recalibration
from calibrant.sections.audit.study import ClassStudy
from calibrant.stats.multiclass import losses
from calibrant.stats.multiclass.scaling import fit_scaling
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.reliability.calibration_error import ece
from calibrant.stats.scores import CLIP

_CANDIDATES = ("auto", "temperature")


def find_rescaling(study: ClassStudy) -> Recalibration:
    sample, evidence = study.sample, study.evidence

    def row(method: str, each: ClassSample, gain: Gain | None = None) -> MapRow:
        top_label = tally_of(replace(each.top_label(), clusters=None))
        return MapRow(
            method=method,
            log_loss=losses.mean(each, losses.log_losses(each)),
            brier=losses.mean(each, losses.brier_losses(each)),
            ece=float(ece(top_label, Binning(study.plan.n_bins))),
            error_rate=losses.mean(each, losses.decision_costs(each, None)),
            gain=gain,
        )

    rows = [row("none", sample)]
    held_out = {} if evidence.shortage else _held_out(study)
    for method, each in held_out.items():
        saved = _clipped_losses(sample) - _clipped_losses(each)
        rows.append(row(method, each, Gain(losses.mean_estimate(sample, evidence, saved))))
    best = next((each for each in rows[1:] if each.gain.log_loss.low > 0), rows[0])
    sentence = f"No recalibration: {evidence.shortage or 'no map shows a gain out of sample'}."
    found = Recalibration(best.method, sentence, study.judged_by, CLIP, Table(rows))
    if not best.gain:
        return found
    effect = (
        f"{best.method}, a map that {CLASS_MAPS[best.method]}: out of sample it "
        f"saves {with_interval(best.gain.log_loss, 2)} in log loss."
    )
    left = after_map(study, partial(_parts, study, held_out[best.method]))
    found = replace(found, sentence=f"Recalibrate with {effect}", effect=effect)
    return replace(found, unmended=left.unmended, error_left=left.share)


def _parts(study: ClassStudy, sample: ClassSample, noun: str) -> Iterable[tuple[Key, Evidence]]:
    if noun == "class":
        return each_class(study, sample)
    return SubgroupTests(study).of(sample.top_label(), GROUPINGS[noun]).items()


def _clipped_losses(sample: ClassSample) -> Floats:
    raw = losses.log_losses(sample)
    return np.where(np.isinf(raw), -np.log(CLIP), raw)


def _held_out(study: ClassStudy) -> dict[str, ClassSample]:
    """The sample under each map, fitted on other rows."""
    sample, roster = study.sample, study.evidence.roster
    if study.validation is not None:
        return {name: sample.rescaled(fit_scaling(study.validation, name)) for name in _CANDIDATES}
    seed, clusters = study.plan.resampling.random_state, sample.rows.clusters
    if roster is not None and clusters is not None:
        folds = roster.buckets(clusters, seed) % FOLDS
    else:
        folds = np.random.default_rng([seed, 5]).permutation(len(sample)) % FOLDS
    logits = {name: np.empty_like(sample.scores) for name in _CANDIDATES}
    for fold in np.unique(folds):
        others, own = sample.take(folds != fold), sample.scores[folds == fold]
        for name, table in logits.items():
            table[folds == fold] = fit_scaling(others, name).log_probabilities(own)
    return {name: replace(sample, scores=table, scale="logit") for name, table in logits.items()}
