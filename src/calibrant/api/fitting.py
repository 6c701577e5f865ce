"""`recalibrate`, `choose_threshold` and `fit_policy`: the fixes, apart and as one policy."""

from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from calibrant.api.inputs import DataOptions, DecisionOptions, check_options, goal_in, open_rows
from calibrant.api.training import TrainingOptions, known_map, recorded
from calibrant.auditing import fitting
from calibrant.auditing.multiclass import fit_multiclass_policy, fit_scaling
from calibrant.errors import InputError
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Resampling
from calibrant.policy.intake import Intake
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.multiclass import MulticlassPolicy, SoftmaxMap, checked_cost_matrix
from calibrant.policy.policy import Policy
from calibrant.stats.decisions.choice import ThresholdChoice


class MapOptions(DataOptions, TrainingOptions, total=False):
    """The options of `DataOptions` and `TrainingOptions`."""


class PolicyOptions(DecisionOptions, TrainingOptions, total=False):
    """The options of `DataOptions`, `GoalOptions` and `TrainingOptions`."""


def recalibrate(
    y_true: Any = None, y_score: Any = None, method: str = "auto", **options: Unpack[MapOptions]
) -> CalibrationMap | SoftmaxMap:
    """A map from scores to probabilities; call it on scores.

    method: "auto", "none", "shift", "temperature", "platt", "beta", "spline", "isotonic" or
        "venn_abers"; for many classes "auto", "none", "temperature", "vector" or "matrix".
    options: those of `MapOptions`. `trained_with`, `prevalence`, `negatives_kept` and
        `class_weight` need no outcomes; with outcomes, the fit corrects what they leave.

    >>> from calibrant import recalibrate
    >>> g = recalibrate([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4, method="platt")
    >>> g([0.1, 0.9]).round(2).tolist()
    [0.25, 0.75]
    >>> recalibrate(negatives_kept=0.1)([0.5]).round(3).tolist()
    [0.091]
    """
    check_options("recalibrate", options, MapOptions)
    reading = known_map(options)
    if y_true is None:
        return _without_outcomes(reading, method)
    with open_rows(y_true, y_score, options) as rows:
        if isinstance(rows.source, ClassSample) and reading is None:
            return fit_scaling(rows.source, method)
        return fitting.fit_map(rows.binary, method, reading)


def _without_outcomes(reading: CalibrationMap | None, method: str) -> CalibrationMap:
    if reading is None:
        raise InputError(
            "A map needs outcomes, or else what is known of the model's training: trained_with, "
            "prevalence, negatives_kept or class_weight."
        )
    if method not in ("auto", "none"):
        raise InputError(f"The method {method!r} needs outcomes.")
    return reading


def choose_threshold(
    y_true: Any,
    y_score: Any,
    *,
    method: str = "smooth",
    current: float | None = None,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    **options: Unpack[DecisionOptions],
) -> ThresholdChoice:
    """The best threshold for an objective, costs or a constraint, and how sure that is.

    method: "smooth" optimises the objective that the calibration map expects; "empirical" is the
        plain argmax on these rows.
    current: the threshold in use, for the result's `regret`.
    options: `objective="f1"`, `fp_cost`, `fn_cost`, `cost_ratio`, `min_recall` and the others of
        `GoalOptions`, and those of `DataOptions`.

    >>> from calibrant import choose_threshold
    >>> choice = choose_threshold([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.8], method="empirical")
    >>> choice.threshold.value, choice.in_sample
    (0.6, 1.0)
    """
    check_options("choose_threshold", options, DecisionOptions)
    goal, resampling = goal_in(options, current), Resampling(n_resamples, confidence, random_state)
    with open_rows(y_true, y_score, options) as rows:
        return fitting.choose(rows.binary, goal, method, resampling)


def fit_policy(
    y_true: Any = None,
    y_score: Any = None,
    *,
    method: str = "auto",
    threshold: float | None = None,
    threshold_method: str = "smooth",
    cost_matrix: ArrayLike | None = None,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    **options: Unpack[PolicyOptions],
) -> Policy | MulticlassPolicy:
    """`recalibrate` and `choose_threshold` in one, as a policy to save and deploy.

    threshold: keep this one instead of choosing. Without outcomes and without it, the threshold
        is where the map reaches the break-even risk of the costs, which are equal by default.
    cost_matrix: for many classes, the cost of each decision (column) under each truth (row).

    >>> from calibrant import fit_policy, simulated_portfolio
    >>> policy = fit_policy("default", "pd", data=simulated_portfolio(), cost_ratio=4)
    >>> round(policy.probability(policy.threshold), 3)
    0.2
    """
    check_options("fit_policy", options, PolicyOptions)
    reading = known_map(options)
    recipe = fitting.Recipe(
        method,
        reading,
        threshold_method,
        goal_in(options, threshold, {"cost_ratio": 1.0} if y_true is None else None),
        Resampling(n_resamples, confidence, random_state),
    )
    about = recorded(options)
    if y_true is None:
        if isinstance(y_score, list) and y_score and isinstance(y_score[0], str):
            about["columns"] = {"scores": y_score}
        return _named(
            fitting.policy_without_outcomes(_without_outcomes(reading, method), recipe, about)
        )
    with open_rows(y_true, y_score, options) as rows:
        if isinstance(rows.source, ClassSample) and reading is None and threshold is None:
            costs = checked_cost_matrix(cost_matrix, rows.source.classes)
            return _named(fit_multiclass_policy(rows.source, method, costs, rows.about))
        if cost_matrix is not None:
            raise InputError("cost_matrix is for many classes, and takes no threshold.")
        return _named(fitting.fit_policy(rows.binary, recipe, rows.about | about))


def _named(policy: Any) -> Policy | MulticlassPolicy:
    columns = policy.provenance["data"].get("columns", {}).get("scores", ())
    named: Policy = replace(policy, map=replace(policy.map, intake=Intake(tuple(columns))))
    return named
