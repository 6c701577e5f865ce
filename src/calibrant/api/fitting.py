"""`recalibrate`, `choose_threshold` and `fit_policy`: the fixes, apart and as one policy."""

from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.arguments import names_in
from calibrant.api.call import Call
from calibrant.api.documenting import public
from calibrant.api.inputs import open_rows, warn, warn_of
from calibrant.api.options import Classes, PerRow, Seed
from calibrant.api.training import Loss
from calibrant.errors import InputError, refuse_unused
from calibrant.evidence.resampling import Resampling
from calibrant.outcomes.binary import choose, policy_without_outcomes
from calibrant.outcomes.kind import Recipe
from calibrant.policy.intake import Intake
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.policy import AnyPolicy
from calibrant.policy.scales import Scale
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.goal import GoalOptions, read_goal, varies_by_row


@public
def recalibrate(
    y_true: PerRow = None,
    y_score: PerRow = None,
    method: str = "auto",
    *,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
    classes: Classes = None,
    trained_with: Loss | None = None,
    prevalence: Sequence[float] | None = None,
    negatives_kept: float | None = None,
    class_weight: Mapping[int, float] | None = None,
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
) -> CalibrationMap | Any:
    """A map from scores to probabilities; call it on scores. For many classes it is a softmax.

    What is known of the model's training needs no outcomes; with outcomes, the fit corrects what
    that leaves.

    method: "auto", "none", "shift", "temperature", "platt", "beta", "spline", "isotonic" or
        "venn_abers"; for many classes "auto", "none", "temperature", "vector" or "matrix".

    >>> from calibrant import recalibrate
    >>> g = recalibrate([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4, method="platt")
    >>> g([0.1, 0.9]).round(2).tolist()
    [0.25, 0.75]
    >>> recalibrate(negatives_kept=0.1)([0.5]).round(3).tolist()
    [0.091]
    """
    call = Call(locals())
    if y_true is None:
        return _without_outcomes(call, method)
    known = call.training.map(call.conventions.scale)
    with open_rows(call.given, call.conventions, call.origin) as found:
        warn_of(found.outcomes)
        found.outcomes.refuse_unused(**call.training._asdict())
        return found.outcomes.fit_map(method, known, lambda caution: warn(caution.sentence))


def _without_outcomes(call: Call, method: str) -> CalibrationMap:
    """The scores may be named, for `apply` to find them by."""
    if (known := call.training.map(call.conventions.scale)) is None:
        raise InputError(
            "A map needs outcomes, or else what is known of the model's training: trained_with, "
            "prevalence, negatives_kept or class_weight."
        )
    if method not in ("auto", "none"):
        raise InputError(f"The method {method!r} needs outcomes.")
    of_values = call.values._replace(scale=None, reverse=False)
    of_rows = call.given._asdict() | of_values._asdict() | call.origin._asdict()
    names = of_rows.pop("y_score")
    for cost in ("fp_cost", "fn_cost"):
        of_rows[cost] = varies_by_row(of_rows[cost])
    is_named = isinstance(names, str) or (isinstance(names, list) and {*map(type, names)} == {str})
    refuse_unused("without outcomes", y_score=None if is_named else names, **of_rows)
    columns = names_in(names, "y_score") if is_named else ()
    if len(columns) > 1:
        raise InputError("Without outcomes, name the event's column of scores alone.")
    return replace(known, intake=Intake(columns, reverse=bool(call.values.reverse)))


@public
def choose_threshold(
    y_true: PerRow,
    y_score: PerRow,
    *,
    method: str = "smooth",
    current: float | None = None,
    objective: str | None = None,
    beta: float | None = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    cost_ratio: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_alerts: float | None = None,
    assurance: float | None = None,
    grid: ArrayLike | None = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
    n_resamples: int = 1000,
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
) -> ThresholdChoice:
    """The best threshold for an objective, costs or a constraint, and how sure that is.

    method: "smooth" optimises the objective that the calibration map expects; "empirical" is the
        plain argmax on these rows.
    current: the threshold in use, for the result's `regret`.

    >>> from calibrant import choose_threshold
    >>> choice = choose_threshold([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.8], method="empirical")
    >>> choice.threshold.value, choice.in_sample
    (0.6, 1.0)
    """
    call = Call(locals())
    goal = read_goal(call.aim, current, call.conventions.scale, reverse)
    resampling = Resampling(n_resamples, confidence, random_state)
    with open_rows(call.given, call.conventions, call.origin) as found:
        warn_of(found.outcomes)
        return choose(found.outcomes.binary, goal, method, resampling)


@public
def fit_policy(
    y_true: PerRow = None,
    y_score: PerRow = None,
    *,
    method: str = "auto",
    threshold: float | None = None,
    threshold_method: str = "smooth",
    objective: str | None = None,
    beta: float | None = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    cost_ratio: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_alerts: float | None = None,
    assurance: float | None = None,
    grid: ArrayLike | None = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
    classes: Classes = None,
    cost_matrix: ArrayLike | None = None,
    trained_with: Loss | None = None,
    prevalence: Sequence[float] | None = None,
    negatives_kept: float | None = None,
    class_weight: Mapping[int, float] | None = None,
    n_resamples: int = 1000,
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
) -> AnyPolicy:
    """`recalibrate` and `choose_threshold` in one, as a policy to save and deploy.

    method, threshold_method: the `method` of each of the two.
    threshold: keep this one instead of choosing; the goal is then kept for audits of the policy.
        Without outcomes and without it, the threshold is where the map reaches the break-even
        risk of the costs, which are equal by default.

    >>> from calibrant import fit_policy, simulated_portfolio
    >>> policy = fit_policy("default", "pd", data=simulated_portfolio(), cost_ratio=4)
    >>> round(policy.probability(policy.threshold), 3)
    0.2
    """
    call = Call(locals())
    aim, training, scale = call.aim, call.training, call.conventions.scale
    choosing = call.changed(fit_policy, "threshold_method", "n_resamples", "confidence")
    if y_true is None:
        known = _without_outcomes(call, method)
        refuse_unused("without outcomes", grid=grid, cost_matrix=cost_matrix, **choosing)
        goal = read_goal(aim.or_else(GoalOptions(cost_ratio=1.0)), threshold, scale, reverse)
        return policy_without_outcomes(known, goal, training.told(pos_label))
    in_use, told = training.map(scale), training.told(pos_label)
    if threshold is not None:
        refuse_unused("where the threshold is given", grid=grid, **choosing)
    goal = read_goal(aim, threshold, scale, reverse)
    resampling = Resampling(n_resamples, confidence, random_state)
    recipe = Recipe(method, in_use, threshold_method, goal, cost_matrix, resampling, told)
    with open_rows(call.given, call.conventions, call.origin) as found:
        of_one_score = aim._asdict() | training._asdict() | choosing
        found.outcomes.refuse_unused(cost_matrix, threshold=threshold, **of_one_score)
        return found.outcomes.fit_policy(recipe, found.about)
