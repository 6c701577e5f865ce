"""Rival models on the same rows: their evidence, and the pairing of their metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from calibrant.errors import InputError, require_between
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather, gather_parts
from calibrant.evidence.grids import scores_at
from calibrant.evidence.multiclass import ClassSource, of_model, top_labels
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.sections.audit import cautions
from calibrant.sections.audit.description import About, Description, describe, describe_classes
from calibrant.sections.audit.plan import TOLERANCES
from calibrant.sections.audit.words import BINARY, TOP_LABEL, Words
from calibrant.stats import shortcuts
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.metrics import catalogue
from calibrant.stats.multiclass.metrics import Ranks, estimates
from calibrant.stats.multiclass.paired import pair_classes
from calibrant.stats.paired import Pairing, by_model, pair_scores
from calibrant.stats.reliability.bins import Binning, adaptive_bin_edges
from calibrant.stats.reliability.limits import Limits

MAX_MODELS = 20
WHICH = "Which model is better?"
_TITLES = {
    "brier": "Brier score",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "ece": "ECE",
    "error_rate": "error rate",
    "cost": "cost",
}


@dataclass(frozen=True)
class ComparisonPlan:
    """Without `costs`, both mistakes cost 1; without `thresholds`, costs set them at face value."""

    names: Sequence[str]
    costs: Cost | None
    cost_matrix: ArrayLike | None
    thresholds: Sequence[float] | None
    limits: Limits
    binning: Binning
    resampling: Resampling

    def __post_init__(self) -> None:
        require_between("The number of models", len(self.names), 2, MAX_MODELS, whole=True)
        require_between("tolerance", self.limits.tolerance, *TOLERANCES)

    @property
    def request(self) -> Request:
        edges = partial(_edges, self.binning)
        return Request(self.resampling, more_edges=edges, means=shortcuts.MEANS)

    @property
    def subjects(self) -> list[str]:
        return [f"The scores of {name}" for name in self.names]


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonStudy:
    """Each model has the evidence that its verdict judges, its `metrics` and its threshold."""

    plan: ComparisonPlan
    models: Sequence[Evidence]
    metrics: Sequence[Mapping[str, Estimate]]
    thresholds: Sequence[float | None]
    pairing: Pairing
    data: Description
    cautions: cautions.Cautions
    words: Words
    costs: Cost | None = None
    cost_matrix: Floats | None = None

    @property
    def titles(self) -> dict[str, str]:
        """Of the metrics that these scores have."""
        return {key: title for key, title in _TITLES.items() if key in self.pairing.measures}


def study_scores(source: Source, plan: ComparisonPlan, about: About) -> ComparisonStudy:
    costs, scale = plan.costs or Cost(1.0, 1.0), source.first_chunk().scale
    is_raw, known = scale == "raw", catalogue(plan.binning.n_bins)
    gathered = gather_parts(source, Request(plan.resampling) if is_raw else plan.request, by_model)
    models = [gathered[place] for place in range(len(plan.names))]
    cut = None if is_raw else float(scores_at([costs.break_even_risk], scale)[0])
    thresholds: Sequence[float | None] = plan.thresholds or [
        None if cut is None else float(model.tally.form.stated(cut)) for model in models
    ]
    pairing = pair_scores(source, models, plan.binning, costs, thresholds)
    metrics = [
        {
            key: pairing.cost(place)
            if key == "cost"
            else known[key].estimate(model, model.exact.get(key))
            for key in pairing.measures
        }
        for place, model in enumerate(models)
    ]
    tallies = [model.tally for model in models]
    backwards = map(cautions.wrong_direction, tallies, plan.subjects, strict=True)
    return ComparisonStudy(
        plan=plan,
        models=models,
        metrics=metrics,
        thresholds=thresholds,
        pairing=pairing,
        data=replace(describe(models[0], about), reverse=all(t.form.reverse for t in tallies)),
        cautions=cautions.Cautions(filter(None, backwards)),
        words=BINARY,
        costs=costs,
    )


def study_classes(source: ClassSource, plan: ComparisonPlan, about: About) -> ComparisonStudy:
    sample = source.first_chunk()
    if sample.scale == "raw":
        raise InputError("Scores for many classes must be probabilities or logits.")
    sources = [of_model(source, place) for place in range(len(plan.names))]
    matrix, ece = sample.checked_costs(plan.cost_matrix), catalogue(plan.binning.n_bins)["ece"]
    models = [gather(top_labels(each), plan.request) for each in sources]
    ranks = list(map(Ranks.of, sources))
    pairing = pair_classes(source, models, ranks, plan.binning, matrix)
    known = list(map(estimates, sources, ranks, models, strict=True))
    metrics = [
        {key: known[place][key] for key in ("brier", "log_loss", "roc_auc", "error_rate")}
        | {"ece": ece.estimate(model)}
        | ({} if matrix is None else {"cost": pairing.cost(place)})
        for place, model in enumerate(models)
    ]
    backwards = map(cautions.wrong_direction_of_classes, sources, plan.subjects, strict=True)
    return ComparisonStudy(
        plan=plan,
        models=models,
        metrics=metrics,
        thresholds=[None] * len(models),
        pairing=pairing,
        data=replace(describe_classes(sample, models[0], about), correct=None),
        cautions=cautions.Cautions(filter(None, backwards)),
        words=TOP_LABEL,
        cost_matrix=matrix,
    )


def _edges(binning: Binning, tally: Tally) -> Floats:
    return np.append(binning.edges(tally), adaptive_bin_edges(tally))
