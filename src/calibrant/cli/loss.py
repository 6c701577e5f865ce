"""calibrant loss"""

import argparse
import re
from functools import cached_property

from calibrant.api.loss import LossAnalysis, analyze_loss
from calibrant.api.result import Result
from calibrant.cli.output import add_output, deliver
from calibrant.documents import Document
from calibrant.losses.catalogue import CATALOGUE
from calibrant.losses.wording import read_number
from calibrant.report.terminal import loss as terminal

_COST_OPTIONS = {
    "fp_cost": "the cost of a false positive",
    "fn_cost": "the cost of a false negative",
    "positive_weight": "the weight of positives in the loss",
    "negative_weight": "the weight of negatives in the loss",
    "margin_ratio": "stretch the margin of negatives by this factor",
}


class _Answered(Result):
    """An analysis, with the answers to the further questions on the command line."""

    def __init__(self, loss: LossAnalysis, asked: Document) -> None:
        self._loss, self._asked = loss, asked

    @cached_property
    def _document(self) -> Document:
        return self._loss.to_dict() | self._asked

    def __str__(self) -> str:
        return terminal.draw(self._loss.summary() | self._asked)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Losses by name: {', '.join(CATALOGUE)}."
    # Otherwise argparse takes -1/2 and -log(sigmoid(u)) for options.
    parser._negative_number_matcher = re.compile(r"-[^-]")
    parser.add_argument(
        "loss",
        metavar="LOSS",
        help='a name, such as "focal(gamma=2)", or a formula: "max(0, 1 - u)"',
    )
    parser.add_argument(
        "--eta",
        action="append",
        default=[],
        help="work through this P(Y = +1 | x), such as 0.75 or 2/3; may be repeated",
    )
    parser.add_argument("--score", help="also show the conditional risk of this score at --eta")
    parser.add_argument(
        "--excess-risk", metavar="R", help="bound the excess error that this excess risk allows"
    )
    costs = parser.add_argument_group("unequal costs (each is 1 unless given)")
    for name, meaning in _COST_OPTIONS.items():
        costs.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=meaning)
    add_output(parser)


def run(arguments: argparse.Namespace) -> int:
    loss = analyze_loss(arguments.loss, eta=arguments.eta, score=arguments.score)
    asked = {}
    if arguments.excess_risk is not None:
        risk = read_number("--excess-risk", arguments.excess_risk)
        asked["excess"] = {"risk": float(risk), "error_bound": loss.excess_error_bound(risk)}
    options = vars(arguments)
    if costs := {name: options[name] for name in _COST_OPTIONS if options[name] is not None}:
        asked["costs"] = loss.costs(**costs).to_dict()
    deliver(_Answered(loss, asked), arguments)
    return 0
