"""calibrant audit"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import add_output, check_page, deliver
from calibrant.cli.scheduler import connected

GATE_CODES = {"calibrated": 0, "miscalibrated": 1, "inconclusive": 3}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(parser, "the scores; repeat it for a score for each class")
    add = parser.add_argument
    add(
        "--threshold",
        type=float,
        metavar="T",
        help="the threshold in use: flag when score >= T, or <= T with --reverse",
    )
    add(
        "--validation",
        metavar="FILE",
        help="fit maps and thresholds on these rows instead of cross-fitting",
    )
    add("--policy", metavar="FILE", help="audit this policy's probabilities and threshold")
    add = parser.add_argument_group("parts to judge one by one").add_argument
    add("--by", action="append", metavar="COL", help="segments; repeat it to cross columns")
    add("--date", metavar="COL", help="dates, to find when calibration broke")
    add(
        "--period",
        choices=("day", "week", "month", "quarter", "year"),
        help="how to group the dates (default: month)",
    )
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read dates such as 01/02/24")
    add(
        "--date-origin",
        metavar="NAME|DATE",
        help="what bare numbers count from: excel, sas, stata, spss, unix or a date",
    )
    add("--grade", metavar="COL", help="rating grades, for a backtest of each")
    add(
        "--asset-correlation",
        type=float,
        metavar="X",
        help="how strongly defaults move together (default: 0)",
    )
    options.add_goal(parser)
    options.add_training(parser)
    options.add_classes(parser)
    options.add_statistics(parser)
    add = add_output(parser)
    add("--full", action="store_true", help="print every metric, test and row")
    add("--gate", action="store_true", help="exit with 1 if miscalibrated and 3 if inconclusive")


def run(arguments: Namespace) -> int:
    check_page(arguments)
    with connected(arguments.scheduler) as executor:
        given = options.keywords(arguments)
        result = calibrant.audit(arguments.label, arguments.score, executor=executor, **given)
    deliver(result, arguments, arguments.full)
    return GATE_CODES[result.verdict] if arguments.gate else 0
