"""calibrant report"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from calibrant.cli.output import refuse_overwriting
from calibrant.documents import read_document
from calibrant.errors import InputError
from calibrant.report.text import printable
from calibrant.saving import require_suffix, write_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs=1, metavar="FILE", help="what audit, compare or loss printed with --json"
    )
    parser.add_argument(
        "--out", "--html", metavar="OUT", help="the page to write (default: FILE, ending in .html)"
    )


def run(arguments: Namespace) -> int:
    from calibrant.report.page import KINDS, page_of

    (path,) = arguments.data
    document = read_document(path, *KINDS)
    out = arguments.out or str(Path(path).with_suffix(".html"))
    refuse_overwriting(out, arguments)
    require_suffix(out, "HTML")
    try:
        page = page_of(document)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks or misuses {error}.") from None
    except (ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError):
        raise InputError(f"{path} is damaged: a value in it is not of the right kind.") from None
    write_text(out, page)
    print(printable(f"Wrote {out}"), file=sys.stderr)
    return 0
