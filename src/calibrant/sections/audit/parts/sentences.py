"""What is said of a family of parts. Each one that fails is named with its own direction."""

from collections import defaultdict
from collections.abc import Sequence

from calibrant.report.wording import plural, some_of
from calibrant.sections.audit.parts.subgroups import Part
from calibrant.sections.audit.verdict.sentences import fault, in_full
from calibrant.sections.audit.words import BINARY, Words

WORST_FIRST = ("miscalibrated", "inconclusive", "calibrated")


def _failing_alike(parts: Sequence[Part]) -> list[list[Part]]:
    """Those that fail in one way are a group. The worst group, and its worst part, come first."""
    failing = [part for part in parts if part.failed]
    alike = defaultdict(list)
    for part in sorted(failing, key=lambda part: (-len(part.failed), -part.excess)):
        alike[part.direction, part.leading_check == "stretch"].append(part)
    return list(alike.values())


def _names(group: Sequence[Part], order: Sequence[Part]) -> str:
    named = {part.values for part in group}
    return some_of([part.name for part in order if part.values in named])


def problem_of(parts: Sequence[Part], noun: str) -> str | None:
    """Briefly, for the headline."""
    if not (groups := _failing_alike(parts)):
        return None
    return ", and ".join(
        f"in {plural(noun, len(alike))} {_names(alike, parts)} "
        f"{'they' if place else 'the scores'} are {fault(alike)}"
        for place, alike in enumerate(groups)
    )


def failures_of(parts: Sequence[Part], noun: str, words: Words = BINARY) -> str | None:
    """With the figures of the worst part of each group."""
    phrases = []
    for worst, *others in _failing_alike(parts):
        also = f", and they are {fault(others)} in {_names(others, parts)} too" if others else ""
        phrases.append(f"in {noun} {worst.name} the scores are {in_full(worst, words)}{also}")
    return "; ".join(phrases) or None


def summary(parts: Sequence[Part], noun: str, failures: str | None) -> str:
    judged = [part.status for part in parts if not part.too_young]
    counts = [f"{judged.count(status)} {status}" for status in WORST_FIRST if status in judged]
    if young := [part.name for part in parts if part.too_young]:
        counts.append(f"{len(young)} too young to judge ({some_of(young)})")
    said = f"Of {len(parts)} {plural(noun, len(parts))}: {', '.join(counts)}"
    return f"{said}; {failures}." if failures else f"{said}."


def already_over(names: Sequence[str]) -> str:
    return f"the young rows of {some_of(names)} have more events already than were forecast"
