"""calibrant monitor"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from calibrant.cli import options
from calibrant.cli.output import add_output, announce, check_page, write_page
from calibrant.cli.scheduler import connected
from calibrant.errors import InputError, refuse_unused
from calibrant.paths import refuse_replacing

_SETTINGS = ("tolerance", "false_alarm_rate", "asset_correlation", "one_sided")


def add_arguments(parser: ArgumentParser) -> None:
    state = "the monitor's JSON file, which the first batch creates; without FILE it is only shown"
    parser.add_argument("state", metavar="STATE", help=state)
    options.add_columns(parser, "the scores", (), has_top_labels=False)
    add = options.Adder(parser, "the batch")
    add("--name NAME", "its name, under which its outcomes may follow later (default: its number)")
    add("--by COL", "segments to watch as well; repeat it to cross columns", action="append")
    options.add_dates(add, "replay a history, with a batch for each period", "month")
    add("--policy FILE", "watch this policy's probabilities")
    add("--identical", "take it although an earlier batch had the very same rows", default=None)
    add = options.Adder(parser, "settings, which the first batch fixes")
    add("--tolerance X", "by how much the odds may be off (default: 0.05)")
    add("--false-alarm-rate X", "the chance of ever raising a false alarm (default: 0.05)")
    add("--asset-correlation X", "how strongly events move together (default: 0)")
    add("--one-sided", "raise an alarm only where risk is understated", default=None)
    add = add_output(parser)
    add("--full", "print every batch and segment")
    add("--gate", "exit with 1 if there is an alarm")


def run(arguments: Namespace) -> int:
    from calibrant.api.monitor import Monitor, require_settings, updating

    check_page(arguments)
    given = options.keywords(arguments)
    state = given.pop("state")
    settings = {name: given.pop(name) for name in _SETTINGS if name in given}
    if arguments.data:
        if not arguments.score:
            raise InputError("Name the column of the scores, with --score.")
        refuse_replacing(state, arguments.data)
        if arguments.html and Path(arguments.html).resolve() == Path(state).resolve():
            raise InputError(f"Cannot write {state} as the page too. Give the page another name.")
        with connected(arguments.scheduler) as executor, updating(state, **settings) as monitor:
            result = monitor.update(arguments.label, arguments.score, executor=executor, **given)
            # Before the state, so that a page that fails leaves the batch to be repeated.
            write_page(result, arguments)
    else:
        named = {key: getattr(arguments, key) for key in ("label", "score", "scheduler")}
        refuse_unused("without FILE", **named, **given)
        require_settings(monitor := Monitor.load(state), settings)
        result = monitor.result
        write_page(result, arguments)
    announce(result, arguments, arguments.full)
    return int(arguments.gate and result.status == "alarm")
