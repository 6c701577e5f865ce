"""What every policy shares: its file, and the checksum that guards it against damage."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from calibrant import documents
from calibrant.documents import Document, FilePath


class StoredPolicy(ABC):
    provenance: Mapping[str, Any]

    @abstractmethod
    def _rules(self) -> Document:
        """All that bears on a probability or a decision."""

    def _notes(self) -> Document:
        return {"provenance": dict(self.provenance)}

    @property
    def score_columns(self) -> list[str]:
        """The columns that it was fitted on, if it was fitted on a file."""
        try:
            return [str(name) for name in self.provenance["data"]["columns"]["scores"]]
        except (KeyError, TypeError):
            return []

    @property
    def checksum(self) -> str:
        text = json.dumps(documents.plain(self._rules()), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def to_dict(self) -> Document:
        content = self._rules() | {"checksum": self.checksum} | self._notes()
        return documents.new_document("policy", content)

    def save(self, path: FilePath) -> None:
        documents.write_text(path, documents.to_json(self.to_dict()) + "\n")
