"""Everything that is asked of one loss, as sections of a document. Each is computed on demand."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from calibrant.documents import Document
from calibrant.errors import InputError
from calibrant.losses import findings
from calibrant.losses.algebra.intervals import ball_at
from calibrant.losses.algebra.limits import Value
from calibrant.losses.algebra.numbers import to_ball
from calibrant.losses.links import NoLinkError, inverse_link
from calibrant.losses.loss import MarginLoss, rigorous
from calibrant.losses.psi import ETA_GRID, Psi, grid_minima, psi_transform
from calibrant.losses.sampled import REACH, SampledLoss, estimate
from calibrant.losses.verdicts import Verdict
from calibrant.losses.wording import as_float, short
from calibrant.policy.scales import Floats

_SHARES = ("positive_loss", "negative_loss", "positive_share", "negative_share", "risk")
_ETAS = tuple(sorted({*ETA_GRID, *(1 - eta for eta in ETA_GRID)}))
_HALF_SAMPLES = 201
_LINK_SAMPLES = 201


class Analysis(ABC):
    is_rigorous: bool

    @property
    @abstractmethod
    def verdict(self) -> Document: ...

    @abstractmethod
    def at_eta(self, eta: Fraction, quickly: bool = False) -> Document: ...

    @abstractmethod
    def _shares(self, eta: Fraction, score: Fraction) -> list[Document]:
        """The quantities that `_SHARES` names."""

    @abstractmethod
    def _losses(self, scores: Floats) -> Floats: ...

    @property
    @abstractmethod
    def proved(self) -> "ProvedAnalysis":
        """This analysis, for questions that estimates cannot answer."""

    def _cuts(self) -> list[float]:
        return []

    def at_score(self, eta: Fraction, score: Fraction) -> Document:
        opposes = None if 2 * eta == 1 else (2 * eta - 1) * score <= 0
        shares = dict(zip(_SHARES, self._shares(eta, score), strict=True))
        return {"score": as_float(score), "score_text": short(score), "opposes": opposes} | shares

    @cached_property
    def curves(self) -> Document:
        """What charts need: the loss on symmetric scores, and the findings on a grid of η."""
        rows = [self.at_eta(eta, quickly=True) for eta in _ETAS]
        reach = self._reach(rows)
        cuts = [cut for cut in self._cuts() if cut < reach]
        # Samples on both sides of each cut, so that jumps and holes are drawn where they are.
        beside = [cut + side * reach * 1e-9 for cut in cuts for side in (-1, 0, 1)]
        found = [end for row in rows for end in _ends(row) if 0 < end < reach]
        half = np.abs([*np.linspace(0, reach, _HALF_SAMPLES), *beside, *found])
        scores = np.union1d(-half, half) + 0.0
        return {"scores": scores, "losses": self._losses(scores), "by_eta": rows}

    def _reach(self, rows: list[Document]) -> float:
        """A round range that shows the best scores for η from 0.05 to 0.95, and the cuts."""
        ends = [end for row in rows if 0.05 <= row["eta"] <= 0.95 for end in _ends(row)]
        sizes = [end for end in ends if end < REACH or self.is_rigorous] + self._cuts()
        size = 1.5 * max([size for size in sizes if 1e-200 < size < 1e200], default=3)
        unit = 10.0 ** math.floor(math.log10(size))
        return math.ceil(size / unit) * unit


def _ends(row: Document) -> list[float]:
    infima = filter(None, (row["c_star"], row["c_opp"]))
    return [abs(p[end]) for infimum in infima for p in infimum["places"] for end in ("low", "high")]


class ProvedAnalysis(Analysis):
    is_rigorous = True

    def __init__(self, formula: str) -> None:
        with rigorous():
            self.loss = MarginLoss(formula)

    @property
    def proved(self) -> "ProvedAnalysis":
        return self

    @cached_property
    def decision(self) -> Verdict:
        with rigorous():
            return self.loss.verdict()

    @cached_property
    def verdict(self) -> Document:
        with rigorous():
            return findings.verdict_findings(self.decision, self.loss.doubts)

    def at_eta(self, eta: Fraction, quickly: bool = False) -> Document:
        larger = max(eta, 1 - eta)
        with rigorous():
            minima = grid_minima(self.loss, larger) if quickly else self.loss.minima(larger)
            return findings.at_eta(eta, minima)

    def psi(self, *extra_etas: Fraction) -> Psi:
        witness = self.decision.witness
        with rigorous():
            return psi_transform(self.loss, [*extra_etas, *(witness[:1] if witness else [])])

    def psi_curve(self) -> Document:
        thetas = [2 * eta - 1 for eta in ETA_GRID]
        transform = self.psi()
        with rigorous():
            low, high = zip(*map(transform.at, thetas), strict=True)
        return {"theta": [float(theta) for theta in thetas], "low": low, "high": high}

    @cached_property
    def link(self) -> Document:
        try:
            with rigorous():
                inverse = inverse_link(self.loss, self.decision.status, "raw")
        except NoLinkError as error:
            return no_link(str(error))
        reach = 1.25 * self.at_eta(Fraction(99, 100))["c_star"]["places"][-1]["high"]
        scores = np.linspace(-reach, reach, _LINK_SAMPLES)
        curve = {"scores": scores, "probabilities": inverse.evaluate(scores)}
        return {"exists": True, "reason": None, "map": inverse, "curve": curve}

    def _shares(self, eta: Fraction, score: Fraction) -> list[Document]:
        with rigorous():
            point = self.loss.risk.segment_at(score).part(abs(score), abs(score))
            shares = point.positive * eta, point.negative * (1 - eta)
            parts = point.positive, point.negative, *shares, point.risk(eta)
            return [findings.quantity(Value.of(part)) for part in parts]

    def _cuts(self) -> list[float]:
        return [as_float(cut.low) for cut in self.loss.risk.right[::2]]

    def _losses(self, scores: Floats) -> Floats:
        with rigorous():
            # The float nearest to a cut stands for the cut, so that a hole at -2.7 is seen.
            exact = {as_float(cut.low): cut.low for cut in self.loss.risk.right[::2]}
            values = []
            for score in scores.tolist():
                t = exact.get(abs(score), Fraction(abs(score)))
                segment = self.loss.risk.segment_at(t if score > 0 else -t)
                values.append(float(ball_at(segment.positive, to_ball(t))))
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

    @cached_property
    def verdict(self) -> Document:
        gap, eta = min((self.at_eta(eta)["gap"]["value"], eta) for eta in ETA_GRID[1:])
        reason = (
            f"{self.UNTRACED}, so every figure is an estimate from scores within ±{REACH}, and a "
            f"grid proves nothing. The smallest gap seen was {gap:.3g}, at η = {short(eta)}. For a "
            "proof, give a formula in u, or use only arithmetic, NumPy and math functions."
        )
        return findings.verdict_findings(Verdict("undecided", [], []), [reason])

    def at_eta(self, eta: Fraction, quickly: bool = False) -> Document:
        return self._sampled.at_eta(eta)

    def _shares(self, eta: Fraction, score: Fraction) -> list[Document]:
        losses = self._losses(np.array([score, -score], dtype=np.float64))
        shares = losses * [float(eta), float(1 - eta)]
        return [estimate(float(part)) for part in (*losses, *shares, shares.sum())]

    def _losses(self, scores: Floats) -> Floats:
        return self._sampled.values(scores)


def no_link(reason: str) -> Document:
    return {"exists": False, "reason": reason, "map": None, "curve": None}
