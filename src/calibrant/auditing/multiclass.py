"""The audit of many classes: the top label, each class against the rest, and rescaling."""

from dataclasses import replace

import numpy as np

from calibrant.auditing import verdict
from calibrant.auditing.calibration import calibration_findings, judge_of_parts
from calibrant.auditing.cautions import (
    cautions,
    own_rows,
    same_validation,
    withheld,
    wrong_direction_of_classes,
)
from calibrant.auditing.description import describe, identify
from calibrant.auditing.fitting import refuse_direction, tally_of
from calibrant.auditing.plan import Plan
from calibrant.auditing.segments import Judge, flagged_phrase, summary_sentence, worst_first
from calibrant.auditing.wording import with_interval
from calibrant.documents import Document, new_document, plain
from calibrant.errors import InputError, require_choice
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import FOLDS, Evidence
from calibrant.policy.labels import spell
from calibrant.policy.multiclass import MulticlassPolicy, SoftmaxMap, least_cost
from calibrant.policy.scales import Floats
from calibrant.stats.metrics import BINNED
from calibrant.stats.multiclass import losses
from calibrant.stats.multiclass.scaling import SCALERS
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.reliability.calibration_error import ece
from calibrant.stats.scores import CLIP

_CANDIDATES = ("auto", "temperature")


def fit_scaling(sample: ClassSample, method: str) -> SoftmaxMap:
    require_choice("method", method, SCALERS)
    is_plain = sample.rows.weights is None and sample.rows.clusters is None
    fitted = SCALERS[method](sample, 1.0 if is_plain else tally_of(sample.top_label()).unit)
    return replace(fitted, intake=sample.rows.intake)


def fit_multiclass_policy(
    sample: ClassSample, method: str, cost_matrix: Floats | None, about: Document
) -> MulticlassPolicy:
    refuse_direction(wrong_direction_of_classes(sample))
    data = _of_classes(sample, identify(_identifying(sample), about))
    return MulticlassPolicy(fit_scaling(sample, method), cost_matrix, plain({"data": data}))


def _identifying(sample: ClassSample) -> Evidence:
    return gather(sample.top_label(), Request(digests=True))


def rescaled(sample: ClassSample, scaling: SoftmaxMap) -> ClassSample:
    return replace(sample, scores=scaling.log_probabilities(sample.scores), scale="logit")


def run_multiclass_audit(
    sample: ClassSample,
    plan: Plan,
    cost_matrix: Floats | None = None,
    validation: ClassSample | None = None,
    about: Document | None = None,
) -> Document:
    """Under the plan's policy, it is the rescaled scores that are judged."""
    own, backwards = None, wrong_direction_of_classes(sample)
    if isinstance(plan.policy, MulticlassPolicy):
        own, scaling = own_rows(_identifying(sample), plan.policy.provenance), plan.policy.map
        sample, validation = rescaled(sample, scaling), validation and rescaled(validation, scaling)
    if sample.scale == "raw":
        raise InputError("Scores for many classes must be probabilities or logits.")
    top = sample.top_label()
    evidence = gather(top, plan.request("probability"))
    repeated = None
    if validation:
        repeated = same_validation(evidence, gather(validation.top_label(), Request()))
    sections = calibration_findings(top, evidence, plan, has_classes=True)
    by_class = _classes(sample, judge_of_parts(plan, top, has_classes=True), plan.n_bins)

    overall = sections["verdict"]
    if by_class["problem"]:
        overall = verdict.headline(overall, [by_class["problem"]])
    binned = BINNED["ece"](Binning(plan.n_bins))
    estimates = {
        "log_loss": ("Log loss", losses.mean_estimate(sample, evidence, losses.log_losses(sample))),
        "log_loss_skill": ("Log-loss skill", losses.log_loss_skill(sample, evidence)),
        "brier": (
            "Brier score, summed",
            losses.mean_estimate(sample, evidence, losses.brier_losses(sample)),
        ),
        "error_rate": (
            "Error rate",
            losses.mean_estimate(sample, evidence, losses.decision_costs(sample, None)),
        ),
        "ece": (f"Top-label {binned.title}", binned.estimate(evidence)),
    }
    findings = sections | {
        "cautions": cautions(wrong_direction=backwards, own_rows=own, same_validation=repeated),
        "verdict": withheld(overall) if own else overall,
        "data": _of_classes(sample, describe(evidence, about)),
        "settings": plan.settings(),
        "metrics": {
            key: each.to_dict() | {"title": title} for key, (title, each) in estimates.items()
        },
        "classes": by_class,
        "recalibration": _recalibration(sample, evidence, validation, plan.n_bins),
        "decisions": None if cost_matrix is None else _decisions(sample, evidence, cost_matrix),
    }
    del findings["decision_curve"]
    return new_document("multiclass_audit", findings)


