"""calibrant demo"""

import sys
from argparse import ArgumentParser, Namespace

from calibrant.cli.output import add_output, deliver


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser)


def run(arguments: Namespace) -> int:
    from calibrant.api.audit import Audit, audit
    from calibrant.api.demo import simulated_portfolio

    findings = audit("default", "pd", data=simulated_portfolio(), threshold=0.2).to_dict()
    findings["data"]["name"] = "a simulated loan portfolio"
    deliver(Audit(findings), arguments)
    print("\nNow on your own: calibrant audit FILE --label COL --score COL", file=sys.stderr)
    return 0
