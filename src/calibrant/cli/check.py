"""calibrant check"""

from argparse import ArgumentParser, Namespace

from calibrant.api.certificates import check_certificate
from calibrant.report.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="what `calibrant loss --certificate` wrote")


def run(arguments: Namespace) -> int:
    proof = check_certificate(arguments.file)
    loss = f"φ(u) = {proof.formula}"
    if proof.negative_formula is not None:
        loss = f"the pair φ₊(u) = {proof.formula} and φ₋(u) = {proof.negative_formula}"
    verdict = proof.verdict.replace("_", " ")
    print(
        printable(
            f"The certificate holds: its {len(proof.steps)} steps prove that {loss} is {verdict}."
        )
    )
    return 0
