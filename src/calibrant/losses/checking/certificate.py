"""A proof as a document, and the check of it."""

import hashlib
import json
import math
import re
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from calibrant import documents
from calibrant.documents import FORMAT_VERSION, FilePath
from calibrant.errors import InputError
from calibrant.losses.algebra.numbers import Position, working_precision
from calibrant.losses.checking.arithmetic import UnprovedError
from calibrant.losses.checking.gates import Circuit
from calibrant.losses.checking.rules import Calibration, Claim, Partials, Refutation, Step, covers
from calibrant.losses.formulas import parse
from calibrant.records import Record, Table
from calibrant.saving import write_text

MAX_STEPS = 4000


class CertificateStep(Record):
    """The `rule` for scores whose size is from `low` to `high`, when `label` is the likelier one.

    `rivals` are margins of that label, and `share` is that of the first in a mixture of them.
    """

    label: int
    low: str
    high: str
    rule: str
    rivals: tuple[str, ...]
    share: str


class CertificateWitness(Record):
    """An opposing `score` that is as good as any other when P(Y = +1 | x) is `eta`."""

    eta: str
    score: str


class Certificate(Record, kw_only=True):
    """A proof of a loss's verdict, which `check_certificate` checks without the prover."""

    kind: Literal["loss_certificate"] = "loss_certificate"
    format_version: int = FORMAT_VERSION
    formula: str
    negative_formula: str | None
    verdict: Literal["calibrated", "not_calibrated"]
    witness: CertificateWitness | None
    steps: Table[CertificateStep]
    digest: str = ""

    def to_json(self) -> str:
        """The certificate as text."""
        return documents.to_json(self.to_dict())

    def save(self, path: FilePath) -> None:
        """Write it as JSON, whole or not at all."""
        write_text(path, self.to_json() + "\n")


def sealed(certificate: Certificate) -> Certificate:
    content = json.dumps(replace(certificate, digest="").to_dict(), sort_keys=True)
    return replace(certificate, digest=hashlib.sha256(content.encode()).hexdigest())


def check(certificate: Certificate) -> None:
    """Raise an InputError unless the steps prove the verdict, and nothing was changed.

    Anyone can renew the digest. It shows a change that leaves a sound proof of something else.
    """
    if len(certificate.steps) > MAX_STEPS:
        raise InputError(f"it has more than {MAX_STEPS:,} steps")
    positive, negative = Circuit(parse(certificate.formula)), certificate.negative_formula
    partials = Partials(positive, positive if negative is None else Circuit(parse(negative)))
    try:
        with working_precision():
            claims = _claims(certificate, partials)
            if {step.label for step in certificate.steps} != set(claims):
                raise InputError("its steps are not for the labels that its verdict needs")
            for label, claim in claims.items():
                _check_steps(claim, [step for step in certificate.steps if step.label == label])
    except UnprovedError:
        raise InputError("it does not show the loss to be finite and bounded below") from None
    if certificate != sealed(certificate):
        raise InputError("it was changed after it was written, as its digest shows")


def _claims(certificate: Certificate, partials: Partials) -> dict[int, Claim]:
    if certificate.verdict == "calibrated":
        labels = (1,) if partials.is_symmetric else (1, -1)
        return {label: Calibration(partials.of_label(label)) for label in labels}
    if not (witness := certificate.witness):
        raise InputError("it has no witness")
    eta, score = _fraction(witness.eta), _position(witness.score)
    label = 1 if 2 * eta > 1 else -1
    if not 0 <= eta <= 1 or 2 * eta == 1 or label * score > 0:
        raise InputError("its witness is not an opposing score")
    return {label: Refutation(partials.of_label(label), max(eta, 1 - eta), label * score)}


def _check_steps(claim: Claim, written: list[CertificateStep]) -> None:
    steps = [
        Step(
            _fraction(each.low),
            _position(each.high),
            each.rule,
            tuple(map(_fraction, each.rivals)),
            _fraction(each.share),
        )
        for each in written
    ]
    if not covers(steps):
        raise InputError("its steps do not cover every score")
    for before, step in zip([None, *steps], steps, strict=False):
        if not claim.holds(step, claim.stretch(step.low, step.high), before and before.rule):
            raise InputError(
                f"the rule {step.rule[:20]!r} does not hold from {step.low} to {step.high}"
            )


def _position(text: str) -> Position:
    return {"inf": math.inf, "-inf": -math.inf}.get(text) or _fraction(text)


def _fraction(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9]{1,200}(/[1-9][0-9]{0,200})?", text):
        raise InputError(f"{text[:30]!r} is not a fraction")
    return Fraction(text)
