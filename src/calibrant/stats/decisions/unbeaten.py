"""The thresholds, and the cost ratios, that the rows do not show to be wrong."""

import math

import numpy as np

from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.stats.decisions.confusion import all_cuts
from calibrant.stats.rates import wilson
from calibrant.stats.reliability.runs import Runs, of_every_length

# The rivals on one side of a threshold overlap so much as to count as about this many.
_LOOKS = 6


def unbeaten_thresholds(evidence: Evidence, risk: float, at_rows: bool) -> tuple[float, float]:
    """The thresholds that no other is shown to beat, which assumes nothing of the risk's shape.

    Raising a threshold over a run of scores gains if the run's event rate is below the
    break-even `risk`, and lowering it gains if that is above. `at_rows` says that a choice is
    always one of the scores.
    """
    cells = evidence.cells
    risk = float(np.clip(risk, 1e-15, 1 - 1e-15))
    first, last, _ = of_every_length(len(cells), len(cells))
    runs = Runs(evidence, cells, np.arange(len(cells)), first, last)
    side = np.where(runs.rates > risk, 1, -1)
    # Uncorrected for the search, since the span of the unbeaten is generous as it is.
    beaten = np.where(side > 0, last, first)[runs.beyond(risk, side) > evidence.critical_value()]
    lowest, highest = map(int, np.setdiff1d(np.arange(len(cells) + 1), beaten)[[0, -1]])
    # The best cut may lie within the cell on either side, or anywhere up to a tied score.
    cuts, is_pooled = all_cuts(cells), np.append(cells.scores > cells.cuts, False)
    low = cuts[lowest - 1] if lowest else 0.0 if cells.scale == "probability" else -math.inf
    if lowest and not is_pooled[lowest - 1]:
        is_tie = at_rows and cells.rows[:, lowest - 1].sum() > 1
        low = cuts[lowest] if is_tie else math.nextafter(low, math.inf)
    high = cuts[highest + is_pooled[highest]]
    return _readable(float(low), float(high))


def unbeaten_cost_ratios(evidence: Evidence, cut: float) -> tuple[float, float]:
    """The costs of a miss under which no other threshold is shown to beat this one.

    There are none if the first is the greater.
    """
    cells, place = evidence.cells, int(evidence.cells.first_at_or_above(np.array([cut]))[0])
    others = np.delete(np.arange(len(cells) + 1), place)
    ends = np.minimum(others, place), np.maximum(others, place)
    runs = Runs(evidence, cells, np.arange(len(cells)), *ends)
    rows = runs.observed_rows
    critical = evidence.critical_value(1 - (1 - evidence.confidence) / (2 * _LOOKS))
    low, high = wilson(runs.rates * rows, rows, critical, 0.5)
    risks = np.array([high[others > place].min(initial=1), low[others < place].max(initial=0)])
    least, most = ratio(1 - risks, risks).tolist()
    return least, most


def _readable(low: float, high: float) -> tuple[float, float]:
    """Rounded outward by under a fiftieth of their distance, so that they show no row's score."""
    size = high - low if math.isfinite(high - low) else min(abs(low), abs(high))
    if not 1e-300 < size < math.inf:
        return low, high
    digits = 3 - math.floor(math.log10(size))
    step = 10.0**-digits
    ends = ((low, math.floor), (high, math.ceil))
    low, high = (
        round(how(end / step) * step, digits) if math.isfinite(end) else end for end, how in ends
    )
    return low, high
