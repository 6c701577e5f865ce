"""What every result can do: print, turn into JSON or a page, and give its charts."""

import copy
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from calibrant import documents
from calibrant.documents import Document, FilePath
from calibrant.saving import require_suffix, write_text

if TYPE_CHECKING:
    from calibrant.report.drawing.chart import Chart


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

    def to_html(self, path: FilePath | None = None) -> str:
        """The report as one page that works offline, also written to `path` if that is given."""
        from calibrant.report.page import page_of

        page = page_of(self._document)
        if path is not None:
            require_suffix(path, "HTML")
            write_text(path, page)
        return page

    @property
    def chart_names(self) -> list[str]:
        """The charts that this result has; each is a name for `chart`."""
        from calibrant.report.charts import charts_of

        return list(charts_of(self._document))

    def chart(self, name: str) -> "Chart":
        """One chart of the report, to show in a notebook or to save as SVG, PNG or PDF."""
        from calibrant.report.charts import chart_of

        return chart_of(self._document, name)

    def _repr_html_(self) -> str | None:
        """None makes a notebook show the text instead."""
        from calibrant.report.page import KINDS, framed

        return framed(self.to_html()) if self._document["kind"] in KINDS else None


class FinishedResult(Result):
    """A result whose findings are all in hand."""

    def __init__(self, document: Document) -> None:
        self._findings = document

    @property
    def _document(self) -> Document:
        return self._findings
