"""`audit`: from outcomes and scores to a verdict that a person can act on."""

import datetime
import os
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.call import Call
from calibrant.api.documenting import public
from calibrant.api.holders import paths_in
from calibrant.api.inputs import open_rows
from calibrant.api.options import TO_RAW_SCORES, Classes, PerRow, Seed
from calibrant.api.other_rows import OtherRows
from calibrant.api.repeating import repeat_of
from calibrant.api.training import Loss
from calibrant.columns.roles import Conventions
from calibrant.documents import FilePath
from calibrant.errors import InputError, listed, refuse_unused
from calibrant.evidence.resampling import Resampling
from calibrant.policy.labels import meaning, spell
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.policy import AnyPolicy, Policy
from calibrant.policy.scales import Scale
from calibrant.policy.stored import StoredPolicy
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.result import Audit
from calibrant.stats.decisions.goal import goal_of_policy, read_goal
from calibrant.stats.reliability.limits import Limits

_NEEDING_OUTCOMES = (
    "threshold", "validation", "policy", "tolerance", "one_sided", "by", "date", "predicted",
    "asset_correlation", "classes", "cost_matrix", "n_resamples", "outcomes",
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
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
    classes: Classes = None,
    cost_matrix: ArrayLike | None = None,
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
        brings its own scale and direction.
    tolerance: the calibration error that is acceptable, as a share of the rarer outcome's rate.
        The limits on the slope and on any stretch of scores move with it.
    one_sided: judge only whether risk is understated. Scores that are too high then pass.
    n_bins: of the ECE and the reliability table.
    by: a column, or several (a list, mapping or frame), whose combinations are the segments.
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
    usual_aim, current, class_policy = aim, threshold, None
    if (deployed := _loaded(policy)) is None:
        in_use = training.map(conventions.scale)
    else:
        refuse_unused("under a policy, which says how to read the scores", **training._asdict())
        conventions, in_use = _under_policy(conventions, scale, reverse, deployed), None
        if isinstance(deployed, MulticlassPolicy):
            conventions, class_policy = _with_classes_of(deployed, conventions), deployed
        else:
            _require_known_event(deployed, conventions)
            is_stated = not deployed.provenance.get("default_goal")
            usual_aim = aim.or_else(goal_of_policy(deployed.objective)) if is_stated else aim
            in_use = deployed.map
            current = deployed.threshold if threshold is None else threshold
    goal = read_goal(usual_aim, current, conventions.scale, bool(conventions.reversed_models))
    if conventions.scale == "raw" and in_use is None:
        refuse_unused(
            TO_RAW_SCORES, **call.changed(audit, "tolerance", "one_sided", "asset_correlation")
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
        class_policy=class_policy,
    )

    with ExitStack() as files:
        has_more_files = bool(paths_in(validation) or paths_in(reference))
        optional = ["y_true"] if lacks_outcomes else []
        opening = open_rows(given, conventions, origin, has_more_files, optional)
        judged = files.enter_context(opening)
        repeat = repeat_of("audit", stated | {"random_state": plan.resampling.random_state})
        about = replace(judged.about, policy=deployed and deployed.checksum, repeat=repeat)
        kind, other = judged.outcomes, None
        others = OtherRows(given, kind.matching(conventions), origin, files)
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
        study = kind.study(plan, other and other.outcomes, about)
        known = {"cautions": study.cautions, "data": study.data}
        settings = plan.settings(training.told(pos_label))
        return Audit._of(study, kind=kind.audit_kind, settings=settings, **known)


def _loaded(policy: StoredPolicy | FilePath | None) -> AnyPolicy | None:
    if policy is None or isinstance(policy, StoredPolicy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"policy must be a policy or its file; got {type(policy).__name__}.")
    return Policy.load(policy)


def _under_policy(
    conventions: Conventions, scale: Scale | None, reverse: bool | None, policy: AnyPolicy
) -> Conventions:
    """`scale` and `reverse` are as the user gave them, if at all."""
    if scale not in (None, policy.scale):
        raise InputError(f"The policy takes scores on the {policy.scale} scale, not {scale}.")
    if reverse not in (None, policy.intake.reverse):
        side = "low" if policy.intake.reverse else "high"
        raise InputError(f"The policy takes {side} scores to be risky. Leave out reverse.")
    reversed_models = frozenset([0] if policy.intake.reverse else [])
    return conventions._replace(
        scale=policy.scale, reversed_models=reversed_models, intake=policy.intake
    )


def _require_known_event(policy: Policy, conventions: Conventions) -> None:
    event = policy.noted("pos_label")
    if conventions.pos_label is None and meaning(str(event)) in (0, -1):
        raise InputError(
            f"The policy was fitted with {event} as the event. Say which label is the event in "
            "these rows, with pos_label (--pos-label)."
        )


def _with_classes_of(policy: MulticlassPolicy, conventions: Conventions) -> Conventions:
    if list(map(spell, conventions.classes or policy.classes)) != list(map(spell, policy.classes)):
        raise InputError(f"The policy's classes are, in order, {listed(policy.classes)}.")
    return conventions._replace(classes=policy.classes)
