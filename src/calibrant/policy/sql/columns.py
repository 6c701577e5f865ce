"""Columns of scores in SQL: which to take, and which of their rows Python would accept."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibrant.policy.scales import Scale
from calibrant.policy.scores import CLOSE_SUM, ROUNDED_TO, ROUNDING_SLACK, score_range
from calibrant.policy.sql.dialects import Dialect


@dataclass(frozen=True)
class Column:
    name: str
    dialect: Dialect

    @property
    def value(self) -> str:
        return self._filled(self.dialect.as_double)

    @property
    def text(self) -> str:
        return self._filled(self.dialect.as_text)

    @property
    def is_float32(self) -> str | None:
        return self.dialect.is_float32 and self._filled(self.dialect.is_float32)

    def is_between(self, low: float, high: float) -> str:
        """Whether it holds a number in this range. No engine puts NaN in one."""
        in_range = between(self.value, low, high, self.dialect)
        is_number = self.dialect.is_number
        return f"{self._filled(is_number)}\n  AND {in_range}" if is_number else in_range

    def _filled(self, template: str) -> str:
        column = self.dialect.name(self.name)
        return template.format(column=column, name=self.dialect.text(self.name))


def accepted_range(scale: Scale) -> tuple[float, float]:
    low, high = score_range(scale)
    return low - ROUNDING_SLACK, high + ROUNDING_SLACK


def between(value: str, low: float, high: float, dialect: Dialect) -> str:
    return f"{value} BETWEEN {dialect.exact_number(low)} AND {dialect.exact_number(high)}"


def only_if(condition: str, value: str) -> str:
    return f"CASE WHEN {condition} THEN\n  {value}\nEND"


def adds_up_to_one(probabilities: Sequence[str], dialect: Dialect) -> str:
    """The rule of `count_rounded_rows`: close to 1, or as close as rounding each class allows."""
    number = dialect.number
    total = " + ".join(probabilities)
    conditions = [f"ABS({total} - 1) <= {dialect.exact_number(CLOSE_SUM)}"]
    for decimals in ROUNDED_TO:
        steps, slack = 10**decimals, number(ROUNDING_SLACK)
        if len(probabilities) * 0.5 / steps + ROUNDING_SLACK <= CLOSE_SUM:
            continue
        are_rounded = " AND ".join(
            f"ABS({each} - FLOOR({each} * {steps} + {number(0.5)}) / {number(steps)}) < {slack}"
            for each in probabilities
        )
        above_zero = " + ".join(f"SIGN({each})" for each in probabilities)
        half_step = number(0.5 / steps)
        conditions.append(
            f"({are_rounded}\n  AND {total} - 1 BETWEEN -{len(probabilities)} * {half_step} - "
            f"{slack} AND ({above_zero}) * {half_step} + {slack})"
        )
    return "(" + "\n  OR ".join(conditions) + ")"
