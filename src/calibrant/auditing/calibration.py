"""Are these scores probabilities? The verdict, overall and in parts, and the evidence for it."""

from calibrant.auditing import reliability, verdict
from calibrant.auditing.grades import grade_findings
from calibrant.auditing.periods import period_findings
from calibrant.auditing.plan import Plan
from calibrant.auditing.segments import Judge, segment_findings
from calibrant.documents import Document
from calibrant.errors import InputError
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source
from calibrant.stats.decisions import worth


def judge_of_parts(plan: Plan, source: Source, has_classes: bool) -> Judge:
    """Each family of parts can turn the headline two ways: by one part, or by several at once."""
    families = len({"by", "date"} & set(source.first_chunk().groupings)) + has_classes
    significance = verdict.significance_for(plan.resampling.confidence) / max(2 * families, 1)
    return Judge(plan.resampling, plan.tolerance, significance, plan.asset_correlation)


def calibration_findings(
    source: Source, evidence: Evidence, plan: Plan, has_classes: bool = False
) -> Document:
    groupings = source.first_chunk().groupings
    sections: Document = dict.fromkeys(("verdict", "segments", "periods", "grades"))
    if evidence.tally.scale == "raw":
        if groupings:
            raise InputError(
                "Segments, periods and grades are judged as probabilities, and raw scores are "
                "not. Fit a policy first, and audit with it."
            )
        empty: Document = {"bins": [], "quantile_bins": [], "verdict_bins": [], "tests": {}}
        absent = {
            "verdict": verdict.raw_verdict(plan.tolerance),
            "curves": None,
            "decision_curve": None,
        }
        return sections | empty | absent

    judge, significance = (
        judge_of_parts(plan, source, has_classes),
        verdict.significance_for(evidence.confidence),
    )
    found = judge.find(evidence)
    if "by" in groupings:
        sections["segments"] = segment_findings(judge, source, plan.segment_columns)
    if "date" in groupings:
        sections["periods"] = period_findings(judge, source, evidence, plan.period)
    if "grade" in groupings:
        sections["grades"] = grade_findings(judge, source)
    problems = [part["problem"] for key in ("segments", "periods") if (part := sections[key])]
    overall = verdict.verdict(found, plan.tolerance, significance, plan.words)
    return sections | {
        "verdict": verdict.headline(overall, [problem for problem in problems if problem]),
        **reliability.table_findings(evidence, plan.n_bins),
        "curves": reliability.curve_findings(evidence),
        "decision_curve": worth.decision_curve(evidence, worth.risk_thresholds(evidence.tally)),
    }
