"""What a result records of the rows behind it."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from calibrant.evidence.censoring.weighing import GROUPINGS
from calibrant.evidence.grids import coarse
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, ratio
from calibrant.policy.scales import Scale
from calibrant.records import Absent, Record, sparse
from calibrant.report.blocks import Answer, Blocks, Command, Heading, Method, Provenance
from calibrant.report.wording import some_of, spelled_out
from calibrant.sections.section import Section
from calibrant.stats.scores import roc_auc

_FEW_ROWS = 100


class Repeat(Record):
    """The `call` that gives the same result and, where the rows came from files, the `command`."""

    call: str
    command: str | Absent = sparse()

    def _commands(self) -> Blocks:
        if self.command:
            yield Command("Command", self.command)
        yield Command("In Python", self.call)


class About(Record, kw_only=True):
    """Where the rows came from, and `notes` on how they were read."""

    name: str | Absent = sparse()
    columns: Mapping[str, str | tuple[str, ...]] | Absent = sparse()
    encoding: str | Absent = sparse()
    policy: str | Absent = sparse()
    validation_name: str | Absent = sparse()
    notes: tuple[str, ...] = ()
    repeat: Repeat | Absent = sparse()


class Streamed(Record):
    """A stream is pooled into `cells`, which moves its AUC by about `auc_error`."""

    cells: int
    auc_error: float
    auc_error_bound: float


class Censoring(Record):
    """How far the rows were followed. Those `censored` were not, up to the `horizon`.

    Censoring was estimated in so many `strata`, made from the groupings in `within`. Rows that are
    `left_out` lie in parts that are too young, or have the `young_scores`, and are not among the
    rows described.
    """

    horizon: float
    censored: int
    competing: int
    left_out: int
    strata: int
    within: tuple[str, ...]
    young_scores: str | Absent = sparse()

    def facts(self) -> str:
        competing = f", {self.competing:,} competing" * bool(self.competing)
        return f" by time {self.horizon:g}{competing}, {self.censored:,} censored"

    def method(self) -> str:
        nouns = [GROUPINGS[name][1] if name in GROUPINGS else "scores" for name in self.within]
        within = f" in {self.strata:,} strata, by the {some_of(nouns)}" if self.strata > 1 else ""
        return (
            "Each row whose outcome at the horizon is known is weighted by the inverse of its "
            f"chance to stay uncensored, which is estimated by Kaplan-Meier{within}. Rates, and "
            "counts of events beside them, are as weighted. Censoring is taken to say nothing more "
            "of a row's risk."
        )


class Description(About, Section, kw_only=True):
    """The rows. Many classes have `classes` and a count of `correct` rows instead of `events`.

    A `shortage` says why they are too few for any interval.
    """

    rows: int
    events: int | Absent = sparse()
    classes: tuple[object, ...] | Absent = sparse()
    correct: int | Absent = sparse()
    dropped: int
    scale: Scale
    reverse: bool = False
    weighted: bool
    clustered: bool
    effective_rows: float
    fingerprint: str
    validation: Description | Absent = sparse()
    streamed: Streamed | Absent = sparse()
    shortage: str | Absent = sparse()
    censoring: Censoring | Absent = sparse()

    @property
    def is_tiny(self) -> bool:
        return self.has_outcomes and (self.rows < _FEW_ROWS or self.shortage is not None)

    @property
    def has_outcomes(self) -> bool:
        return self.events is not None or bool(self.classes)

    def doubt(self) -> str | None:
        young = self.censoring and self.censoring.young_scores
        return f"{young} are too young to judge" if young else None

    def facts(self) -> str:
        counted = "no outcomes" if self.events is None else f"{self.events:,} events"
        counted = f"{len(self.classes):,} classes" if self.classes else counted
        counted += self.censoring.facts() if self.censoring else ""
        left_out = self.censoring.left_out if self.censoring else 0
        kinds = " and ".join(kind for kind in ("weighted", "clustered") if getattr(self, kind))
        said = [
            f"{self.rows:,} rows, {counted}",
            kinds and f"{kinds} (worth about {self.effective_rows:,.0f} plain rows)",
            "with low scores risky" * self.reverse,
            f"{self.dropped:,} more dropped as missing" * bool(self.dropped),
            f"{left_out:,} more left out as too young" * bool(left_out),
            self.policy and f"under policy {self.policy}",
        ]
        return ", ".join(filter(None, said))

    def heading(self, title: str, noun: str) -> Heading:
        scores = self.columns.get("scores", ()) if self.columns else ()
        subject = f" of {scores[0]}" if len(scores) == 1 else ""
        subject += f" {'in' if subject else 'of'} {self.name}" if self.name else ""
        return Heading(title + subject, self.facts(), f"{noun}{subject}: {self.facts()}", True)

    def short_view(self, report: object, /) -> Blocks:
        lack = f"{self.shortage} for intervals" if self.shortage else f"only {self.rows:,} rows"
        said = "Most curves and tables would show noise, and are left to the JSON and --full."
        yield Answer("Missing", f"There are {lack}. {said}")
        yield from self.view(report)

    def view(self, report: object, /) -> Blocks:
        yield from (Answer("Note", note) for note in self.notes)
        if self.censoring:
            yield Method("Censoring", self.censoring.method())
        if self.name:
            yield Provenance("Data", self.name)
        if self.columns:
            yield Provenance("Columns", spelled_out(self.columns, ": ", "; "))
        yield Provenance("Rows", f"{self.facts()}; scores on the {self.scale} scale")
        yield Provenance("Fingerprint", f"{self.fingerprint}, a hash of pooled scores and outcomes")
        if other := self.validation:
            name = f"{self.validation_name}: " if self.validation_name else ""
            said = f"{other.rows:,} rows, fingerprint {other.fingerprint}"
            yield Provenance("Validation", name + said)
        if self.repeat:
            yield from self.repeat._commands()


def describe(evidence: Evidence, about: About | None = None) -> Description:
    cells, about = coarse(evidence.tally), about or About()
    # Rounding keeps the fingerprint the same on machines that add in another order.
    summary = np.arcsinh([cells.scores, cells.events, cells.non_events]).astype(np.float32)
    everyone, censoring = evidence.everyone.cells, None
    if follow_up := evidence.follow_up:
        censored = int(everyone.rows.sum() - cells.rows.sum())
        censoring = Censoring(follow_up.horizon, censored, **follow_up.weighed._asdict())
    return Description(
        **vars(replace(about, notes=(*about.notes, *evidence.remarks.sentences()))),
        rows=int(everyone.rows.sum()),
        events=int(cells.rows[0].sum()),
        dropped=evidence.remarks.dropped,
        scale=cells.scale,
        reverse=evidence.tally.form.reverse,
        weighted=everyone.moments is not None,
        clustered=evidence.cluster_table is not None,
        effective_rows=float(cells.total / cells.unit),
        fingerprint=hashlib.sha256(summary.tobytes()).hexdigest()[:16],
        shortage=evidence.shortage,
        censoring=censoring,
    )


def describe_classes(sample: ClassSample, top_label: Evidence, about: About) -> Description:
    top = describe(top_label, about)
    return replace(top, scale=sample.scale, classes=sample.classes, correct=top.events, events=None)


def digest_of(evidence: Evidence) -> str:
    """By this a policy knows its rows again, however they are read."""
    return f"{evidence.remarks.digest:016x}"


def pooling_of(tallies: Collection[Tally]) -> Streamed:
    """What pooling may have done to the mean of these tallies' AUCs."""
    errors = []
    for tally in tallies:
        tied = tally.events @ (tally.non_events * (tally.scores != tally.cuts))
        bound = float(ratio(tied / 2, tally.total_events * tally.total_non_events))
        # Cells twice as wide lose more than these do, so their change shows the error's size.
        change = float(roc_auc(tally.pooled(tally.cuts[::2])) - roc_auc(tally))
        errors.append([min(abs(change), bound), bound])
    return Streamed(max(map(len, tallies)), *np.mean(errors, axis=0))
