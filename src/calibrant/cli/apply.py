"""calibrant apply"""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from calibrant.cli import options
from calibrant.cli.output import refuse_overwriting
from calibrant.errors import InputError, listed, refuse_unused
from calibrant.policy.sql.dialects import DIALECT_NAMES
from calibrant.report.text import printable

if TYPE_CHECKING:
    from calibrant.policy.policy import AnyPolicy

_OF_FILES = ("sheet", "decimal", "encoding", "separator", "header")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help="a file from 'calibrant fit'")
    parser.add_argument("file", nargs="?", metavar="FILE", help="rows to score, or - for a pipe")
    add = options.Adder(parser)
    add("--out OUT", "a .csv, .tsv, .jsonl (each may end in .gz) or .parquet file")
    add("--score COL", "the scores (default: the column of the policy's fit)", action="append")
    for flag, mistake in (("--fp-cost", "a false alarm"), ("--fn-cost", "a miss")):
        meaning = f"for a policy with costs by row, that of {mistake} (default: as in its fit)"
        add(f"{flag} X|COL", meaning, type=options.number_or_column)
    add("--prefix TEXT", "put this before the new columns' names", default="")
    add("--keep-missing", "leave the new columns empty in rows without a score or a cost")
    add("--date-order dmy|mdy|ymd", "how to read a repair's dates, such as 01/02/24")
    add("--sql", "print the policy as SQL for a SELECT, instead")
    add("--dialect NAME", f"{', '.join(DIALECT_NAMES)} (default: SQL that runs in the first three)")
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    from calibrant.policy.policy import Policy

    policy = Policy.load(arguments.policy)
    scores = _score_columns(policy, arguments.score)
    costs = policy._costs_in(arguments.fp_cost, arguments.fn_cost)
    if arguments.sql or not policy.repair:
        refuse_unused("unless a repair reads a file", date_order=arguments.date_order)
    quirks = {name: getattr(arguments, name) for name in _OF_FILES}
    if arguments.sql:
        if arguments.file:
            raise InputError("--sql prints the policy, and reads no FILE. Leave out one of them.")
        writing = {
            "out": arguments.out,
            "prefix": arguments.prefix or None,
            "keep_missing": arguments.keep_missing,
        }
        refuse_unused("with --sql", **writing, **quirks | {"header": arguments.header is not None})
        print(policy.to_sql(scores, arguments.dialect, **costs))
        return 0
    refuse_unused("without --sql", dialect=arguments.dialect)
    if not (arguments.file and arguments.out):
        raise InputError("Give a FILE to score and --out, or else --sql.")
    refuse_overwriting(arguments.out, arguments)

    from calibrant.files import ReadOptions
    from calibrant.files.scoring import score_file

    written = score_file(
        policy,
        arguments.file,
        arguments.out,
        scores,
        costs,
        ReadOptions(**quirks),
        arguments.prefix,
        arguments.keep_missing,
        arguments.date_order,
    )
    gaps = (
        f", {written.unscored:,} of them without a score{' or a cost' if costs else ''}"
        if written.unscored
        else ""
    )
    said = [f"Wrote {written.rows:,} rows to {arguments.out}{gaps}.", *sorted(written.notes)]
    print(printable(" ".join(said)), file=sys.stderr)
    return 0


def _score_columns(policy: "AnyPolicy", given: list[str] | None) -> list[str]:
    if not given:
        if not policy.score_columns:
            raise InputError("The policy does not record a score column; name it with --score.")
        return policy.score_columns
    width = len(policy._column_classes)
    if len(given) not in (1, width):
        raise InputError(f"The policy takes one column or {width}; got {listed(given)}.")
    return given
