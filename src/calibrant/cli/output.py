"""How a command hands over its result: as text or JSON on standard output, and as a page."""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from calibrant.cli.options import Adder
from calibrant.paths import refuse_replacing
from calibrant.report.text import printable
from calibrant.saving import require_suffix

if TYPE_CHECKING:
    from calibrant.report.result import Result

_OTHER_INPUTS = ("validation", "reference", "policy", "old", "new", "outcomes", "state")


def add_output(parser: ArgumentParser) -> Adder:
    add = Adder(parser, "output")
    add("--json", "print the findings as JSON")
    add("--html OUT", "also write a self-contained report")
    return add


def check_page(arguments: Namespace) -> None:
    """Before the work, and not only when the page is written."""
    if arguments.html:
        refuse_overwriting(arguments.html, arguments)
        require_suffix(arguments.html, "HTML")


def deliver(result: "Result", arguments: Namespace, full: bool = False) -> None:
    write_page(result, arguments)
    announce(result, arguments, full)


def write_page(result: "Result", arguments: Namespace) -> None:
    if arguments.html:
        result.to_html(arguments.html)


def announce(result: "Result", arguments: Namespace, full: bool) -> None:
    print(result.to_json() if arguments.json else result.to_text(full))
    if arguments.html:
        print(printable(f"Wrote {arguments.html}"), file=sys.stderr)


def refuse_overwriting(out: str, arguments: Namespace) -> None:
    """A slip of the hand must not replace the data with a report on them."""
    named = (getattr(arguments, key, None) for key in _OTHER_INPUTS)
    refuse_replacing(out, [name for name in (*getattr(arguments, "data", ()), *named) if name])
