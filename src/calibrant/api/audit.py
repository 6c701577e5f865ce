"""`audit`: from outcomes and scores to a verdict that a person can act on."""

import datetime
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.arguments import names_in
from calibrant.api.call import Call
from calibrant.api.deployed import loaded, under_policy, with_features_of
from calibrant.api.documenting import public
from calibrant.api.holders import paths_in
from calibrant.api.inputs import open_rows
from calibrant.api.options import TO_RAW_SCORES, Classes, Labels, PerRow, Seed
from calibrant.api.other_rows import OtherRows
from calibrant.api.pricing import PRICES, charged, cost_columns, deciding_by, review_price
from calibrant.api.repeating import repeat_of
from calibrant.api.training import Loss
from calibrant.documents import FilePath
from calibrant.errors import InputError, refuse_unused
from calibrant.evidence.resampling import Resampling
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Scale
from calibrant.policy.stored import StoredPolicy
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.result import Audit
from calibrant.stats.decisions.goal import Goal, GoalOptions, goal_of_policy, read_goal
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.reliability.limits import Limits

_NEEDING_OUTCOMES = (
    "threshold", "validation", "policy", "tolerance", "one_sided", "by", "date", "predicted",
    "asset_correlation", "classes", "cost_matrix", "n_resamples", "outcomes", "time", "features",
)  # fmt: skip


