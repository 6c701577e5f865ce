"""Where the rows contradict what was assumed of them. A result says so before anything else."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from calibrant.auditing.description import describe, identify
from calibrant.auditing.verdict import CALIBRATED, INCONCLUSIVE
from calibrant.documents import Document
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, run_sums
from calibrant.stats.scores import roc_auc

# An AUC shows the direction to be wrong if it is this far below a half, and this many errors.
_LEAST_SHORTFALL, _LEAST_ERRORS = 0.02, 3.0
_RUNS = 64


def wrong_direction(tally: Tally, subject: str = "The scores") -> str | None:
    """A sentence if the scores clearly run the other way than they were said to."""
    if _surely_rises(tally):
        return None
    shortfall = 0.5 - float(roc_auc(tally))
    if not shortfall > _LEAST_SHORTFALL:
        return None
    events, non_events = tally.effective_counts
    # Mann and Whitney's variance for scores that say nothing.
    variance = (events + non_events + 1) / (12 * events * non_events) * tally.design_effect
    if shortfall < _LEAST_ERRORS * math.sqrt(variance):
        return None
    side, advice = (
        ("higher", "If high means risky, leave out reverse (--reverse)")
        if tally.form.reverse
        else ("lower", "If low means risky, as on most scorecards, give reverse=True (--reverse)")
    )
    return (
        f"{subject} run the wrong way: events score {side} than non-events (AUC "
        f"{0.5 - shortfall:.3f}). {advice}; if the other label is the event, name it with "
        "pos_label (--pos-label)."
    )


def wrong_direction_of_classes(sample: ClassSample) -> str | None:
    """The same for many classes, from the share of the others that the true one outscores."""
    of_truth = sample.scores[np.arange(len(sample)), sample.truth][:, None]
    leads = (sample.scores < of_truth).sum(axis=1) - (sample.scores > of_truth).sum(axis=1)
    shortfall = -float(np.average(leads, weights=sample.mass)) / (2 * len(sample.classes) - 2)
    weights = 1 if sample.rows.weights is None else sample.rows.weights
    # A share varies by at most a half.
    error = math.sqrt((sample.mass * weights).sum()) / sample.mass.sum() / 2
    if shortfall <= max(_LEAST_SHORTFALL, _LEAST_ERRORS * error):
        return None
    return (
        "The scores run the wrong way: the true class mostly scores lower than the others. If they "
        "are distances or losses, negate them; if the columns are out of order, give classes "
        "(--classes)."
    )


def _surely_rises(tally: Tally) -> bool:
    """From a few runs of cells, which is far quicker than the AUC of all of them."""
    starts = np.arange(0, len(tally), len(tally) // _RUNS + 1)
    events, non_events = run_sums(tally.events, starts), run_sums(tally.non_events, starts)
    below = np.cumsum(non_events)
    return bool(events[1:] @ below[:-1] >= events.sum() * below[-1] / 2)


def cautions(**sentences: str | None) -> list[Document]:
    return [{"kind": kind, "sentence": said} for kind, said in sentences.items() if said]


def own_rows(evidence: Evidence, provenance: Mapping[str, Any]) -> str | None:
    """A sentence if these are the very rows that a policy with this provenance was fitted on."""
    fitted_on, here = provenance.get("data"), identify(evidence)
    if not isinstance(fitted_on, Mapping):
        return None
    if not any(fitted_on.get(key) == here[key] for key in ("digest", "fingerprint")):
        return None
    return (
        "These are the very rows that the policy was fitted on: their fingerprints match. They "
        "flatter it, so they cannot show it to be calibrated. Audit it on other rows."
    )


def same_validation(evidence: Evidence, validation: Evidence) -> str | None:
    if describe(evidence)["fingerprint"] != describe(validation)["fingerprint"]:
        return None
    return (
        "The validation rows are the audited rows themselves: their fingerprints match. Gains "
        "from maps and thresholds are flattered. Leave out validation to have them cross-fitted."
    )


def withheld(verdict: Document) -> Document:
    """The verdict on a policy's own rows, where only a failure means anything."""
    if verdict["status"] != CALIBRATED:
        return verdict
    reason = "the policy was fitted on these rows"
    return verdict | {
        "status": INCONCLUSIVE,
        "reason": reason,
        "sentence": f"Inconclusive: {reason}, so passing on them shows nothing.",
    }
