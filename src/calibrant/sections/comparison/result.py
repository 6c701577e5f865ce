"""A comparison: the list of its sections."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from calibrant.report.blocks import Answer, Blocks, Method
from calibrant.sections.audit.cautions import Cautions, wrong_direction
from calibrant.sections.audit.description import About, Description, describe
from calibrant.sections.audit.plan import Options
from calibrant.sections.comparison.differences import Differences, find_differences
from calibrant.sections.comparison.models import Models, find_models
from calibrant.sections.comparison.study import ComparisonStudy
from calibrant.sections.comparison.winner import find_winner
from calibrant.sections.section import Report, found_by
from calibrant.stats.decisions.objectives import Cost


class ComparisonSettings(Options, kw_only=True):
    costs: Cost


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
    models: Models = found_by(find_models)
    differences: Differences = found_by(find_differences)
    data: Description
    settings: ComparisonSettings

    def _blocks(self) -> Blocks:
        yield self.data.heading("Model comparison", "Comparison")
        yield Answer("Verdict", self.sentence, "unsure" if self.winner is None else "good")
        yield Method(
            "Winner",
            f"Models are judged by {self.titles[self.judged_by]}. A winner beats each other model, "
            "at a level that allows for having picked it as the best.",
        )
        yield from super()._blocks()
        yield from self.models._reliability(self)


def run_comparison(study: ComparisonStudy, about: About) -> Comparison:
    plan, tallies = study.plan, [model.tally for model in study.models]
    judged_by = "cost" if plan.costs and "cost" in study.titles else next(iter(study.titles))
    winner, sentence = find_winner(study, judged_by)
    backwards = map(wrong_direction, tallies, (f"The scores of {name}" for name in plan.names))
    are_reversed = all(tally.form.reverse for tally in tallies)
    return Comparison._of(
        study,
        cautions=Cautions(filter(None, backwards)),
        winner=winner,
        judged_by=judged_by,
        sentence=sentence,
        titles=study.titles,
        data=replace(describe(study.models[0], about), reverse=are_reversed),
        settings=ComparisonSettings(
            **vars(plan.resampling), n_bins=plan.binning.n_bins, costs=study.costs
        ),
    )
