"""One self-contained HTML page for any result, built from its document alone."""

from html import escape

from calibrant.documents import Document
from calibrant.errors import InputError
from calibrant.report.page.audit import audit_note
from calibrant.report.page.comparison import comparison_note
from calibrant.report.page.loss import loss_note

_NOTES = {
    "audit": audit_note,
    "multiclass_audit": audit_note,
    "comparison": comparison_note,
    "loss": loss_note,
}
KINDS = tuple(_NOTES)


def page_of(document: Document) -> str:
    if document["kind"] not in _NOTES:
        raise InputError("This is one part of a result, and only a whole result has a page.")
    return _NOTES[document["kind"]](document).page()


def framed(page: str) -> str:
    """For a notebook: in a frame, neither its styles nor its script can touch the notebook's."""
    # In such a frame, a link to a section would load the notebook's own address.
    page = page.replace("</style>", "nav { display: none; }</style>", 1)
    style = "width:100%;height:760px;border:1px solid #d5d9df;border-radius:4px;resize:vertical"
    return (
        f'<iframe title="Calibrant report" sandbox="allow-scripts" style="{style}" '
        f'srcdoc="{escape(page)}"></iframe>'
    )
