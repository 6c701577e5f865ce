"""`audit`: from outcomes and scores to a verdict that a person can act on."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Unpack

from numpy.typing import ArrayLike

from calibrant.api.inputs import (
    DecisionOptions,
    GroupOptions,
    Rows,
    check_options,
    goal_in,
    open_rows,
)
from calibrant.api.result import FinishedResult
from calibrant.api.training import TrainingOptions, known_map, recorded
from calibrant.auditing.audit import run_audit
from calibrant.auditing.goal import goal_of_policy
from calibrant.auditing.multiclass import rescaled, run_multiclass_audit
from calibrant.auditing.plan import Plan
from calibrant.documents import Document, FilePath
from calibrant.errors import InputError
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Resampling
from calibrant.policy.multiclass import MulticlassPolicy, checked_cost_matrix
from calibrant.policy.policy import Policy
from calibrant.policy.stored import StoredPolicy
from calibrant.report.terminal.audit import audit_text

_SHARED_WITH_VALIDATION = ("scale", "pos_label", "drop_missing", "classes")


class AuditOptions(DecisionOptions, GroupOptions, TrainingOptions, total=False):
    """The options of `DataOptions`, `GoalOptions`, `GroupOptions` and `TrainingOptions`."""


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


def audit(
    y_true: Any,
    y_score: Any,
    *,
    threshold: float | None = None,
    validation: Any = None,
    policy: StoredPolicy | FilePath | None = None,
    tolerance: float = 0.1,
    n_bins: int = 10,
    asset_correlation: float = 0.0,
    cost_matrix: ArrayLike | None = None,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Are these scores probabilities, would recalibration help, and what does a threshold mean?

    threshold: the one in use. A row is flagged when its score is at least this.
    validation: other rows to fit maps and thresholds on, as `(y_true, y_score)` or
        `(y_true, y_score, {"sample_weight": ...})`; with `data=`, a frame or path that has the
        same columns. Without it they are cross-fitted.
    policy: a deployed policy, or its file, whose probabilities and threshold are audited.
    tolerance: the calibration error that is acceptable, as a share of the rarer outcome's rate.
    asset_correlation: how strongly defaults move together, for the verdict and the grades.
    cost_matrix: for many classes, the cost of each decision (column) under each truth (row).
    options: `scale`, `pos_label`, `sample_weight`, `counts`, `cluster`, `by`, `fp_cost`,
        `fn_cost`, `trained_with`, `data` and the others of `AuditOptions`.

    >>> from calibrant import audit, simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> result = audit(loans["default"], loans["pd"], threshold=0.2)
    >>> result.verdict, result.recommended
    ('miscalibrated', 'auto')
    """
    check_options("audit", options, AuditOptions)
    deployed = policy if policy is None or isinstance(policy, StoredPolicy) else Policy.load(policy)
    given = _under_policy(dict(options), deployed)
    reading, fallback = known_map(given), None
    if isinstance(deployed, Policy):
        reading, fallback = deployed.map, goal_of_policy(deployed.objective)
        threshold = deployed.threshold if threshold is None else threshold
    goal = goal_in(given, threshold, fallback)
    resampling = Resampling(n_resamples, confidence, random_state)

    with ExitStack() as files:
        rows = files.enter_context(open_rows(y_true, y_score, given))
        other = files.enter_context(_validation_rows(validation, y_true, y_score, given))
        period = given.get("period") or "month"
        plan = Plan(
            goal,
            reading,
            tolerance,
            n_bins,
            resampling,
            rows.segment_columns,
            period,
            asset_correlation,
            recorded(given),
        )
        about = rows.about | ({"policy": deployed.checksum} if deployed else {})
        if other and "name" in other.about:
            about["validation_name"] = other.about["name"]
        if isinstance(rows.source, ClassSample):
            return Audit(_audit_classes(rows.source, other, plan, deployed, cost_matrix, about))
        if cost_matrix is not None:
            raise InputError("cost_matrix is for many classes; for two, give fp_cost and fn_cost.")
        return Audit(run_audit(rows.source, plan, other.binary if other else None, about))


def _under_policy(options: dict[str, Any], policy: StoredPolicy | None) -> dict[str, Any]:
    if not isinstance(policy, Policy | MulticlassPolicy):
        return options
    if options.get("scale") not in (None, policy.scale):
        raise InputError(
            f"The policy takes scores on the {policy.scale} scale, not {options['scale']}."
        )
    if any(options.get(key) is not None for key in TrainingOptions.__annotations__):
        raise InputError(
            "A policy already says how to read the scores; leave out the training options."
        )
    if isinstance(policy, MulticlassPolicy):
        if [*map(str, options.get("classes") or policy.classes)] != [*map(str, policy.classes)]:
            raise InputError(f"The policy's classes are, in order, {policy.classes}.")
        options["classes"] = policy.classes
    return options | {"scale": policy.scale}


@contextmanager
def _validation_rows(
    validation: Any, y_true: Any, y_score: Any, options: Mapping[str, Any]
) -> Iterator[Rows | None]:
    if validation is None:
        yield None
        return
    if options.get("data") is not None:
        own = {**options, **dict.fromkeys(GroupOptions.__annotations__), "data": validation}
    elif isinstance(validation, tuple | list) and len(validation) in (2, 3):
        y_true, y_score, *more = validation
        own = {key: options.get(key) for key in _SHARED_WITH_VALIDATION} | dict(*more)
        check_options("validation", own, DecisionOptions)
    else:
        raise InputError("validation must be a pair (y_true, y_score).")
    with ExitStack() as files:
        try:
            rows = files.enter_context(open_rows(y_true, y_score, own))
        except InputError as error:
            raise InputError(f"In the validation rows: {error}") from None
        yield rows


def _audit_classes(
    sample: ClassSample,
    validation: Rows | None,
    plan: Plan,
    policy: StoredPolicy | None,
    cost_matrix: ArrayLike | None,
    about: Document,
) -> Document:
    if plan.threshold is not None or plan.reading is not None or plan.asset_correlation:
        raise InputError("Thresholds, binary policies and training options are for two classes.")
    training = validation.source if validation else None
    if not (
        training is None
        or (isinstance(training, ClassSample) and training.classes == sample.classes)
    ):
        raise InputError("The validation rows must have a score for each of the same classes.")
    costs = checked_cost_matrix(cost_matrix, sample.classes)
    if isinstance(policy, MulticlassPolicy):
        sample, training = rescaled(sample, policy.map), training and rescaled(training, policy.map)
        costs = policy.cost_matrix if costs is None else costs
    return run_multiclass_audit(sample, plan, costs, training, about)
