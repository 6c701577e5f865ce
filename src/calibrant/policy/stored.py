"""What every policy shares: its file, and the checksum that guards it against damage."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from calibrant import __version__, documents
from calibrant.documents import Document, FilePath
from calibrant.errors import refuse_unused
from calibrant.policy.costs import Review
from calibrant.policy.intake import Intake
from calibrant.policy.repair import Repair
from calibrant.policy.scales import Floats
from calibrant.policy.scores import Locator
from calibrant.saving import require_suffix, write_text

AddedColumns = Mapping[str, NDArray[Any]]


class StoredPolicy(ABC):
    """A loaded policy keeps its `format_version`, and with it the checksum that it is known by."""

    provenance: Mapping[str, Any]
    format_version: int
    review: Review | None
    repair: Repair | None = None

    @property
    def _worth_review(self) -> float:
        return self.review.bar if self.review else math.inf

    def _costs_in(self, fp_cost: Any, fn_cost: Any) -> dict[str, str | float]:
        """The costs that it needs of a table, each as a number or the name of a column."""
        refuse_unused("to a policy that takes no costs by row", fp_cost=fp_cost, fn_cost=fn_cost)
        return {}

    @property
    @abstractmethod
    def intake(self) -> Intake: ...

    @property
    @abstractmethod
    def rule(self) -> str:
        """How it decides, in words."""

    @property
    @abstractmethod
    def _column_classes(self) -> Sequence[Hashable]:
        """The class of each column, where each has one."""

    @property
    def _width(self) -> int:
        """The fewest scores that a row takes."""
        return 1

    @abstractmethod
    def _scored(
        self, scores: Floats, others: Mapping[str, Any], name: str, where: Locator
    ) -> AddedColumns:
        """The columns that `calibrant apply` adds. A bad score is placed by `name` and `where`.

        `others` has any costs by their roles, and the "features".
        """

    @abstractmethod
    def _rules(self) -> Document:
        """What turns scores into a probability and a decision."""

    def _notes(self) -> Document:
        return {"provenance": dict(self.provenance)}

    def _guarded(self) -> Document:
        """All that decides. Version 1 kept the columns among its notes."""
        return self._rules() | ({"intake": vars(self.intake)} if self.format_version > 1 else {})

    @property
    def score_columns(self) -> list[str]:
        """The columns that it was fitted on, if they had names."""
        return list(self.intake.columns)

    def noted(self, key: str) -> object:
        """What the provenance says of the data. No checksum guards it, so it may be anything."""
        data = self.provenance.get("data")
        return data.get(key) if isinstance(data, Mapping) else None

    @property
    def horizon(self) -> float | None:
        """The time that its probabilities are for, if it was fitted with one."""
        noted = self.noted("censoring")
        horizon = noted.get("horizon") if isinstance(noted, Mapping) else None
        return horizon if isinstance(horizon, int | float) else None

    @property
    def checksum(self) -> str:
        """A short code of all that decides, which names this policy."""
        text = json.dumps(documents.plain(self._guarded()), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def to_dict(self) -> Document:
        """What its file holds."""
        header = {"kind": "policy", "format_version": self.format_version}
        content = {"calibrant_version": __version__, **self._guarded(), "checksum": self.checksum}
        document: Document = documents.plain(header | content | self._notes())
        return document

    def save(self, path: FilePath) -> None:
        """Write the policy as a JSON file, whole or not at all."""
        require_suffix(path, "JSON")
        write_text(path, documents.to_json(self.to_dict()) + "\n")


def stored_intake(stored: Document) -> Intake:
    """Damage raises a LookupError, TypeError or ValueError."""
    if stored["format_version"] == 1:
        try:
            return Intake(tuple(map(str, stored["provenance"]["data"]["columns"]["scores"])))
        except KeyError, TypeError:
            return Intake()
    saved = stored["intake"]
    columns = tuple(map(str, saved["columns"]))
    place = None if saved["event_column"] is None else int(saved["event_column"] != 0)
    return Intake(columns, place, bool(saved["reverse"]))
