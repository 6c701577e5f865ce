"""Whether the loss is classification calibrated, with the proof or the η that refutes it."""

from typing import TYPE_CHECKING

import calibrant as cb
from calibrant.losses import findings
from calibrant.losses.analysis import Analysis
from calibrant.losses.findings import AtEta
from calibrant.losses.loss import rigorous
from calibrant.losses.verdicts import Proof, Status
from calibrant.records import Absent, Record, Table
from calibrant.report.blocks import EVIDENCE, Answer, Blocks, Method, TextTable, Tone
from calibrant.sections.loss.infima import eta_tables
from calibrant.sections.section import Worded

TONES: dict[Status, Tone] = {"calibrated": "good", "not_calibrated": "bad", "undecided": "unsure"}
_RULES = {
    "growth": "the risk grows without limit",
    "mirror": "the same score with its sign changed does better",
    "slope": "a nearby score does better",
    "hull": "one of a few fixed scores does better",
}
_METHODS = {
    "Definitions": "Labels are −1 and +1. A score s opposes the best decision when (2η − 1) s ≤ 0, "
    "so zero opposes. C* is the infimum of the conditional risk over all scores, C*opp that over "
    "the opposing ones, and the gap their difference.",
    "Verdict": "A loss is classification calibrated when the gap is positive at every η from 0 to "
    "1 except ½ (Bartlett, Jordan and McAuliffe 2006).",
    "Not covered": "The verdict is about signs: it does not make the scores probabilities.",
}
_RIGOUR = {
    True: "Infima are enclosed by exact or interval arithmetic over the whole real line. The "
    "curves are samples, and no verdict rests on them.",
    False: "Every figure is an estimate from sampled scores, and nothing is proved.",
}


class ProofStep(Record):
    """Opposing `scores`, and the `rule` that shows them never to be the best."""

    scores: str
    rule: str
    rivals: tuple[str, ...]
    reason: str


class ProofSteps(Table[ProofStep]):
    """The steps of a proof."""


class LossVerdictFindings(Record):
    """The `certificate` proves it calibrated, a `witness` refutes it, or some is `unsettled`."""

    status: Status
    reason: str
    certificate: ProofSteps
    unsettled: tuple[str, ...]
    witness: AtEta | Absent


# To a type checker, it has the fields of its findings.
if TYPE_CHECKING:
    _Fields = LossVerdictFindings
else:
    _Fields = object


class LossVerdict(Worded, _Fields):
    """The text "calibrated", "not_calibrated" or "undecided", with the findings behind it."""

    _findings_type = LossVerdictFindings

    def __init__(self, findings: LossVerdictFindings) -> None: ...

    def view(self, loss: "cb.LossFindings", /) -> Blocks:
        lead, reason = self.status.replace("_", " ").capitalize(), self.reason
        yield Answer("Verdict", f"{lead}: {reason[:1].lower()}{reason[1:]}", TONES[self.status])
        if self.witness and not loss.at:
            yield from eta_tables(self.witness)
        if self.status == "calibrated":
            rows = [["scores", "rule", "why"]]
            for step in self.certificate:
                rivals = f"{' or '.join(step.rivals)} does better"
                why = rivals if 0 < len(step.rivals) < 3 else step.reason
                rows.append([step.scores, step.rule, why])
            title = "Proof that for η > 1/2 no opposing score, or limit of them, is the best"
            title += ", and in -s that none is for η < 1/2" * bool(loss.loss.negative_formula)
            yield TextTable(EVIDENCE, title, rows, text_columns=range(3), keep="first")
        yield from map(Method._make, [*_METHODS.items(), ("Rigour", _RIGOUR[loss.rigorous])])


def find_verdict(analysis: Analysis) -> LossVerdict:
    decision = analysis.decision
    with rigorous():
        witness = findings.at_eta(*decision.witness) if decision.witness else None
    steps = ProofSteps(ProofStep(*step, _RULES[step.rule]) for step in decision.certificate)
    reason = " ".join(analysis.doubts[:3]) or _reason(decision, witness, analysis.is_symmetric)
    unsettled = tuple(decision.unsettled)
    return LossVerdict(LossVerdictFindings(decision.status, reason, steps, unsettled, witness))


def _reason(decision: Proof, witness: AtEta | None, is_symmetric: bool) -> str:
    if witness:
        where = witness.c_opp.places[0].text
        reach = f"opposing scores approach the best risk as {where}"
        if witness.c_opp.attained is not False:
            reach = f"an opposing score ({where}) reaches the best risk"
        return (
            f"At η = {witness.eta_text}, {reach}. Minimising this loss can therefore lead to the "
            f"wrong decision{'' if is_symmetric else ', if both errors cost the same'}."
        )
    if decision.unsettled:
        return (
            "No η with a zero gap was found, but within the budget these opposing scores could not "
            f"be ruled out: {'; '.join(decision.unsettled[:4])}."
        )
    return (
        "At every η from 0 to 1 except 1/2, the risk of the opposing scores stays a positive "
        "distance above the best. Minimising this loss therefore leads to the right decisions."
    )
