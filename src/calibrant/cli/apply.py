"""calibrant apply"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import fields

from calibrant.cli import options
from calibrant.errors import InputError
from calibrant.report.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="a file from 'calibrant fit'")
    add("file", nargs="?", metavar="FILE", help="the rows to score, or - for standard input")
    add("--out", metavar="OUT", help="a .csv, .tsv, .jsonl (each may end in .gz) or .parquet file")
    add(
        "--score",
        action="append",
        metavar="COL",
        help="the scores (default: the column that the policy was fitted on)",
    )
    add("--prefix", default="", metavar="TEXT", help="put this before the new columns' names")
    add(
        "--keep-missing",
        action="store_true",
        help="leave the new columns empty in rows without a score",
    )
    add("--sql", action="store_true", help="print the policy as SQL for a SELECT, instead")
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    from calibrant.policy.policy import Policy

    policy = Policy.load(arguments.policy)
    scores = arguments.score or policy.score_columns
    if not scores:
        raise InputError("The policy does not record a score column; name it with --score.")
    if arguments.sql:
        if not isinstance(policy, Policy) or len(scores) > 1:
            raise InputError("SQL is written for a policy on one score column.")
        print(policy.to_sql(scores[0]))
        return 0
    if not (arguments.file and arguments.out):
        raise InputError("Give a FILE to score and --out, or else --sql.")

    from calibrant.tables import ReadOptions
    from calibrant.tables.scoring import score_file

    quirks = ReadOptions(
        **{each.name: getattr(arguments, each.name) for each in fields(ReadOptions)}
    )
    rows, unscored = score_file(
        policy,
        arguments.file,
        arguments.out,
        scores,
        quirks,
        arguments.prefix,
        arguments.keep_missing,
    )
    gaps = f", {unscored:,} of them without a score" if unscored else ""
    print(printable(f"Wrote {rows:,} rows to {arguments.out}{gaps}."), file=sys.stderr)
    return 0
