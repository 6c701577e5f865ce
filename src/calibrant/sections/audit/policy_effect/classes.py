"""What a policy for many classes gains by abstaining."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.evidence.multiclass import ClassSample, top_labels
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import viewed
from calibrant.policy.categories import Categories
from calibrant.policy.costs import ACTIONS, REVIEW
from calibrant.policy.multiclass import review_savings
from calibrant.policy.scales import Floats
from calibrant.sections.audit.policy_effect.section import (
    REVIEWS_UNPRICED,
    PolicyEffect,
    actions_taken,
    said_of_gain,
    said_of_shares,
)
from calibrant.sections.audit.study import ClassStudy
from calibrant.stats.multiclass import losses


def _with_actions(matrix: Floats | None, bar: float, chunk: ClassSample) -> ClassSample:
    is_reviewed = review_savings(chunk.probabilities, matrix) >= bar
    actions = Categories(2 * is_reviewed + (chunk.likeliest == chunk.truth), tuple(range(4)))
    return replace(chunk, rows=replace(chunk.rows, groupings={"action": actions}))


def _actions(rows: Sample) -> Categories:
    return rows.groupings["action"]


def _costs(matrix: Floats | None, price: float, chunk: ClassSample) -> Iterator[tuple[str, Floats]]:
    unaided = losses.decision_costs(chunk, matrix)
    right = 0 if matrix is None else matrix.min(axis=1)[chunk.truth]
    yield "aided", np.where(_actions(chunk.rows).codes >= 2, right + price, unaided)
    yield "unaided", unaided


def find_abstention(study: ClassStudy) -> PolicyEffect | None:
    if not ((policy := study.plan.class_policy) and (review := policy.review)):
        return None
    matrix, evidence = study.cost_matrix, study.evidence
    rows = viewed(study.classes, partial(_with_actions, policy.cost_matrix, review.bar))
    taken = actions_taken(top_labels(rows), evidence, _actions, ("decide", ACTIONS[REVIEW]))
    means = losses.class_means(rows, evidence, partial(_costs, matrix, study.plan.review_cost or 0))
    gain = means.contrast(1, 0, 1.0 if matrix is None else float(np.ptp(matrix)))
    found = PolicyEffect(sentence="", rows=taken, cost=means.contrast(0), gain=gain)
    said = f"It {said_of_shares(taken)}. {said_of_gain(found, 'reviewing none')}"
    said += REVIEWS_UNPRICED * (study.plan.review_cost is None)
    return replace(found, sentence=said)
