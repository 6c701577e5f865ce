"""A comparison: the list of its sections."""

from collections.abc import Mapping
from typing import Literal

from calibrant.records import Absent, sparse
from calibrant.report.blocks import Answer, Blocks, Method
from calibrant.sections.audit.cautions import Cautions
from calibrant.sections.audit.description import Description
from calibrant.sections.audit.plan import Options
from calibrant.sections.comparison.differences import Differences, find_differences
from calibrant.sections.comparison.models import Models, find_models
from calibrant.sections.comparison.study import ComparisonStudy
from calibrant.sections.comparison.winner import find_winner
from calibrant.sections.section import Report, found_by
from calibrant.stats.decisions.objectives import Cost


class ComparisonSettings(Options, kw_only=True):
    costs: Cost | Absent
    cost_matrix: tuple[tuple[float, ...], ...] | Absent = sparse()


class Comparison(Report, kw_only=True):
    """A comparison's findings. `winner` is the model that beats all others, or None if none does.

    It is `judged_by` one of the metrics that `titles` names.
    """

    kind: Literal["comparison"] = "comparison"
    cautions: Cautions = Cautions()
    winner: str | None
    judged_by: str
    sentence: str
    titles: Mapping[str, str]
    models: Models
    differences: Differences = found_by(find_differences)
    data: Description
    settings: ComparisonSettings

    def _blocks(self) -> Blocks:
        yield self.data.heading("Model comparison", "Comparison")
        is_sound = self.winner is not None and self.models[self.winner].verdict != "miscalibrated"
        yield Answer("Verdict", self.sentence, "good" if is_sound else "unsure")
        yield Method(
            "Winner",
            f"Models are judged by {self.titles[self.judged_by]}. A winner beats each other model, "
            "at a level that allows for having picked it as the best.",
        )
        yield from super()._blocks()
        yield from self.models._reliability(self)


def run_comparison(study: ComparisonStudy) -> Comparison:
    plan, matrix, models = study.plan, study.cost_matrix, find_models(study)
    has_costs = (plan.costs or matrix is not None) and "cost" in study.titles
    judged_by = "cost" if has_costs else next(iter(study.titles))
    winner, sentence = find_winner(study, models, judged_by)
    return Comparison._of(
        study,
        cautions=study.cautions,
        winner=winner,
        judged_by=judged_by,
        sentence=sentence,
        titles=study.titles,
        models=models,
        data=study.data,
        settings=ComparisonSettings(
            **vars(plan.resampling),
            n_bins=plan.binning.n_bins,
            costs=study.costs,
            cost_matrix=None if matrix is None else tuple(map(tuple, matrix.tolist())),
        ),
    )
