"""Groups of options that several commands share. Each is named as its Python keyword is."""

import json
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from decimal import Decimal
from typing import Any

_MAX_GRID = 2000
_NOT_KEYWORDS = (
    "run",
    "label",
    "score",
    "json",
    "html",
    "gate",
    "full",
    "out",
    "scheduler",
    "reverse_only",
)


def add_columns(parser: ArgumentParser, score_help: str, required: bool = True) -> None:
    parser.add_argument(
        "data",
        nargs="+" if required else "*",
        metavar="FILE",
        help="CSV, JSON Lines, Parquet, xlsx, npy, Stata or SAS files, a glob, or - for a pipe",
    )
    add = parser.add_argument_group("columns").add_argument
    add("--label", required=required, metavar="COL", help="the outcomes")
    add("--score", required=required, action="append", metavar="COL", help=score_help)
    add(
        "--scale",
        choices=("probability", "logit", "raw"),
        help="what the scores are (default: probability)",
    )
    add(
        "--reverse",
        action="store_const",
        const=True,
        help="low scores are the risky ones, as on most scorecards",
    )
    add(
        "--predicted",
        metavar="COL",
        help="the predicted class, where --score is the confidence in it",
    )
    add(
        "--pos-label", metavar="LABEL", help="the event, unless labels are 0/1, -1/+1 or true/false"
    )
    add(
        "--weight",
        "--sample-weight",
        dest="sample_weight",
        metavar="COL",
        help="sampling or exposure weights",
    )
    add("--counts", metavar="COL", help="how many identical rows each row stands for")
    add(
        "--rows",
        metavar="COL",
        help="rows at each score of an aggregated table; --label then counts their events",
    )
    add("--cluster", metavar="COL", help="an id shared by rows that are not independent")
    add("--drop-missing", action="store_true", help="leave out rows without an outcome or a score")
    add(
        "--ignore-case",
        action=BooleanOptionalAction,
        help="whether names that differ only in case are one (default: segments and classes are, "
        "grades and ids are not)",
    )
    add = parser.add_argument_group("outcomes in another file").add_argument
    add("--outcomes", metavar="FILE", help="the file that has the --label column")
    add("--on", metavar="COL", help="the id to join it by (default: pair the rows in order)")
    add_reading(parser)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="read the files on this Dask cluster"
    )


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for ambiguous files")
    add = group.add_argument
    add("--sheet", metavar="NAME", help="the worksheet")
    add("--separator", metavar="CHAR", help="what parts the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="of the text, such as cp1252")
    either = group.add_mutually_exclusive_group().add_argument
    either("--header", action="store_true", default=None, help="the first row names the columns")
    either(
        "--no-header",
        action="store_false",
        dest="header",
        default=None,
        help="the first row is data, and the columns are 1, 2, 3...",
    )


def add_classes(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("many classes").add_argument
    add(
        "--classes",
        type=_comma_separated,
        metavar="A,B,C",
        help="the class of each --score, in order (default: by their names, else 0,1,2...)",
    )
    add(
        "--cost-matrix",
        type=_matrix,
        metavar="JSON",
        help="a row for each true class, a column for each decision: [[0,1],[5,0]]",
    )


def add_costs(parser: ArgumentParser) -> Any:
    add = parser.add_argument_group("what a threshold is for").add_argument
    add("--fp-cost", type=_number_or_column, metavar="X|COL", help="the cost of a false alarm")
    add("--fn-cost", type=_number_or_column, metavar="X|COL", help="the cost of a miss")
    add("--cost-ratio", type=float, metavar="X", help="the cost of a miss, in false alarms")
    return add


def add_goal(parser: ArgumentParser) -> None:
    add = add_costs(parser)
    add(
        "--objective",
        choices=("f1", "fbeta", "youden", "cost"),
        help="what to optimise (default: f1, or cost if costs are given)",
    )
    add(
        "--beta",
        type=float,
        metavar="X",
        help="for fbeta: how many times recall outweighs precision",
    )
    add("--min-recall", type=float, metavar="X", help="the least share of events to flag")
    add("--min-precision", type=float, metavar="X", help="the least share of flags that are events")
    add(
        "--max-alerts",
        type=float,
        metavar="X",
        help="the most to flag: a share (below 1) or a number of rows",
    )
    add(
        "--assurance",
        type=float,
        metavar="X",
        help="the confidence with which that limit is to hold",
    )
    add(
        "--grid",
        type=_grid,
        metavar="FROM:TO:STEP",
        help="the thresholds to choose among, or a list with commas",
    )


def add_training(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("how the model was trained").add_argument
    add(
        "--trained-with",
        metavar="LOSS",
        help="read scores through this loss's link, such as 'focal(gamma=2)'",
    )
    add(
        "--prevalence",
        type=float,
        nargs=2,
        metavar=("TRAINING", "USE"),
        help="the event rate in training, and in use",
    )
    add(
        "--negatives-kept",
        type=float,
        metavar="X",
        help="the share of non-events kept by downsampling",
    )
    add(
        "--class-weight",
        type=float,
        nargs=2,
        metavar=("NON_EVENT", "EVENT"),
        help="the weights that it was trained with",
    )


def add_statistics(parser: ArgumentParser, judges: bool = True) -> None:
    add = parser.add_argument_group("statistics").add_argument
    if judges:
        add(
            "--tolerance",
            type=float,
            metavar="X",
            help="acceptable error over the rarer outcome's rate (default: 0.1)",
        )
        add(
            "--n-bins",
            type=int,
            metavar="N",
            help="bins of the ECE and the reliability table (default: 10)",
        )
    add("--n-resamples", type=int, metavar="N", help="behind each interval (default: 1000)")
    add("--confidence", type=float, metavar="X", help="of the intervals (default: 0.95)")
    add("--random-state", "--seed", type=int, metavar="N", help="the seed (default: 0)")


def keywords(arguments: Namespace) -> dict[str, Any]:
    """The options that were given, as keywords of the Python function."""
    given = {
        key: value
        for key, value in vars(arguments).items()
        if key not in _NOT_KEYWORDS and value is not None and value != []
    }
    if "class_weight" in given:
        given["class_weight"] = dict(enumerate(given["class_weight"]))
    return given | {"progress": "data" in given}


def _comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _number_or_column(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _matrix(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ArgumentTypeError("must be JSON such as [[0,1,2],[1,0,1],[4,1,0]]") from None


def _grid(text: str) -> list[float]:
    """Decimal steps, so that each threshold is the number that a person would type."""
    try:
        if ":" not in text:
            return [float(part) for part in _comma_separated(text)]
        first, last, step = map(Decimal, text.split(":"))
        if step > 0 and 0 <= (last - first) / step < _MAX_GRID:
            return [float(first + place * step) for place in range(int((last - first) / step) + 1)]
    except (ValueError, ArithmeticError):
        pass
    raise ArgumentTypeError(
        f"must be like 0.05:0.9:0.01 or 0.1,0.2, with up to {_MAX_GRID:,} values"
    )
