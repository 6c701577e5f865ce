"""What the user wants of a threshold, and the evidence that choosing one takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from calibrant.errors import InputError, require_between, require_choice
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, viewed, weighted_by_cost
from calibrant.evidence.tally import ratio
from calibrant.policy.forms import PLAIN, ScoreForm
from calibrant.policy.policy import checked_threshold
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import MAX_AMOUNT, as_floats
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.limits import checks_of
from calibrant.stats.decisions.objectives import Constraint, Cost, FBeta, Objective, Own, Youden
from calibrant.stats.decisions.thresholds import Rule
from calibrant.stats.decisions.user_objective import of_counts
from calibrant.stats.held_out import HoldOut, cross_fitting

OBJECTIVES = ("f1", "fbeta", "youden", "cost")
MAX_GRID = 2000
# The rate that each option limits. Of several without an objective, the first is met most closely.
_LIMITS = {
    "min_recall": "recall",
    "min_precision": "precision",
    "min_specificity": "specificity",
    "max_alerts": "alert_rate",
}
# Quantiles of each outcome at which an empirical optimum is sought in resamples.
SEARCH_RESOLUTION = 96


class GoalOptions(NamedTuple):
    """What a threshold is for, as the user says it: an objective or costs, and any limits."""

    objective: str | Callable[..., float] | None = None
    beta: float | None = None
    fp_cost: ArrayLike | None = None
    fn_cost: ArrayLike | None = None
    tp_cost: float | None = None
    tn_cost: float | None = None
    cost_ratio: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    min_specificity: float | None = None
    max_alerts: float | None = None
    assurance: float | None = None
    grid: ArrayLike | None = None

    def or_else(self, fallback: GoalOptions) -> GoalOptions:
        """The fallback, on this grid, if these options state no goal."""
        is_silent = all(value is None for value in self._replace(grid=None))
        return fallback._replace(grid=self.grid) if is_silent else self


@dataclass(frozen=True, eq=False)
class Goal:
    """`grid` and `current`, the threshold in use, are on the user's scores, which run as `form`."""

    objective: Objective
    grid: Floats | None = None
    current: float | None = None
    form: ScoreForm = PLAIN
    is_default: bool = False

    @property
    def edges(self) -> Floats:
        given = (self.grid, self.current)
        edges = np.hstack([np.empty(0), *(each for each in given if each is not None)])
        return np.asarray(self.form.mirrored(edges))

    def rule(self, method: str) -> Rule:
        cuts = None if self.grid is None else np.unique(self.form.mirrored(self.grid))
        return Rule(self.objective, method, cuts, checks_of(self.objective))


def varies_by_row(cost: object) -> bool:
    """A column of costs, or its name."""
    return hasattr(cost, "__len__") and getattr(cost, "ndim", 1) > 0


def read_goal(options: GoalOptions, current: float | None, scale: Scale, reverse: bool) -> Goal:
    """Costs by row travel with the rows, so the goal keeps only those that are constant."""
    given = {name: value for name, value in options._asdict().items() if value is not None}
    by_row = [given.pop(key) for key in ("fp_cost", "fn_cost") if varies_by_row(given.get(key))]
    named, grid, assurance = (given.pop(key, None) for key in ("objective", "grid", "assurance"))
    limits = _limits({name: given.pop(name) for name in _LIMITS if name in given}, assurance)
    kinds = {"fbeta" if name == "beta" else "cost" for name in given} | (
        {"cost"} if by_row else set()
    )
    if callable(named):
        kinds.add("a function")
    elif named is not None:
        require_choice("objective", named, OBJECTIVES)
        kinds.add(named)
    if len(kinds) > 1:
        raise InputError(f"A threshold has one goal; got {' and '.join(sorted(kinds))}.")
    if by_row and limits:
        raise InputError(
            f"{limits[0].name} limits one cut for all rows, so it cannot go with costs by row. "
            "Give each cost as one number."
        )
    objective: Objective
    if callable(named):
        called = getattr(named, "__name__", "<lambda>").replace("<lambda>", "your function")
        objective = Own(called, of_counts(named))
    elif limits and not kinds:
        objective = limits.pop(0)
    else:
        objective = _objective(min(kinds, default="f1"), given, bool(by_row))
    objective = replace(objective, within=tuple(limits) or None)
    return Goal(
        objective,
        None if grid is None else _read_grid(grid, scale),
        None if current is None else checked_threshold(current, scale),
        ScoreForm.of(scale, reverse),
        is_default=not (kinds or objective.limits),
    )


def _limits(given: Mapping[str, float], assurance: float | None) -> list[Constraint]:
    for name, value in given.items():
        require_between(name, value, 1e-15, 1 if name.startswith("min_") else MAX_AMOUNT)
    if assurance is not None:
        require_between("assurance", assurance, 0.5, 0.9999)
        if not given:
            raise InputError(f"assurance goes with a limit: {', '.join(_LIMITS)}.")
    level = None if assurance is None else float(assurance)
    return [Constraint(_LIMITS[name], float(value), level) for name, value in given.items()]


def _objective(kind: str, given: Mapping[str, float], has_row_costs: bool) -> Objective:
    if kind == "cost":
        return _cost(given, has_row_costs)
    if kind == "youden":
        return Youden()
    if kind == "fbeta" and not given:
        raise InputError(
            "The fbeta objective needs beta: how many times recall outweighs precision."
        )
    require_between("beta", given.get("beta", 1), 1e-15, MAX_AMOUNT)
    return FBeta(float(given.get("beta", 1)))


