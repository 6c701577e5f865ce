"""What a policy for many classes gains by abstaining."""

from dataclasses import replace

import numpy as np

from calibrant.policy.categories import Categories
from calibrant.policy.costs import ACTIONS, REVIEW
from calibrant.policy.multiclass import review_savings
from calibrant.sections.audit.policy_effect.section import (
    REVIEWS_UNPRICED,
    PolicyEffect,
    actions_taken,
    said_of_gain,
    said_of_shares,
)
from calibrant.sections.audit.study import ClassStudy
from calibrant.stats.means import Means
from calibrant.stats.multiclass import losses


def find_abstention(study: ClassStudy) -> PolicyEffect | None:
    if not ((policy := study.plan.class_policy) and (review := policy.review)):
        return None
    sample, matrix = study.sample, study.cost_matrix
    is_reviewed = review_savings(sample.probabilities, policy.cost_matrix) >= review.bar
    unaided = losses.decision_costs(sample, matrix)
    right = 0 if matrix is None else matrix.min(axis=1)[sample.truth]
    aided = np.where(is_reviewed, right + (study.plan.review_cost or 0), unaided)
    top, evidence = sample.top_label(), study.evidence
    codes = Categories(2 * is_reviewed + top.events, tuple(range(4)))
    taken = actions_taken(top, evidence, lambda _: codes, ("decide", ACTIONS[REVIEW]))
    means = Means.of(top, evidence, lambda _: [aided, unaided])
    gain = means.contrast(1, 0, float(np.ptp(unaided)))
    found = PolicyEffect(sentence="", rows=taken, cost=means.contrast(0), gain=gain)
    said = f"It {said_of_shares(taken)}. {said_of_gain(found, 'reviewing none')}"
    said += REVIEWS_UNPRICED * (study.plan.review_cost is None)
    return replace(found, sentence=said)
