"""Does minimising a margin loss lead to right decisions, and are its scores probabilities?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

from calibrant.documents import Document
from calibrant.errors import InputError
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.analysis import Analysis, EstimatedAnalysis, ProvedAnalysis
from calibrant.losses.certifying import argue, certificate_of
from calibrant.losses.checking.certificate import Certificate
from calibrant.losses.costs import Weighting
from calibrant.losses.findings import AtEta, Least
from calibrant.losses.links import link_map
from calibrant.losses.loss import rigorous
from calibrant.losses.reading.definitions import Definition, LossInput, read_definition
from calibrant.losses.verdicts import Status
from calibrant.losses.wording import Number, read_number
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Scale
from calibrant.policy.scores import holds_many
from calibrant.records import Absent, Table
from calibrant.report.blocks import Blocks
from calibrant.report.result import Result
from calibrant.sections.loss.costs import CostAnalysis, ImpliedThreshold, find_costs, find_threshold
from calibrant.sections.loss.infima import Worked, eta_tables
from calibrant.sections.loss.result import LossFindings, LossName
from calibrant.sections.loss.verdict import LossVerdict, find_verdict
from calibrant.sections.section import Report

_FOR_CHARTS = {"psi": None, "curves": None}
_WORK_FOR_A_CERTIFICATE = 200_000


class Bounds(NamedTuple):
    """The true value is proved to lie between these."""

    low: float
    high: float


def analyze_loss(
    loss: LossInput,
    *,
    negative: LossInput | None = None,
    parameters: Mapping[str, Number] | None = None,
    eta: Number | Sequence[Number] = (),
    score: Number | None = None,
) -> LossAnalysis:
    """Prove or refute that a margin loss is classification calibrated.

    loss: a catalogue name such as "focal(gamma=2)", a function of the margin, or a formula as
        papers and training code write it.
    negative: what the label -1 pays, if `loss` is only what the label +1 pays.
    parameters: a number for each name in the loss, such as {"gamma": 2}.
    eta: one or more values of P(Y = +1 | x) for the report to work through.
    score: a score whose conditional risk is also to be shown at each `eta`.

    >>> loss = analyze_loss("max(0, 1 - u)")
    >>> loss.verdict
    'calibrated'
    >>> loss.at(0.75).gap
    0.5
    """
    return LossAnalysis(read_definition(loss, negative, parameters), eta, score)


class ConditionalRisk(Result):
    """The least conditional risk at one η, over all scores and over the opposing ones.

    At η = ½ nothing opposes: `c_opp` and `gap` are NaN, and `note` says why. The manual's page on
    margin losses lists its other values. It has text and JSON, but no page and no charts.
    """

    _has_page = False

    def __init__(self, findings: AtEta) -> None:
        self.findings, best = findings, findings.c_star
        opposing = findings.c_opp or Least(math.nan, attained=None, places=Table())
        self.eta, self.note = findings.eta, findings.note
        self.c_star, self.c_star_attained = best.value, best.attained
        self.c_opp, self.c_opp_attained = opposing.value, opposing.attained
        gap = findings.gap or opposing
        self.gap = gap.value
        self.c_star_bounds, self.c_opp_bounds, self.gap_bounds = (
            Bounds(each.low, each.high) for each in (best, opposing, gap)
        )
        self.gap_is_positive = findings.gap_is_positive
        self.minimiser, self.opposing_minimiser = _only_score(best), _only_score(opposing)
        self.c_star_approached_at, self.c_opp_approached_at = _limits(best), _limits(opposing)
        self.risk: float | Absent = findings.score and findings.score.risk.value

    def to_dict(self) -> Document:
        return Report(kind="conditional_risk").to_dict() | self.findings.to_dict()

    def _blocks(self) -> Blocks:
        return eta_tables(self.findings)


class LossAnalysis(Result):
    """What is known of one loss. Each answer is worked out when it is first asked for."""

    def __init__(
        self, definition: Definition, eta: Number | Sequence[Number], score: Number | None
    ) -> None:
        self._definition = definition
        self.formula, self.negative_formula = definition.formula, definition.negative
        self.reading = definition.reading
        try:
            _ = self._analysis  # a formula that is no loss is refused at once
        except InputError as error:
            if not (definition.reading or definition.negative):
                raise
            raise InputError(f"{error} It was read as {definition.written}.") from None
        etas = list(eta) if holds_many(eta) else [eta]  # type: ignore[arg-type]
        if score is not None and not etas:
            raise InputError("The conditional risk of a score depends on η: give eta as well.")
        self._worked = Worked(self._at(eta, score) for eta in etas)

    @cached_property
    def _analysis(self) -> Analysis:
        if self.formula is not None:
            return ProvedAnalysis(self.formula, self.negative_formula)
        if self._definition.function is None:
            raise InputError(
                "A pickle of this analysis has its findings, but not the function that "
                "they were estimated from. Analyse the function again."
            )
        return EstimatedAnalysis(self._definition.function)

    @cached_property
    def _verdict(self) -> LossVerdict:
        return find_verdict(self._analysis)

    @cached_property
    def _implied(self) -> ImpliedThreshold | None:
        return None if self._analysis.is_symmetric else find_threshold(self._analysis.proved)

    @cached_property
    def _summary(self) -> LossFindings:
        """Without what only charts need, which takes most of the time."""
        name = LossName.of(self._definition)
        known = {
            "loss": name,
            "at": self._worked,
            "verdict": self._verdict,
            "implied": self._implied,
            **_FOR_CHARTS,
        }
        return LossFindings._of(self._analysis, rigorous=self._analysis.is_rigorous, **known)

    @cached_property
    def findings(self) -> LossFindings:
        """All the findings as frozen records, with their enclosures and curves."""
        known = {key: each for key, each in vars(self._summary).items() if key not in _FOR_CHARTS}
        return LossFindings._of(self._analysis, **known)

    @property
    def verdict(self) -> Status:
        """One of "calibrated", "not_calibrated" and "undecided"."""
        return self._verdict.status

    @property
    def reason(self) -> str:
        """Why the verdict is what it is."""
        return self._verdict.reason

    @property
    def witness(self) -> ConditionalRisk | Absent:
        """For a loss that is not calibrated, an η at which the gap is zero."""
        return ConditionalRisk(self._verdict.witness) if self._verdict.witness else None

    @property
    def implied_threshold(self) -> float | None:
        """The η above which the best score is proved positive, and below which negative."""
        if not (implied := self._implied):
            return 0.5 if self.verdict == "calibrated" else None
        return implied.threshold.value if implied.threshold else None

    @property
    def implied_cost_ratio(self) -> float | None:
        """The c_FN / c_FP for which flagging the positive scores is right."""
        if not (implied := self._implied):
            return 1.0 if self.verdict == "calibrated" else None
        return implied.cost_ratio.value if implied.cost_ratio else None

    def at(self, eta: Number, score: Number | None = None) -> ConditionalRisk:
        """The infima and the gap at η = P(Y = +1 | x), which may be a fraction such as "2/3"."""
        return ConditionalRisk(self._at(eta, score))

    def psi(self, theta: Number) -> Bounds:
        """ψ(θ): the least excess surrogate risk that goes with an excess error of θ."""
        exact = _unit_number("theta", theta)
        transform = self._analysis.proved.psi_samples((1 + exact) / 2).psi()
        with rigorous():
            return Bounds(*transform.at(exact))

    def excess_error_bound(self, excess_risk: Number) -> float:
        """The most that classification error can exceed the best, given the excess risk."""
        if (exact := read_number("excess_risk", excess_risk)) < 0:
            raise InputError(f"excess_risk cannot be negative; got {excess_risk}.")
        samples = self._analysis.proved.psi_samples()
        with rigorous():
            return 0.0 if not exact and self.verdict == "calibrated" else samples.error_bound(exact)

    def certificate(self) -> Certificate:
        """The proof of the verdict, in a form that `check_certificate` checks on its own."""
        loss, proof = self._analysis.proved.loss, self._analysis.decision
        if proof.status == "undecided":
            raise InputError("The loss is undecided, so there is no proof to write down.")
        with rigorous():
            argument = argue(loss.trees, proof, Budget(_WORK_FOR_A_CERTIFICATE))
        if argument is None:
            raise InputError(
                "The verdict is proved, but no certificate was found. The proof rests on an exact "
                "tie or cancellation, and the checker has intervals alone."
            )
        return certificate_of(argument, *loss.formulas)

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
            return find_costs(self._analysis.proved.loss, weighting, ratio)

    def link(self, scale: Scale = "raw") -> CalibrationMap:
        """The inverse of the optimal link: a map from scores to probabilities."""
        return link_map(self._definition, scale)

    def to_dict(self) -> Document:
        return self.findings.to_dict()

    def to_text(self, full: bool = False) -> str:
        return self._summary.to_text(full)

    def _blocks(self) -> Blocks:
        return self.findings._blocks()

    def __deepcopy__(self, memo: object = None) -> Self:
        """Nothing can change it, so it is its own copy."""
        return self

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, object]:
        """A function may not pickle, so its formula or else its findings stand in for it."""
        if self.formula is None:
            _ = self.findings
        state = {key: each for key, each in vars(self).items() if key != "_analysis"}
        return state | {"_definition": self._definition._replace(function=None)}

    def _at(self, eta: object, score: Number | None) -> AtEta:
        exact = _unit_number("eta", eta)
        if score is None:
            return self._analysis.at_eta(exact)
        shares = self._analysis.at_score(exact, read_number("score", score))
        return replace(self._analysis.at_eta(exact), score=shares)


def _unit_number(name: str, value: object) -> Fraction:
    if not 0 <= (exact := read_number(name, value)) <= 1:
        raise InputError(f"{name} must be between 0 and 1; got {value}.")
    return exact


def _positive(name: str, value: Number) -> Fraction:
    if (exact := read_number(name, value)) <= 0:
        raise InputError(f"{name} must be positive; got {value}.")
    return exact


def _only_score(least: Least) -> float | None:
    return least.places[0].low if [place.kind for place in least.places] == ["score"] else None


def _limits(least: Least) -> list[float]:
    return [place.low for place in least.places if place.kind == "limit"]
