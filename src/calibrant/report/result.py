"""What every result can do: print, turn into JSON or a page, and give its charts."""

from abc import ABC, abstractmethod
from typing import ClassVar

from calibrant import documents
from calibrant.documents import Document, FilePath
from calibrant.errors import InputError
from calibrant.report.blocks import Blocks
from calibrant.report.drawing.chart import Chart
from calibrant.report.terminal import text_of
from calibrant.saving import replacing, require_suffix, write_text


class Result(ABC):
    """Findings, with their reports."""

    _has_page: ClassVar[bool] = True

    @abstractmethod
    def to_dict(self) -> Document:
        """The findings as a versioned document that strict JSON can hold."""

    @abstractmethod
    def _blocks(self) -> Blocks: ...

    def _telling(self) -> Blocks:
        """The blocks that are worth a place in the brief text and the page."""
        return self._blocks()

    def to_json(self) -> str:
        """The text of `to_dict()`, which `calibrant report` turns into a page."""
        return documents.to_json(self.to_dict())

    def to_text(self, full: bool = False) -> str:
        """The terminal report: about one screen, or with `full` every table."""
        return text_of(self._blocks() if full else self._telling(), full)

    def __repr__(self) -> str:
        return self.to_text()

    def to_html(self, path: FilePath | None = None) -> str:
        """The report as one page that works offline, also written to `path` if that is given."""
        from calibrant.report.page import page_of

        if not self._has_page:
            raise InputError("This is one part of a result, and only a whole result has a page.")
        page = page_of(self._telling())
        if path is not None:
            require_suffix(path, "HTML")
            write_text(path, page)
        return page

    def to_excel(self, path: FilePath) -> None:
        """Write an .xlsx workbook: the answers, a sheet for each table, and every other figure."""
        from calibrant.report.workbook import workbook_of

        require_suffix(path, "a workbook")
        content = workbook_of(getattr(self, "findings", self), self._blocks())
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def _charts(self) -> dict[str, Chart]:
        return {chart.name: chart for chart in self._blocks() if isinstance(chart, Chart)}

    @property
    def chart_names(self) -> list[str]:
        """The charts that this result has; each is a name for `chart`."""
        return list(self._charts())

    def chart(self, name: str) -> Chart:
        """One chart of the report, to show in a notebook, save, or draw on matplotlib axes."""
        charts = self._charts()
        if not isinstance(name, str) or name not in charts:
            known = f"its charts are {', '.join(charts)}" if charts else "it has none"
            raise InputError(f"This result has no chart named {name!r}; {known}.")
        return charts[name]

    def _repr_html_(self) -> str | None:
        """None makes a notebook show the text instead."""
        from calibrant.report.page import framed

        return framed(self.to_html()) if self._has_page else None
