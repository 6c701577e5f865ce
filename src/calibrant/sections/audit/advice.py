"""What a committee asks: can the scores be used, how far off are they, and what is to be done."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import calibrant as cb
from calibrant.records import Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.numbers import exact_percent
from calibrant.report.wording import amount, figure, plural, rough_percent, some_of, with_interval
from calibrant.sections.audit.verdict.sentences import rarer_name, scores_of
from calibrant.sections.section import Section

Use = Literal["as_probabilities", "as_ranking", "no", "unknown"]
Action = Literal[
    "keep",
    "recalibrate",
    "recalibrate_segments",
    "recalibrate_recent",
    "revise_grades",
    "mend_model",
    "fix_direction",
    "gather_more",
    "explain_drift",
    "decide",
]
_HOW = "with calibrant fit, and audit the result on new rows"


class _Step(NamedTuple):
    action: Action
    sentence: str


class Advice(Record, Section):
    """The `use` that the scores are fit for, and the `actions` to take, the first one first."""

    use: Use
    actions: tuple[Action, ...]
    use_sentence: str
    error_sentence: str | None
    sentence: str

    def view(self, report: object, /) -> Blocks:
        yield Answer("Use it?", self.use_sentence)
        if self.error_sentence:
            yield Answer("How far off", self.error_sentence)
        yield Answer("What to do", self.sentence)


def advise(audit: "cb.Audit") -> Advice:
    (use, said), steps = _use(audit), list(_steps(audit))
    actions, sentences = zip(*steps, strict=True)
    return Advice(use, actions, said, _how_far_off(audit), " ".join(sentences))


def _use(audit: "cb.Audit") -> tuple[Use, str]:
    verdict, auc = audit.verdict, audit.metrics.get("roc_auc")
    if not audit.data.has_outcomes:
        return "unknown", "That cannot be told without outcomes."
    if audit.cautions.has("wrong_direction"):
        return "no", "No, not as it was given: the scores run the wrong way."
    ranks, ranking = bool(auc and auc.low > 0.5), ""
    if auc and auc.has_interval:
        how = "is better than chance" if ranks else "may be no better than chance"
        ranking = f" The ranking {how}: AUC {with_interval(auc, 2)}."
    if auc and verdict == "calibrated":
        if not ranks:
            return "no", f"Only for totals, and not to tell rows apart.{ranking}"
        kind = "probabilities that do not understate risk" if verdict.one_sided else "probabilities"
        return "as_probabilities", f"Yes, as {kind}.{ranking}"
    if auc and (verdict == "miscalibrated" or not audit.curves):
        where = " in the parts that fail" * verdict.is_overruled
        if verdict.failed == ("stretch",):
            where = f" {scores_of(verdict.stretch)}"
        return "as_ranking" if ranks else "no", f"Not as probabilities{where}.{ranking}"
    return "unknown", f"Not yet: these rows show the scores neither right nor wrong.{ranking}"


def _how_far_off(audit: "cb.Audit") -> str | None:
    verdict, words = audit.verdict, audit._words
    if math.isnan(verdict.upper_bound) or verdict.event_rate in (0, 1):
        return None
    error = "understatement" if verdict.one_sided else "calibration error"
    size = (
        f"the {error} is about {rough_percent(verdict.estimated_error)} of the "
        f"{rarer_name(verdict, words)}, where {exact_percent(verdict.tolerance)} is tolerated"
    )
    if verdict == "miscalibrated" and (verdict.is_overruled or verdict.failed == ("stretch",)):
        return f"{_in_parts(audit)}The average hides the failure: over all rows {size}."
    if not verdict.estimated_error:
        return f"Over all rows no {error} is seen beyond what noise alone would give."
    counted = f"{words.counted[verdict.event_rate > 0.5]}{', as weighted,' * verdict.weighted}"
    said = (
        f"Over all rows {size}. Some {amount(verdict.misplaced)} of the "
        f"{amount(verdict.rarer_rate * verdict.rows)} {counted} are misplaced"
    )
    if verdict.economy_margin:
        return f"{said}, partly by the economy's luck, which the verdict allows for."
    if verdict.failed and "level" not in verdict.failed:
        return f"{said}; it is the slope that fails."
    return said + ", which could be noise" * (not verdict.p_value <= verdict.significance) + "."


def _in_parts(audit: "cb.Audit") -> str:
    for noun, parts in (("segment", audit.segments), ("period", audit.periods)):
        if failing := [part for part in parts or () if part.failed]:
            misplaced = amount(sum(part.misplaced for part in failing))
            counted = audit._words.counted[audit.verdict.event_rate > 0.5]
            counted += ", as weighted," * audit.verdict.weighted
            where = f"the failing {plural(noun, len(failing))}"
            return f"Some {misplaced} {counted} are misplaced in {where}. "
    return ""


def _steps(audit: "cb.Audit") -> Iterator[_Step]:
    verdict = audit.verdict
    has_moved = bool(audit.drift and audit.drift.size in ("moderate", "large"))
    if not audit.data.has_outcomes:
        yield _Step("gather_more", "Audit again once there are outcomes.")
    elif audit.cautions.has("wrong_direction"):
        yield _Step("fix_direction", "Settle the direction of the scores, and audit again.")
    elif verdict == "calibrated":
        yield _Step("keep", "Keep the scores as they are, and audit again as new outcomes come in.")
    elif verdict == "inconclusive":
        yield _to_settle(audit)
    else:
        yield from list(_for_parts(audit)) or [_for_all_rows(audit)]
    if has_moved:
        yield _Step("explain_drift", "Find out why the scores have moved from the reference.")


def _for_parts(audit: "cb.Audit") -> Iterator[_Step]:
    """For each family that fails, and that one map for all rows would leave failing."""
    maps = audit.recalibration

    def is_left(noun: str) -> bool:
        return noun in maps.unmended or (audit.verdict.is_overruled and maps.recommended == "none")

    if audit.segments and audit.segments.problem and is_left("segment"):
        said = (
            "Recalibrate each segment by itself, or refit the model with the segment as an input. "
            "One map for all rows cannot mend them."
        )
        yield _Step("recalibrate_segments", said)
    if (periods := audit.periods) and periods.problem and is_left("period"):
        if periods.broke_at in (None, periods[0].name):
            said = "Find what sets the failing periods apart, and recalibrate on recent rows."
        else:
            said = f"Find what changed in {periods.broke_at}, and recalibrate on the rows since."
        yield _Step("recalibrate_recent", said)
    if audit.grades and audit.grades.problem and is_left("grade"):
        names = [row.grade for row in audit.grades if row.limit == "beyond"]
        said = f"Revise the PD of {plural('grade', len(names))} {some_of(names)}."
        yield _Step("revise_grades", said)
    if audit.classes and audit.classes.problem and is_left("class"):
        names = list(maps.unmended.get("class", [p.name for p in audit.classes if p.failed]))
        said = f"Retrain the model: rescaling does not mend {plural('class', len(names))}"
        yield _Step("mend_model", f"{said} {some_of(names)}.")


def _for_all_rows(audit: "cb.Audit") -> _Step:
    verdict, has_map = audit.verdict, audit.recommended != "none"
    if verdict.leading_check == "stretch":
        said = (
            f"Find out what gives the scores {scores_of(verdict.stretch)}, such as a rule or a cap"
        )
        if has_map and not verdict.stretch.falls:
            return _Step("recalibrate", f"{said}. Failing that, recalibrate {_HOW}.")
        return _Step("mend_model", f"{said}, and mend it in the model.")
    if has_map:
        return _Step("recalibrate", f"Recalibrate {_HOW}.")
    said = "Correct the model, or gather more rows to recalibrate on; on these no map shows a gain."
    return _Step("mend_model", said)


def _to_settle(audit: "cb.Audit") -> _Step:
    verdict, data = audit.verdict, audit.data
    if not audit.curves:
        return _Step("recalibrate", f"If you need probabilities, fit a map {_HOW}.")
    if audit.cautions.has("own_rows"):
        return _Step("gather_more", "Audit the policy on rows that it was not fitted on.")
    if verdict.economy_margin >= verdict.tolerance / 2:
        return _Step("gather_more", "Audit more years together; more rows of these will not do.")
    if data.clustered and verdict.overall_status == "inconclusive" and math.isnan(verdict.p_value):
        return _Step("gather_more", "Gather more clusters; more rows of these will not do.")
    if needed := verdict.rows_needed:
        said = f"Gather about {needed:,} rows, {figure(needed / data.rows, 2)} times as many"
        said += ", from more clusters" * data.clustered
        return _Step("gather_more", f"{said}. Until then, treat the scores as unproven.")
    if verdict.is_overruled or audit.recommended == "none":
        said = "Decide whether the doubt above matters to you; if so, audit again on more rows."
        return _Step("decide", said)
    return _Step("recalibrate", f"The error is too near its limit to pass. Recalibrate {_HOW}.")