@public
def audit(
    y_true: PerRow,
    y_score: PerRow,
    *,
    threshold: float | None = None,
    validation: Any = None,
    reference: Any = None,
    policy: StoredPolicy | FilePath | None = None,
    tolerance: float = 0.1,
    one_sided: bool = False,
    n_bins: int = 10,
    by: PerRow = None,
    features: PerRow = None,
    categorical: str | Sequence[str] | None = None,
    date: PerRow = None,
    period: str | None = None,
    date_order: str | None = None,
    date_origin: str | datetime.date | None = None,
    grade: PerRow = None,
    previous_grade: PerRow = None,
    asset_correlation: float = 0.0,
    scale: Scale | None = None,
    reverse: bool | None = None,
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
    objective: str | Callable[..., float] | None = None,
    beta: float | None = None,
    fp_cost: float | PerRow = None,
    fn_cost: float | PerRow = None,
    tp_cost: float | None = None,
    tn_cost: float | None = None,
    review_cost: float | None = None,
    cost_ratio: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    min_specificity: float | None = None,
    max_alerts: float | None = None,
    assurance: float | None = None,
    grid: ArrayLike | None = None,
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
) -> Audit:
    """Are these scores probabilities, would recalibration help, and what does a threshold mean?

    threshold: the one in use. A row is flagged when its score is at least this.
    validation: other rows to fit maps and thresholds on, as `(y_true, y_score)` or
        `(y_true, y_score, {"sample_weight": ...})`; with `data=`, a frame or path that has the
        same columns. Without it they are cross-fitted.
    reference: the development sample, given as `validation` is, or as its scores alone. The audit
        then says how the scores, the AUC and the grades have moved. Either sample may lack
        outcomes: `y_true` is then None.
    policy: a deployed policy, or its file, whose probabilities and threshold are audited. It
        brings its own scale and direction, its grades, and the columns of any costs by row.
    review_cost: what a review by the policy is charged; by default, what it was fitted for.
    tolerance: the calibration error that is acceptable, as a share of the rarer outcome's rate.
        The limits on the slope and on any stretch of scores move with it.
    one_sided: judge only whether risk is understated. Scores that are too high then pass.
    n_bins: of the ECE and the reliability table.
    by: a column, or several (a list, mapping or frame), whose combinations are the segments.
    features: columns of numbers, names or dates (a frame or a mapping), in which to search for
        slices where the scores are off.
    categorical: the features whose values are names, although they look like numbers or dates.
    date, period: dates, and whether to group them by "day", "week", "month" (the default),
        "quarter" or "year".
    date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/24.
    date_origin: what bare numbers count from: "excel", "sas", "stata", "spss", "unix" or a date.
    grade: the rating grade, for a backtest of each grade's PD.
    previous_grade: each row's grade a period earlier, for the migration matrix.
    asset_correlation: how strongly defaults move together, for the verdict and the grades. With
        `date`, each period has an economy of its own, and is a year unless you name a `period`.

    >>> from calibrant import audit, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> result = audit(loans["default"], loans["pd"], threshold=0.2)
    >>> result.verdict, result.recommended
    ('miscalibrated', 'auto')
    """
    if asset_correlation and date is not None:
        period = period or "year"  # asset correlations are stated for a year
    call = Call(locals())
    given, conventions, origin = call.given, call.conventions, call.origin
    aim, training = call.aim, call.training
    stated = call.stated(audit)
    lacks_outcomes = y_true is None and not (reference is None and previous_grade is None)
    if lacks_outcomes:
        needing = (*_NEEDING_OUTCOMES, *aim._fields, *training._fields)
        given_any = {name: stated.get(name, False) is not False for name in needing}
        refuse_unused("to rows without outcomes", **given_any)
    deployed, optional = None if policy is None else loaded(policy), []
    if deployed is not None:
        refuse_unused("under a policy, which says how to read the scores", **training._asdict())
        conventions = under_policy(conventions, scale, reverse, deployed)
    in_use, checksum = training.map(conventions.scale), deployed and deployed.checksum
    costs: Any = cost_matrix
    if isinstance(deployed, Policy):
        columns: Any = cost_columns(deployed, given, data is not None)
        given, optional = given._replace(**columns), list(columns)
        given = with_features_of([deployed], given, data is not None)
        in_use = None if deployed.repair else deployed.map  # a repair is made as the rows are read
        deployed, costs = deciding_by(deployed._after_repair, aim), aim
        goal = _goal_under(deployed, aim, threshold)
        if deployed.row_costs and isinstance(goal.objective, Cost):
            goal = replace(goal, objective=replace(goal.objective, by_row=True))
    else:
        goal = read_goal(aim, threshold, conventions.scale, bool(conventions.reversed_models))
    if grade is None and conventions.grading is None:
        refuse_unused("without grade", previous_grade=previous_grade is not None)
    if conventions.scale == "raw" and in_use is None and deployed is None:
        if features is not None:
            raise InputError(
                "A slice is where probabilities are off, and raw scores are none. Fit a policy on "
                "them, and audit with that policy and the features."
            )
        refuse_unused(
            TO_RAW_SCORES,
            **call.changed(audit, "tolerance", "one_sided", "asset_correlation"),
        )
    if predicted is not None:
        refuse_unused("to top labels", **call.changed(audit, "one_sided"))
    plan = Plan(
        goal=goal,
        map_in_use=in_use,
        limits=Limits(tolerance, bool(one_sided)),
        n_bins=n_bins,
        resampling=Resampling(n_resamples, confidence, random_state),
        period=conventions.period,
        asset_correlation=asset_correlation,
        cost_matrix=cost_matrix,
        is_top_label=predicted is not None,
        policy=deployed,
        review_cost=review_price(review_cost, [deployed] if deployed else [], costs),
        class_policy=deployed if isinstance(deployed, MulticlassPolicy) else None,
    )

    with ExitStack() as files:
        has_more_files = bool(paths_in(validation) or paths_in(reference))
        optional += ["y_true"] if lacks_outcomes else []
        opening = open_rows(given, conventions, origin, has_more_files, optional)
        judged = files.enter_context(opening)
        repeat = repeat_of("audit", stated | {"random_state": plan.resampling.random_state})
        about = replace(judged.about, policy=checksum, repeat=repeat)
        kind, other = judged.outcomes, None
        matching = kind.matching(conventions)._replace(categorical=frozenset())
        others = OtherRows(call.given, matching, origin, files)
        if validation is not None:
            other = others.validation(validation)
            about = replace(about, validation_name=other.about.name)
        of_one_score = (
            aim._asdict()
            | training._asdict()
            | call.changed(audit, "one_sided", "asset_correlation")
        )
        kind.refuse_unused(cost_matrix, threshold=threshold, reference=reference, **of_one_score)
        if reference is not None:
            plan = replace(plan, reference=others.reference(reference, plan.resampling))
        plan = replace(plan, segment_columns=judged.segment_columns)
        if features is not None:
            read = tuple(kind.judged.first_chunk().features or ())
            plan = replace(plan, features=read if data is None else names_in(features, "features"))
        study = kind.study(plan, other and other.outcomes, about)
        known = {"cautions": study.cautions, "data": study.data}
        settings = plan.settings(training.told(pos_label))
        return Audit._of(study, kind=kind.audit_kind, settings=settings, **known)


def _goal_under(policy: Policy, aim: GoalOptions, threshold: float | None) -> Goal:
    """What the call leaves open of the goal is the policy's own. A wider rule has no one cut."""
    fitted = (
        GoalOptions() if policy.provenance.get("default_goal") else goal_of_policy(policy.objective)
    )
    if not (policy.row_costs or policy.review_threshold is not None):
        current = policy.threshold if threshold is None else threshold
        return read_goal(aim.or_else(fitted), current, policy.scale, policy.reverse)
    if aim._replace(**dict.fromkeys(PRICES)).or_else(fitted).fn_cost is not None:
        aim = charged(aim, [policy])  # no other goal is stated
    return read_goal(aim, threshold, policy.scale, policy.reverse)
