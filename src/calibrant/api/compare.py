"""`compare`: which of several models is better on the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from numpy.typing import ArrayLike

from calibrant.api.inputs import DataOptions, check_options, goal_in, open_rows
from calibrant.api.result import FinishedResult
from calibrant.auditing.comparison import Terms, run_comparison
from calibrant.errors import InputError
from calibrant.evidence.groupings import named_columns
from calibrant.evidence.resampling import Resampling
from calibrant.policy.policy import checked_threshold
from calibrant.report.terminal.comparison import comparison_text
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.reliability.bins import Binning


class Comparison(FinishedResult):
    """A comparison's findings. Print it, or take `to_dict()`, `to_json()` or `to_html()`."""

    @property
    def winner(self) -> str | None:
        """The name of the model that beats all others, or None if that cannot be told."""
        name: str | None = self._findings["winner"]
        return name

    def __str__(self) -> str:
        return comparison_text(self._findings)


def compare(
    y_true: Any,
    y_scores: Mapping[str, Any] | Sequence[str],
    *,
    threshold: float | Mapping[str, float] | None = None,
    fp_cost: ArrayLike | None = None,
    fn_cost: ArrayLike | None = None,
    cost_ratio: float | None = None,
    tolerance: float = 0.1,
    n_bins: int = 10,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    **options: Unpack[DataOptions],
) -> Comparison:
    """Paired differences in Brier score, log loss, ROC AUC, ECE and cost, and which model wins.

    The winner is judged by cost if costs are given, else by Brier score, and for raw scores by AUC.

    y_scores: each model's name and scores; with `data=`, a list of columns will do.
    threshold: one for all, or one for each name; by default, the break-even risk of the costs.

    >>> from calibrant import compare, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> compare("default", ["pd", "challenger_pd"], data=loans).winner
    'challenger_pd'
    """
    check_options("compare", options, DataOptions)
    if options.get("data") is not None and isinstance(y_scores, list | tuple):
        y_scores = {name: name for name in y_scores}
    if not (isinstance(y_scores, Mapping) or hasattr(y_scores, "columns")):
        raise InputError("y_scores must map each model's name to its scores.")
    models = named_columns(y_scores)
    priced = {"fp_cost": fp_cost, "fn_cost": fn_cost, "cost_ratio": cost_ratio}
    costs, scale = goal_in(priced).objective, options.get("scale") or "probability"
    thresholds = None
    if threshold is not None:
        given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(models, threshold)
        by_name = {str(name): each for name, each in given.items()}
        thresholds = [checked_threshold(by_name.get(name), scale) for name in models]
    elif isinstance(costs, Cost) and (costs.by_row or scale == "raw"):
        raise InputError("With costs by row, or with raw scores, costs need a threshold.")
    terms = Terms(
        list(models),
        costs if isinstance(costs, Cost) else None,
        thresholds,
        tolerance,
        Binning(n_bins),
        Resampling(n_resamples, confidence, random_state),
    )
    with open_rows(y_true, models, {**options, **priced}, are_rivals=True) as rows:
        return Comparison(run_comparison(rows.binary, terms, rows.about))
