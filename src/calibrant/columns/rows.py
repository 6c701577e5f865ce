"""The door: from columns with roles to checked rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from calibrant.columns.classes import are_sorted, class_scores, read_truth
from calibrant.columns.clusters import read_clusters
from calibrant.columns.column import Column
from calibrant.columns.features import read_features
from calibrant.columns.groups import read_groups, read_periods
from calibrant.columns.numbers import read_amounts, read_numbers, read_table
from calibrant.columns.outcomes import Events, event_column, read_hits, read_labels, read_outcomes
from calibrant.columns.roles import Conventions, Roles
from calibrant.columns.times import fates_of, read_causes, read_times
from calibrant.errors import InputError, listed, refuse_unused
from calibrant.evidence.censoring.fates import Fate
from calibrant.evidence.features import FeatureTable
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.evidence.sample import Sample, concatenate, without_weightless
from calibrant.evidence.source import repaired
from calibrant.evidence.tally import Indices
from calibrant.policy.categories import MISSING, Categories, cross
from calibrant.policy.forms import ScoreForm
from calibrant.policy.intake import UNNAMED, Intake
from calibrant.policy.labels import fold, meaning
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import (
    Numbers,
    checked_scores,
    count_rounded_rows,
    event_scores,
    refuse_rows,
)

Mask = NDArray[np.bool_]
DROP_ADVICE = "Fill them in, or leave them out with drop_missing=True (--drop-missing)."
_NOT_OF_CLASSES = ("predicted", "rows", "fp_cost", "fn_cost", "previous_grade", "time")
_NO_OUTCOMES = (
    "If no outcome is known yet, an audit with a reference can still compare the scores: leave out "
    "y_true (--label) for the audited rows, or that column for the reference."
)


class _Scores(NamedTuple):
    """One model's checked scores, with a stand-in wherever one is `missing`."""

    values: Floats
    column: Column
    missing: Mask | None
    remarks: Remarks


def read_rows(roles: Roles[Column], conventions: Conventions) -> Sample | ClassSample:
    first, *others = roles.columns()
    for column in others:
        if column.size != first.size:
            raise InputError(
                f"{first.title} has {first.size:,} rows and {column.title} has {column.size:,}; "
                "their lengths must match."
            )
    tables = [read_table(columns, conventions.decimal) for columns in roles.models]
    if conventions.classes is not None or tables[0].shape[1:2] > (2,):
        return _class_rows(roles, tables, conventions)
    return _binary_rows(roles, tables, conventions)


def _binary_rows(roles: Roles[Column], tables: list[Numbers], conventions: Conventions) -> Sample:
    outcomes, times = _outcomes(roles, conventions), None
    gaps = [(roles.y_true, outcomes.missing)]
    if roles.time and conventions.follow_up and roles.y_true:
        times = read_times(roles.time, conventions.decimal, conventions.follow_up.horizon)
        gaps.append((roles.time, missing if (missing := np.isnan(times)).any() else None))
    models, forms, intakes = zip(
        *(
            _model(columns, table, outcomes, conventions, place in conventions.reversed_models)
            for place, (columns, table) in enumerate(zip(roles.models, tables, strict=True))
        ),
        strict=True,
    )
    roles, kept, remarks = _complete(roles, gaps, models, conventions)
    scores, *rivals = (
        form.mirrored(model.values if kept is None else model.values[kept])
        for model, form in zip(models, forms, strict=True)
    )
    if outcomes.remarks is not NO_REMARKS:
        remarks += outcomes.remarks
    sample = Sample(
        outcomes.events if kept is None else outcomes.events[kept],
        scores,
        conventions.scale,
        form=forms[0],
        intake=intakes[0],
        rivals=np.stack(rivals).T if rivals else None,
        rival_forms=forms[1:],
        has_outcomes=roles.y_true is not None,
        **_design(roles, conventions, remarks, outcomes.non_event),
    )
    if (policy := conventions.repairing) and policy.repair:
        sample = repaired(policy.map, policy.repair, sample)
    if (grading := conventions.grading) and roles.grade is None:
        names = map(fold, grading.names) if conventions.merges_case("grade") else grading.names
        grades = cross([Categories(grading.places(sample.scores, sample.form), tuple(names))])
        sample = replace(sample, groupings={**sample.groupings, "grade": grades})
    if times is not None:
        sample = replace(sample, times=times if kept is None else times[kept])
    if roles.rows is not None and sample.has_outcomes:
        sample = _unaggregated(sample, roles.y_true, roles.rows, conventions.decimal)
    if sample.times is not None and (follow_up := conventions.follow_up):
        others = outcomes.competing
        others = others if others is None or kept is None else others[kept]
        fates = fates_of(sample.times, sample.events, others, follow_up.horizon)
        if others is not None and not outcomes.competing.any():
            # A code such as 2 may well be absent. A word is more likely a mistake.
            words = (str(each) for each in conventions.competing if isinstance(meaning(each), str))
            follow_up = follow_up._replace(unseen=tuple(words))
        sample = replace(sample, events=fates == Fate.EVENT, fates=fates, follow_up=follow_up)
    return without_weightless(sample)


