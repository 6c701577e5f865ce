"""calibrant demo"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from calibrant.cli.output import add_output, check_page, deliver
from calibrant.saving import require_suffix, write_text


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser)("--out CSV", "also save the portfolio, to try other commands on")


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
    data = replace(result.data, name="a simulated loan portfolio")
    deliver(replace(result, data=data), arguments)
    print("\nNow on your own: calibrant audit FILE --label COL --score COL", file=sys.stderr)
    return 0
