"""Does minimising a margin loss lead to right decisions, and are its scores probabilities?"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from calibrant.api.result import Result
from calibrant.documents import Document, new_document
from calibrant.errors import InputError
from calibrant.losses.analysis import Analysis, EstimatedAnalysis, ProvedAnalysis, no_link
from calibrant.losses.costs import Weighting, cost_findings
from calibrant.losses.definitions import LossInput, read_definition
from calibrant.losses.links import link_map
from calibrant.losses.loss import rigorous
from calibrant.losses.verdicts import Status
from calibrant.losses.wording import Number, read_number
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Scale
from calibrant.report.terminal import loss as terminal

_OVERVIEW_ETAS = tuple(map(Fraction, ("0.6", "0.75", "0.9", "0.99")))


class Bounds(NamedTuple):
    """The true value is proved to lie between these."""

    low: float
    high: float


def analyze_loss(
    loss: LossInput, *, eta: Number | Sequence[Number] = (), score: Number | None = None
) -> "LossAnalysis":
    """Prove or refute that a margin loss is classification calibrated.

    `loss` is a catalogue name such as "focal(gamma=2)", a formula in the margin u, or a function
    of it. The report works through each `eta`, and the conditional risk of `score` there.

    >>> loss = analyze_loss("max(0, 1 - u)")
    >>> loss.verdict
    'calibrated'
    >>> loss.at(0.75).gap
    0.5
    """
    return LossAnalysis(loss, eta, score)


class ConditionalRisk(Result):
    """The least conditional risk at one η, over all scores and over the opposing ones.

    At η = ½ nothing opposes: `c_opp` and `gap` are NaN, and `note` says why.
    """

    def __init__(self, findings: Document) -> None:
        self._findings = findings
        best, opposing = findings["c_star"], findings["c_opp"] or {"attained": None, "places": []}
        self.eta: float = findings["eta"]
        self.c_star: float = best["value"]
        self.c_opp: float = opposing.get("value", math.nan)
        self.gap: float = findings["gap"]["value"] if findings["gap"] else math.nan
        self.gap_is_positive: bool | None = findings["gap_is_positive"]
        self.c_star_attained: bool | None = best["attained"]
        self.c_opp_attained: bool | None = opposing["attained"]
        self.minimiser = _only_score(best)
        self.opposing_minimiser = _only_score(opposing)
        self.c_star_approached_at = _limits(best)
        self.c_opp_approached_at = _limits(opposing)
        self.risk: float | None = findings["score"] and findings["score"]["risk"]["value"]
        self.note: str | None = findings["note"]

    @cached_property
    def _document(self) -> Document:
        return new_document("conditional_risk", self._findings)

    def __str__(self) -> str:
        return terminal.draw_eta(self._document)


class CostAnalysis(Result):
    """Whether a weighted loss suits a cost ratio, and the ratio c_FN / c_FP that it does suit."""

    def __init__(self, findings: Document) -> None:
        self._findings = findings
        self.verdict: Status = findings["status"]
        self.implied_cost_ratio: float | None = findings["implied_cost_ratio"]
        self.implied_threshold: float | None = findings["implied_threshold"]
        self.witness_eta: float | None = findings["witness_eta"]

    @cached_property
    def _document(self) -> Document:
        return new_document("loss_costs", self._findings)

    def __str__(self) -> str:
        return terminal.draw_costs(self._document)


class LossAnalysis(Result):
    """What is known of one loss. Each answer is worked out when it is first asked for."""

    def __init__(
        self, loss: LossInput, eta: Number | Sequence[Number], score: Number | None
    ) -> None:
        self._source = source = read_definition(loss)
        if source.positive_weight != 1:
            raise InputError(
                "With a class weight this is not a margin loss. Analyse it without, and give the "
                f"weight as .costs(positive_weight='{source.positive_weight}') or "
                f"--positive-weight {source.positive_weight}."
            )
        self._analysis: Analysis = (
            EstimatedAnalysis(source.function)
            if source.formula is None and source.function
            else ProvedAnalysis(str(source.formula))
        )
        etas = eta if isinstance(eta, list | tuple) else [eta]
        if score is not None and not etas:
            raise InputError("The conditional risk of a score depends on η: give eta as well.")
        self._worked = [self._at(eta, score) for eta in etas]
        self.formula = source.formula

    @property
    def verdict(self) -> Status:
        """One of "calibrated", "not_calibrated" and "undecided"."""
        status: Status = self._analysis.verdict["status"]
        return status

    @property
    def reason(self) -> str:
        return str(self._analysis.verdict["reason"])

    @property
    def witness(self) -> ConditionalRisk | None:
        """For a loss that is not calibrated, an η at which the gap is zero."""
        found = self._analysis.verdict["witness"]
        return ConditionalRisk(found | {"score": None}) if found else None

    def at(self, eta: Number, score: Number | None = None) -> ConditionalRisk:
        """The infima and the gap at η = P(Y = +1 | x), which may be a fraction such as "2/3"."""
        return ConditionalRisk(self._at(eta, score))

    def psi(self, theta: Number) -> Bounds:
        """ψ(θ): the least excess surrogate risk that goes with an excess error of θ."""
        exact = _unit_number("theta", theta)
        transform = self._analysis.proved.psi((1 + exact) / 2)
        with rigorous():
            return Bounds(*transform.at(exact))

    def excess_error_bound(self, excess_risk: Number) -> float:
        """The most that classification error can exceed the best, given the excess risk."""
        if (exact := read_number("excess_risk", excess_risk)) < 0:
            raise InputError(f"excess_risk cannot be negative; got {excess_risk}.")
        transform = self._analysis.proved.psi()
        with rigorous():
            return transform.error_bound(exact)

    def costs(
        self,
        *,
        fp_cost: Number = 1,
        fn_cost: Number = 1,
        positive_weight: Number = 1,
        negative_weight: Number = 1,
        margin_ratio: Number = 1,
    ) -> CostAnalysis:
        """Judge the loss positive_weight * φ(s), negative_weight * φ(-margin_ratio * s)."""
        ratio = _positive("fn_cost", fn_cost) / _positive("fp_cost", fp_cost)
        weighting = Weighting(
            _positive("positive_weight", positive_weight),
            _positive("negative_weight", negative_weight),
            _positive("margin_ratio", margin_ratio),
        )
        with rigorous():
            return CostAnalysis(cost_findings(self._analysis.proved.loss, weighting, ratio))

    def link(self, scale: Scale = "raw") -> CalibrationMap:
        """The inverse of the optimal link: a map from scores to probabilities."""
        return link_map(self._source.function or self._source.title, scale)

    def summary(self) -> Document:
        """The document without what only charts need, which takes most of the time."""
        analysis = self._analysis
        link = analysis.proved.link if analysis.is_rigorous else no_link("It needs a formula.")
        content = {
            "loss": {"name": self._source.name, "formula": self.formula},
            "rigorous": analysis.is_rigorous,
            "verdict": analysis.verdict,
            "at": self._worked,
            "overview": [analysis.at_eta(eta, quickly=True) for eta in _OVERVIEW_ETAS],
            "link": link,
        }
        return new_document("loss", content)

    @cached_property
    def _document(self) -> Document:
        analysis = self._analysis
        psi = analysis.proved.psi_curve() if analysis.is_rigorous else None
        return new_document("loss", self.summary() | {"psi": psi, "curves": analysis.curves})

    def __str__(self) -> str:
        return terminal.draw(self.summary())

    def _at(self, eta: object, score: Number | None) -> Document:
        exact = _unit_number("eta", eta)
        shares = (
            None if score is None else self._analysis.at_score(exact, read_number("score", score))
        )
        return self._analysis.at_eta(exact) | {"score": shares}


def _unit_number(name: str, value: object) -> Fraction:
    if not 0 <= (exact := read_number(name, value)) <= 1:
        raise InputError(f"{name} must be between 0 and 1; got {value}.")
    return exact


def _positive(name: str, value: Number) -> Fraction:
    if (exact := read_number(name, value)) <= 0:
        raise InputError(f"{name} must be positive; got {value}.")
    return exact


def _only_score(infimum: Document) -> float | None:
    match infimum["places"]:
        case [{"kind": "score", "low": float(score)}]:
            return score
    return None


def _limits(infimum: Document) -> list[float]:
    return [place["low"] for place in infimum["places"] if place["kind"] == "limit"]