def _outcomes(roles: Roles[Column], conventions: Conventions) -> Events:
    if roles.y_true is None:
        event = 1 if conventions.pos_label is None else meaning(conventions.pos_label)
        unknown = np.zeros(roles.models[0][0].size, bool)
        return Events(unknown, None, event, None, 1 if event == 1 else None)
    if roles.rows is not None:
        refuse_unused(
            "to an aggregated table (rows)",
            counts=roles.counts,
            pos_label=conventions.pos_label is not None,
            predicted=roles.predicted,
            competing=bool(conventions.competing),
        )
        missing = np.isnan(read_table([roles.y_true], conventions.decimal))
        return Events(np.ones(len(missing), bool), missing if missing.any() else None)
    if roles.time is not None:
        refuse_unused("to outcomes that take time", predicted=roles.predicted)
        return read_causes(roles.y_true, conventions.pos_label, conventions.competing)
    if roles.predicted is None:
        return read_outcomes(roles.y_true, conventions.pos_label)
    refuse_unused("where the predicted class is given", pos_label=conventions.pos_label is not None)
    if len(roles.models[0]) > 1:
        raise InputError("With the predicted class, give one column: the confidence in it.")
    return read_hits(roles.y_true, roles.predicted, conventions.merges_case("predicted"))


def _model(
    columns: Sequence[Column],
    table: Numbers,
    outcomes: Events,
    conventions: Conventions,
    reverse: bool,
) -> tuple[_Scores, ScoreForm, Intake]:
    scale = conventions.scale
    column, names, place, unsummed = _as_one(columns), _names(columns), 1, 0
    if table.shape[1:] == (2,):
        refuse_unused("to two columns of scores, one of which is the event's", reverse=reverse)
        place = _event_place(columns, outcomes, conventions.intake)
        if scale == "probability":
            unsummed = count_rounded_rows(table, column.title, column.where)
    elif names and column.is_named:
        conventions.intake.decisive_column(names)  # it refuses the other outcome's column
    single, precision = event_scores(table, scale, column.title, place)
    of_event = place if table.shape[1:] == (2,) or outcomes.sorted_place == 1 else None
    is_usual = not (names or reverse) and of_event == 1
    return (
        _checked(single, column, scale, unsummed),
        ScoreForm.of(scale, reverse, precision),
        UNNAMED if is_usual else Intake(names or (), of_event, reverse),
    )


def _event_place(columns: Sequence[Column], outcomes: Events, of_policy: Intake) -> int:
    """A policy under audit is given the column that it decides by."""
    names = _telling_names(columns)
    place = of_policy.decisive_column(names)
    return event_column(names, outcomes, _as_one(columns).title) if place is None else place


