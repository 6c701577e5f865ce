"""Search for steps that the checker accepts. The prover's findings say where to look."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from calibrant.losses.algebra.calculus import HALF
from calibrant.losses.algebra.numbers import Budget, Position, simplest_between, to_fraction
from calibrant.losses.checking.arithmetic import UnprovedError
from calibrant.losses.checking.certificate import (
    Certificate,
    CertificateStep,
    CertificateWitness,
    sealed,
)
from calibrant.losses.checking.gates import Circuit
from calibrant.losses.checking.rules import (
    OWN,
    SUM,
    Calibration,
    Claim,
    Partials,
    Refutation,
    Step,
    Stretch,
)
from calibrant.losses.formulas import Node
from calibrant.losses.verdicts import Proof
from calibrant.records import Table

_ZERO, _ONE = Fraction(0), Fraction(1)
_USUAL_RIVALS = tuple(map(Fraction, (0, 1, 4, 64)))
_MAX_RIVALS = 16
_MAX_WITNESS_SCORES = 2
_FINEST, _FARTHEST = Fraction(1, 2**44), 2**64
_WORK_PER_GATE = {Fraction: 3, float: 12}  # a tail is dearer than a finite range


class Argument(NamedTuple):
    """The steps for each label. A refutation has the η and the opposing score of its `witness`."""

    steps: dict[int, list[Step]]
    witness: tuple[Fraction, Position] | None = None


def argue(trees: tuple[Node, Node], proof: Proof, budget: Budget) -> Argument | None:
    """The checker's proof of the prover's verdict. A number in the trees may be a range."""
    positive = Circuit(trees[0])
    partials = Partials(positive, positive if trees[0] is trees[1] else Circuit(trees[1]))
    if proof.status == "calibrated":
        steps = {}
        for label in (1,) if partials.is_symmetric else (1, -1):
            rivals = [*_USUAL_RIVALS, *(label * score for score in proof.rivals)]
            if not (
                found := _Search(Calibration(partials.of_label(label)), budget, rivals).cover()
            ):
                return None
            steps[label] = found
        return Argument(steps)
    for label, eta, margin in _witnesses(proof):
        with suppress(UnprovedError):
            if found := _Search(Refutation(partials.of_label(label), eta, margin), budget).cover():
                return Argument({label: found}, (eta if label == 1 else 1 - eta, label * margin))
    return None


def certificate_of(argument: Argument, formula: str, negative: str | None) -> Certificate:
    steps = (
        CertificateStep(label, str(low), str(high), rule, tuple(map(str, rivals)), str(share))
        for label, own in argument.steps.items()
        for low, high, rule, rivals, share in own
    )
    witness = argument.witness
    unsealed = Certificate(
        formula=formula,
        negative_formula=negative,
        verdict="not_calibrated" if witness else "calibrated",
        witness=CertificateWitness(*map(str, witness)) if witness else None,
        steps=Table(steps),
    )
    return sealed(unsealed)


def _witnesses(proof: Proof) -> Iterator[tuple[int, Fraction, Position]]:
    """The prover's witness may be a bare tie, which intervals cannot see; others may have room."""
    if not proof.witness:
        return
    eta, minima = proof.witness
    label, lead = 1 if eta > HALF else -1, abs(eta - HALF)
    places = minima.opposing.places[:_MAX_WITNESS_SCORES]
    ends = [-math.inf for place in places if place.end and place.end.position == math.inf]
    margins = dict.fromkeys([*ends, *(-place.near_place for place in places), _ZERO])
    leads = dict.fromkeys([lead, HALF, lead / 2, lead / 8, (lead + HALF) / 2])
    yield from ((label, HALF + each, margin) for each, margin in product(leads, margins))


class _Search:
    def __init__(self, claim: Claim, budget: Budget, rivals: Sequence[Fraction] = ()) -> None:
        self._claim, self._budget = claim, budget
        self._gates = sum(circuit.size for circuit in claim.partials)
        self._rivals: dict[Fraction, list[Fraction]] = {}
        for margin in list(dict.fromkeys(rivals))[:_MAX_RIVALS]:
            with suppress(UnprovedError):
                if isinstance(claim, Calibration) and budget.spend(2 * self._gates):
                    ceilings = (claim.rival(margin).bounds(weights)[1] for weights in (OWN, SUM))
                    self._rivals[margin] = list(map(to_fraction, ceilings))

    def cover(self) -> list[Step] | None:
        """Outward from zero, splitting each range that passes no rule."""
        steps: list[Step] = []
        pending: list[tuple[Fraction, Position]] = [(_ONE, math.inf), (_ZERO, _ONE), (_ZERO, _ZERO)]
        while pending:
            low, high = pending.pop()
            if step := self._step(low, high, steps[-1].rule if steps else None):
                steps.append(step)
                continue
            middle = 4 * low if isinstance(high, float) else (low + high) / 2 if low else high / 4
            is_hopeless = not _FINEST * max(low, _FINEST) < middle - low < _FARTHEST
            # No split helps where a single score fails.
            if is_hopeless or not self._step(middle, middle, "mirror"):
                return None
            pending += [(middle, high), (low, middle)]
        return steps

    def _step(self, low: Fraction, high: Position, rule_before: str | None) -> Step | None:
        if self._budget.spend(_WORK_PER_GATE[type(high)] * self._gates):
            with suppress(UnprovedError):
                stretch = self._claim.stretch(low, high)
                for step in self._candidates(stretch):
                    if self._claim.holds(step, stretch, rule_before):
                        return step
        return None

    def _candidates(self, stretch: Stretch) -> Iterator[Step]:
        span = stretch.low, stretch.high
        if isinstance(self._claim, Refutation):
            yield from (Step(*span, rule) for rule in ("opposes", "rising", "above", "mirror"))
            return
        yield from (Step(*span, rule) for rule in ("slope", "mirror", "widening", "rising"))
        if not all(
            (floors := [stretch.floor(each) for each in (OWN, SUM)])[at].is_finite()
            for at in (0, 1)
        ):
            return
        own, total = map(to_fraction, floors)
        leads = {margin: (own - a, total - b) for margin, (a, b) in self._rivals.items()}
        yield from (Step(*span, "beaten", (m,)) for m, (a, b) in leads.items() if a > 0 <= b)
        # One rival wins where η is high and another where it is low, so a mixture may win at both.
        for (first, (a, b)), (second, (c, d)) in product(leads.items(), repeat=2):
            if a > 0 > b and d > 0 >= c and (least := c / (c - a)) < (most := d / (d - b)):
                margin = (most - least) / 4
                share = simplest_between(least + margin, most - margin)
                yield Step(*span, "beaten", (first, second), share)
                return
