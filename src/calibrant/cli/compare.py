"""calibrant compare"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import add_output, check_page, deliver
from calibrant.cli.scheduler import connected
from calibrant.errors import InputError, refuse_unused


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(parser, "a model's scores; give it once for each model", ("data", "label"))
    how = {"nargs": "+", "metavar": ("NAME", "COL"), "action": "append"}
    options.Adder(parser).group.add_argument(
        "--model", help="in place of --score: a model's name, and its column for each class", **how
    )
    add = options.add_costs(parser)
    add("--threshold T", "one for all models, or one for each in order", action="append")
    add = options.Adder(parser)
    add("--reverse-only COL", "as --reverse, for this model alone", action="append")
    options.add_times(parser)
    options.add_classes(parser)
    options.add_statistics(parser)
    add_output(parser)


def _models(arguments: Namespace) -> list[str] | dict[str, list[str]]:
    if not arguments.model:
        if len(set(columns := arguments.score or [])) < max(len(columns), 2):
            raise InputError("Give --score for each of two or more different columns.")
        return columns
    refuse_unused("with --model", score=arguments.score)
    models = {name: columns for name, *columns in arguments.model}
    if len(models) < max(len(arguments.model), 2) or not all(models.values()):
        raise InputError(
            "Give --model NAME COL... for each of two or more differently named models."
        )
    return models


def run(arguments: Namespace) -> int:
    given, models = options.keywords(arguments), _models(arguments)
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
