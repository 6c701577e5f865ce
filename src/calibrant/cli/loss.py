"""calibrant loss"""

import argparse
import re
from dataclasses import replace

from calibrant.api.loss import analyze_loss
from calibrant.cli.options import Adder
from calibrant.cli.output import add_output, deliver
from calibrant.losses.catalogue import CATALOGUE
from calibrant.losses.wording import read_number
from calibrant.sections.loss.psi import Excess

_COST_OPTIONS = {
    "fp_cost": "the cost of a false positive",
    "fn_cost": "the cost of a false negative",
    "positive_weight": "the weight of positives in the loss",
    "negative_weight": "the weight of negatives in the loss",
    "margin_ratio": "stretch the margin of negatives by this factor",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Losses by name: {', '.join(CATALOGUE)}."
    # Otherwise argparse takes -1/2 and -log(sigmoid(u)) for options.
    parser._negative_number_matcher = re.compile(r"-[^-]")
    forms = 'a name, such as "focal(gamma=2)", or a formula: "max(0, 1 - u)"'
    parser.add_argument("loss", metavar="LOSS", help=forms)
    add, worked = Adder(parser), "work through this P(Y = +1 | x), such as 0.75 or 2/3"
    add("--eta ETA", f"{worked}; may be repeated", action="append", default=[])
    add("--score SCORE", "also show the conditional risk of this score at --eta")
    add("--excess-risk R", "bound the excess error that this excess risk allows")
    add = Adder(parser, "unequal costs (each is 1 unless given)")
    for name, meaning in _COST_OPTIONS.items():
        add(f"--{name.replace('_', '-')} X", meaning, type=str)
    add_output(parser)("--full", "print every table and step of the proof")


def run(arguments: argparse.Namespace) -> int:
    loss = analyze_loss(arguments.loss, eta=arguments.eta, score=arguments.score)
    excess, options = None, vars(arguments)
    if arguments.excess_risk is not None:
        risk = read_number("--excess-risk", arguments.excess_risk)
        excess = Excess(float(risk), loss.excess_error_bound(risk))
    prices = {name: options[name] for name in _COST_OPTIONS if options[name] is not None}
    costs = loss.costs(**prices) if prices else None
    findings = loss.findings if arguments.json or arguments.html else loss._summary
    deliver(replace(findings, excess=excess, costs=costs), arguments, arguments.full)
    return 0
