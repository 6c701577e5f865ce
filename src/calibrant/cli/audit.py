"""calibrant audit"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import add_output, check_page, deliver
from calibrant.cli.scheduler import connected

GATE_CODES = {"calibrated": 0, "miscalibrated": 1, "inconclusive": 3}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(
        parser, "the scores; repeat it for a score for each class", ("data", "score")
    )
    add = options.Adder(parser)
    add("--threshold T", "the threshold in use: flag when score >= T, or <= T with --reverse")
    add("--validation FILE", "fit maps and thresholds on these rows instead of cross-fitting")
    add(
        "--reference FILE",
        "the development sample, to measure drift from; --label is then optional",
    )
    add("--policy FILE", "audit this policy's probabilities and threshold")
    add("--review-cost X", "what a review by that policy is charged (default: as in its fit)")
    add("--one-sided", "judge only whether risk is understated")
    add = options.Adder(parser, "parts to judge one by one")
    add("--by COL", "segments; repeat it to cross columns", action="append")
    options.add_features(add, "columns in which to search for slices where the scores are off")
    options.add_dates(
        add, "dates, to find when calibration broke", "month, or year with --asset-correlation"
    )
    add("--grade COL", "rating grades, for a backtest of each")
    add("--previous-grade COL", "the grades of a period earlier, for the migration matrix")
    add("--asset-correlation X", "how strongly defaults move together (default: 0)")
    options.add_times(parser)
    options.add_goal(parser)
    options.add_training(parser)
    options.add_classes(parser)
    options.add_statistics(parser)
    add = add_output(parser)
    add("--full", "print every metric, test and row")
    add("--gate", "exit with 1 if miscalibrated and 3 if inconclusive")


def run(arguments: Namespace) -> int:
    check_page(arguments)
    with connected(arguments.scheduler) as executor:
        given = options.keywords(arguments)
        result = calibrant.audit(arguments.label, arguments.score, executor=executor, **given)
    deliver(result, arguments, arguments.full)
    return GATE_CODES[result.verdict] if arguments.gate else 0