def _cost(given: Mapping[str, float], has_row_costs: bool) -> Cost:
    of_right = {name: given[name] for name in ("tp_cost", "tn_cost") if name in given}
    if of_right and (has_row_costs or any(map(varies_by_row, of_right.values()))):
        raise InputError(
            "With costs by row, only the mistakes have costs. Give as fp_cost and fn_cost what "
            "each costs beyond the right decision, a gain forgone included."
        )
    for name, value in given.items():
        least = -MAX_AMOUNT if name in of_right else 0 if of_right else 1e-15
        require_between(name, value, least, MAX_AMOUNT)
    if not (given or has_row_costs):
        raise InputError("The cost objective needs fp_cost and fn_cost, or cost_ratio.")
    if "cost_ratio" in given and (len(given) > 1 or has_row_costs):
        raise InputError("Give cost_ratio, or fp_cost and fn_cost, but not both.")
    miss = given.get("cost_ratio", given.get("fn_cost", 1))
    others = {name: float(value) for name, value in of_right.items()}
    cost = Cost(float(given.get("fp_cost", 1)), float(miss), has_row_costs, **others)
    for net, wrong, right in zip(
        cost.net, ("fp_cost", "fn_cost"), ("tn_cost", "tp_cost"), strict=True
    ):
        if net <= 0:
            raise InputError(
                f"{wrong} ({getattr(cost, wrong):g}) must exceed {right} "
                f"({getattr(cost, right) or 0:g}), "
                "or one decision is never the worse. A gain is a negative cost."
            )
    return cost


def _read_grid(values: ArrayLike, scale: Scale) -> Floats:
    grid = as_floats(values, "grid")
    if grid.ndim != 1 or not 0 < len(grid) <= MAX_GRID or not np.isfinite(grid).all():
        raise InputError(f"grid must be a list of 1 to {MAX_GRID:,} finite thresholds.")
    for end in (grid.min(), grid.max()):
        checked_threshold(float(end), scale)
    return np.unique(grid)


def chooser(
    goal: Goal, split: HoldOut, request: Request, source: Source, validation: Source | None = None
) -> Callable[[str], ThresholdChoice]:
    """What chooses a threshold by either method, from the same evidence.

    `split` holds these sources' rows as they are; costs by row take another look at them.
    """
    rows = split.evidence
    objective = settled(goal.objective, source, rows, split.training)
    if isinstance(objective, Cost) and objective.by_row:
        view = partial(weighted_by_cost, objective.fp_cost, objective.fn_cost)
        evidence = gather(viewed(source, view), request)
        split = cross_fitting(evidence)
        if validation is not None:
            split = HoldOut(evidence, gather(viewed(validation, view), request))
    rule = replace(goal, objective=objective).rule
    return lambda method: ThresholdChoice(
        rule(method).for_rows(split.training), split, rows, goal.current, goal.is_default
    )


def settled(objective: Objective, source: Source, rows: Evidence, training: Evidence) -> Objective:
    """With a number of alerts as a share of the training rows, and costs by row as their means."""
    if isinstance(objective, Cost) and objective.by_row:
        means = with_mean_costs(objective, source, rows)
        if not (means.fp_cost and means.fn_cost):
            raise InputError(
                "Every false alarm, or every miss, costs nothing: there is no trade-off."
            )
        return means
    count = training.all_decided.cells.rows.sum()
    within = objective.within and tuple(_as_share(limit, count) for limit in objective.within)
    return replace(_as_share(objective, count), within=within)


def _as_share[Aim: Objective](objective: Aim, rows: float) -> Aim:
    if (
        isinstance(objective, Constraint)
        and objective.rate == "alert_rate"
        and objective.limit >= 1
    ):
        return replace(objective, limit=float(min(objective.limit / rows, 1)))
    return objective


def with_mean_costs(costs: Cost, source: Source, rows: Evidence) -> Cost:
    if not costs.by_row:
        return costs
    totals = np.sum(list(source.map_chunks(_cost_totals)), axis=0)
    means = ratio(totals, (rows.tally.total_non_events, rows.tally.total_events))
    fp_cost, fn_cost = np.where(np.isnan(means), (costs.fp_cost, costs.fn_cost), means)
    return Cost(float(fp_cost), float(fn_cost), by_row=True)


def _cost_totals(sample: Sample) -> Floats:
    mass = 1.0 if sample.mass is None else sample.mass
    sides = (sample.fp_costs, ~sample.events), (sample.fn_costs, sample.events)
    totals = np.full(2, np.nan)
    for place, (costs, rows) in enumerate(sides):
        if costs is not None:
            weights: Floats = np.where(rows, mass, 0.0)
            totals[place] = costs @ weights
    return totals


def goal_of_policy(stored: Mapping[str, Any]) -> GoalOptions:
    """The options that a policy's recorded objective stands for."""
    name, within = stored.get("name"), stored.get("within")
    limits = [stored, *(within if isinstance(within, list) else ())]
    limits = [
        each for each in limits if isinstance(each, Mapping) and each.get("name") in list(_LIMITS)
    ]
    options: dict[str, Any] = {each["name"]: each.get("limit") for each in limits}
    options["assurance"] = limits[0].get("assurance") if limits else None
    if name == "cost":
        options |= {key: stored.get(key) for key in ("fp_cost", "fn_cost", "tp_cost", "tn_cost")}
    return GoalOptions("youden" if name == "youden" else None, stored.get("beta"), **options)
