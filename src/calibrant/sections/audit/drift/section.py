"""The rows against a reference sample: their scores, their AUC and their grades."""

import math
from collections.abc import Iterator
from typing import Any, Literal

import scipy

import calibrant as cb
from calibrant.evidence.census import Population, take_census
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.records import Absent, Record
from calibrant.report.blocks import Answer, Blocks, Method, Provenance, Shown, TextTable
from calibrant.report.numbers import number, p_value, percent, with_span
from calibrant.report.wording import figure, with_interval
from calibrant.sections.audit.description import Description
from calibrant.sections.audit.drift import shifts
from calibrant.sections.audit.drift.shifts import TOPIC, Shifts, require_shared_grades
from calibrant.sections.audit.study import BinaryStudy, ScoreStudy
from calibrant.sections.section import Section
from calibrant.stats import scores, stability
from calibrant.stats.ranking import auc_error
from calibrant.stats.reliability.significance import SMALLEST_P

Size = Literal["untested", "not_shown", "small", "moderate", "large"]
# The customary bands of the PSI.
_MODERATE, _LARGE = 0.1, 0.25
_NOTABLE, _NOTABLE_FALL = ("moderate", "large"), 0.01


class AucChange(Record):
    """Both p-values test that the AUC has not fallen.

    `p_value` allows for the noise of both samples. `ecb_p_value` takes the reference's AUC as
    exact, as the ECB's instructions do, and so fails a sound model too often.
    """

    reference: float
    current: float
    change: Estimate
    p_value: float
    ecb_p_value: float


class Concentration(Record):
    """The Herfindahl index of the grades, and the coefficient of variation that it comes from.

    `ecb_p_value` tests that it has not risen, and has little power; `change` has an interval.
    """

    reference: float
    current: float
    reference_cv: float
    current_cv: float
    change: Estimate
    ecb_p_value: float


class Drift(Record, Section, kw_only=True):
    """`size` is that of the shift in the `scores`. The AUC needs outcomes in both samples."""

    sentence: str
    size: Size
    scores: Shifts
    auc: AucChange | Absent
    grades: Shifts | Absent
    concentration: Concentration | Absent
    reference: Description

    @property
    def psi(self) -> Estimate:
        """The population stability index of the scores."""
        return self.scores.psi

    @property
    def changes(self) -> list[str]:
        """Those that are large enough to need explaining, as phrases."""
        found = {
            "the scores have moved": self.size in _NOTABLE,
            "the grades have moved": self.grades and _size_of(self.grades) in _NOTABLE,
            "the AUC has fallen": self.auc and self.auc.change.high < -_NOTABLE_FALL,
        }
        return [phrase for phrase, is_so in found.items() if is_so]

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Drift", self.sentence)
        yield from (Answer("Note", f"In the reference: {note}") for note in self.reference.notes)
        yield from self.scores._exhibits("drift", "score")
        if self.grades:
            yield from self.grades._exhibits("grade_drift", "grade")
        rows = [["measure", "reference", "now", "change", "p", "ECB's p"]]
        for name, each in (("ROC AUC", self.auc), ("Herfindahl index", self.concentration)):
            if each:
                tests = p_value(getattr(each, "p_value", math.nan)), p_value(each.ecb_p_value)
                figures = number(each.reference), number(each.current), with_span(each.change)
                rows.append([name, *figures, *tests])
        glossary = (
            "A small p means that the AUC has fallen, or that the rows crowd into fewer grades. "
            "The ECB's test of the AUC takes the reference as exact, and its test of concentration "
            "takes no account of the number of rows."
        )
        if len(rows) > 1:
            title = f"Changes since the reference, with {audit.settings.level} intervals"
            yield TextTable(TOPIC, title, rows, shown=Shown.IN_DETAIL, glossary=glossary)
        yield Method(
            "Drift",
            "The PSI is the sum of (now - then) × ln(now / then) over the shares of rows, in "
            "ranges that divide the reference equally. An empty range counts as half a row. The "
            "ECB's tests are those of its 2019 instructions, as public implementations give them.",
        )
        named = f"{self.reference.name}: " if self.reference.name else ""
        yield Provenance("Reference", named + self.reference.facts())

    short_view = view


