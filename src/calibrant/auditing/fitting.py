"""From rows, or from what is known of a model's training, to a policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from calibrant.auditing.cautions import wrong_direction
from calibrant.auditing.description import identify
from calibrant.auditing.goal import SEARCH_RESOLUTION, Goal, chooser, settled
from calibrant.documents import Document, plain
from calibrant.errors import InputError, require_choice
from calibrant.evidence.counting import count
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Resampling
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


def fit_map(
    source: Source, method: str, reading: CalibrationMap | None, warn: Callable[[str], None]
) -> CalibrationMap:
    """With a `reading`, the fit starts from its probabilities and corrects what remains.

    Probabilities that fall with the outcome have a right map, the flat one. Raw scores that do
    only lack their direction.
    """
    require_choice("method", method, CALIBRATORS)
    intake = source.first_chunk().intake
    if intake.event_column == 0 and len(intake.columns) != 2:
        raise InputError(
            "The event is the first of two unnamed columns, where it is usually the second, so the "
            "map would be easy to misuse. Fit it on the event's column alone, or name the columns."
        )
    if reading and method == "none":
        return replace(reading, intake=intake)
    tally = tally_of(through(source, reading))
    if sentence := wrong_direction(replace(tally, form=source.first_chunk().form)):
        (refuse_direction if source.first_chunk().scale == "raw" else warn)(sentence)
    fitted = CALIBRATORS[method](tally)
    return replace(compose(reading, fitted) if reading else fitted, intake=intake)


class WrongDirectionError(InputError):
    """No threshold on these scores flags the risky rows."""


def refuse_direction(sentence: str | None) -> None:
    if sentence:
        raise WrongDirectionError(sentence)


def choose(
    source: Source, goal: Goal, method: str, resampling: Resampling, digests: bool = False
) -> ThresholdChoice:
    require_choice("method", method, METHODS)
    resolution = SEARCH_RESOLUTION if goal.grid is None else 0
    request = Request(resampling, goal.edges, resolution=resolution, digests=digests)
    evidence = gather(source, request)
    if not evidence.tally.has_both_outcomes:
        raise InputError("Only one outcome occurs, so there is no threshold to choose.")
    refuse_direction(wrong_direction(evidence.tally))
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
    calibration = fit_map(source, recipe.method, recipe.reading, refuse_direction)
    goal = recipe.goal
    if goal.current is not None:
        request = Request(recipe.resampling, digests=True)
        evidence, threshold, chosen = gather(source, request), goal.current, None
        refuse_direction(wrong_direction(evidence.tally))
        objective = settled(goal.objective, source, evidence, evidence)
    else:
        chosen = choose(source, goal, recipe.threshold_method, recipe.resampling, digests=True)
        evidence, threshold, objective = chosen.rows, chosen.threshold.value, chosen.rule.objective
    provenance = {
        "data": identify(evidence, about),
        "settings": vars(recipe.resampling),
        "threshold_choice": chosen,
    }
    return Policy(calibration, threshold, objective.to_dict(), plain(provenance))


def policy_without_outcomes(reading: CalibrationMap, goal: Goal, about: Document) -> Policy:
    """The threshold is the one given, or where the map reaches the break-even risk of the costs."""
    costs, threshold = goal.objective, goal.current
    if threshold is None:
        if not isinstance(costs, Cost):
            raise InputError(f"Without outcomes, {costs.name} cannot set a threshold; give costs.")
        risk = np.array([costs.break_even_risk])
        threshold = float(goal.form.stated(reading.lowest_scores(risk)[0]))
    return Policy(reading, threshold, costs.to_dict(), plain({"data": about}))
