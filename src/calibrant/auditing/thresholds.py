"""What the current threshold means, and where the best one lies."""

import math

import numpy as np

from calibrant.auditing.goal import Chooser
from calibrant.auditing.wording import figure, interval_note, with_interval
from calibrant.documents import Document
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.confusion import RATES, confusion
from calibrant.stats.decisions.objectives import Constraint, FBeta
from calibrant.stats.decisions.thresholds import expected_tally
from calibrant.stats.decisions.worth import rate_estimate, resampled_confusion
from calibrant.stats.reliability import curve


def current_threshold(
    evidence: Evidence, threshold: float, reading: CalibrationMap | None
) -> Document:
    form = evidence.tally.form
    counts = confusion(evidence.tally, form.cut(threshold))
    resampled = resampled_confusion(evidence, form.cut(threshold))
    risk = curve.risk_at(evidence, form.cut(threshold))
    cost_ratio = curve.implied_cost_ratio(risk)
    stated = None
    if reading is not None and math.isfinite(threshold):
        stated = float(reading.evaluate(np.array([form.mirrored(threshold)]))[0])
    face_value = None if stated is None else float(ratio(1 - stated, stated))

    face = "" if face_value is None else f"; at face value, {figure(face_value)}"
    if math.isnan(risk.value):
        sentence = f"The cost ratio at {threshold!r} cannot be measured, as {risk.reason}{face}."
    else:
        sentence = (
            f"A threshold of {threshold!r} treats a miss as worth {figure(cost_ratio.value)} "
            f"false alarms as measured {interval_note(cost_ratio)}{face}."
        )
    return {
        "value": threshold,
        "sentence": sentence,
        "confusion": counts,
        **{name: rate_estimate(evidence, name, counts, resampled) for name in RATES},
        "f1": evidence.estimate(float(counts.f_score()), resampled.f_score(), "logit"),
        "probability": risk,
        "cost_ratio": cost_ratio,
        "face_value_cost_ratio": face_value,
    }


def best_threshold(choose: Chooser, grid: Floats) -> Document:
    smooth, empirical = choose("smooth"), choose("empirical")
    objective, training = choose.goal.objective, choose.split.training
    if choose.goal.grid is not None:
        grid = choose.goal.grid
    regret = smooth.regret
    cuts = training.tally.form.mirrored(grid)
    cells = training.tally.pooled(np.concatenate([cuts, training.cells.cuts]))
    return {
        "sentence": _sentence(smooth, regret),
        "objective": objective,
        "chosen_on": "these rows" if choose.split.is_cross_fitted else "validation",
        "smooth": smooth,
        "empirical": empirical,
        "half_best_f1": empirical.in_sample / 2 if objective == FBeta(1.0) else None,
        "regret": regret,
        "curve": {
            "thresholds": grid,
            "observed": objective.value(confusion(training.tally, cuts)),
            "expected": objective.value(confusion(expected_tally(training.tally, cells), cuts)),
        },
    }


def _sentence(choice: ThresholdChoice, regret: Document | None) -> str:
    objective, threshold = choice.rule.objective, choice.threshold
    if isinstance(objective, Constraint):
        side = "at most" if objective.rate == "alert_rate" else "at least"
        aim = f"{objective.rate.replace('_', ' ')} of {side} {figure(objective.limit)}"
        aim += f" with {objective.assurance * 100:g}% assurance" if objective.assurance else ""
    else:
        aim = objective.title
    if math.isnan(threshold.value):
        return f"No threshold gives {aim}."
    sentence = f"The best threshold for {aim} is {threshold.value!r} {interval_note(threshold)}"
    if math.isinf(threshold.value):
        flags_none = choice.rows.tally.form.mirrored(threshold.value) > 0
        sentence = f"For {aim} it is best to flag {'no' if flags_none else 'every'} row"
    if regret is None or math.isnan(regret["measured"].value):
        return sentence + "."
    if regret["keeps_limit"] is False:
        return f"{sentence}; {regret['current']!r} does not keep that limit."
    judged = "more than noise" if regret["distinguishable"] else "no clear gain"
    return (
        f"{sentence}; moving there from {regret['current']!r} is {judged}: out of sample it gains "
        f"{with_interval(regret['measured'], 2)} in {objective.title}."
    )
