"""calibrant loss"""

import argparse
import re
import sys
from dataclasses import replace

from calibrant.api.family import analyze_family
from calibrant.api.loss import analyze_loss
from calibrant.cli.options import Adder
from calibrant.cli.output import add_output, check_page, deliver
from calibrant.errors import InputError
from calibrant.losses.reading.catalogue import CATALOGUE
from calibrant.losses.wording import read_number
from calibrant.report.text import printable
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
    forms = 'a name, such as "focal(gamma=2)", or a formula: "max(0, 1 - u)" or "-(1 - p)^2 log(p)"'
    parser.add_argument("loss", metavar="LOSS", help=forms)
    add, worked = Adder(parser), "work through this P(Y = +1 | x), such as 0.75 or 2/3"
    add("--negative LOSS", "what the label -1 pays, if LOSS is only what the label +1 pays")
    add("--set NAME=X", "give a parameter its value; may be repeated", action="append", default=[])
    add("--vary NAME LOW HIGH", "find for which values of a parameter it is calibrated", type=str)
    add("--eta ETA", f"{worked}; may be repeated", action="append", default=[])
    add("--score SCORE", "also show the conditional risk of this score at --eta")
    add("--excess-risk R", "bound the excess error that this excess risk allows")
    add = Adder(parser, "unequal costs (each is 1 unless given)")
    for name, meaning in _COST_OPTIONS.items():
        add(f"--{name.replace('_', '-')} X", meaning, type=str)
    add = add_output(parser)
    add("--full", "print every table and step of the proof")
    add("--certificate OUT", "also write the proof as JSON, for `calibrant check`")


def run(arguments: argparse.Namespace) -> int:
    check_page(arguments)
    given = {"negative": arguments.negative, "parameters": _parameters(arguments.set)}
    if arguments.vary:
        for name in ("eta", "score", "excess_risk", "certificate", *_COST_OPTIONS):
            if getattr(arguments, name):
                raise InputError(f"--{name.replace('_', '-')} is for one loss, and not for --vary.")
        deliver(analyze_family(arguments.loss, *arguments.vary, **given), arguments, arguments.full)
        return 0
    loss = analyze_loss(arguments.loss, eta=arguments.eta, score=arguments.score, **given)
    excess, options = None, vars(arguments)
    if arguments.excess_risk is not None:
        risk = read_number("--excess-risk", arguments.excess_risk)
        excess = Excess(float(risk), loss.excess_error_bound(risk))
    prices = {name: options[name] for name in _COST_OPTIONS if options[name] is not None}
    costs = loss.costs(**prices) if prices else None
    findings = loss.findings if arguments.json or arguments.html else loss._summary
    if arguments.certificate:
        loss.certificate().save(arguments.certificate)
        print(printable(f"Wrote {arguments.certificate}"), file=sys.stderr)
    deliver(replace(findings, excess=excess, costs=costs), arguments, arguments.full)
    return 0


def _parameters(settings: list[str]) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings]
    parameters = {name.strip(): value for name, _, value in pairs if value}
    if len(parameters) < len(pairs):
        raise InputError("--set takes a name and a number, such as gamma=2, and each name once.")
    return parameters
