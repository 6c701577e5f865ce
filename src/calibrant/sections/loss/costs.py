"""Whether a weighted loss suits a cost ratio."""

from fractions import Fraction
from typing import Any, Literal

from calibrant.losses.costs import Weighting, cost_verdict, implied_ratio
from calibrant.losses.loss import MarginLoss
from calibrant.losses.verdicts import Status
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


def find_costs(loss: MarginLoss, weighting: Weighting, ratio: Fraction) -> CostAnalysis:
    status, witness = cost_verdict(loss, weighting, ratio)
    implied = ratio if status == "calibrated" else implied_ratio(loss, weighting)
    exact = weighting._asdict() | {
        "cost_ratio": ratio,
        "threshold": 1 / (1 + ratio),
        "witness_eta": witness,
        "implied_cost_ratio": implied,
        "implied_threshold": implied and 1 / (1 + implied),
    }
    figures: Any = {key: None if value is None else float(value) for key, value in exact.items()}
    return CostAnalysis(status=status, **figures)
