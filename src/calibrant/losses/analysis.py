"""What can be asked of one loss, by proof or, failing a formula, by estimate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from calibrant.errors import InputError
from calibrant.losses import findings
from calibrant.losses.algebra.enclosures import ball_at
from calibrant.losses.algebra.limits import Value
from calibrant.losses.algebra.numbers import Budget, above, below, to_ball
from calibrant.losses.findings import AtEta, Quantity, Shares, accurate
from calibrant.losses.loss import MarginLoss, rigorous
from calibrant.losses.psi import Samples
from calibrant.losses.risk import Risk
from calibrant.losses.sampled import REACH, SampledLoss
from calibrant.losses.verdicts import Proof
from calibrant.losses.wording import as_float, short
from calibrant.policy.scales import Floats


class Analysis(ABC):
    is_rigorous: bool
    is_symmetric = True

    @property
    @abstractmethod
    def decision(self) -> Proof: ...

    @property
    @abstractmethod
    def doubts(self) -> list[str]:
        """Why nothing could be proved, if that is so."""

    @abstractmethod
    def at_eta(self, eta: Fraction, quickly: bool = False) -> AtEta: ...

    @abstractmethod
    def _shares(self, eta: Fraction, score: Fraction) -> list[Quantity]:
        """The quantities of `Shares`, in order."""

    @abstractmethod
    def losses(self, scores: Floats) -> Floats:
        """What positives pay."""

    def negative_losses(self, scores: Floats) -> Floats | None:
        """What negatives pay, unless that is the mirror image."""
        return None

    def by_eta(self) -> list[AtEta]:
        return [self.at_eta(Fraction(percent, 100)) for percent in range(101)]

    @property
    @abstractmethod
    def proved(self) -> ProvedAnalysis:
        """This analysis, for questions that estimates cannot answer."""

    def cuts(self) -> list[float]:
        return []

    def at_score(self, eta: Fraction, score: Fraction) -> Shares:
        opposes = None if 2 * eta == 1 else (2 * eta - 1) * score <= 0
        return Shares(as_float(score), short(score), opposes, *self._shares(eta, score))


class ProvedAnalysis(Analysis):
    is_rigorous = True

    def __init__(self, formula: str, negative: str | None) -> None:
        with rigorous():
            self.loss = MarginLoss(formula, negative)
        self.is_symmetric = self.loss.is_symmetric

    @property
    def proved(self) -> ProvedAnalysis:
        return self

    @cached_property
    def decision(self) -> Proof:
        with rigorous():
            return self.loss.verdict()

    @property
    def doubts(self) -> list[str]:
        return self.loss.doubts

    def at_eta(self, eta: Fraction, quickly: bool = False) -> AtEta:
        with rigorous():
            budget = Budget() if quickly else None
            return findings.at_eta(eta, self.loss.minima(eta, budget))

    def by_eta(self) -> list[AtEta]:
        with rigorous():
            return [findings.at_eta(eta, minima) for eta, minima in self.loss.grid.items()]

    def psi_samples(self, *extra_etas: Fraction) -> Samples:
        witness = self.decision.witness
        with rigorous():
            return Samples(self.loss, [*extra_etas, *(witness[:1] if witness else [])])

    def _shares(self, eta: Fraction, score: Fraction) -> list[Quantity]:
        with rigorous():
            point = self.loss.risk.segment_at(score).part(abs(score), abs(score))
            shares = point.positive * eta, point.negative * (1 - eta)
            parts = point.positive, point.negative, *shares, point.risk(eta)
            return [findings.quantity(Value.of(part)) for part in parts]

    def cuts(self) -> list[float]:
        return list(self._cuts)

    @cached_property
    def _cuts(self) -> dict[float, Fraction]:
        return {as_float(cut.low): cut.low for side in self.loss.risk for cut in side[::2]}

    def losses(self, scores: Floats) -> Floats:
        return self._sampled(self.loss.risk, scores)

    def negative_losses(self, scores: Floats) -> Floats | None:
        return None if self.loss.is_symmetric else self._sampled(self.loss.risk.flipped(), -scores)

    def _sampled(self, risk: Risk, scores: Floats) -> Floats:
        values = []
        with rigorous():
            for score in scores.tolist():
                # The float nearest to a cut stands for the cut, so that a hole at -2.7 is seen.
                t = self._cuts.get(abs(score), Fraction(abs(score)))
                ball = ball_at(risk.segment_at(t if score > 0 else -t).positive, to_ball(t))
                values.append(accurate(below(ball), above(ball)))
        return np.array(values)


class EstimatedAnalysis(Analysis):
    is_rigorous = False
    UNTRACED = "The function could not be traced into a formula"

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._sampled = SampledLoss(function)

    @property
    def proved(self) -> NoReturn:
        raise InputError(
            f"{self.UNTRACED}, and this needs a proof. Give the loss as a formula in u."
        )

    @property
    def decision(self) -> Proof:
        return Proof("undecided", [], [])

    @property
    def doubts(self) -> list[str]:
        gap, eta = min((row.gap.value, row.eta_text) for row in self.by_eta() if row.eta > 0.5)
        reason = (
            f"{self.UNTRACED}, so every figure is an estimate from scores within ±{REACH}, and a "
            f"grid proves nothing. The smallest gap seen was {gap:.3g}, at η = {eta}. For a "
            "proof, give a formula in u, or use only arithmetic, NumPy and math functions."
        )
        return [reason]

    def at_eta(self, eta: Fraction, quickly: bool = False) -> AtEta:
        return self._sampled.at_eta(eta)

    def _shares(self, eta: Fraction, score: Fraction) -> list[Quantity]:
        losses = self.losses(np.array([score, -score], dtype=np.float64))
        shares = losses * [float(eta), float(1 - eta)]
        return [Quantity(float(part)) for part in (*losses, *shares, shares.sum())]

    def losses(self, scores: Floats) -> Floats:
        return self._sampled.values(scores)
