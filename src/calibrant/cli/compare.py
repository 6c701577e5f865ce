"""calibrant compare"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import add_output, check_page, deliver
from calibrant.cli.scheduler import connected
from calibrant.errors import InputError, refuse_unused


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(parser, "a model's scores; give it once for each model")
    add = options.add_costs(parser)
    add("--threshold T", "one for all models, or one for each in order", action="append")
    add = options.Adder(parser)
    add("--reverse-only COL", "as --reverse, for this model alone", action="append")
    options.add_statistics(parser)
    add_output(parser)


def run(arguments: Namespace) -> int:
    given, models = options.keywords(arguments), arguments.score
    if len(set(models)) < max(len(models), 2):
        raise InputError("Give --score for each of two or more different columns.")
    if thresholds := given.get("threshold"):
        if len(thresholds) not in (1, len(models)):
            raise InputError(f"Give one --threshold, or one for each of the {len(models)} models.")
        by_model = dict(zip(models, thresholds, strict=False))
        given["threshold"] = thresholds[0] if len(thresholds) == 1 else by_model
    if arguments.reverse_only:
        refuse_unused("with --reverse", reverse_only=arguments.reverse)
        given["reverse"] = arguments.reverse_only
    check_page(arguments)
    with connected(arguments.scheduler) as executor:
        result = calibrant.compare(arguments.label, models, executor=executor, **given)
    deliver(result, arguments)
    return 0
