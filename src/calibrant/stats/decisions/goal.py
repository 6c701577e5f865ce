"""What the user wants of a threshold, and the evidence that choosing one takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from calibrant.columns.numbers import MAX_AMOUNT
from calibrant.errors import InputError, require_between, require_choice
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, viewed, weighted_by_cost
from calibrant.evidence.tally import ratio
from calibrant.policy.forms import PLAIN, ScoreForm
from calibrant.policy.policy import checked_threshold
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import as_floats
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.objectives import Constraint, Cost, FBeta, Objective, Youden
from calibrant.stats.decisions.thresholds import Rule
from calibrant.stats.held_out import HoldOut, cross_fitting

OBJECTIVES = ("f1", "fbeta", "youden", "cost")
MAX_GRID = 2000
# Quantiles of each outcome at which an empirical optimum is sought in resamples.
SEARCH_RESOLUTION = 96


class GoalOptions(NamedTuple):
    """What a threshold is for, as the user says it: an objective, costs or one constraint."""

    objective: str | None = None
    beta: float | None = None
    fp_cost: ArrayLike | None = None
    fn_cost: ArrayLike | None = None
    cost_ratio: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    max_alerts: float | None = None
    assurance: float | None = None
    grid: ArrayLike | None = None

    def or_else(self, fallback: "GoalOptions") -> "GoalOptions":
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
        return Rule(self.objective, method, cuts)


def varies_by_row(cost: object) -> bool:
    """A column of costs, or its name."""
    return hasattr(cost, "__len__") and getattr(cost, "ndim", 1) > 0


def read_goal(options: GoalOptions, current: float | None, scale: Scale, reverse: bool) -> Goal:
    """Costs by row travel with the rows, so the goal keeps only those that are constant."""
    given = {name: value for name, value in options._asdict().items() if value is not None}
    by_row = [given.pop(key) for key in ("fp_cost", "fn_cost") if varies_by_row(given.get(key))]
    named, grid, assurance = (given.pop(key, None) for key in ("objective", "grid", "assurance"))
    kinds = {"cost" if "cost" in name else "fbeta" if name == "beta" else name for name in given}
    if named is not None:
        require_choice("objective", named, OBJECTIVES)
    kinds |= {kind for kind in (named, "cost" * bool(by_row)) if kind}
    if len(kinds) > 1:
        raise InputError(f"A threshold has one goal; got {' and '.join(sorted(kinds))}.")
    objective = _objective(min(kinds, default="f1"), given, bool(by_row))
    if assurance is not None:
        require_between("assurance", assurance, 0.5, 0.9999)
        if not isinstance(objective, Constraint):
            raise InputError("assurance goes with min_recall, min_precision or max_alerts.")
        objective = replace(objective, assurance=float(assurance))
    return Goal(
        objective,
        None if grid is None else _read_grid(grid, scale),
        None if current is None else checked_threshold(current, scale),
        ScoreForm.of(scale, reverse),
        is_default=not kinds,
    )


def _objective(kind: str, given: Mapping[str, float], has_row_costs: bool) -> Objective:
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
        rule(method).under_clusters(split.training), split, rows, goal.current, goal.is_default
    )


def settled(objective: Objective, source: Source, rows: Evidence, training: Evidence) -> Objective:
    """With a number of alerts as a share of the training rows, and costs by row as their means."""
    if isinstance(objective, Cost) and objective.by_row:
        return _mean_costs(source, rows, objective)
    if (
        isinstance(objective, Constraint)
        and objective.name == "max_alerts"
        and objective.limit >= 1
    ):
        return replace(objective, limit=float(min(objective.limit / training.tally.rows.sum(), 1)))
    return objective


def _mean_costs(source: Source, rows: Evidence, constants: Cost) -> Cost:
    totals = np.sum(list(source.map_chunks(_cost_totals)), axis=0)
    means = ratio(totals, (rows.tally.total_non_events, rows.tally.total_events))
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
        return GoalOptions(fp_cost=stored.get("fp_cost"), fn_cost=stored.get("fn_cost"))
    if name in ("min_recall", "min_precision", "max_alerts"):
        return GoalOptions(assurance=stored.get("assurance"), **{name: stored.get("limit")})
    return GoalOptions("youden") if name == "youden" else GoalOptions(beta=stored.get("beta"))
