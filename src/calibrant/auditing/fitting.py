"""From rows, or from what is known of a model's training, to a policy."""

import math
from dataclasses import dataclass

import numpy as np

from calibrant.auditing.description import describe
from calibrant.auditing.goal import SEARCH_RESOLUTION, Goal, chooser
from calibrant.documents import Document, plain
from calibrant.errors import InputError, require_choice
from calibrant.evidence.counting import count
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source, through
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import CalibrationMap, compose
from calibrant.policy.policy import Policy
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.decisions.thresholds import METHODS
from calibrant.stats.held_out import cross_fitting
from calibrant.stats.recalibration.calibrators import CALIBRATORS


def tally_of(source: Source) -> Tally:
    """The tally alone, knowing what its clusters cost if it has any."""
    rows = source.first_chunk()
    return (
        gather(source, Request()).tally
        if source.streams or rows.clusters is not None
        else count(rows)
    )


def fit_map(source: Source, method: str, reading: CalibrationMap | None) -> CalibrationMap:
    """With a `reading`, the fit starts from its probabilities and corrects what remains."""
    require_choice("method", method, CALIBRATORS)
    if source.first_chunk().event_column == 0:
        raise InputError(
            "The event is the first of the two score columns, and a map takes the second. Fit it "
            "on the event's column alone, and give it that column later too."
        )
    if reading and method == "none":
        return reading
    fitted = CALIBRATORS[method](tally_of(through(source, reading)))
    return compose(reading, fitted) if reading else fitted


def choose(source: Source, goal: Goal, method: str, resampling: Resampling) -> ThresholdChoice:
    require_choice("method", method, METHODS)
    request = Request(
        resampling, goal.edges, resolution=SEARCH_RESOLUTION if goal.grid is None else 0
    )
    evidence = gather(source, request)
    if not evidence.tally.has_both_outcomes:
        raise InputError("Only one outcome occurs, so there is no threshold to choose.")
    choice = chooser(goal, cross_fitting(evidence), request, source)(method)
    if math.isnan(choice.value):
        raise InputError(
            f"No threshold keeps {goal.objective.name} on these rows. Relax the limit, or its "
            "assurance if it has one."
        )
    return choice


@dataclass(frozen=True)
class Recipe:
    """How to make a policy. The goal's current threshold is kept, and otherwise one is chosen."""

    method: str
    reading: CalibrationMap | None
    threshold_method: str
    goal: Goal
    resampling: Resampling


def fit_policy(source: Source, recipe: Recipe, about: Document) -> Policy:
    calibration = fit_map(source, recipe.method, recipe.reading)
    if recipe.goal.current is not None:
        evidence: Evidence = gather(source, Request(recipe.resampling))
        threshold, objective, chosen = recipe.goal.current, recipe.goal.objective, None
    else:
        chosen = choose(source, recipe.goal, recipe.threshold_method, recipe.resampling)
        evidence, threshold, objective = chosen.rows, chosen.threshold.value, chosen.rule.objective
    provenance = {
        "data": describe(evidence) | about,
        "settings": vars(recipe.resampling),
        "threshold_choice": chosen,
    }
    return Policy(calibration, threshold, objective.to_dict(), plain(provenance))


def policy_without_outcomes(reading: CalibrationMap, recipe: Recipe, about: Document) -> Policy:
    """The threshold is the one given, or where the map reaches the break-even risk of the costs."""
    costs, threshold = recipe.goal.objective, recipe.goal.current
    if threshold is None:
        if not isinstance(costs, Cost) or costs.by_row:
            raise InputError(f"Without outcomes, {costs.name} cannot set a threshold; give costs.")
        risk = np.array([costs.break_even_risk])
        threshold = float(reading.lowest_scores(risk)[0])
    return Policy(reading, threshold, costs.to_dict(), plain({"data": about}))
