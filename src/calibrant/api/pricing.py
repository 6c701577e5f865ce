"""Which costs a deployed policy decides by, and which it is charged, when it is judged.

What a call gives comes first, and the rest is what the policies were fitted for.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.errors import InputError, refuse_unused, require_between, with_flag
from calibrant.policy.costs import COSTS
from calibrant.policy.multiclass import MulticlassPolicy, checked_cost_matrix
from calibrant.policy.policy import AnyPolicy, Policy
from calibrant.policy.scores import MAX_AMOUNT
from calibrant.stats.decisions.goal import GoalOptions, goal_of_policy, varies_by_row

PRICES = (*COSTS, "tp_cost", "tn_cost")


def cost_columns(policy: AnyPolicy, given: Any, has_data: bool) -> dict[str, str]:
    """The columns of the fit, for the costs by row that the call does not give itself."""
    costs = getattr(policy, "row_costs", None)
    columns = costs.columns.items() if costs and has_data else ()
    return {role: name for role, name in columns if getattr(given, role) is None}


def deciding_by(policy: Policy, aim: GoalOptions) -> Policy:
    """A policy with costs by row takes a number that is given for one, as `decide` does."""
    if not policy.row_costs:
        return policy
    others = {name: getattr(aim, name) for name in ("cost_ratio", "tp_cost", "tn_cost")}
    refuse_unused("to a policy with costs by row", **others)
    given = {role: cost for role in COSTS if (cost := getattr(aim, role)) is not None}
    constants: Any = {role: cost for role, cost in given.items() if not varies_by_row(cost)}
    return replace(policy, row_costs=replace(policy.row_costs, **constants))


def charged(aim: GoalOptions, policies: Sequence[Policy]) -> GoalOptions:
    """The costs that the call leaves out are those of the fits, which must agree."""
    if aim.cost_ratio is not None:
        return aim
    fits = [fit for each in policies if (fit := goal_of_policy(each.objective)).fn_cost is not None]
    lacking = [name for name in PRICES if getattr(aim, name) is None]
    return aim._replace(**{n: _agreed(n, (getattr(fit, n) for fit in fits)) for n in lacking})


def review_price(
    given: float | None, policies: Sequence[AnyPolicy], costs: GoalOptions | ArrayLike | None
) -> float | None:
    """A fit's cost of a review is in the units of its other costs, so it goes with those alone."""
    reviews = [(each, each.review.cost) for each in policies if each.review]
    if not reviews:
        refuse_unused("where no policy reviews any row", review_cost=given)
    if given is not None:
        require_between("review_cost", given, 0, MAX_AMOUNT)
        return float(given)
    told = [(policy, cost) for policy, cost in reviews if cost is not None]
    if not all(_is_fitted_for(policy, costs) for policy, _ in told):
        raise InputError(
            "These are not the costs that the policy was fitted for, so say what a review costs "
            "beside them: give review_cost (--review-cost)."
        )
    price: float | None = _agreed("review_cost", (cost for _, cost in told))
    return price


def _is_fitted_for(policy: AnyPolicy, costs: Any) -> bool:
    if isinstance(policy, MulticlassPolicy):
        matrix = checked_cost_matrix(costs, policy.classes)
        own = policy.cost_matrix
        return matrix is None or (own is not None and bool((matrix == own).all()))
    if costs.cost_ratio is not None:
        costs = GoalOptions(fp_cost=1.0, fn_cost=costs.cost_ratio)
    fit = policy.row_costs or goal_of_policy(policy.objective)
    pairs = ((getattr(fit, role), getattr(costs, role)) for role in COSTS)
    return all(
        own is None or cost is None or (not varies_by_row(cost) and cost == own)
        for own, cost in pairs
    )


def _agreed(name: str, values: Iterable[Any]) -> Any:
    if len(distinct := set(values)) > 1:
        raise InputError(
            f"The policies were fitted for different costs, so say which to charge both: give "
            f"{with_flag(name)}."
        )
    return distinct.pop() if distinct else None