def _as_one(columns: Sequence[Column]) -> Column:
    """What a message calls a model's columns together."""
    names = _names(columns)
    if names and len(names) > 1:
        return columns[0]._replace(title=f"the scores {listed(names, 6)}")
    return columns[0]


def _names(columns: Sequence[Column]) -> tuple[str, ...] | None:
    return None if columns[0].name is None else tuple(str(column.name) for column in columns)


def _telling_names(columns: Sequence[Column]) -> tuple[str, ...] | None:
    """The names, if they can say which column is which class's."""
    return _names(columns) if len(columns) > 1 and columns[0].is_named else None


def _checked(scores: Floats, column: Column, scale: Scale, unsummed: int = 0) -> _Scores:
    """Missing scores are set aside. Any other bad score is refused."""
    missing = None
    try:
        checked = checked_scores(scores, scale, column.title, column.where)
    except InputError:
        gaps = np.isnan(scores)
        scores, missing = np.where(gaps, 0, scores), _by_row(gaps)
        checked = checked_scores(scores, scale, column.title, column.where)
    clipped = 0 if checked is scores else int(_by_row(checked != scores).sum())
    remarks = Remarks(clipped=clipped, unsummed=unsummed) if clipped or unsummed else NO_REMARKS
    return _Scores(checked, column, missing, remarks)


def _by_row(flags: Mask) -> Mask:
    return np.asarray(flags.reshape(len(flags), -1).any(axis=1))


def _complete(
    roles: Roles[Column],
    gaps: Sequence[tuple[Column, Mask | None]],
    models: Sequence[_Scores],
    conventions: Conventions,
) -> tuple[Roles[Column], Indices | None, Remarks]:
    """The columns without the rows that lack an outcome, time or score, and which rows are left."""
    remarks, incomplete = models[0].remarks, None
    if conventions.unmatched:
        said = (
            f"{conventions.unmatched:,} rows have no partner in the other table, and are left out."
        )
        remarks += Remarks(dropped=conventions.unmatched, notes=frozenset([said]))
    for model in models[1:]:
        remarks += model.remarks
    for column, gap in (*gaps, *((m.column, m.missing) for m in models)):
        if gap is not None:
            if not conventions.drop_missing:
                title = column.title
                if column is roles.y_true and roles.predicted:
                    title += f" or {roles.predicted.title}"
                advice = _NO_OUTCOMES if column is roles.y_true and gap.all() else DROP_ADVICE
                refuse_rows(gap, f"{title} is missing (NaN)", column.where, advice)
            incomplete = gap if incomplete is None else incomplete | gap
    if incomplete is None:
        return roles, None, remarks
    gone, kept = np.flatnonzero(incomplete), np.flatnonzero(~incomplete)
    dropped = len(gone)
    if sizes := roles.counts or roles.rows:
        counted = read_numbers(sizes, conventions.decimal)[gone]
        dropped = int(np.where(np.isfinite(counted), counted, 1).clip(0).sum())
    return roles.each(lambda column: column.take(kept)), kept, remarks + Remarks(dropped)


class _Design(TypedDict, total=False):
    """All of a sample that is neither outcome nor score."""

    counts: Floats
    weights: Floats
    fp_costs: Floats
    fn_costs: Floats
    clusters: NDArray[np.uint32]
    groupings: Mapping[str, Categories]
    remarks: Remarks
    features: FeatureTable


