"""How a reliability diagram shows the stretch of scores that a sentence names."""

from calibrant.report.drawing.panel import Panel, Point, Shade, Whisker
from calibrant.report.drawing.styles import BY_STATUS
from calibrant.report.numbers import count, number
from calibrant.sections.audit.verdict.figures import Miscalibration
from calibrant.stats.reliability.stretches import Stretch

# An even axis has no room for a stretch whose scores all lie this near an end.
_CRAMPED = 0.05


def needs_logit_axis(found: Miscalibration, stretch: Stretch | None) -> bool:
    is_at_an_end = stretch and (stretch.highest < _CRAMPED or stretch.lowest > 1 - _CRAMPED)
    return found.is_rare or bool(is_at_an_end)


def mark_stretch(panel: Panel, stretch: Stretch, label: str) -> None:
    style, at = BY_STATUS["miscalibrated"], stretch.forecast
    tip = f"{count(stretch.rows)} rows: score {number(at)}, rate {number(stretch.observed)}"
    panel.add(
        Shade(stretch.lowest, stretch.highest, style, label),
        Whisker([at, at], [stretch.low, stretch.high], style),
        Point(at, stretch.observed, style, label, 5.5, tip),
    )
