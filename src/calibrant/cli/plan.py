"""calibrant plan"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import add_output, check_page, deliver


def add_arguments(parser: ArgumentParser) -> None:
    add = options.Adder(parser, "what you expect")
    add("--event-rate X", "the share of rows that will have the event", required=True)
    add("--auc X", "the model's AUC", required=True)
    add("--log-odds MEAN SD", "how the log-odds are spread, if you know")
    add("--risk-beta A B", "or the shapes of a beta distribution of the risks")
    add("--threshold T", "a risk at which to act, to plan for the net benefit too")
    add("--sensitivity X", "at that threshold (default: from the spread of risks)")
    add("--specificity X", "likewise")
    add = options.Adder(parser, "what you want")
    add("--oe-width X", "the width of the interval of observed / expected (default: 0.2)")
    add("--slope-width X", "of the slope (default: 0.2)")
    add("--auc-width X", "of the AUC (default: 0.1)")
    add("--net-benefit-width X", "of the standardised net benefit (default: 0.2)")
    add("--tolerance X", "of the audit to come (default: 0.1)")
    add("--confidence X", "of the intervals (default: 0.95)")
    add("--random-state --seed N", "the seed (default: 0)")
    add_output(parser)


def run(arguments: Namespace) -> int:
    check_page(arguments)
    deliver(calibrant.plan_validation(**options.keywords(arguments)), arguments)
    return 0