def _design(
    roles: Roles[Column], conventions: Conventions, remarks: Remarks, non_event: Any = None
) -> _Design:
    fields, groups = _Design(), {}
    if sizes := roles.counts or roles.rows:
        fields["counts"] = read_amounts(sizes, conventions.decimal, whole=True)
    if roles.sample_weight:
        fields["weights"] = read_amounts(roles.sample_weight, conventions.decimal)
    if roles.fp_cost:
        fields["fp_costs"] = read_amounts(roles.fp_cost, conventions.decimal)
    if roles.fn_cost:
        fields["fn_costs"] = read_amounts(roles.fn_cost, conventions.decimal)
    if roles.features:
        columns = read_features(roles.features, conventions)
        fields["features"] = FeatureTable(columns, roles.features[0].size)
    if roles.by:
        groups["by"] = read_groups(roles.by, "by", conventions.merges_case("by"))
    if roles.strata:
        groups["strata"] = read_groups([roles.strata], "strata", conventions.merges_case("strata"))
    if roles.date:
        groups["date"] = read_periods(
            roles.date, conventions.period, conventions.date_order, conventions.date_origin
        )
    for role, column in (("grade", roles.grade), ("previous_grade", roles.previous_grade)):
        if column:
            groups[role] = read_groups([column], role, conventions.merges_case("grade"))
    if roles.cluster:
        fields["clusters"], said = read_clusters(roles.cluster, conventions.merges_case("cluster"))
        remarks += said
    if groups:
        fields["groupings"] = {role: levels for role, (levels, _) in groups.items()}
        remarks = sum((said for _, said in groups.values()), remarks)
    is_usual = remarks is NO_REMARKS and non_event == 0
    return fields | {"remarks": _ZEROS if is_usual else remarks + Remarks(non_event=non_event)}


_ZEROS = Remarks(non_event=0)


def _unaggregated(sample: Sample, events: Column, rows: Column, decimal: str | None) -> Sample:
    """Each line of an aggregated table as two: its events, and its other rows."""
    assert sample.counts is not None
    hits = read_amounts(events, decimal, whole=True)
    refuse_rows(hits > sample.counts, f"{events.title} exceeds {rows.title}", events.where)
    others = replace(sample, events=~sample.events, counts=sample.counts - hits, remarks=NO_REMARKS)
    return concatenate([replace(sample, counts=hits), others])


def _class_rows(
    roles: Roles[Column], tables: list[Numbers], conventions: Conventions
) -> ClassSample:
    refuse_unused(
        "to a score for each of many classes",
        pos_label=conventions.pos_label is not None,
        reverse=bool(conventions.reversed_models),
        **{role: getattr(roles, role) for role in _NOT_OF_CLASSES},
    )
    if roles.y_true is None:
        raise InputError("Without outcomes, give one score a row, and not one for each class.")
    titles = [_as_one(columns) for columns in roles.models]
    known = conventions.classes or _telling_names(roles.models[0]) or ()
    labels = read_labels(roles.y_true, known)
    by_class = [
        class_scores(table, _telling_names(columns), title, labels, roles.y_true, conventions)
        for table, columns, title in zip(tables, roles.models, titles, strict=True)
    ]
    first = by_class[0]
    tables = [each.ordered_as(first) for each in by_class]
    truth = read_truth(labels, first.classes, roles.y_true)
    models = [
        _checked(table.astype(np.float64, copy=False), title, conventions.scale)
        for table, title in zip(tables, titles, strict=True)
    ]
    unlabelled, names = truth == MISSING, first.names or _names(roles.models[0])
    roles, kept, remarks = _complete(
        roles, [(roles.y_true, unlabelled if unlabelled.any() else None)], models, conventions
    )
    for table, title in zip(tables, titles, strict=True):
        if conventions.scale == "probability":
            remarks += Remarks(unsummed=count_rounded_rows(table, title.title, title.where))
    truth = truth if kept is None else truth[kept]
    scores, *rivals = (model.values if kept is None else model.values[kept] for model in models)
    rows = Sample(
        np.zeros(len(truth), bool),
        np.zeros(len(truth)),
        intake=Intake(names or ()),
        **_design(roles, conventions, remarks),
    )
    is_stated = conventions.classes is not None or are_sorted(first.classes)
    sample = ClassSample(
        truth, scores, conventions.scale, first.classes, rows, is_stated, tuple(rivals)
    )
    mass = rows.mass
    return sample if mass is None or mass.all() else sample.take(mass > 0)
