"""Which model wins, or that it cannot be told."""

from calibrant.report.numbers import p_value
from calibrant.report.wording import figure, some_of, with_interval
from calibrant.sections.audit.verdict.sentences import fault
from calibrant.sections.audit.words import BINARY, Words
from calibrant.sections.comparison.models import Model, Models
from calibrant.sections.comparison.study import ComparisonStudy


def find_winner(study: ComparisonStudy, models: Models, judged_by: str) -> tuple[str | None, str]:
    """A winner beats each other model, at a level that allows for having picked it as the best."""
    names, pairing, titles = study.plan.names, study.pairing, study.titles
    evidence, title = pairing.evidence, titles[judged_by]
    if evidence.shortage:
        return None, f"Which model is better cannot be told: {evidence.shortage}."

    def lead(model: int, other: int, measure: str = judged_by) -> float:
        difference = pairing.difference(model, other, measure).value
        return difference if measure == "roc_auc" else -difference

    def is_clear(model: int, other: int, measure: str = judged_by) -> bool:
        significance = 2 * (1 - evidence.confidence) / len(names)
        difference = pairing.difference(model, other, measure)
        return difference.lacks_zero and difference.p_value <= significance

    best, *others = sorted(range(len(names)), key=lambda m: -lead(m, 0) if m else 0)
    level = [other for other in others if not is_clear(best, other)]
    runner_up = (level or others)[0]
    gap = pairing.difference(best, runner_up, judged_by)
    ahead, behind = (
        [
            titles[name]
            for name in titles
            if name != judged_by
            and is_clear(best, runner_up, name)
            and sign * lead(best, runner_up, name) > 0
        ]
        for sign in (1, -1)
    )
    margin = with_interval(gap.through(lambda d: d if gap.value >= 0 else -d), 2)
    if (whole := models[runner_up].metrics[judged_by].value) and judged_by != "roc_auc":
        margin += f", or {figure(100 * abs(gap.value / whole), 2)}%" * gap.has_interval
    if level and not gap.value:
        tied = some_of([names[each] for each in (best, *level)])
        sentence = (
            f"{tied} cannot be told apart: {names[best]} ties with {names[runner_up]} in {title}"
        )
    elif level:
        tied = some_of([names[each] for each in (best, *level)])
        sentence = (
            f"{tied} cannot be told apart: {names[best]} leads {names[runner_up]} in {title} by "
            f"{margin}, which could be noise"
        )
    else:
        sentence = f"{names[best]} wins: it leads {names[runner_up]} in {title} by {margin}"
        sentence += f", which is more than noise (p {p_value(gap.p_value)})"
    sentence += f"; it is {'' if level else 'also '}better in {some_of(ahead)}" if ahead else ""
    sentence += f"; it is worse in {some_of(behind)}" if behind else ""
    return None if level else names[best], f"{sentence}. {_calibration(models[best], study.words)}"


def _calibration(model: Model, words: Words) -> str:
    """To be the better model is not to be a sound one."""
    verdict, judged = model.verdict, "its" + words.scores.removeprefix("the")
    if not model.bins:
        return "Raw scores have no calibration to judge."
    if verdict.failed:
        return (
            f"But {model.name} is itself miscalibrated: {judged} are {fault([verdict])}, so "
            "recalibrate it before using them as probabilities."
        )
    if verdict == "calibrated":
        unjudged = "" if words is BINARY else "; audit it to judge each class"
        return f"The verdict on {model.name} itself is that {judged} are calibrated{unjudged}."
    return f"Whether {model.name} is itself calibrated is inconclusive on these rows."
