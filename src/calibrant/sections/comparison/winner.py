"""Which model wins, or that it cannot be told."""

from calibrant.report.wording import some_of, with_interval
from calibrant.sections.comparison.study import ComparisonStudy


def find_winner(study: ComparisonStudy, judged_by: str) -> tuple[str | None, str]:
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
