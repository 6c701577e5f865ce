"""Groups of options that several commands share. Each is named as its Python keyword is."""

import csv
import json
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Collection
from decimal import Decimal
from typing import Any

_MAX_GRID = 2000
_OF_OUTPUT = ("json", "html", "gate", "full", "out")
_NOT_KEYWORDS = ("run", "label", "score", "model", "scheduler", "reverse_only", *_OF_OUTPUT)
_TYPES = {"X": float, "T": float, "N": int}


class Adder:
    """Adds an option as it is typed: "--flag", "--name VALUE" or "--name one|of|these".

    A value that is called X or T is a number, and one that is called N a whole number.
    """

    def __init__(self, parser: ArgumentParser, title: str | None = None) -> None:
        self.group: Any = parser.add_argument_group(title) if title else parser

    def __call__(self, spelling: str, meaning: str, **how: Any) -> None:
        flags = [word for word in spelling.split() if word.startswith("--")]
        match spelling.split()[len(flags) :]:
            case []:
                how = {"action": "store_true"} | how
            case [choices] if choices.islower():
                how["choices"] = choices.split("|")
            case [value]:
                how = {"metavar": value, "type": _TYPES.get(value)} | how
            case values:
                how = {"metavar": tuple(values), "nargs": len(values), "type": float} | how
        self.group.add_argument(*flags, help=meaning, **how)


def add_columns(
    parser: ArgumentParser,
    score_help: str,
    required: Collection[str],
    are_scaled: bool = True,
    has_top_labels: bool = True,
) -> None:
    files = "CSV, JSON Lines, Parquet, xlsx, npy, Stata or SAS files, a glob, or - for a pipe"
    parser.add_argument(
        "data", nargs="+" if "data" in required else "*", metavar="FILE", help=files
    )
    add = Adder(parser, "columns")
    add("--label COL", "the outcomes", required="label" in required)
    add("--score COL", score_help, required="score" in required, action="append")
    if are_scaled:
        add("--scale probability|logit|raw", "what the scores are (default: probability)")
        add("--reverse", "low scores are the risky ones, as on most scorecards", default=None)
    if are_scaled and has_top_labels:
        add("--predicted COL", "the predicted class, where --score is the confidence in it")
    add("--pos-label LABEL", "the event, unless labels are 0/1, -1/+1 or true/false")
    add("--weight --sample-weight COL", "sampling or exposure weights", dest="sample_weight")
    add("--counts COL", "how many identical rows each row stands for")
    add("--rows COL", "rows at each score of an aggregated table; --label then counts their events")
    add("--cluster COL", "an id shared by rows that are not independent")
    add("--drop-missing", "leave out rows without an outcome or a score")
    add(
        "--ignore-case",
        "whether names that differ only in case are one (default: segments and classes are, grades "
        "and ids are not)",
        action=BooleanOptionalAction,
    )
    add = Adder(parser, "outcomes in another file")
    add("--outcomes FILE", "the file that has the --label column")
    add("--on COL", "the id to join it by (default: pair the rows in order)")
    add_reading(parser)
    Adder(parser)("--scheduler ADDRESS", "read the files on this Dask cluster")


def add_times(parser: ArgumentParser) -> None:
    add = Adder(parser, "outcomes that take time")
    add("--time COL", "how long each row was followed; --label is then 0 where it was censored")
    add("--horizon X", "the time by which the scores forecast the event")
    add(
        "--competing LABEL",
        "an event that rules out the event; repeat it for more",
        action="append",
    )
    add.group = add.group.add_mutually_exclusive_group()
    add("--strata COL", "groups whose censoring is estimated apart")
    never = "never estimate censoring within bands of the score"
    add("--no-strata", never, action="store_false", dest="strata", default=None)


def add_reading(parser: ArgumentParser) -> None:
    add = Adder(parser, "for ambiguous files")
    add("--sheet NAME", "the worksheet")
    add("--separator CHAR", "what parts the columns")
    add("--decimal MARK", "the decimal mark: . or ,", choices=(".", ","))
    add("--encoding NAME", "of the text, such as cp1252")
    add.group = add.group.add_mutually_exclusive_group()
    add("--header", "the first row names the columns", default=None)
    numbered = "the first row is data, and the columns are 1, 2, 3..."
    add("--no-header", numbered, action="store_false", dest="header", default=None)


def add_dates(add: Adder, purpose: str, usual_period: str) -> None:
    add("--date COL", purpose)
    add("--period day|week|month|quarter|year", f"how to group the dates (default: {usual_period})")
    add("--date-order dmy|mdy|ymd", "how to read dates such as 01/02/24")
    add("--date-origin NAME|DATE", "day zero of numbers: excel, sas, stata, spss, unix or a date")


