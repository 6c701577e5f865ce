"""What every result can do: print, and turn into JSON."""

import copy
from abc import ABC, abstractmethod

from calibrant import documents
from calibrant.documents import Document


class Result(ABC):
    """A document of findings, with its reports."""

    @property
    @abstractmethod
    def _document(self) -> Document: ...

    @abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)

    def to_dict(self) -> Document:
        """The findings as a versioned document that strict JSON can hold."""
        return copy.deepcopy(self._document)

    def to_json(self) -> str:
        return documents.to_json(self._document)
