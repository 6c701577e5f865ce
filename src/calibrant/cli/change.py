"""calibrant change"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import add_output, check_page, deliver
from calibrant.cli.scheduler import connected


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(parser, "the scores", ("data", "label", "score"), are_scaled=False)
    add = options.Adder(parser)
    add("--old POLICY", "the policy in use", required=True)
    add("--new POLICY", "the one to replace it", required=True)
    add("--new-score COL", "the new policy's scores, if it is for another model", action="append")
    add = options.add_costs(parser, of_right_ones=True)
    add("--review-cost X", "the cost of a review (default: as in the fits)")
    options.add_times(parser)
    options.add_statistics(parser, judges=False, resamples=False)
    add_output(parser)


def run(arguments: Namespace) -> int:
    check_page(arguments)
    with connected(arguments.scheduler) as executor:
        given = options.keywords(arguments) | {"executor": executor}
        result = calibrant.compare_policies(arguments.label, arguments.score, **given)
    deliver(result, arguments)
    return 0
