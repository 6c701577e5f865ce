"""Naming intermediate values inside one expression, which each engine does in its own way.

A stage is a list of numbers. The first is computed from the table's columns, and each later one
from the stage before it alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

Stage = Sequence[str]


class Staging(ABC):
    def reference(self, stage: int, place: int) -> str:
        """How the next stage reads one value of this one."""
        return f"cb{stage}_{place}"

    def _select(self, stage: int, values: Stage) -> str:
        named = (f"{value} AS {self.reference(stage, at)}" for at, value in enumerate(values))
        return f"SELECT {', '.join(named)}"

    @abstractmethod
    def expression(self, stages: Sequence[Stage], result: str, result_type: str) -> str:
        """`result`, which reads the last stage."""


@dataclass(frozen=True)
class DerivedTables(Staging):
    """Each stage is a subquery in the FROM of the next."""

    def expression(self, stages: Sequence[Stage], result: str, result_type: str) -> str:
        source = ""
        for stage, values in enumerate(stages):
            source = f"\n  FROM ({self._select(stage, values)}{source}) AS cb{stage}"
        return f"(SELECT {result}{source})"


@dataclass(frozen=True)
class CommonTables(Staging):
    """A WITH clause, since SQLite's parser takes few subqueries within one another."""

    def expression(self, stages: Sequence[Stage], result: str, result_type: str) -> str:
        tables, source = [], ""
        for stage, values in enumerate(stages):
            # OFFSET keeps the optimiser from pasting each value into every place that uses it.
            tables.append(f"cb{stage} AS ({self._select(stage, values)}{source} LIMIT 1 OFFSET 0)")
            source = f" FROM cb{stage}"
        return "(WITH " + ",\n  ".join(tables) + f"\n  SELECT {result}{source})"


@dataclass(frozen=True)
class JsonTables(Staging):
    """In MariaDB, only JSON_TABLE can see the outer query's row from within a FROM."""

    def expression(self, stages: Sequence[Stage], result: str, result_type: str) -> str:
        tables = []
        for stage, values in enumerate(stages):
            columns = ", ".join(
                f"{self.reference(stage, at)} DOUBLE PATH '$[{at}]'" for at in range(len(values))
            )
            array = f"JSON_ARRAY({', '.join(values)})"
            tables.append(f"\n  JSON_TABLE({array}, '$' COLUMNS ({columns})) AS cb{stage}")
        return f"(SELECT {result} FROM{','.join(tables)})"


@dataclass(frozen=True)
class Lambdas(Staging):
    """An array of one row passes through a TRANSFORM for each stage."""

    array: str
    element: str = "cb[{place}]"
    only_result: str = "{results}[0]"

    def reference(self, stage: int, place: int) -> str:
        return self.element.format(place=place)

    def expression(self, stages: Sequence[Stage], result: str, result_type: str) -> str:
        first, *later = (f"{self.array}({', '.join(values)})" for values in stages)
        rows = f"{self.array}({first})"
        for step in (*later, result):
            rows = f"TRANSFORM({rows},\n  cb -> {step})"
        return self.only_result.format(results=rows, type=result_type)
