"""The verdict on all the rows, which a failing part can overrule."""

from dataclasses import replace
from typing import TYPE_CHECKING

import calibrant as cb
from calibrant.evidence.resampling import Evidence
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable, Tone
from calibrant.report.numbers import capitalized, count, exact_percent, number, p_value, percent
from calibrant.sections.audit.study import Study
from calibrant.sections.audit.verdict.figures import measure
from calibrant.sections.audit.verdict.rule import Judgement, Status, judge, significance_for
from calibrant.sections.audit.words import BINARY, PROBABILITIES, Words
from calibrant.sections.section import Worded

RAW_SCORES = "raw scores are not probabilities"
_RARE = 0.02
_TONES: dict[Status, Tone] = {"calibrated": "good", "miscalibrated": "bad"}


class VerdictFindings(Judgement, kw_only=True):
    overall_status: Status = "inconclusive"
    not_covered: str = "errors that cancel within a bin, or between subgroups that were not named"


# To a type checker, it has the fields of its findings.
if TYPE_CHECKING:
    _Fields = VerdictFindings
else:
    _Fields = object


class Verdict(Worded, _Fields):
    """The text "calibrated", "miscalibrated" or "inconclusive", with the findings behind it.

    `overall_status` is that of all the rows together, before any part has overruled it. `pattern`
    describes the gaps that were seen, whether or not they are more than noise.
    """

    _findings_type = VerdictFindings

    def __init__(self, findings: VerdictFindings) -> None: ...

    @property
    def is_rare(self) -> bool:
        """Whether an even axis would press all the rows into one of its ends."""
        return any(rate < _RARE for rate in (self.rarer_rate, self.mean_score, 1 - self.mean_score))

    @property
    def rule(self) -> str:
        return (
            "Calibration error is measured on bins that adapt to the scores, as a share of the "
            f"rate of the rarer outcome, against a tolerance of {exact_percent(self.tolerance)}. "
            "Calibrated means that its upper confidence bound is within the tolerance. "
            "Miscalibrated means that a test rejects calibration and that the error, less what "
            "noise alone would give, exceeds the tolerance. Anything else is inconclusive."
        )

    def concluded(self, audit: "cb.Audit", /) -> "Verdict":
        """Errors that cancel over all rows show in parts; a policy's own rows show only failure."""
        found = self._findings
        problems = [said for _, section in audit._sections() if (said := section.objection())]
        if problems and self.status != "miscalibrated":
            in_all = "the scores pass" if self.status == "calibrated" else "no error is established"
            said = f"Miscalibrated in parts: over all rows {in_all}, but {'; and '.join(problems)}."
            return Verdict(replace(found, status="miscalibrated", sentence=said, rows_needed=None))
        if self.status == "calibrated" and audit.cautions.has("own_rows"):
            reason = "the policy was fitted on these rows"
            said = f"Inconclusive: {reason}, so passing on them shows nothing."
            return Verdict(replace(found, status="inconclusive", reason=reason, sentence=said))
        return self

    def view(self, audit: "cb.Audit", /) -> Blocks:
        yield Answer("Verdict", self.sentence, _TONES.get(self.status, "unsure"))
        if not self.n_bins:
            return
        rows = [
            ["finding", "value"],
            ["Calibration error, as observed", percent(self.relative_error)],
            ["What noise alone would give", percent(self.noise_level)],
            ["Upper bound on the true error", percent(self.upper_bound)],
            ["Tolerance", percent(self.tolerance)],
            ["Test of calibration, p", p_value(self.p_value)],
            ["The test rejects below", p_value(self.significance)],
            ["Bins", count(self.n_bins)],
        ]
        if self.rows_needed:
            rows.append(["Rows that would settle it, about", count(self.rows_needed)])
        notes = [f"Errors are shares of the rarer outcome's rate, {number(self.rarer_rate)}."]
        title = "What the verdict rests on"
        yield TextTable(PROBABILITIES, title, rows, notes, shown=Shown.PAGE, is_wide=False)
        yield Method("Verdict", self.rule)
        yield Method("Not covered", f"{capitalized(self.not_covered)}.")


def find_verdict(study: Study) -> Verdict:
    plan = study.plan
    return verdict_on(study.evidence, plan.tolerance, plan.asset_correlation, study.words)


def verdict_on(
    evidence: Evidence, tolerance: float, correlation: float = 0.0, words: Words = BINARY
) -> Verdict:
    if evidence.tally.scale == "raw":
        advice = "so there is no calibration to judge; fit a map to get some"
        said = f"Inconclusive: {RAW_SCORES}, {advice}."
        unjudged = Judgement(status="inconclusive", sentence=said, tolerance=tolerance)
        return Verdict(VerdictFindings(**vars(replace(unjudged, reason=RAW_SCORES))))
    significance = significance_for(evidence.confidence)
    judged = judge(measure(evidence, correlation), tolerance, significance, words)
    return Verdict(VerdictFindings(**vars(judged), overall_status=judged.status))