def find_drift(study: BinaryStudy | ScoreStudy) -> Drift | None:
    if study.plan.reference is None:
        return None
    now, (then, described) = study.population, study.plan.reference
    moved = shifts.of_scores(now, then, study.plan.n_bins)
    size = _size_of(moved)
    auc, (grades, concentration) = _auc_change(now.outcomes, then.outcomes), _of_grades(now, then)
    said = [*_of_scores(moved, size), *_of_changes(auc, concentration)]
    if study.data.has_outcomes and not described.has_outcomes:
        said.append("The reference has no outcomes, so the AUC is not compared.")
    if grades and _size_of(grades) in _NOTABLE:
        said.append(f"Over the grades the PSI is {with_interval(grades.psi, 2)}.")
    if auc and auc.reference < 0.5 < auc.current:
        said.append("In the reference the scores run the wrong way, so check its outcomes.")
    if study.data.weighted != described.weighted:
        said.append("Only one of the two samples is weighted, which may account for any change.")
    if now.has_grades and not then.has_grades:
        said.append("The reference has no grades to compare.")
    return Drift(
        sentence=" ".join(said),
        size=size,
        scores=moved,
        auc=auc,
        grades=grades,
        concentration=concentration,
        reference=described,
    )


def _size_of(moved: Shifts) -> Size:
    if math.isnan(moved.p_value) and moved.psi.value:
        return "untested"
    if not moved.p_value <= 1 - moved.psi.confidence:
        return "not_shown"
    psi = moved.psi.value - moved.noise
    return "large" if psi >= _LARGE else "moderate" if psi >= _MODERATE else "small"


def _auc_change(now: Evidence, then: Evidence) -> AucChange | None:
    if not (now.tally.has_both_outcomes and then.tally.has_both_outcomes):
        return None
    current, reference = float(scores.roc_auc(now.tally)), float(scores.roc_auc(then.tally))
    change, own, other = current - reference, auc_error(now), auc_error(then)
    if reason := now.shortage or then.shortage or (not own and "the scores separate the outcomes"):
        return AucChange(reference, current, now.without_interval(change, reason), *[math.nan] * 2)
    error = math.hypot(own, other)
    # Welch and Satterthwaite's degrees of freedom.
    freedom = error**4 / (own**4 / now.degrees_of_freedom + other**4 / then.degrees_of_freedom)
    reach = float(scipy.special.stdtrit(freedom, (1 + now.confidence) / 2)) * error
    alone = own if now.cluster_table else math.sqrt(scores.delong_variance(now.tally))
    return AucChange(
        reference,
        current,
        now.between(change, change - reach, change + reach, "two-sample sandwich"),
        max(float(scipy.special.stdtr(freedom, change / error)), SMALLEST_P),
        max(float(scipy.special.ndtr(change / alone)), SMALLEST_P),
    )


def _of_grades(now: Population, then: Population) -> tuple[Shifts | None, Concentration | None]:
    if not (now.has_grades and then.has_grades):
        return None, None
    censuses = [take_census(each.source, each.evidence, shifts.by_grade) for each in (now, then)]
    keys: list[Any] = shifts.in_order_of_risk(*censuses)
    require_shared_grades(censuses[0].sums, censuses[1].sums, "The reference's grades")
    new, old = (each.of(keys) for each in censuses)
    names = [now.evidence.remarks.names("grade", key)[0] for key in keys]
    if len(keys) < 2:
        return None, None
    return shifts.shifts_between(new, old, names), Concentration(
        reference=stability.herfindahl(old.values),
        current=stability.herfindahl(new.values),
        reference_cv=stability.variation(old.values),
        current_cv=stability.variation(new.values),
        change=stability.herfindahl_change(new, old),
        ecb_p_value=stability.concentration_p_value(new.values, old.values),
    )


def _of_scores(moved: Shifts, size: Size) -> Iterator[str]:
    psi = f"the PSI is {with_interval(moved.psi, 2)}"
    if size == "untested":
        yield f"Whether the scores have moved since the reference cannot be told: {psi}."
        return
    if size == "not_shown":
        yield f"No shift in the scores is shown since the reference: {psi}."
        return
    yield (
        f"The scores show a {size} shift since the reference: {psi}, where by custom {_MODERATE} "
        f"is moderate and {_LARGE} large."
    )
    first, second = (
        f"{row.name}, from {percent(row.reference_share)} to {percent(row.share)}"
        for row in moved.largest[:2]
    )
    yield f"The shares that moved most are of scores {first}, and of {second}."


def _of_changes(auc: AucChange | None, concentration: Concentration | None) -> Iterator[str]:
    if auc:
        span = f"from {auc.reference:.3f} to {auc.current:.3f}"
        moved = "fell" if auc.change.high < 0 else "rose" if auc.change.low > 0 else "went"
        noise = ", which could be noise" if moved == "went" and auc.change.has_interval else ""
        yield f"The AUC {moved} {span}, a change of {with_interval(auc.change, 2)}{noise}."
    if concentration and concentration.change.low > 0:
        span = f"from {figure(concentration.reference, 2)} to {figure(concentration.current, 2)}"
        yield f"The rows crowd into fewer grades: the Herfindahl index rose {span}."
