"""The verdict on all the rows, which a failing part can overrule."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import calibrant as cb
from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import Floats
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable, Tone
from calibrant.report.numbers import DASH, capitalized, count, exact_percent, number, p_value
from calibrant.report.wording import rough_percent
from calibrant.sections.audit.economies import all_rows
from calibrant.sections.audit.study import ScoreStudy, Study
from calibrant.sections.audit.verdict.figures import measure
from calibrant.sections.audit.verdict.rule import Judgement, Status, judge, significance_for
from calibrant.sections.audit.verdict.sentences import worded
from calibrant.sections.audit.words import BINARY, PROBABILITIES, Words
from calibrant.sections.section import Worded
from calibrant.stats.reliability.limits import Limits

RAW_SCORES = "raw scores are not probabilities"
_TONES: dict[Status, Tone] = {"calibrated": "good", "miscalibrated": "bad"}


class VerdictFindings(Judgement, kw_only=True):
    overall_status: Status = "inconclusive"
    not_covered: str = "errors that cancel between subgroups that were not named"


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
    def is_overruled(self) -> bool:
        """Whether a part, or a caution, has changed the verdict on all rows together."""
        return self.status != self.overall_status

    @property
    def rule(self) -> str:
        """How the verdict is reached, in words."""
        limits, (least, most) = Limits(self.tolerance), Limits(self.tolerance).slopes
        level = (
            "The level is the mean error on bins that adapt to the scores, as a share of the rate "
            f"of the rarer outcome. It may be {exact_percent(self.tolerance)}."
        )
        if math.isnan(self.limits_p):  # a result that judged the level alone
            return level
        spread = f"The spread is the slope, which may be from {least:.3g} to {most:.3g}."
        return (
            f"{level} {'Only understated risk counts.' if self.one_sided else spread} A stretch "
            f"is a run of scores, or a grade. Its odds may be {limits.odds:g} times off, and more "
            f"if it misplaces under {exact_percent(limits.share)} of the rarer outcome. "
            "Miscalibrated means that one of these limits is shown to be broken. Calibrated means "
            "that the level's upper bound is within its limit, and that the data do not even lean "
            "against the others. Anything else is inconclusive."
        )

    def concluded(self, audit: "cb.Audit", /) -> "Verdict":
        """Errors that cancel over all rows show in parts; a policy's own rows show only failure."""
        found = self._findings
        problems = [said for _, section in audit._sections() if (said := section.objection())]
        in_all = "the scores pass" if self.status == "calibrated" else "no error is established"
        if problems and self.status != "miscalibrated":
            said = f"Miscalibrated in parts: over all rows {in_all}, but {'; and '.join(problems)}."
            return Verdict(replace(found, status="miscalibrated", sentence=said, rows_needed=None))
        doubts = [said for _, section in audit._sections() if (said := section.doubt())]
        if doubts and self.status != "miscalibrated":
            said = f"Inconclusive: over all rows {in_all}, but it seems that {doubts[0]}."
            return Verdict(replace(found, status="inconclusive", sentence=said, rows_needed=None))
        if self.status == "calibrated" and audit.cautions.has("own_rows"):
            reason = "the policy was fitted on these rows"
            said = f"Inconclusive: {reason}, so passing on them shows nothing."
            return Verdict(replace(found, status="inconclusive", reason=reason, sentence=said))
        return self

    def view(self, audit: "cb.Audit", /) -> Blocks:
        yield Answer("Verdict", self.sentence, _TONES.get(self.status, "unsure"))
        if not self.n_bins:
            return
        tests = self._findings.p_values().items()
        findings = [
            ["Calibration error", rough_percent(self.estimated_error)],
            ["Its upper bound", rough_percent(self.upper_bound)],
            ["Tolerance", rough_percent(self.tolerance)],
            ["Test of perfect calibration, p", p_value(self.p_value)],
            *([f"Test of the {check}'s limit, p", p_value(p)] for check, p in tests),
            ["These together, p", p_value(self.limits_p)],
            ["The verdict fails below", p_value(self.significance)],
        ]
        rows = [["finding", "value"], *(row for row in findings if row[1] != DASH)]
        if self.rows_needed:
            rows.append(["Rows that would settle it, about", count(self.rows_needed)])
        notes = [
            "The error is the mean gap between forecast and outcome, less what noise alone would "
            f"give, as a share of the rarer outcome's rate, {number(self.rarer_rate)}."
        ]
        title = "What the verdict rests on"
        yield TextTable(PROBABILITIES, title, rows, notes, shown=Shown.PAGE, is_wide=False)
        yield Method("Verdict", self.rule)
        yield Method("Not covered", f"{capitalized(self.not_covered)}.")


def find_verdict(study: Study) -> Verdict:
    evidence = all_rows(study)
    significance = significance_for(evidence.confidence, has_parts=study.families > 0)
    found = verdict_on(evidence, study.plan.limits, significance, study.words, study.flagged_from)
    if not study.plan.features:
        return found
    unseen = "errors in subgroups that are too small to find, or that the features do not describe"
    return Verdict(replace(found._findings, not_covered=unseen))


def find_no_verdict(study: ScoreStudy) -> Verdict:
    reason = "these rows have no outcomes yet"
    said = f"Inconclusive: {reason}, so their calibration cannot be judged."
    limits = study.plan.limits._asdict()
    return Verdict(VerdictFindings(status="inconclusive", sentence=said, reason=reason, **limits))


def verdict_on(
    evidence: Evidence,
    limits: Limits,
    significance: float,
    words: Words = BINARY,
    edges: Floats | None = None,
) -> Verdict:
    if evidence.tally.scale == "raw":
        advice = "so there is no calibration to judge; fit a map to get some"
        said = f"Inconclusive: {RAW_SCORES}, {advice}."
        judged = Judgement(
            status="inconclusive", sentence=said, reason=RAW_SCORES, **limits._asdict()
        )
    else:
        judged = worded(judge(measure(evidence, limits, edges=edges), limits, significance), words)
    return Verdict(VerdictFindings(**vars(judged), overall_status=judged.status))
