"""`audit`: from outcomes and scores to a verdict that a person can act on."""

import datetime
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.holders import paths_in
from calibrant.api.inputs import Rows, binary, open_rows, read_conventions
from calibrant.api.options import (
    CLASSES_OPTION,
    DATA_OPTIONS,
    GOAL_OPTIONS,
    RESAMPLING_OPTIONS,
    ROW_OPTIONS,
    TO_MANY_CLASSES,
    TO_RAW_SCORES,
    TO_TWO_CLASSES,
    TRAINING_OPTIONS,
    Classes,
    Origin,
    PerRow,
    RowArguments,
    ValueOptions,
    changed,
    picked,
    public,
)
from calibrant.api.result import FinishedResult
from calibrant.api.training import Loss, Training
from calibrant.auditing.audit import run_audit
from calibrant.auditing.goal import GoalOptions, goal_of_policy, read_goal
from calibrant.auditing.multiclass import run_multiclass_audit
from calibrant.auditing.plan import Plan
from calibrant.auditing.verdict import TOP_LABEL
from calibrant.columns.roles import Conventions
from calibrant.documents import Document, FilePath
from calibrant.errors import InputError, listed, refuse_unused
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Resampling
from calibrant.policy.labels import meaning, spell
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Scale
from calibrant.policy.stored import StoredPolicy
from calibrant.report.terminal.audit import audit_text

_NOT_OF_VALIDATION = ("by", "date", "grade")


class Audit(FinishedResult):
    """An audit's findings. Print it, or take `to_dict()`, `to_json()` or `to_html()`."""

    @property
    def verdict(self) -> str:
        """One of "calibrated", "miscalibrated" and "inconclusive"."""
        return str(self._findings["verdict"]["status"])

    @property
    def recommended(self) -> str:
        """The `method` to give `recalibrate`; "none" unless a gain was shown."""
        return str(self._findings["recalibration"]["recommended"])

    @property
    def metrics(self) -> dict[str, Estimate]:
        return {name: Estimate.from_dict(each) for name, each in self._findings["metrics"].items()}

    def to_text(self, full: bool = False) -> str:
        """The terminal report: about one screen, or with `full` every table."""
        return audit_text(self._findings, full)

    def __str__(self) -> str:
        return self.to_text()


