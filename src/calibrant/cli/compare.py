"""calibrant compare"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.cluster import connected
from calibrant.cli.output import add_output, deliver
from calibrant.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(parser, "a model's scores; give it once for each model")
    add = options.add_costs(parser)
    add(
        "--threshold",
        type=float,
        action="append",
        metavar="T",
        help="one for all models, or one for each in order",
    )
    options.add_statistics(parser)
    add_output(parser)


def run(arguments: Namespace) -> int:
    given, models = options.keywords(arguments), arguments.score
    if len(set(models)) < max(len(models), 2):
        raise InputError("Give --score for each of two or more different columns.")
    if thresholds := given.get("threshold"):
        if len(thresholds) not in (1, len(models)):
            raise InputError(f"Give one --threshold, or one for each of the {len(models)} models.")
        given["threshold"] = dict(zip(models, thresholds * len(models), strict=False))
    with connected(arguments.scheduler) as executor:
        result = calibrant.compare(arguments.label, models, executor=executor, **given)
    deliver(result, arguments)
    return 0
