"""A judgement in words: what fails, where, and what would settle a doubt."""

import math
from collections.abc import Sequence
from dataclasses import replace

from calibrant.report.numbers import exact_percent
from calibrant.report.wording import amount, figure, rate_percent, rough_percent, with_interval
from calibrant.sections.audit.verdict.figures import Check
from calibrant.sections.audit.verdict.rule import Judgement
from calibrant.sections.audit.words import BINARY, Words
from calibrant.stats.reliability.limits import Limits
from calibrant.stats.reliability.stretches import Stretch

DIRECTIONS = {
    "too_high": "too high",
    "too_low": "too low",
    "too_extreme": "too extreme",
    "too_timid": "too timid",
    "uneven": "uneven",
}
_PATTERNS = DIRECTIONS | {
    "too_extreme": "too extreme (low ones too low, high ones too high)",
    "too_timid": "too timid (low ones too high, high ones too low)",
    "uneven": "too high in some ranges and too low in others",
}


def worded(found: Judgement, words: Words = BINARY) -> Judgement:
    said = {"miscalibrated": _failure, "calibrated": _pass, "inconclusive": _doubt}[found.status]
    lead = found.status.capitalize() + " (one-sided)" * found.one_sided
    sentence = f"{lead}: {said(found, words)}."
    if found.economy_margin and {*found.failed, *found.suspect} - {"level"}:
        sentence += " Slopes and ranges are of the PDs as moved by the likeliest economy."
    return replace(found, sentence=sentence)


def error_phrase(found: Judgement, words: Words = BINARY, check: Check | None = None) -> str:
    """What is wrong by this check, or by the leading failure, as in "the scores are ..."."""
    check = check or found.leading_check or "level"
    direction = _PATTERNS[found.direction_by(check)]
    if check == "spread":
        digits = 2 if found.slope.high < 1 else 3
        return f"{direction}, with a slope of {with_interval(found.slope, digits)}"
    if check == "stretch":
        return f"{direction} {_where(found, found.stretch, words)}"
    if found.pattern in ("too_high", "too_low"):
        events = _events(found, found.rows, found.event_rate, found.mean_score, words)
        direction += (
            f" (mean {found.mean_score:.3g}, {words.rate} {found.event_rate:.3g}: {events})"
        )
    if found.event_rate in (0, 1):
        return direction
    return (
        f"{direction}, off by about {rough_percent(found.size)} of the {rarer_name(found, words)}"
    )


def in_full(found: Judgement, words: Words = BINARY) -> str:
    """A failure with its size in events, which a slope or a share alone does not give."""
    said, counted = error_phrase(found, words), words.counted[found.event_rate > 0.5]
    if found.direction in ("too_high", "too_low") or found.misplaced < 1:
        return said
    return f"{said}, which misplaces about {amount(found.misplaced)} {counted}"


def fault(alike: Sequence[Judgement]) -> str:
    """In a few words, how these parts all fail."""
    first = alike[0]
    said = (_PATTERNS if first.direction == "uneven" else DIRECTIONS)[first.direction]
    if first.leading_check != "stretch":
        return said
    return f"{said} {scores_of(first.stretch) if len(alike) == 1 else 'over part of their range'}"


def scores_of(stretch: Stretch) -> str:
    is_from_nothing = stretch.lowest < 1e-6 < stretch.highest / 100
    lowest, highest = map(rate_percent, (0 if is_from_nothing else stretch.lowest, stretch.highest))
    return f"at {lowest}" if lowest == highest else f"from {lowest} to {highest}"


def _events(found: Judgement, rows: int, observed: float, forecast: float, words: Words) -> str:
    said = f"{amount(rows * observed)} {words.counted[0]} for {amount(rows * forecast)} expected"
    return said + ", as weighted" * found.weighted


def _where(found: Judgement, stretch: Stretch, words: Words) -> str:
    forecast, observed = rate_percent(stretch.forecast), rate_percent(stretch.observed)
    events = _events(found, stretch.rows, stretch.observed, stretch.forecast, words)
    return (
        f"{scores_of(stretch)}, where {stretch.rows:,} rows were forecast {forecast} and came out "
        f"at {observed} ({events})"
    )


def rarer_name(found: Judgement, words: Words) -> str:
    if found.event_rate in (0, 1):
        return "rate forecast for the outcome that did not occur"
    return words.rate if found.event_rate <= 0.5 else words.other_rate


def _failure(found: Judgement, words: Words) -> str:
    limits = Limits(found.tolerance)
    beyond = {
        "level": f"beyond the {exact_percent(found.tolerance)} tolerance",
        "spread": f"outside {' to '.join(map(figure, limits.slopes))}",
        "stretch": f"beyond the limit of {limits.odds:g} times the odds",
    }
    check = found.leading_check or "level"
    said = f"{words.scores} are {error_phrase(found, words)}, {beyond[check]}"
    if check == "stretch":
        return said + ". The risk falls there as the score rises" * found.stretch.falls
    if not (stretch := found.named_stretch):
        return said
    if "stretch" in found.failed:
        return f"{said}. They are far {error_phrase(found, words, 'stretch')}"
    return f"{said}. The error is plainest {_where(found, stretch, words)}"


def _pass(found: Judgement, words: Words) -> str:
    error, bound = (
        "understatement" if found.one_sided else "error",
        rough_percent(found.upper_bound),
    )
    said = f"any {error} in {words.scores} is at most {bound} of the {rarer_name(found, words)}"
    if not found.upper_bound:
        return f"{words.scores} are shown to be high enough, in every bin"
    if found.p_value <= found.significance and found.size >= 0.005 and not found.one_sided:
        said = f"{words.scores} are slightly {error_phrase(found, words)} and at most {bound}"
    said += f", within the {exact_percent(found.tolerance)} tolerance"
    if not found.tails or found.economy_margin:
        return said
    lowest, highest = map(_room, found.tails)
    return f"{said}. The event rate of the lowest scores is {lowest}, and of the highest {highest}"


def _room(tail: Stretch) -> str:
    low, high, forecast = map(rate_percent, (tail.low, tail.high, tail.forecast))
    return f"{low} to {high} (forecast {forecast})"


def _doubt(found: Judgement, words: Words) -> str:
    more = f"; about {found.rows_needed or 0:,} rows would settle it"
    allowed = f"{exact_percent(found.tolerance)} tolerance"
    if found.suspect:
        return f"{words.scores} may be {error_phrase(found, words, found.suspect[0])}{more}, if so"
    if found.reason:
        return found.reason + more * bool(found.rows_needed and not math.isnan(found.p_value))
    seen = "nothing is shown to be wrong"
    if not found.one_sided and (found.slope.low > 1 or found.slope.high < 1):
        seen = f"{words.scores} are {error_phrase(found, words, 'spread')}"
    elif found.p_value <= found.significance and not found.one_sided:
        seen = f"{words.scores} seem {error_phrase(found, words)}"
    bound = f"{rough_percent(found.upper_bound)} of the {rarer_name(found, words)}"
    if found.rows_needed is None and found.economy_margin < found.tolerance / 2:
        return (
            f"{words.scores} are {error_phrase(found, words)}, too near the {allowed} to say how "
            f"many rows would settle it; the error could be as large as {bound}"
        )
    if found.rows_needed is None:
        more = "; the economy alone could hide too much, so it takes more periods and not more rows"
    return f"{seen}, but the error could be as large as {bound} against a {allowed}{more}"