@public(
    ROW_OPTIONS, CLASSES_OPTION, GOAL_OPTIONS, TRAINING_OPTIONS, RESAMPLING_OPTIONS, DATA_OPTIONS
)
def audit(
    y_true: PerRow,
    y_score: PerRow,
    *,
    threshold: float | None = None,
    validation: Any = None,
    policy: StoredPolicy | FilePath | None = None,
    tolerance: float = 0.1,
    n_bins: int = 10,
    by: PerRow = None,
    date: PerRow = None,
    period: str | None = None,
    date_order: str | None = None,
    date_origin: str | datetime.date | None = None,
    grade: PerRow = None,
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
    random_state: int = 0,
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
    policy: a deployed policy, or its file, whose probabilities and threshold are audited. It
        brings its own scale and direction.
    tolerance: the calibration error that is acceptable, as a share of the rarer outcome's rate.
    n_bins: of the ECE and the reliability table.
    by: a column, or several (a list, mapping or frame), whose combinations are the segments.
    date, period: dates, and whether to group them by "day", "week", "month" (the default),
        "quarter" or "year".
    date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/24.
    date_origin: what bare numbers count from: "excel", "sas", "stata", "spss", "unix" or a date.
    grade: the rating grade, for a backtest of each grade's PD.
    asset_correlation: how strongly defaults move together, for the verdict and the grades.
    cost_matrix: for many classes, the cost of each decision (column) under each truth (row).

    >>> from calibrant import audit, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> result = audit(loans["default"], loans["pd"], threshold=0.2)
    >>> result.verdict, result.recommended
    ('miscalibrated', 'auto')
    """
    options = locals()
    given, origin = picked(RowArguments, options), picked(Origin, options)
    aim, training = picked(GoalOptions, options), picked(Training, options)
    deployed = _loaded(policy)
    conventions = _under_policy(
        read_conventions(given, picked(ValueOptions, options)), scale, reverse, deployed
    )
    if deployed:
        refuse_unused("under a policy, which says how to read the scores", **training._asdict())
    reading, usual_aim, current = training.map(conventions.scale), aim, threshold
    if isinstance(deployed, Policy):
        reading, usual_aim = deployed.map, aim.or_else(goal_of_policy(deployed.objective))
        current = deployed.threshold if threshold is None else threshold
    goal = read_goal(usual_aim, current, conventions.scale, bool(conventions.reversed_models))
    if conventions.scale == "raw" and reading is None:
        judging = changed(audit, options, "tolerance", "asset_correlation")
        refuse_unused(TO_RAW_SCORES, **judging)
    plan = Plan(
        goal,
        reading,
        tolerance,
        n_bins,
        Resampling(n_resamples, confidence, random_state),
        period=conventions.period,
        asset_correlation=asset_correlation,
        reading_options=training.recorded(pos_label),
        policy=deployed,
    )

    with ExitStack() as files:
        judged = files.enter_context(
            open_rows(given, conventions, origin, bool(paths_in(validation)))
        )
        other = files.enter_context(
            _validation_rows(validation, given, conventions, origin, judged)
        )
        plan = replace(plan, segment_columns=judged.segment_columns)
        about = judged.about | ({"policy": deployed.checksum} if deployed else {})
        if other and "name" in other.about:
            about["validation_name"] = other.about["name"]
        if isinstance(judged.source, ClassSample):
            if isinstance(deployed, Policy):
                raise InputError("The policy takes one score a row, and got one for each class.")
            refuse_unused(
                TO_MANY_CLASSES,
                threshold=threshold,
                **changed(audit, options, "asset_correlation"),
                **aim._asdict(),
                **training._asdict(),
            )
            return Audit(_audit_classes(judged.source, other, plan, cost_matrix, about))
        refuse_unused(TO_TWO_CLASSES, cost_matrix=cost_matrix)
        if predicted is not None:
            plan = replace(plan, words=TOP_LABEL)
        fitted_on = binary(other.source) if other else None
        return Audit(run_audit(judged.source, plan, fitted_on, about))


def _loaded(policy: StoredPolicy | FilePath | None) -> Policy | MulticlassPolicy | None:
    if policy is None or isinstance(policy, Policy | MulticlassPolicy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"policy must be a policy or its file; got {type(policy).__name__}.")
    return Policy.load(policy)


def _under_policy(
    conventions: Conventions,
    scale: Scale | None,
    reverse: bool | None,
    policy: Policy | MulticlassPolicy | None,
) -> Conventions:
    """`scale` and `reverse` are as the user gave them, if at all."""
    if policy is None:
        return conventions
    if scale not in (None, policy.scale):
        raise InputError(f"The policy takes scores on the {policy.scale} scale, not {scale}.")
    if reverse not in (None, policy.intake.reverse):
        side = "low" if policy.intake.reverse else "high"
        raise InputError(f"The policy takes {side} scores to be risky. Leave out reverse.")
    reversed_models = frozenset([0] if policy.intake.reverse else [])
    conventions = conventions._replace(
        scale=policy.scale, reversed_models=reversed_models, intake=policy.intake
    )
    if isinstance(policy, Policy):
        origin = policy.provenance.get("data")
        event = origin.get("pos_label") if isinstance(origin, dict) else None
        if conventions.pos_label is None and meaning(str(event)) in (0, -1):
            raise InputError(
                f"The policy was fitted with {event} as the event. Say which label is the event "
                "in these rows, with pos_label (--pos-label)."
            )
        return conventions
    if list(map(spell, conventions.classes or policy.classes)) != list(map(spell, policy.classes)):
        raise InputError(f"The policy's classes are, in order, {listed(policy.classes)}.")
    return conventions._replace(classes=policy.classes)


@contextmanager
def _validation_rows(
    validation: Any, given: RowArguments, conventions: Conventions, origin: Origin, judged: Rows
) -> Iterator[Rows | None]:
    if validation is None:
        yield None
        return
    if origin.data is None:
        given = _validation_arrays(validation)
    else:
        given = given._replace(**dict.fromkeys(_NOT_OF_VALIDATION))
        origin = origin._replace(data=validation, outcomes=None, on=None)
    if isinstance(judged.source, ClassSample):
        conventions = conventions._replace(
            classes=judged.source.classes, intake=judged.source.rows.intake
        )
    with ExitStack() as files:
        try:
            rows = files.enter_context(open_rows(given, conventions, origin, shares_options=True))
        except InputError as error:
            raise InputError(f"In the validation rows: {error}") from None
        yield rows


def _validation_arrays(validation: Any) -> RowArguments:
    if not (isinstance(validation, tuple | list) and len(validation) in (2, 3)):
        raise InputError("validation must be a pair (y_true, y_score), or go with data=.")
    y_true, y_score, *more = validation
    known = [
        name
        for name in RowArguments._fields
        if name not in ("y_true", "y_score", *_NOT_OF_VALIDATION)
    ]
    if more and not (isinstance(more[0], Mapping) and set(more[0]) <= set(known)):
        raise InputError(f"The third item of validation must be a mapping of {', '.join(known)}.")
    return RowArguments(y_true, y_score, **dict(*more))


def _audit_classes(
    sample: ClassSample, validation: Rows | None, plan: Plan, cost_matrix: Any, about: Document
) -> Document:
    training = validation.source if validation else None
    assert training is None or isinstance(training, ClassSample)
    costs = sample.checked_costs(cost_matrix)
    if isinstance(plan.policy, MulticlassPolicy) and costs is None:
        costs = plan.policy.cost_matrix
    return run_multiclass_audit(sample, replace(plan, words=TOP_LABEL), costs, training, about)
