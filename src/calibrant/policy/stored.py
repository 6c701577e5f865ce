"""What every policy shares: its file, and the checksum that guards it against damage."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from calibrant import documents
from calibrant.documents import Document, FilePath
from calibrant.policy.intake import Intake
from calibrant.saving import require_suffix, write_text


class StoredPolicy(ABC):
    """A loaded policy keeps its `format_version`, and with it the checksum that it is known by."""

    provenance: Mapping[str, Any]
    format_version: int

    @property
    @abstractmethod
    def intake(self) -> Intake: ...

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

    @property
    def checksum(self) -> str:
        text = json.dumps(documents.plain(self._guarded()), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def to_dict(self) -> Document:
        content = self._guarded() | {"checksum": self.checksum} | self._notes()
        return documents.new_document("policy", content, self.format_version)

    def save(self, path: FilePath) -> None:
        require_suffix(path, "JSON")
        write_text(path, documents.to_json(self.to_dict()) + "\n")


def stored_intake(stored: Document) -> Intake:
    """Damage raises a LookupError, TypeError or ValueError."""
    if stored["format_version"] == 1:
        try:
            return Intake(tuple(map(str, stored["provenance"]["data"]["columns"]["scores"])))
        except (KeyError, TypeError):
            return Intake()
    saved = stored["intake"]
    columns = tuple(map(str, saved["columns"]))
    place = None if saved["event_column"] is None else int(saved["event_column"] != 0)
    return Intake(columns, place, bool(saved["reverse"]))
