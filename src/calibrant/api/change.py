"""`compare_policies`: what a change from one policy to another would do."""

from collections.abc import Hashable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from calibrant.api.arguments import Rivals
from calibrant.api.call import Call
from calibrant.api.deployed import loaded, require_known_event, with_features_of
from calibrant.api.documenting import public
from calibrant.api.inputs import open_rows
from calibrant.api.options import Labels, PerRow, Seed
from calibrant.api.pricing import charged, cost_columns, deciding_by, review_price
from calibrant.api.repeating import repeat_of
from calibrant.documents import FilePath
from calibrant.errors import InputError, listed, refuse_unused
from calibrant.evidence.resampling import Resampling
from calibrant.policy.policy import Policy
from calibrant.policy.stored import StoredPolicy
from calibrant.sections.change.result import Policies, PolicyChange, run_change
from calibrant.stats.decisions.goal import read_goal
from calibrant.stats.decisions.objectives import Cost


@public
def compare_policies(
    y_true: PerRow,
    y_score: PerRow,
    old: StoredPolicy | FilePath,
    new: StoredPolicy | FilePath,
    *,
    new_score: PerRow = None,
    features: PerRow = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    tp_cost: float | None = None,
    tn_cost: float | None = None,
    cost_ratio: float | None = None,
    review_cost: float | None = None,
    pos_label: Hashable | None = None,
    time: PerRow = None,
    horizon: float | None = None,
    competing: Labels = None,
    strata: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
    confidence: float = 0.95,
    random_state: Seed = 0,
    data: Any = None,
    outcomes: Any = None,
    on: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    executor: Executor | None = None,
    rows_in_memory: int | None = None,
    progress: bool = False,
) -> PolicyChange:
    """Who a change of policy would swap in and out, and the change in cost with its interval.

    Both policies are charged the same costs: those given, or else those that they were fitted for.

    old, new: the two policies, or their files.
    new_score: the scores that the new policy takes, if it is for another model.
    features: those that a policy's repair needs. With `data=` they are found by their names.
    review_cost: what a review costs; by default, what the policies were fitted for.
    confidence, random_state: of the intervals. The same seed gives the same result.

    >>> from calibrant import compare_policies, fit_policy, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> old = fit_policy("default", "pd", data=loans, threshold=0.4)
    >>> new = fit_policy("default", "pd", data=loans, fn_cost=4)
    >>> compare_policies("default", "pd", old, new, data=loans).cost_change.high < 0
    True
    """
    call = Call(locals())
    resampling = Resampling(confidence=confidence, random_state=random_state)
    policies = [_of_two_classes(each, name) for name, each in (("old", old), ("new", new))]
    given, scales = call.given, {each.scale for each in policies}
    for policy in policies:
        require_known_event(policy, call.conventions)
    if len(horizons := {each.horizon for each in policies} - {None}) > 1:
        raise InputError(f"The policies were fitted for different horizons, {listed(horizons)}.")
    of_old, of_new = (cost_columns(each, given, data is not None) for each in policies)
    if differing := [role for role in of_old if of_new.get(role, of_old[role]) != of_old[role]]:
        raise InputError(f"The policies take {differing[0]} from different columns; name the one.")
    if not any(each.repair for each in policies):
        refuse_unused("where neither policy has a repair", features=features is not None)
    given = with_features_of(policies, given._replace(**of_old | of_new), data is not None)
    if new_score is not None:
        given = given._replace(y_score=Rivals(old=y_score, new=new_score))
    elif len(scales) > 1 or policies[0].reverse != policies[1].reverse:
        raise InputError(
            "The policies take different kinds of score, so give new_score (--new-score)."
        )
    aim = call.aim._replace(fp_cost=given.fp_cost, fn_cost=given.fn_cost)
    conventions = call.conventions._replace(scale=scales.pop() if len(scales) == 1 else "raw")
    if new_score is None:
        conventions = conventions._replace(intake=policies[0].intake)
    deciding, aim = tuple(deciding_by(each, aim) for each in policies), charged(aim, policies)
    objective = read_goal(aim, None, "raw", False).objective
    costs = objective if isinstance(objective, Cost) else None
    pair = Policies(deciding[0], deciding[1], costs, review_price(review_cost, policies, aim))
    with open_rows(given, conventions, call.origin) as found:
        stated = call.stated(compare_policies) | {"random_state": resampling.random_state}
        about = replace(found.about, repeat=repeat_of("compare_policies", stated, "change"))
        names = policies[0].checksum, policies[1].checksum
        return run_change(found.outcomes.binary, pair, names, resampling, about)


def _of_two_classes(policy: StoredPolicy | FilePath, name: str) -> Policy:
    if not isinstance(found := loaded(policy, name), Policy):
        raise InputError(f"The {name} policy is for many classes, which no row is swapped out of.")
    return found