def add_features(add: Adder, purpose: str) -> None:
    add("--features COL,COL", f"{purpose}; it may be repeated", type=_names, action="extend")
    codes = "features whose values are names, although they look like numbers or dates"
    add("--categorical COL,COL", codes, type=_names, action="extend")


def add_classes(parser: ArgumentParser) -> None:
    add = Adder(parser, "many classes")
    order = "the class of each --score, in order (default: by their names, else 0,1,2...)"
    add("--classes A,B,C", order, type=_comma_separated)
    layout = "a row for each true class, a column for each decision: [[0,1],[5,0]]"
    add("--cost-matrix JSON", layout, type=_matrix)


def add_costs(parser: ArgumentParser, of_right_ones: bool = False) -> Adder:
    add = Adder(parser, "what a threshold is for")
    add("--fp-cost X|COL", "the cost of a false alarm", type=number_or_column)
    add("--fn-cost X|COL", "the cost of a miss", type=number_or_column)
    if of_right_ones:
        add("--tp-cost X", "the cost of flagging an event; a gain is negative")
        add("--tn-cost X", "the cost of accepting a non-event; a gain is negative")
    add("--cost-ratio X", "the cost of a miss, in false alarms")
    return add


def add_goal(parser: ArgumentParser) -> None:
    add = add_costs(parser, of_right_ones=True)
    add(
        "--objective f1|fbeta|youden|cost",
        "what to optimise, if not the costs (fit: f1 by default)",
    )
    add("--beta X", "for fbeta: how many times recall outweighs precision")
    add("--min-recall X", "the least share of events to flag")
    add("--min-precision X", "the least share of flags that are events")
    add("--min-specificity X", "the least share of non-events to leave unflagged")
    add("--max-alerts X", "the most to flag: a share (below 1) or a number of rows")
    add("--assurance X", "the confidence with which the limits are to hold")
    add("--grid FROM:TO:STEP", "the thresholds to choose among, or a list with commas", type=_grid)


def add_training(parser: ArgumentParser) -> None:
    add = Adder(parser, "how the model was trained")
    add("--trained-with LOSS", "read scores through this loss's link, such as 'focal(gamma=2)'")
    add("--prevalence TRAINING USE", "the event rate in training, and in use")
    add("--negatives-kept X", "the share of non-events kept by downsampling")
    add("--class-weight NON_EVENT EVENT", "the weights that it was trained with")


def add_statistics(parser: ArgumentParser, judges: bool = True, resamples: bool = True) -> None:
    add = Adder(parser, "statistics")
    if judges:
        add("--tolerance X", "acceptable error over the rarer outcome's rate (default: 0.1)")
        add("--n-bins N", "bins of the ECE and the reliability table (default: 10)")
    if resamples:
        add("--n-resamples N", "behind each interval (default: 1000)")
    add("--confidence X", "of the intervals (default: 0.95)")
    add("--random-state --seed N", "the seed (default: 0)")


def keywords(arguments: Namespace) -> dict[str, Any]:
    """The options that were given, as keywords of the Python function."""
    given = {
        key: value
        for key, value in vars(arguments).items()
        if key not in _NOT_KEYWORDS and value is not None and value != []
    }
    if "class_weight" in given:
        given["class_weight"] = dict(enumerate(given["class_weight"]))
    return given | ({"progress": True} if "data" in given else {})


def _comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _names(text: str) -> list[str]:
    """A name that holds a comma is quoted, as in a CSV file."""
    return next(csv.reader([text], skipinitialspace=True))


def number_or_column(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def master_scale(text: str) -> int | dict[str, float]:
    try:
        if text.isdecimal():
            return int(text)
        pairs = [part.rpartition("=") for part in _comma_separated(text)]
        scale = {name.strip(): float(bound) for name, _, bound in pairs}
        if len(scale) == len(pairs) > 1:
            return scale
    except ValueError:
        pass
    raise ArgumentTypeError("must be a number, or like A=0.01,B=0.05,C=1 with each name once")


def _matrix(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise ArgumentTypeError("must be JSON such as [[0,1,2],[1,0,1],[4,1,0]]") from None


def _grid(text: str) -> list[float]:
    """Decimal steps, so that each threshold is the number that a person would type."""
    try:
        if ":" not in text:
            return [float(part) for part in _comma_separated(text)]
        first, last, step = map(Decimal, text.split(":"))
        if step > 0 and 0 <= (last - first) / step < _MAX_GRID:
            return [float(first + place * step) for place in range(int((last - first) / step) + 1)]
    except ValueError, ArithmeticError:
        pass
    raise ArgumentTypeError(
        f"must be like 0.05:0.9:0.01 or 0.1,0.2, with up to {_MAX_GRID:,} values"
    )
