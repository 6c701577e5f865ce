"""How scores were written: in what precision, and in which direction.

Everything below the door works on float64 scores that rise with the risk.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calibrant.policy.scales import Floats, Scale

Precision = type[np.floating[Any]]
_DECIMALS_OF_A_COMPLEMENT = 15
_SHORT_DECIMALS = 10


@dataclass(frozen=True)
class ScoreForm:
    """Where low means risky, the rising score is `pivot` less the user's own."""

    pivot: float | None = None
    precision: Precision = np.float64

    @staticmethod
    def of(scale: Scale, reverse: bool, precision: Precision = np.float64) -> ScoreForm:
        if not reverse and precision is np.float64:
            return PLAIN
        return ScoreForm(float(scale == "probability") if reverse else None, precision)

    @property
    def reverse(self) -> bool:
        return self.pivot is not None

    def mirrored(self, scores: Any) -> Any:
        """The user's scores as rising ones, or the other way."""
        return scores if self.pivot is None else self.pivot - scores

    def rounded(self, thresholds: ArrayLike) -> Floats:
        """The user's thresholds in the scores' precision, so that a float32 0.7 reaches 0.7."""
        given = np.asarray(thresholds, np.float64)
        if self.precision is np.float64:
            return given
        with np.errstate(over="ignore"):
            near = given.astype(self.precision).astype(np.float64)
        return np.where(near == 0, given, near)

    def cuts(self, edges: ArrayLike) -> Any:
        """Where edges among the rising scores fall, when the user's own scores are compared."""
        if self.pivot is None and self.precision is np.float64:
            return edges
        given = np.asarray(edges, np.float64)
        cuts = self.mirrored(self.rounded(self.mirrored(given)))
        if self.pivot:
            # The edge 0.07 stands for the score 0.93, whose complement falls just short of it.
            as_written = self.mirrored(self.rounded(self.stated(given)))
            cuts = np.where(
                given == given.round(_SHORT_DECIMALS), np.minimum(cuts, as_written), cuts
            )
        return np.where(cuts == 0, given, cuts)

    def cut(self, threshold: float) -> float:
        """The lowest rising score that the user's threshold flags."""
        return float(self.mirrored(self.rounded(threshold)))

    def flags(self, scores: Floats, threshold: float) -> Any:
        """Which of the user's scores are flagged."""
        cut = self.rounded(threshold)
        return scores <= cut if self.reverse else scores >= cut

    def stated(self, cuts: Any) -> Any:
        """Rising cuts as the user would write them: 1 - 0.9 is 0.1."""
        thresholds = self.mirrored(cuts)
        return np.round(thresholds, _DECIMALS_OF_A_COMPLEMENT) if self.pivot else thresholds

    def reaching(self, cut: float) -> float:
        """The threshold that flags the rows whose rising score is `cut`, in any copy of them."""
        threshold = float(self.mirrored(cut))
        if self.pivot and 0 <= threshold < 0.5:
            # Several scores share one complement, and the threshold must take in the highest.
            highest = threshold + (cut - math.nextafter(cut, 0)) / 2
            threshold = highest if self.pivot - highest == cut else math.nextafter(highest, 0)
        # A text file holds the shortest decimal of a float32, and a service its exact value.
        written = float(str(self.precision(threshold)))
        return max(threshold, written) if self.reverse else min(threshold, written)


PLAIN = ScoreForm()
