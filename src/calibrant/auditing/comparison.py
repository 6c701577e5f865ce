"""Rival models on the same rows: which wins, or that it cannot be told."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from calibrant.auditing import verdict
from calibrant.auditing.cautions import cautions, wrong_direction
from calibrant.auditing.description import describe
from calibrant.auditing.findings import find
from calibrant.auditing.reliability import EXACT_MEANS, bin_rows
from calibrant.auditing.wording import some_of, with_interval
from calibrant.documents import Document, new_document
from calibrant.errors import require_between
from calibrant.evidence.gather import Request, gather_parts
from calibrant.evidence.grids import scores_at
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.metrics import catalogue
from calibrant.stats.paired import Pairing, by_model
from calibrant.stats.reliability.bins import Binning, adaptive_bin_edges, adaptive_bins

MAX_MODELS = 20
TITLES = {
    "brier": "Brier score",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "ece": "ECE",
    "cost": "cost",
}


@dataclass(frozen=True)
class Terms:
    """Without `costs`, both mistakes cost 1; without `thresholds`, costs set them at face value."""

    names: Sequence[str]
    costs: Cost | None = None
    thresholds: Sequence[float] | None = None
    tolerance: float = 0.1
    binning: Binning = field(default_factory=Binning)
    resampling: Resampling = field(default_factory=Resampling)

    def __post_init__(self) -> None:
        require_between("The number of models", len(self.names), 2, MAX_MODELS, whole=True)
        require_between("tolerance", self.tolerance, *verdict.TOLERANCES)


def run_comparison(source: Source, terms: Terms, about: Document | None = None) -> Document:
    scale, costs = source.first_chunk().scale, terms.costs or Cost(1.0, 1.0)
    request, cut = Request(terms.resampling), None
    if scale != "raw":
        request = Request(
            terms.resampling, more_edges=partial(_edges, terms.binning), means=EXACT_MEANS
        )
        cut = float(scores_at([costs.break_even_risk], scale)[0])
    gathered = gather_parts(source, request, by_model)
    models = [gathered[place] for place in range(len(terms.names))]
    thresholds: Sequence[float | None] = terms.thresholds or [
        None if cut is None else float(model.tally.form.stated(cut)) for model in models
    ]
    pairing = Pairing(source, models, terms.binning, costs, thresholds)
    measures = [name for name in TITLES if name in pairing.measures]
    judged_by = "cost" if terms.costs and "cost" in measures else measures[0]
    winner, sentence = _outcome(terms.names, pairing, judged_by, measures)
    findings = {
        "cautions": [
            caution
            for name, model in zip(terms.names, models, strict=True)
            for caution in cautions(
                wrong_direction=wrong_direction(model.tally, f"The scores of {name}")
            )
        ],
        "winner": winner,
        "judged_by": judged_by,
        "sentence": sentence,
        "data": describe(models[0], about),
        "settings": vars(terms.resampling) | {"n_bins": terms.binning.n_bins, "costs": costs},
        "titles": {name: TITLES[name] for name in measures},
        "models": [
            {
                "name": name,
                "threshold": thresholds[place],
                "reverse": models[place].tally.form.reverse,
            }
            | _alone(models[place], place, pairing, measures, terms)
            for place, name in enumerate(terms.names)
        ],
        "differences": [
            {
                "model": terms.names[second],
                "against": terms.names[first],
                "metrics": {name: pairing.difference(second, first, name) for name in measures},
            }
            for first, second in combinations(range(len(models)), 2)
        ],
    }
    return new_document("comparison", findings)


def _edges(binning: Binning, tally: Tally) -> Floats:
    return np.append(binning.edges(tally), adaptive_bin_edges(tally))


def _alone(
    evidence: Evidence, place: int, pairing: Pairing, measures: list[str], terms: Terms
) -> Document:
    known = catalogue(terms.binning.n_bins)
    metrics = {
        name: pairing.cost(place)
        if name == "cost"
        else known[name].estimate(evidence, evidence.exact.get(name))
        for name in measures
    }
    if evidence.tally.scale == "raw":
        return {"metrics": metrics, "verdict": verdict.raw_verdict(terms.tolerance), "bins": []}
    judged = verdict.verdict(
        find(evidence), terms.tolerance, verdict.significance_for(evidence.confidence)
    )
    return {"metrics": metrics, "verdict": judged, "bins": bin_rows(adaptive_bins(evidence))}


def _outcome(
    names: Sequence[str], pairing: Pairing, judged_by: str, measures: list[str]
) -> tuple[str | None, str]:
    """A winner beats each other model, at a level that allows for having picked it as the best."""
    evidence, title = pairing.evidence, TITLES[judged_by]
    if evidence.shortage:
        return None, f"Which model is better cannot be told: {evidence.shortage}."

    def lead(model: int, other: int, measure: str = judged_by) -> float:
        difference = pairing.difference(model, other, measure).estimate.value
        return difference if measure == "roc_auc" else -difference

    def is_clear(model: int, other: int, measure: str = judged_by) -> bool:
        significance = 2 * (1 - evidence.confidence) / len(names)
        difference = pairing.difference(model, other, measure)
        lacks_zero = difference.estimate.low > 0 or difference.estimate.high < 0
        return lacks_zero and difference.p_value <= significance

    best, *others = sorted(range(len(names)), key=lambda m: -lead(m, 0) if m else 0)
    level = [other for other in others if not is_clear(best, other)]
    runner_up = (level or others)[0]
    gap = pairing.difference(best, runner_up, judged_by).estimate
    ahead, behind = (
        [
            TITLES[name]
            for name in measures
            if name != judged_by
            and is_clear(best, runner_up, name)
            and sign * lead(best, runner_up, name) > 0
        ]
        for sign in (1, -1)
    )
    margin = f"{with_interval(gap.through(lambda d: d if gap.value >= 0 else -d), 2)}"
    if level:
        tied = some_of([names[each] for each in (best, *level)])
        sentence = (
            f"{tied} cannot be told apart: {names[best]} leads {names[runner_up]} in {title} by "
            f"{margin}, which could be noise"
        )
    else:
        sentence = f"{names[best]} wins: it leads {names[runner_up]} in {title} by {margin}"
    sentence += f"; it is {'' if level else 'also '}better in {some_of(ahead, 4)}" if ahead else ""
    sentence += f"; it is worse in {some_of(behind, 4)}" if behind else ""
    return None if level else names[best], sentence + "."
