"""calibrant fit"""

from argparse import ArgumentParser, Namespace

import calibrant
from calibrant.cli import options
from calibrant.cli.output import refuse_overwriting
from calibrant.cli.scheduler import connected
from calibrant.errors import InputError
from calibrant.saving import require_suffix


def add_arguments(parser: ArgumentParser) -> None:
    options.add_columns(parser, "the scores; repeat it for a score for each class", required=())
    add = options.Adder(parser)
    add("--out POLICY", "the JSON file to write", required=True)
    add(
        "--method NAME",
        "the map: auto (the default), none, shift, temperature, platt, beta, spline, isotonic or "
        "venn_abers; for many classes auto, none, temperature, vector or matrix",
    )
    add("--threshold T", "keep this threshold instead of choosing one")
    add("--threshold-method smooth|empirical", "how to choose it (default: smooth)")
    options.add_features(add, "columns by which to repair the map, if that gains out of sample")
    add("--date-order dmy|mdy|ymd", "how to read a feature's dates, such as 01/02/24")
    add("--target-rate X", "move the probabilities so that their mean on these rows is this")
    scale = "a number of grades to choose, or their upper bounds: A=0.01,B=0.05,C=1"
    add("--grades N|SCALE", scale, type=options.master_scale)
    add("--review-cost X", "the cost of having a person decide a row, for a review band")
    add("--max-review X", "the largest share of rows to review")
    options.add_times(parser)
    options.add_goal(parser)
    options.add_training(parser)
    options.add_classes(parser)
    options.add_statistics(parser, judges=False)


def run(arguments: Namespace) -> int:
    if arguments.label and not (arguments.data and arguments.score):
        raise InputError("With --label, give a FILE and its --score too.")
    if arguments.data and not (arguments.label or arguments.target_rate or arguments.max_review):
        raise InputError("A map from a FILE needs outcomes: name their column with --label.")
    refuse_overwriting(arguments.out, arguments)
    require_suffix(arguments.out, "JSON")
    with connected(arguments.scheduler) as executor:
        given = options.keywords(arguments)
        policy = calibrant.fit_policy(arguments.label, arguments.score, executor=executor, **given)
    policy.save(arguments.out)
    from calibrant.cli.policy_text import policy_text

    print(policy_text(policy, arguments.out))
    return 0
