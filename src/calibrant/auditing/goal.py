"""What the user wants of a threshold, and the evidence that choosing one takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from calibrant.errors import InputError, require_between, require_choice
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.reading import MAX_AMOUNT
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, viewed, weighted_by_cost
from calibrant.policy.scales import Floats
from calibrant.policy.scores import as_floats
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.objectives import Constraint, Cost, FBeta, Objective, Youden
from calibrant.stats.decisions.thresholds import Rule
from calibrant.stats.held_out import Trial, cross_fitting

OBJECTIVES = ("f1", "fbeta", "youden", "cost")
MAX_GRID = 2000
# Quantiles of each outcome at which an empirical optimum is sought in resamples.
SEARCH_RESOLUTION = 96


class GoalOptions(TypedDict, total=False):
    """What a threshold is for. Give an objective, costs or one constraint; the default is F1.

    objective: "f1", "fbeta" (with `beta`), "youden" or "cost".
    fp_cost, fn_cost: what a false alarm and a miss cost, as numbers or one a row; 1 if left out.
    cost_ratio: the cost of a miss, in false alarms.
    min_recall, min_precision: the least that is acceptable.
    max_alerts: the most rows to flag, as a share (below 1) or a number of these rows.
    assurance: the confidence with which the constraint is to hold on new rows.
    grid: the thresholds to choose among; by default, all.
    """

    objective: str | None
    beta: float | None
    fp_cost: ArrayLike | None
    fn_cost: ArrayLike | None
    cost_ratio: float | None
    min_recall: float | None
    min_precision: float | None
    max_alerts: float | None
    assurance: float | None
    grid: ArrayLike | None


@dataclass(frozen=True, eq=False)
class Goal:
    """`current` is the threshold in use, if there is one."""

    objective: Objective
    grid: Floats | None = None
    current: float | None = None

    @property
    def edges(self) -> Floats:
        given = (self.grid, self.current)
        return np.hstack([np.empty(0), *(each for each in given if each is not None)])


def read_goal(options: GoalOptions, has_row_costs: bool = False) -> Goal:
    """Costs by row travel with the rows, so `options` holds only those that are constant."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    named, grid, assurance = (given.pop(key, None) for key in ("objective", "grid", "assurance"))
    kinds = {"cost" if "cost" in name else "fbeta" if name == "beta" else name for name in given}
    if named is not None:
        require_choice("objective", named, OBJECTIVES)
    kinds |= {kind for kind in (named, "cost" * has_row_costs) if kind}
    if len(kinds) > 1:
        raise InputError(f"A threshold has one goal; got {' and '.join(sorted(kinds))}.")
    kind = kinds.pop() if kinds else "f1"
    objective = _objective(kind, given, has_row_costs)
    if assurance is not None:
        require_between("assurance", assurance, 0.5, 0.9999)
        if not isinstance(objective, Constraint):
            raise InputError("assurance goes with min_recall, min_precision or max_alerts.")
        objective = replace(objective, assurance=float(assurance))
    return Goal(objective, None if grid is None else _read_grid(grid))


def _objective(kind: str, given: dict[str, Any], has_row_costs: bool) -> Objective:
    for name, value in given.items():
        require_between(name, value, 1e-15, 1 if name.startswith("min_") else MAX_AMOUNT)
    if kind == "cost":
        if not (given or has_row_costs):
            raise InputError("The cost objective needs fp_cost and fn_cost, or cost_ratio.")
        if "cost_ratio" in given and (len(given) > 1 or has_row_costs):
            raise InputError("Give cost_ratio, or fp_cost and fn_cost, but not both.")
        miss = given.get("cost_ratio", given.get("fn_cost", 1))
        return Cost(float(given.get("fp_cost", 1)), float(miss), has_row_costs)
    if kind == "youden":
        return Youden()
    if kind in ("f1", "fbeta"):
        if kind == "fbeta" and not given:
            raise InputError(
                "The fbeta objective needs beta: how many times recall outweighs precision."
            )
        return FBeta(float(given.get("beta", 1)))
    return Constraint("alert_rate" if kind == "max_alerts" else kind[4:], float(given[kind]))


def _read_grid(values: ArrayLike) -> Floats:
    grid = as_floats(values, "grid")
    if grid.ndim != 1 or not 0 < len(grid) <= MAX_GRID or not np.isfinite(grid).all():
        raise InputError(f"grid must be a list of 1 to {MAX_GRID:,} finite thresholds.")
    return np.unique(grid)


@dataclass(frozen=True, eq=False)
class Chooser:
    """Chooses thresholds for one goal, by either method, from the same evidence."""

    goal: Goal
    trial: Trial
    rows: Evidence

    def __call__(self, method: str) -> ThresholdChoice:
        rule = Rule(self.goal.objective, method, self.goal.grid)
        return ThresholdChoice(rule, self.trial, self.rows, self.goal.current)


def chooser(
    goal: Goal, trial: Trial, request: Request, source: Source, validation: Source | None = None
) -> Chooser:
    """`trial` holds these sources' rows as they are; costs by row take another look at them."""
    objective, rows = goal.objective, trial.evidence
    if (
        isinstance(objective, Constraint)
        and objective.rate == "alert_rate"
        and objective.limit >= 1
    ):
        share = min(objective.limit / trial.training.tally.rows.sum(), 1)
        goal = replace(goal, objective=replace(objective, limit=float(share)))
    if isinstance(objective, Cost) and objective.by_row:
        usual = _mean_costs(source, rows, objective)
        view = partial(weighted_by_cost, usual.fp_cost, usual.fn_cost)
        evidence = gather(viewed(source, view), request)
        trial = cross_fitting(evidence)
        if validation is not None:
            trial = Trial(evidence, gather(viewed(validation, view), request))
        goal = replace(goal, objective=usual)
    return Chooser(goal, trial, rows)


def _mean_costs(source: Source, rows: Evidence, constants: Cost) -> Cost:
    totals = np.sum(list(source.map_chunks(_cost_totals)), axis=0)
    means = totals / (rows.tally.total_non_events, rows.tally.total_events)
    if (means == 0).any():
        raise InputError("Every false alarm, or every miss, costs nothing: there is no trade-off.")
    fp_cost, fn_cost = np.where(np.isnan(means), (constants.fp_cost, constants.fn_cost), means)
    return Cost(float(fp_cost), float(fn_cost), by_row=True)


def _cost_totals(sample: Sample) -> Floats:
    mass = 1.0 if sample.mass is None else sample.mass
    sides = (sample.fp_costs, ~sample.events), (sample.fn_costs, sample.events)
    return np.array([np.nan if costs is None else costs @ (rows * mass) for costs, rows in sides])


def goal_of_policy(stored: Mapping[str, Any]) -> GoalOptions:
    """The options that a policy's recorded objective stands for."""
    name = stored.get("name")
    if name == "cost":
        return {"fp_cost": stored.get("fp_cost"), "fn_cost": stored.get("fn_cost")}
    if name in ("min_recall", "min_precision", "max_alerts"):
        options: GoalOptions = {"assurance": stored.get("assurance")}
        options[name] = stored.get("limit")  # type: ignore[literal-required]
        return options
    return {"objective": "youden"} if name == "youden" else {"beta": stored.get("beta")}
