"""The command line. A command's module is imported only when that command is used."""

import argparse
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from calibrant import __version__
from calibrant.errors import InputError
from calibrant.report.text import printable

# Each is a module of this package, with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "demo": "Audit a built-in simulated loan portfolio.",
    "audit": "Are these scores probabilities, would recalibration help, and which threshold?",
    "compare": "Which of several models is better on the same rows?",
    "fit": "Fit a calibration map and a rule to decide by, and write them as a policy file.",
    "change": "What would a change from one policy to another do?",
    "apply": "Add a policy's probability and decision to each row of a file.",
    "monitor": "Add a batch to a monitor: has a live model's calibration broken?",
    "plan": "How many rows will a validation need?",
    "loss": "Does minimising a margin loss lead to right decisions?",
    "check": "Check the certificate of a loss's verdict, without the prover.",
    "report": "Turn a saved JSON result into an HTML page or an Excel workbook.",
}
BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141
_NO_MEMORY = "This machine ran out of memory. Ask for fewer resamples, bins, thresholds or parts."


class _GivenOnce(argparse.Action):
    """Of an option that is given twice, argparse would use the second without a word."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if option_string and getattr(namespace, self.dest) not in (self.default, values):
            parser.error(f"{option_string} is given twice, and takes one value")
        setattr(namespace, self.dest, values)


@contextmanager
def _ending_tidily() -> Iterator[None]:
    """A request to stop unwinds as Ctrl-C does, so that scratch files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]
    for stop in fatal:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in fatal:
            signal.signal(stop, signal.SIG_DFL)


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="calibrant",
        description="Follow a classifier from loss to decision.",
        epilog="Run 'calibrant COMMAND --help' for a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"calibrant {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            command.register("action", None, _GivenOnce)
            module = import_module(f"calibrant.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser(words[0]).parse_args(words)
        with _ending_tidily():
            status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left; keep Python's last flush from complaining about it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (InputError, OSError) as error:
        print(f"calibrant: error: {printable(error)}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print(f"calibrant: error: {_NO_MEMORY}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("calibrant: interrupted.", file=sys.stderr)
        return INTERRUPTED
    return status
