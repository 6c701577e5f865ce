"""calibrant demo"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from calibrant.cli.output import add_output, check_page, deliver
from calibrant.saving import require_suffix, write_text


def add_arguments(parser: ArgumentParser) -> None:
    add = add_output(parser)
    add("--full", "print every metric, test and row")
    add("--out CSV", "also save the portfolio, to try other commands on")


def run(arguments: Namespace) -> int:
    from calibrant.api.audit import audit
    from calibrant.api.demo import simulated_portfolio

    check_page(arguments)
    loans = simulated_portfolio()
    if arguments.out:
        require_suffix(arguments.out, "CSV")
        lines = (",".join(map(str, row)) for row in (loans, *zip(*loans.values(), strict=True)))
        write_text(arguments.out, "\n".join(lines) + "\n")
    result = audit("default", "pd", data=loans, threshold=0.2)
    call = "cb.audit('default', 'pd', data=cb.simulated_portfolio(), threshold=0.2)"
    repeat = replace(result.data.repeat, call=call, command="calibrant demo")
    data = replace(result.data, name="a simulated loan portfolio", repeat=repeat)
    deliver(replace(result, data=data), arguments, arguments.full)
    print("\nNow on your own: calibrant audit FILE --label COL --score COL", file=sys.stderr)
    return 0
