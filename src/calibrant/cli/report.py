"""calibrant report"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import calibrant
from calibrant.cli.options import Adder
from calibrant.cli.output import refuse_overwriting
from calibrant.documents import read_document
from calibrant.errors import InputError
from calibrant.report.text import printable
from calibrant.saving import require_suffix

_REPORTS = {
    "audit": "Audit",
    "multiclass_audit": "Audit",
    "comparison": "Comparison",
    "policy_change": "PolicyChange",
    "monitor": "Monitoring",
    "validation_plan": "ValidationPlan",
    "loss": "LossFindings",
    "loss_family": "LossFamily",
}


def add_arguments(parser: ArgumentParser) -> None:
    printed = "what audit, compare, change, monitor, plan or loss printed with --json"
    parser.add_argument("data", nargs=1, metavar="FILE", help=printed)
    Adder(parser)(
        "--out --html OUT",
        "the page, or the .xlsx workbook, to write (default: FILE, ending in .html)",
    )


def run(arguments: Namespace) -> int:
    (path,) = arguments.data
    document = read_document(path, *_REPORTS)
    out = arguments.out or str(Path(path).with_suffix(".html"))
    refuse_overwriting(out, arguments)
    if Path(out).suffix.lower() in (".xls", ".xlsm", ".xlsb", ".ods"):
        require_suffix(out, "a workbook")
    result = getattr(calibrant, _REPORTS[document["kind"]]).from_dict(document, path)
    try:
        (result.to_excel if Path(out).suffix.lower() == ".xlsx" else result.to_html)(out)
    except InputError:
        raise
    except ArithmeticError, AttributeError, LookupError, TypeError, ValueError:
        raise InputError(f"{path} is damaged: its values do not agree with each other.") from None
    print(printable(f"Wrote {out}"), file=sys.stderr)
    return 0
