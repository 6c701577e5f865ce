"""calibrant demo"""

import sys
from argparse import ArgumentParser, Namespace

from calibrant.cli.output import add_output, deliver
from calibrant.saving import write_text


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser)(
        "--out", metavar="CSV", help="also save the portfolio, to try other commands on"
    )


def run(arguments: Namespace) -> int:
    from calibrant.api.audit import Audit, audit
    from calibrant.api.demo import simulated_portfolio

    loans = simulated_portfolio()
    if arguments.out:
        lines = (",".join(map(str, row)) for row in (loans, *zip(*loans.values(), strict=True)))
        write_text(arguments.out, "\n".join(lines) + "\n")
    findings = audit("default", "pd", data=loans, threshold=0.2).to_dict()
    findings["data"]["name"] = "a simulated loan portfolio"
    deliver(Audit(findings), arguments)
    print("\nNow on your own: calibrant audit FILE --label COL --score COL", file=sys.stderr)
    return 0
