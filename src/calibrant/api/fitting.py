"""`recalibrate`, `choose_threshold` and `fit_policy`: the fixes, apart and as one policy."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.arguments import names_in
from calibrant.api.call import Call
from calibrant.api.documenting import public
from calibrant.api.inputs import open_rows, warn, warn_of
from calibrant.api.options import Classes, Labels, PerRow, Seed
from calibrant.api.training import Loss
from calibrant.errors import InputError, refuse_unused
from calibrant.evidence.resampling import Resampling
from calibrant.outcomes.binary import choose
from calibrant.outcomes.policies import PolicyOptions, Recipe, without_outcomes
from calibrant.policy.costs import COSTS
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


def _require_no_fit(method: str) -> None:
    if method not in ("auto", "none"):
        raise InputError(f"The method {method!r} needs outcomes.")


def _without_outcomes(call: Call, method: str) -> CalibrationMap:
    """The scores may be named, for `apply` to find them by."""
    if (known := call.training.map(call.conventions.scale)) is None:
        raise InputError(
            "A map needs outcomes, or else what is known of the model's training: trained_with, "
            "prevalence, negatives_kept or class_weight."
        )
    _require_no_fit(method)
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
    objective: str | Callable[..., float] | None = None,
    beta: float | None = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    tp_cost: float | None = None,
    tn_cost: float | None = None,
    cost_ratio: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    min_specificity: float | None = None,
    max_alerts: float | None = None,
    assurance: float | None = None,
    grid: ArrayLike | None = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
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
    """The best threshold for an objective, costs or limits, and how sure that is.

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
    features: PerRow = None,
    categorical: str | Sequence[str] | None = None,
    date_order: str | None = None,
    review_cost: float | None = None,
    max_review: float | None = None,
    target_rate: float | None = None,
    grades: int | Mapping[str, float] | None = None,
    objective: str | Callable[..., float] | None = None,
    beta: float | None = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    tp_cost: float | None = None,
    tn_cost: float | None = None,
    cost_ratio: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    min_specificity: float | None = None,
    max_alerts: float | None = None,
    assurance: float | None = None,
    grid: ArrayLike | None = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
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
    fp_cost, fn_cost: what a false alarm and a miss cost; 1 if left out. If one varies by row, the
        policy decides by each row's expected costs, and needs them whenever it decides. With
        `threshold`, `grid` or the "empirical" method it keeps one cut.
    features: columns of numbers, names or dates (a frame or a mapping), by which to repair the
        map if that gains out of sample. Such a policy needs them as `data` whenever it is used,
        and its thresholds are on the repaired probability.
    categorical: the features whose values are names, although they look like numbers or dates.
    date_order: "dmy", "mdy" or "ymd", for a feature's dates such as 01/02/24.
    review_cost, max_review: what it costs to have a person decide a row, and the largest share of
        rows to send to one. Either gives a review band; see the policy's `action`.
    target_rate: move the probabilities so that their mean on these rows is this, such as a long-run
        default rate. It needs no outcomes.
    grades: each grade's upper bound of probability, as in {"A": 0.01, "B": 0.05, "C": 1}, or a
        number of grades to choose; see the policy's `grade`.

    >>> from calibrant import fit_policy, simulated_portfolio
    >>> policy = fit_policy("default", "pd", data=simulated_portfolio(), cost_ratio=4)
    >>> round(policy.probability(policy.threshold), 3)
    0.2
    """
    call = Call(locals())
    aim, training, scale = call.aim, call.training, call.conventions.scale
    choosing = call.changed(fit_policy, "threshold_method", "n_resamples", "confidence")
    options = PolicyOptions(review_cost, max_review, target_rate, grades).checked()
    of_one_score, told = aim._asdict() | training._asdict() | choosing, training.told(pos_label)
    if y_true is None:
        by_row = {name: varies_by_row(getattr(aim, name)) for name in COSTS}
        refuse_unused(
            "without outcomes",
            time=time,
            features=features is not None,
            grid=grid,
            cost_matrix=cost_matrix,
            **choosing,
            **by_row,
        )
    elif threshold is not None:
        refuse_unused("where the threshold is given", grid=grid, **choosing)
    if y_true is None or options.reviews:
        aim = aim.or_else(GoalOptions(cost_ratio=1.0))
    if features is not None and (scale != "probability" or reverse):
        reason = "with features, unless the scores are probabilities, as a repair's are"
        refuse_unused(reason, threshold=threshold, grid=grid)
    goal = read_goal(aim, threshold, scale, reverse)
    resampling = Resampling(n_resamples, confidence, random_state)
    in_use, columns = training.map(scale), _cost_columns(call)
    recipe = Recipe(
        method, in_use, threshold_method, goal, cost_matrix, resampling, told, options, columns
    )
    if y_true is None and not (options.target_rate or options.max_review):
        return without_outcomes(_without_outcomes(call, method), recipe, told.to_dict())
    if y_true is None:
        _require_no_fit(method)
        if y_score is None:
            raise InputError("target_rate and max_review need the scores of some rows.")
    optional = ["y_true"] if y_true is None else []
    with open_rows(call.given, call.conventions, call.origin, optional=optional) as found:
        found.outcomes.refuse_unused(cost_matrix, threshold=threshold, **of_one_score)
        return found.outcomes.fit_policy(recipe, found.about)


def _cost_columns(call: Call) -> dict[str, str]:
    """The costs that were given by name. A Series keeps its name through arithmetic, so that of
    `exposure * 0.45` would have `apply` and SQL decide by the exposure itself."""
    costs = {role: getattr(call.given, role) for role in COSTS}
    return {role: name for role, name in costs.items() if isinstance(name, str)}
