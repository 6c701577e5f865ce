"""Where the rows contradict what was assumed of them. A result says so before anything else."""

import math
from operator import attrgetter
from typing import Literal

import numpy as np

from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.passes import map_blocks
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import require_rows
from calibrant.evidence.tally import Tally, run_sums
from calibrant.policy.stored import StoredPolicy
from calibrant.records import Record, Table
from calibrant.report import blocks
from calibrant.sections.audit.description import Description, describe, digest_of
from calibrant.sections.section import Section
from calibrant.stats.influence import mean_score
from calibrant.stats.scores import roc_auc

NO_ADVICE = "There is no advice while the scores run the wrong way."
Kind = Literal["wrong_direction", "own_rows", "same_validation", "horizon"]
# An AUC shows the direction to be wrong if it is this far below a half, and this many errors.
_LEAST_SHORTFALL, _LEAST_ERRORS = 0.02, 3.0
_RUNS = 64
_FAR_FEWER = 10


class Caution(Record):
    kind: Kind
    sentence: str


class Cautions(Table[Caution], Section):
    """Where the rows contradict what was assumed of them."""

    def has(self, kind: Kind) -> bool:
        return any(caution.kind == kind for caution in self)

    def view(self, report: object, /) -> blocks.Blocks:
        return (blocks.Alert(caution.sentence) for caution in self)


def wrong_direction(tally: Tally, subject: str = "The scores") -> Caution | None:
    """If the scores clearly run the other way than they were said to."""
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
    return Caution(
        "wrong_direction",
        f"{subject} run the wrong way: events score {side} than non-events (AUC "
        f"{0.5 - shortfall:.3f}). {advice}; if the other label is the event, name it with "
        "pos_label (--pos-label).",
    )


def _leads(rows: ClassSample) -> list[float]:
    """The weighted lead of the true class over the others, the weight, and its squares."""
    of_truth, weights = rows.of_truth(rows.scores)[:, None], rows.rows.weights
    leads = (rows.scores < of_truth).sum(axis=1) - (rows.scores > of_truth).sum(axis=1)
    squares = rows.mass if weights is None else rows.mass * weights
    return [(leads * rows.mass).sum(), rows.mass.sum(), squares.sum()]


def wrong_direction_of_classes(source: ClassSource, subject: str = "The scores") -> Caution | None:
    """The same for many classes, from the share of the others that the true one outscores."""
    lead, total, squares = np.sum([[0, 0, 0], *map_blocks(source, _leads)], axis=0)
    if not total:
        require_rows(0, sum(source.map_chunks(attrgetter("rows.dropped"))))
    shortfall = -lead / total / (2 * len(source.first_chunk().classes) - 2)
    error = math.sqrt(squares) / total / 2  # a share varies by at most a half
    if shortfall <= max(_LEAST_SHORTFALL, _LEAST_ERRORS * error):
        return None
    return Caution(
        "wrong_direction",
        f"{subject} run the wrong way: the true class mostly scores lower than the others. If they "
        "are distances or losses, negate them; if the columns are out of order, give classes "
        "(--classes).",
    )


def _surely_rises(tally: Tally) -> bool:
    """From a few runs of cells, which is far quicker than the AUC of all of them."""
    starts = np.arange(0, len(tally), len(tally) // _RUNS + 1)
    events, non_events = run_sums(tally.events, starts), run_sums(tally.non_events, starts)
    below = np.cumsum(non_events)
    return bool(events[1:] @ below[:-1] >= events.sum() * below[-1] / 2)


def own_rows(evidence: Evidence, policy: StoredPolicy) -> Caution | None:
    """If these are the very rows that the policy was fitted on."""
    here = {"digest": digest_of(evidence), "fingerprint": describe(evidence).fingerprint}
    if not any(policy.noted(key) == value for key, value in here.items()):
        return None
    return Caution(
        "own_rows",
        "These are the very rows that the policy was fitted on: their fingerprints match. They "
        "flatter it, so they cannot show it to be calibrated. Audit it on other rows.",
    )


def of_horizon(
    evidence: Evidence, data: Description, policy: StoredPolicy | None
) -> Caution | None:
    """If the scores seem to be for another horizon than the one that was given."""
    censoring, horizon = data.censoring, data.censoring.horizon
    if policy and (own := policy.horizon) and own != horizon:
        said = f"The policy was fitted for a horizon of {own:g}, and not {horizon:g}."
        return Caution("horizon", f"{said} Its probabilities hold for that time alone.")
    ended = data.events + censoring.competing + censoring.censored
    expected = 0 if evidence.tally.scale == "raw" else mean_score(evidence) * data.rows
    if ended >= expected / _FAR_FEWER - 1:
        return None
    return Caution(
        "horizon",
        f"Only {ended:,} rows end in any way by time {horizon:g}, where the scores expect "
        f"{expected:,.0f} events. Check that the horizon is in the unit of the times.",
    )


def same_validation(evidence: Evidence, validation: Evidence) -> Caution | None:
    if describe(evidence).fingerprint != describe(validation).fingerprint:
        return None
    return Caution(
        "same_validation",
        "The validation rows are the audited rows themselves: their fingerprints match. Gains "
        "from maps and thresholds are flattered. Leave out validation to have them cross-fitted.",
    )