def _of_classes(sample: ClassSample, of_top_label: Document) -> Document:
    description = of_top_label | {"scale": sample.scale, "classes": sample.classes}
    description["correct"] = description.pop("events")
    return description


def _classes(sample: ClassSample, judge: Judge, n_bins: int) -> Document:
    rows, errors = [], []
    for place, label in enumerate(sample.classes):
        evidence = judge.evidence(sample.one_against_rest(place))
        rows.append(judge.examine((spell(label),), evidence, len(sample.classes)))
        errors.append(float(ece(evidence.tally, Binning(n_bins))))
    judged = [row | {"ece": error} for row, error in zip(judge.rows(rows), errors, strict=True)]
    problem = flagged_phrase(judged, "class")
    return {
        "problem": problem,
        "sentence": summary_sentence(judged, "class", problem),
        "mean_ece": float(np.mean(errors)),
        "rows": worst_first(judged),
    }


def _recalibration(
    sample: ClassSample, evidence: Evidence, validation: ClassSample | None, n_bins: int
) -> Document:
    def clipped_losses(each: ClassSample) -> Floats:
        raw = losses.log_losses(each)
        return np.where(np.isinf(raw), -np.log(CLIP), raw)

    def row(method: str, each: ClassSample) -> Document:
        return {
            "method": method,
            "log_loss": losses.mean(each, losses.log_losses(each)),
            "brier": losses.mean(each, losses.brier_losses(each)),
            "ece": float(ece(tally_of(replace(each.top_label(), clusters=None)), Binning(n_bins))),
            "error_rate": losses.mean(each, losses.decision_costs(each, None)),
            "gain": None,
        }

    rows = [row("none", sample)]
    if not evidence.shortage:
        for method, each in _held_out(sample, evidence, validation).items():
            gain = losses.mean_estimate(
                sample, evidence, clipped_losses(sample) - clipped_losses(each)
            )
            rows.append(row(method, each) | {"gain": {"log_loss": gain}})
    best = next((each for each in rows[1:] if each["gain"]["log_loss"].low > 0), None)
    sentence = f"No recalibration: {evidence.shortage or 'no map shows a gain out of sample'}."
    if best:
        saved = with_interval(best["gain"]["log_loss"], 2)
        sentence = f"Recalibrate with {best['method']}: out of sample it saves {saved} in log loss."
    return {
        "recommended": best["method"] if best else "none",
        "sentence": sentence,
        "judged_by": f"{FOLDS}-fold cross-fitting" if validation is None else "validation",
        "clip": CLIP,
        "methods": rows,
    }


def _held_out(
    sample: ClassSample, evidence: Evidence, validation: ClassSample | None
) -> dict[str, ClassSample]:
    """The sample under each map, fitted on other rows."""
    if validation is not None:
        return {name: rescaled(sample, fit_scaling(validation, name)) for name in _CANDIDATES}
    seed, clusters = evidence.resampling.random_state, sample.rows.clusters
    if evidence.roster is not None and clusters is not None:
        folds = evidence.roster.buckets(clusters, seed) % FOLDS
    else:
        folds = np.random.default_rng([seed, 5]).permutation(len(sample)) % FOLDS
    logits = {name: np.empty_like(sample.scores) for name in _CANDIDATES}
    for fold in np.unique(folds):
        others, own = sample.take(folds != fold), sample.scores[folds == fold]
        for name, table in logits.items():
            table[folds == fold] = fit_scaling(others, name).log_probabilities(own)
    return {name: replace(sample, scores=table, scale="logit") for name, table in logits.items()}


def _decisions(sample: ClassSample, evidence: Evidence, cost_matrix: Floats) -> Document:
    likeliest = least_cost(sample.probabilities, None)
    cheapest, plain_costs = (
        losses.decision_costs(sample, cost_matrix),
        cost_matrix[sample.truth, likeliest],
    )
    cost, saved = (
        losses.mean_estimate(sample, evidence, each) for each in (cheapest, plain_costs - cheapest)
    )
    changed = least_cost(sample.probabilities, cost_matrix) != likeliest
    rows = int(changed.sum() if sample.rows.counts is None else sample.rows.counts @ changed)
    return {
        "sentence": (
            f"Least-cost decisions cost {with_interval(cost)} a row, saving "
            f"{with_interval(saved, 2)} over the likeliest class; they differ on {rows:,} rows."
        ),
        "cost_matrix": cost_matrix,
        "cost": cost,
        "saved": saved,
        "decisions_changed": rows,
    }
