"""The audit protocol: from a source of rows to one document of findings."""

import numpy as np

from calibrant.auditing import reliability
from calibrant.auditing.calibration import calibration_findings
from calibrant.auditing.cautions import (
    cautions,
    own_rows,
    same_validation,
    withheld,
    wrong_direction,
)
from calibrant.auditing.description import describe
from calibrant.auditing.goal import chooser
from calibrant.auditing.plan import Plan
from calibrant.auditing.recalibration import Contest
from calibrant.auditing.thresholds import best_threshold, current_threshold
from calibrant.documents import Document, new_document
from calibrant.evidence.gather import gather
from calibrant.evidence.grids import display_thresholds
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source, through
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats
from calibrant.stats import scores
from calibrant.stats.decisions import worth
from calibrant.stats.decisions.confusion import confusion
from calibrant.stats.held_out import Split, cross_fitting
from calibrant.stats.recalibration.calibrators import face_value
from calibrant.stats.reliability import curve


def run_audit(
    source: Source, plan: Plan, validation: Source | None = None, about: Document | None = None
) -> Document:
    """`about` says where the rows came from."""
    scale = source.first_chunk().scale
    request = plan.request(scale)
    scored = gather(source, request)
    split = (
        cross_fitting(scored) if validation is None else Split(scored, gather(validation, request))
    )
    read = through(source, plan.reading)
    evidence = scored if plan.reading is None else gather(read, plan.request("probability"))
    grid = display_thresholds(scored.tally)
    rising = scored.tally.form.mirrored
    cut = None if plan.threshold is None else rising(plan.threshold)
    contest = Contest(split, plan.reading, cut, plan.n_bins, grid)
    backwards = wrong_direction(scored.tally)
    if validation is not None and not backwards:
        backwards = wrong_direction(split.training.tally, "The validation scores")
    own = own_rows(scored, plan.policy.provenance) if plan.policy else None

    findings: Document = {
        "cautions": cautions(
            wrong_direction=backwards,
            own_rows=own,
            same_validation=None if validation is None else same_validation(scored, split.training),
        ),
        **calibration_findings(read, evidence, plan),
        "data": _description(scored, split, about),
        "settings": plan.settings(),
        "metrics": reliability.metric_findings(evidence, plan.n_bins),
        "reading": contest.reading_findings(),
        "recalibration": contest.findings(),
        "threshold": None,
        "best_threshold": None,
        "cost_curve": None,
        "operating_points": _operating_points(scored, grid, plan.threshold),
    }
    if plan.threshold is not None:
        stated = plan.reading or (None if scale == "raw" else face_value(scale))
        findings["threshold"] = current_threshold(scored, plan.threshold, stated)
    if scored.tally.has_both_outcomes and split.training.tally.has_both_outcomes:
        choose = chooser(plan.goal, split, request, source, validation)
        findings["best_threshold"] = best_threshold(choose, grid)
        findings["cost_curve"] = worth.cost_curve(scored.tally, cut, plan.reading)
    for key in ("recalibration", "best_threshold") if backwards else ():
        if findings[key]:
            findings[key]["sentence"] = "There is no advice while the scores run the wrong way."
    if own:
        findings["verdict"] = withheld(findings["verdict"])
    return new_document("audit", findings)


def _description(evidence: Evidence, split: Split, about: Document | None) -> Document:
    tally, cells = evidence.tally, evidence.cells
    description = describe(evidence, about)
    if not split.is_cross_fitted:
        description["validation"] = describe(split.training)
    if evidence.streamed:
        tied = tally.events @ (tally.non_events * (tally.scores != tally.cuts))
        bound = ratio(tied / 2, cells.total_events * cells.total_non_events)
        # Cells twice as wide lose more than these do, so their change shows the error's size.
        halved = scores.roc_auc(tally.pooled(tally.cuts[::2]))
        description["streamed"] = {
            "cells": len(tally),
            "auc_error": min(abs(float(halved - scores.roc_auc(tally))), float(bound)),
            "auc_error_bound": float(bound),
        }
    return description


def _operating_points(evidence: Evidence, grid: Floats, threshold: float | None) -> Document:
    thresholds = grid if threshold is None or np.isinf(threshold) else np.union1d(grid, threshold)
    cuts = evidence.tally.form.mirrored(thresholds)
    counts = confusion(evidence.tally, cuts).to_dict()
    return {"thresholds": thresholds, "risk": curve.risks_at(evidence, cuts)} | counts
