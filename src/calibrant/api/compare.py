"""`compare`: which of several models is better on the same rows."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.arguments import Rivals, names_in
from calibrant.api.call import Call
from calibrant.api.documenting import public
from calibrant.api.inputs import open_rows
from calibrant.api.options import TO_RAW_SCORES, Classes, Labels, PerRow, Seed
from calibrant.api.repeating import repeat_of
from calibrant.errors import InputError, listed, refuse_unused
from calibrant.evidence.resampling import Resampling
from calibrant.policy.names import frame_columns
from calibrant.policy.policy import checked_threshold
from calibrant.policy.scales import Scale
from calibrant.sections.comparison.result import Comparison, run_comparison
from calibrant.sections.comparison.study import ComparisonPlan
from calibrant.stats.decisions.goal import read_goal
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.reliability.limits import Limits


@public
def compare(
    y_true: PerRow,
    y_scores: Mapping[str, PerRow] | Sequence[str],
    *,
    threshold: float | Mapping[str, float] | None = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    cost_ratio: float | None = None,
    classes: Classes = None,
    cost_matrix: ArrayLike | None = None,
    tolerance: float = 0.1,
    n_bins: int = 10,
    scale: Scale = "probability",
    reverse: bool | Collection[str] = False,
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
) -> Comparison:
    """Paired differences in Brier score, log loss, ROC AUC, ECE and cost, and which model wins.

    The winner is judged by cost if costs are given, else by Brier score, and for raw scores by AUC.

    y_scores: each model's name and scores; with `data=`, a list of columns will do. For many
        classes, each model has a column for each class.
    threshold: one for all, or one for each name; by default, the break-even risk of the costs.
    fp_cost, fn_cost, cost_ratio: what a false alarm and a miss cost, or the second over the first.
    tolerance, n_bins: of each model's verdict, and of its ECE.
    reverse: for all models, or the names of those in which low means risky.

    >>> from calibrant import compare, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> compare("default", ["pd", "challenger_pd"], data=loans).winner
    'challenger_pd'
    """
    models = _rivals(y_scores, data is not None)
    call = Call(locals() | {"y_score": models}, list(models))
    conventions, is_raw = call.conventions, scale == "raw"
    costs = read_goal(call.aim, None, conventions.scale, False).objective
    if is_raw:
        refuse_unused(TO_RAW_SCORES, **call.changed(compare, "tolerance", "n_bins"))
    if threshold is None and isinstance(costs, Cost) and (costs.by_row or is_raw):
        raise InputError("With costs by row, or with raw scores, costs need a threshold.")
    is_mixed = 0 < len(conventions.reversed_models) < len(models)
    if is_mixed and not isinstance(threshold, Mapping | None):
        raise InputError("Models that run in different directions need a threshold each.")
    plan = ComparisonPlan(
        list(models),
        costs if isinstance(costs, Cost) else None,
        cost_matrix,
        None if threshold is None else _thresholds(threshold, list(models), conventions.scale),
        Limits(tolerance),
        Binning(n_bins),
        Resampling(n_resamples, confidence, random_state),
    )
    with open_rows(call.given, conventions, call.origin) as found:
        found.outcomes.refuse_unused(cost_matrix, threshold=threshold, **call.aim._asdict())
        stated = call.stated(compare) | {"random_state": plan.resampling.random_state}
        about = replace(found.about, repeat=repeat_of("compare", stated))
        return run_comparison(found.outcomes.rivals(plan, about))


def _rivals(y_scores: Any, has_data: bool) -> Rivals:
    models = frame_columns(y_scores)
    if models is None and has_data:
        models = [(name, name) for name in names_in(y_scores, "y_scores")]
    if models is None:
        raise InputError("y_scores must map each model's name to its scores.")
    if len(dict(models)) < len(models):
        raise InputError("Two of the models have the same name.")
    return Rivals(models)


def _thresholds(threshold: Any, names: list[str], scale: Scale) -> list[float]:
    given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
    by_name = {str(name): each for name, each in given.items()}
    if set(by_name) != set(names):
        raise InputError(f"threshold must name each of {listed(names)}; got {listed(by_name)}.")
    return [checked_threshold(by_name[name], scale) for name in names]
