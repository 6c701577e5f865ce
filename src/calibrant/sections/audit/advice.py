"""What a committee asks: can the scores be used, how far off are they, and what is to be done."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import calibrant as cb
from calibrant.policy.categories import MISSING_NAME
from calibrant.records import Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.numbers import exact_percent
from calibrant.report.wording import (
    amount,
    figure,
    plural,
    rough_percent,
    rounded_count,
    some_of,
    with_interval,
)
from calibrant.sections.audit.parts.periods import Periods
from calibrant.sections.audit.verdict.rule import rows_for_a_sound_model
from calibrant.sections.audit.verdict.sentences import rarer_name, scores_of
from calibrant.sections.section import Section

Use = Literal["as_probabilities", "as_ranking", "no", "unknown"]
Action = Literal[
    "keep",
    "recalibrate",
    "recalibrate_segments",
    "repair",
    "recalibrate_recent",
    "explain_periods",
    "revise_grades",
    "mend_model",
    "fix_direction",
    "gather_more",
    "explain_drift",
    "decide",
]
_USEFUL_AUC = 0.56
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


def advise(audit: cb.Audit) -> Advice:
    (use, said), steps = _use(audit), list(_steps(audit))
    actions, sentences = zip(*steps, strict=True)
    return Advice(use, actions, said, _how_far_off(audit), " ".join(sentences))


def _use(audit: cb.Audit) -> tuple[Use, str]:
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


def _how_far_off(audit: cb.Audit) -> str | None:
    verdict, words = audit.verdict, audit._words
    if math.isnan(verdict.upper_bound) or verdict.event_rate in (0, 1):
        return None
    error = "understatement" if verdict.one_sided else "calibration error"
    size = (
        f"the {error} is about {rough_percent(verdict.estimated_error)} of the "
        f"{rarer_name(verdict, words)}, where {exact_percent(verdict.tolerance)} is tolerated"
    )
    if verdict == "miscalibrated" and (verdict.is_overruled or verdict.leading_check == "stretch"):
        overall = size if verdict.estimated_error else f"no {error} is seen"
        return f"{_where_it_fails(audit)}The average hides the failure: over all rows {overall}."
    if not verdict.estimated_error:
        return f"Over all rows no {error} is seen beyond what noise alone would give."
    said = (
        f"Over all rows {size}. That misplaces some {_counted(audit, verdict.misplaced)}, where "
        f"{amount(verdict.rarer_rate * verdict.rows)} occurred"
    )
    if verdict.economy_margin:
        return f"{said}, partly by the economy's luck, which the verdict allows for."
    if verdict.leading_check == "spread":
        return f"{said}; the slope is what fails."
    return f"{said}." if verdict.p_value <= verdict.significance else f"{said}, and could be noise."


def _counted(audit: cb.Audit, events: float) -> str:
    counted = f"{amount(events)} {audit._words.counted[audit.verdict.event_rate > 0.5]}"
    return f"{counted} (as weighted)" if audit.verdict.weighted else counted


def _where_it_fails(audit: cb.Audit) -> str:
    if not audit.verdict.is_overruled:
        stretch = audit.verdict.stretch
        misplaced = abs(stretch.observed - stretch.forecast) * stretch.rows
        return f"That stretch misplaces {_counted(audit, misplaced)}. "
    for noun, parts in (("segment", audit.segments), ("period", audit.periods)):
        if failing := [part for part in parts or () if part.failed]:
            misplaced = sum(part.misplaced for part in failing)
            where = f"the failing {plural(noun, len(failing))}"
            return f"Some {_counted(audit, misplaced)} are misplaced in {where}. "
    if gaps := [part.misplaced for part in audit.classes or () if part.failed]:
        return f"Some {amount(sum(gaps))} rows are misplaced in the classes that fail. "
    if failing_slices := audit.slices and audit.slices.failing:
        gaps = [row.rows * abs(row.observed.value - row.forecast) for row in failing_slices]
        where = f"the failing {plural('slice', len(gaps))}"
        return f"Some {_counted(audit, sum(gaps))} are misplaced in {where}. "
    beyond = [row for row in audit.grades or () if row.limit == "beyond"]
    if gaps := [row.rows * abs(row.default_rate - row.pd) for row in beyond]:
        return f"Some {_counted(audit, sum(gaps))} are misplaced in the grades that fail. "
    return ""


def _steps(audit: cb.Audit) -> Iterator[_Step]:
    verdict, auc = audit.verdict, audit.metrics.get("roc_auc")
    if not audit.data.has_outcomes:
        yield _Step("gather_more", "Audit again once there are outcomes.")
    elif audit.cautions.has("wrong_direction"):
        yield _Step("fix_direction", "Settle the direction of the scores, and audit again.")
    elif auc and auc.low <= 0.5 and auc.high < _USEFUL_AUC:
        yield _Step(
            "mend_model", "Replace the model: no map can make these scores tell rows apart."
        )
    elif verdict == "calibrated":
        yield _Step("keep", "Go on using the scores, and audit again as new outcomes come in.")
    elif verdict == "inconclusive":
        yield _to_settle(audit)
    else:
        yield from list(_for_parts(audit)) or [_for_all_rows(audit)]
    if audit.drift and (changes := audit.drift.changes):
        yield _Step("explain_drift", f"Find out why {some_of(changes)} since the reference.")


def _for_parts(audit: cb.Audit) -> Iterator[_Step]:
    """For each family that fails, and that one map for all rows would leave failing."""
    maps = audit.recalibration

    def needs_own_cure(noun: str) -> bool:
        return noun in maps.unmended or (audit.verdict.is_overruled and maps.recommended == "none")

    if audit.segments and audit.segments.problem and needs_own_cure("segment"):
        said = (
            "Recalibrate each segment by itself, or refit the model with the segment as an input. "
            "One map for all rows cannot mend them."
        )
        yield _Step("recalibrate_segments", said)
    if audit.slices and audit.slices.failing:
        said = (
            "Refit the model so that it allows for the failing slices, or repair it: give "
            "calibrant fit these features. One map for all rows cannot mend them."
        )
        yield _Step("repair", said)
    if (periods := audit.periods) and periods.problem and needs_own_cure("period"):
        yield _for_periods(periods)
    if audit.grades and audit.grades.problem and needs_own_cure("grade"):
        names = [row.grade for row in audit.grades if row.limit == "beyond"]
        said = f"Revise the PD of {plural('grade', len(names))} {some_of(names)}."
        yield _Step("revise_grades", said)
    if audit.classes and audit.classes.problem and needs_own_cure("class"):
        names = list(maps.unmended.get("class", [p.name for p in audit.classes if p.failed]))
        said = f"Retrain the model: rescaling does not mend {plural('class', len(names))}"
        yield _Step("mend_model", f"{said} {some_of(names)}.")


def _for_periods(periods: Periods) -> _Step:
    if periods.broke_at not in (None, periods[0].name):
        said = f"Find what changed in {periods.broke_at}, and recalibrate on the rows since."
        return _Step("recalibrate_recent", said)
    latest = [part for part in periods if part.name != MISSING_NAME][-1:]
    if periods.broke_at or any(part.failed for part in latest):
        said = "Find what sets the periods apart, and recalibrate on recent rows."
        return _Step("recalibrate_recent", said)
    names = some_of([part.name for part in periods if part.failed])
    said = f"Find what went wrong in {names}. The latest {periods.period} does not fail."
    return _Step("explain_periods", said)


def _for_all_rows(audit: cb.Audit) -> _Step:
    verdict, has_map = audit.verdict, audit.recommended != "none"
    if verdict.leading_check == "stretch":
        said = (
            f"Find out what gives the scores {scores_of(verdict.stretch)}, such as a rule or a cap"
        )
        if has_map and not verdict.stretch.falls:
            return _Step("recalibrate", f"{said}. Failing that, recalibrate {_HOW}.")
        return _Step("mend_model", f"{said}, and mend it in the model.")
    if audit.policy_effect and audit.policy_effect.target_rate and verdict.leading_check == "level":
        said = (
            "Check the target rate: a policy that is moved to one is meant to differ from its rows."
        )
        return _Step("decide", said)
    if has_map:
        verb = "Replace the map in use: fit it again" if audit.map_in_use else "Recalibrate"
        return _Step("recalibrate", f"{verb} {_HOW}.")
    said = "Correct the model, or gather more rows to recalibrate on; on these no map shows a gain."
    return _Step("mend_model", said)


def _to_settle(audit: cb.Audit) -> _Step:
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
        if verdict.suspect:  # fewer rows settle it only if the suspicion is right
            sound = (
                rows_for_a_sound_model(verdict.rarer_rate, verdict.tolerance)
                * data.rows
                / data.effective_rows
            )
            needed = max(needed, rounded_count(sound))
        said = f"Gather about {needed:,} rows, {figure(needed / data.rows, 2)} times as many"
        said += ", from more clusters" if data.clustered else ""
        return _Step("gather_more", f"{said}. Until then, treat the scores as unproven.")
    cure = "audit again on more rows" if audit.recommended == "none" else f"recalibrate {_HOW}"
    return _Step("decide", f"Decide whether the doubt above matters to you; if so, {cure}.")
