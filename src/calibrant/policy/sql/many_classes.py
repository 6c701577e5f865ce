"""The SQL of a policy for many classes. It takes Python's steps in Python's order."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.policy.costs import ACTIONS, REVIEW
from calibrant.policy.multiclass import MulticlassPolicy, SoftmaxMap, regrets
from calibrant.policy.names import ColumnNames, in_order
from calibrant.policy.scales import Floats
from calibrant.policy.sql.columns import Column, accepted_range, adds_up_to_one, only_if
from calibrant.policy.sql.dialects import Dialect
from calibrant.policy.sql.stages import Stage

# PostgreSQL raises an error where EXP underflows to zero.
_LEAST_EXPONENT = -708.0
# Stands in for the logarithm of 0: far below that of any valid score, and far from overflow.
_LOG_OF_ZERO = -1e200


@dataclass
class _Calculation:
    dialect: Dialect
    stages: list[Stage] = field(default_factory=list)

    def name(self, values: Iterable[str]) -> list[str]:
        """Add a stage. From here on, only what this returns can be read."""
        self.stages.append(list(values))
        stage = len(self.stages) - 1
        return [self.dialect.staging.reference(stage, at) for at in range(len(self.stages[-1]))]

    def result(self, value: str, result_type: str = "DOUBLE") -> str:
        return self.dialect.staging.expression(self.stages, value, result_type)

    def exp(self, value: str) -> str:
        """The value is above 0 only beside a NULL, which can hide the greatest of a row."""
        least = self.dialect.number(_LEAST_EXPONENT)
        return f"CASE WHEN {value} < {least} THEN 0 WHEN {value} <= 0 THEN EXP({value}) END"

    def with_greatest(self, values: Sequence[str]) -> tuple[list[str], str]:
        if self.dialect.greatest:
            greatest = f"{self.dialect.greatest}({', '.join(values)})"
        else:
            cases = (
                "WHEN "
                + " AND ".join(f"{value} >= {later}" for later in values[at + 1 :])
                + f" THEN {value}"
                for at, value in enumerate(values[:-1])
            )
            greatest = f"CASE {' '.join(cases)} ELSE {values[-1]} END"
        *named, top = self.name([*values, greatest])
        return named, top

    def log_softmax(self, logits: Sequence[str]) -> list[str]:
        logits, top = self.with_greatest(logits)
        shifted = [f"{logit} - {top}" for logit in logits]
        total = " + ".join(map(self.exp, shifted))
        *shifted, log_total = self.name([*shifted, f"{self.dialect.ln}({total})"])
        return [f"({value} - {log_total})" for value in shifted]

    def weighted_sum(self, values: Sequence[str], weights: Floats) -> str:
        terms = zip(values, weights, strict=True)
        return " + ".join(f"{value} * {self.dialect.number(weight)}" for value, weight in terms)


def select_items(
    policy: MulticlassPolicy, columns: ColumnNames | None, tie: float, dialect: Dialect
) -> str:
    if len(policy.classes) > dialect.most_classes:
        raise InputError(
            f"SQL in this dialect takes up to {dialect.most_classes} classes, and the policy has "
            f"{len(policy.classes):,}. Apply it in Python, or with 'calibrant apply'."
        )
    taken = [Column(name, dialect) for name in _column_names(policy, columns)]
    steps = _Calculation(dialect)
    probabilities = [steps.exp(value) for value in _calibrated(policy.map, taken, steps)]
    items = [
        f"{steps.result(probability)} AS {dialect.name(f'probability_{label}')}"
        for label, probability in zip(policy.classes, probabilities, strict=True)
    ]

    named, costs = steps.name(probabilities), policy.cost_matrix
    labels, label_type = _labels(policy.classes, dialect)
    items.append(f"{_choice(steps, named, costs, tie, labels, label_type)} AS decision")
    if policy.review:
        labels = [dialect.text(str(label)) for label in policy.classes]
        costs, bar = None if costs is None else regrets(costs), policy.review.bar
        items.append(f"{_choice(steps, named, costs, tie, labels, 'VARCHAR', bar)} AS action")
    return ",\n".join(items)


def _choice(
    shared: _Calculation,
    probabilities: Sequence[str],
    costs: Floats | None,
    tie: float,
    labels: Sequence[str],
    label_type: str,
    worth_review: float = math.inf,
) -> str:
    dialect, merits = shared.dialect, probabilities
    steps = _Calculation(dialect, list(shared.stages))
    if costs is not None:
        merits = steps.name([steps.weighted_sum(merits, -each) for each in costs.T])
    merits, best = steps.with_greatest(merits)
    cases = [
        f"WHEN {merit} >= {best} - {dialect.number(tie)} THEN {label}"
        for merit, label in zip(merits, labels, strict=True)
    ]
    if worth_review < math.inf:
        saving, bar = f"{int(costs is None)} - {best}", dialect.exact_number(worth_review)
        cases.insert(0, f"WHEN {saving} >= {bar} THEN {dialect.text(ACTIONS[REVIEW])}")
    return steps.result(f"CASE {' '.join(cases)} END", label_type)


def _column_names(policy: MulticlassPolicy, columns: ColumnNames | None) -> list[str]:
    classes = policy.classes
    if columns is None:
        names = policy.score_columns or list(map(str, classes))
    else:
        names = in_order(columns, policy.score_columns, classes)
    if len(names) != len(classes):
        raise InputError(
            f"The policy takes a column for each of its {len(classes)} classes; got "
            f"{listed(names, 6) or 'none'}."
        )
    return names


def _calibrated(
    calibration: SoftmaxMap, columns: Sequence[Column], steps: _Calculation
) -> list[str]:
    """The log-probabilities. One NULL along the way makes them all NULL."""
    dialect, accepted = steps.dialect, accepted_range(calibration.scale)
    scores = steps.name(only_if(each.is_between(*accepted), each.value) for each in columns)
    if calibration.scale == "probability":
        logs = _logs_of_probabilities(scores, steps)
    else:
        logs = steps.log_softmax(scores)
    if math.isfinite(calibration.floor):
        floor = dialect.number(calibration.floor)
        logs = [f"CASE WHEN {log} < {floor} THEN {floor} ELSE {log} END" for log in logs]
    logs = steps.name(logs)
    if calibration.weights.ndim == 2:
        scaled = [steps.weighted_sum(logs, row) for row in calibration.weights]
    else:
        weights = np.broadcast_to(calibration.weights, len(logs))
        scaled = [f"{log} * {dialect.number(w)}" for log, w in zip(logs, weights, strict=True)]
    biases = map(dialect.number, calibration.bias)
    logits = steps.name(f"{value} + {bias}" for value, bias in zip(scaled, biases, strict=True))
    return steps.log_softmax(logits)


def _logs_of_probabilities(scores: Sequence[str], steps: _Calculation) -> list[str]:
    dialect = steps.dialect
    clipped = steps.name(
        f"CASE WHEN {p} < 0 THEN 0 WHEN {p} > 1 THEN 1 ELSE {p} END" for p in scores
    )
    of_zero = dialect.number(_LOG_OF_ZERO)
    first, *rest = (f"CASE WHEN {p} = 0 THEN {of_zero} ELSE {dialect.ln}({p}) END" for p in clipped)
    return steps.name([only_if(adds_up_to_one(clipped, dialect), first), *rest])


def _labels(classes: Sequence[Hashable], dialect: Dialect) -> tuple[list[str], str]:
    """The classes as literals of one type, and that type."""
    if all(isinstance(label, Integral) and not isinstance(label, bool) for label in classes):
        return list(map(str, classes)), "BIGINT"
    numbers = [float(label) for label in classes if isinstance(label, int | float)]
    if len(numbers) == len(classes) and all(map(math.isfinite, numbers)):
        return [dialect.result.format(dialect.exact_number(each)) for each in numbers], "DOUBLE"
    return [dialect.text(str(label)) for label in classes], "VARCHAR"
