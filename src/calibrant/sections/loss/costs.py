"""Whether a weighted loss suits a cost ratio, and the threshold that a loss implies."""

from fractions import Fraction
from typing import Literal

from calibrant.losses.algebra.expressions import number
from calibrant.losses.algebra.limits import Value
from calibrant.losses.algebra.numbers import float_above, float_below, to_ball
from calibrant.losses.analysis import ProvedAnalysis
from calibrant.losses.costs import CostVerdict, Ratios, Weighting, cost_verdict, implied_ratios
from calibrant.losses.findings import Quantity, quantity
from calibrant.losses.loss import MarginLoss, rigorous
from calibrant.losses.verdicts import Status
from calibrant.records import Absent, Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.sections.section import Report, Section


class CostAnalysis(Report, Section, kw_only=True):
    """Whether a weighted loss suits a cost ratio, and the ratio c_FN / c_FP that it does suit."""

    _has_page = False
    kind: Literal["loss_costs"] = "loss_costs"
    status: Status
    positive_weight: float
    negative_weight: float
    margin_ratio: float
    cost_ratio: float
    threshold: float
    witness_eta: float | None
    implied_cost_ratio: float | None
    implied_threshold: float | None

    @property
    def verdict(self) -> Status:
        """One of "calibrated", "not_calibrated" and "undecided"."""
        return self.status

    def _blocks(self) -> Blocks:
        return self.view(self)

    def view(self, report: object, /) -> Blocks:
        stretch = "" if self.margin_ratio == 1 else f"{self.margin_ratio:.6g} "
        said = (
            f"Positives pay {self.positive_weight:.6g} φ(s) and negatives "
            f"{self.negative_weight:.6g} φ(-{stretch}s). For c_FN / c_FP = {self.cost_ratio:.6g}, "
            f"which calls for flagging η > {self.threshold:.6g}, this is "
            f"{self.status.replace('_', ' ').upper()}."
        )
        if self.witness_eta is not None:
            said += f" At η = {self.witness_eta:.6g} the gap is zero."
        if self.implied_cost_ratio is None:
            said += " No cost ratio was found for which it is calibrated."
        elif self.status != "calibrated":
            said += (
                f" Its zero threshold flags η > {self.implied_threshold:.6g}, which implies "
                f"c_FN / c_FP = {self.implied_cost_ratio:.6g}."
            )
        yield Answer("Unequal costs", said)


class ImpliedThreshold(Record, Section):
    """The η above which the best score is positive, and below which it is negative."""

    threshold: Quantity | Absent
    cost_ratio: Quantity | Absent

    def view(self, report: object, /) -> Blocks:
        said = "No η was found that parts the positive best scores from the negative ones."
        if self.threshold:
            said = (
                f"The best score is proved positive above η = {self.threshold.value:.6g}, and "
                "negative below it. Flagging positive scores is therefore right when "
                f"c_FN / c_FP = {self.cost_ratio.value:.6g}."
            )
        yield Answer("Threshold", said)


def find_threshold(analysis: ProvedAnalysis) -> ImpliedThreshold | None:
    if (loss := analysis.loss).is_symmetric:
        return None
    with rigorous():
        if analysis.decision.status == "calibrated":
            return _implied(Ratios(Fraction(1), Fraction(1)))
        return _implied(None if loss.doubts else implied_ratios(loss.risk))


def _implied(ratios: Ratios | None) -> ImpliedThreshold:
    def between(low: Fraction, high: Fraction) -> Quantity:
        if low == high:
            return quantity(Value.of(number(low)))
        return Quantity(
            float((low + high) / 2), float_below(to_ball(low)), float_above(to_ball(high))
        )

    if ratios is None:
        return ImpliedThreshold(None, None)
    return ImpliedThreshold(between(1 / (1 + ratios.high), 1 / (1 + ratios.low)), between(*ratios))


def find_costs(loss: MarginLoss, weighting: Weighting, ratio: Fraction) -> CostAnalysis:
    risk, verdict, ratios = weighting.risk(loss), CostVerdict("undecided"), None
    if risk and (verdict := cost_verdict(risk, ratio)).status == "calibrated":
        ratios = Ratios(ratio, ratio)
    elif risk:
        ratios = implied_ratios(risk, weighting.positive_weight / weighting.negative_weight)
    implied, witness = _implied(ratios), verdict.witness_eta
    return CostAnalysis(
        status=verdict.status,
        positive_weight=float(weighting.positive_weight),
        negative_weight=float(weighting.negative_weight),
        margin_ratio=float(weighting.margin_ratio),
        cost_ratio=float(ratio),
        threshold=float(1 / (1 + ratio)),
        witness_eta=None if witness is None else float(witness),
        implied_cost_ratio=implied.cost_ratio.value if ratios else None,
        implied_threshold=implied.threshold.value if ratios else None,
    )
