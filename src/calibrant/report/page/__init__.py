"""One self-contained HTML page for any result, built from its blocks alone."""

from calibrant.report.page.layout import framed, page_of

__all__ = ["framed", "page_of"]
