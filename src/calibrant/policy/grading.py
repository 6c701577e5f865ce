"""Rating grades, as ranges of probability."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from calibrant.documents import Document, plain
from calibrant.errors import InputError, listed, quoted, require_between
from calibrant.policy.forms import ScoreForm
from calibrant.policy.labels import spell
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats
from calibrant.policy.scores import score_range

MAX_GRADES = 100


@dataclass(frozen=True)
class Grading:
    """A grade holds the probabilities up to its bound, from the best grade on.

    `cuts` are the rising scores at which the later grades begin. It is these that decide, so that
    no rounding in a probability can move a grade.
    """

    names: tuple[str, ...]
    bounds: tuple[float, ...]
    cuts: tuple[float, ...]

    def __post_init__(self) -> None:
        are_ordered = all(low <= high for low, high in pairwise(self.cuts))
        if not (are_ordered and len(self.names) == len(self.bounds) == len(self.cuts) + 1):
            raise InputError("These values do not make a scale of grades.")

    @staticmethod
    def of(scale: Mapping[str, float], calibration: CalibrationMap) -> Grading:
        bounds = tuple(scale.values())
        return Grading(tuple(scale), bounds, tuple(cuts_above(bounds[:-1], calibration).tolist()))

    @property
    def scale(self) -> dict[str, float]:
        """Each grade's upper bound."""
        return dict(zip(self.names, self.bounds, strict=True))

    def cuts_for(self, form: ScoreForm) -> Sequence[float]:
        """A grade's last score still belongs to it when it is written in float32."""
        if form.precision is np.float64:
            return self.cuts
        last = form.mirrored(form.rounded(form.mirrored(np.nextafter(self.cuts, -math.inf))))
        cuts = np.where(last >= self.cuts, np.nextafter(last, math.inf), self.cuts)
        return list(np.where(np.isfinite(self.cuts) & np.isfinite(cuts), cuts, self.cuts).tolist())

    def places(self, rising: Any, form: ScoreForm) -> Any:
        if isinstance(rising, float):
            return bisect_right(self.cuts_for(form), rising)
        return locate(self.cuts_for(form), rising)

    def to_dict(self) -> Document:
        document: Document = plain(vars(self))
        return document

    @staticmethod
    def from_dict(stored: Document) -> Grading:
        bounds, cuts = (tuple(map(float, stored[key])) for key in ("bounds", "cuts"))
        return Grading(tuple(map(str, stored["names"])), bounds, cuts)


def cuts_above(bounds: Any, calibration: CalibrationMap) -> Floats:
    """The lowest rising score whose probability is above each bound."""
    cuts = calibration.lowest_scores(np.nextafter(bounds, 2))
    return np.where(cuts <= score_range(calibration.scale)[0], -math.inf, cuts)


def checked_scale(grades: Any) -> dict[str, float]:
    if not hasattr(grades, "items"):
        raise InputError(
            "grades must be a number of grades, or map each grade to its upper bound of "
            f'probability, as in {{"A": 0.01, "B": 0.05, "C": 1}}; got {type(grades).__name__}.'
        )
    pairs = [(spell(name), bound) for name, bound in grades.items()]
    require_between("The number of grades", len(pairs), 2, MAX_GRADES)
    for name, bound in pairs:
        require_between(f"The upper bound of grade {quoted(name)}", bound, 0, 1)
    if len(scale := {name: float(bound) for name, bound in pairs if name}) < len(pairs):
        raise InputError(f"Each grade needs a name of its own; got {listed(grades, 8)}.")
    for (name, bound), (later, higher) in pairwise(scale.items()):
        if higher <= bound:
            raise InputError(
                f"The bounds of the grades must rise, from the best: {quoted(name)} has {bound:g}, "
                f"and then {quoted(later)} has {higher:g}."
            )
    if pairs[-1][1] != 1:
        raise InputError(
            "The last grade's bound must be 1, so that every row has a grade; got "
            f"{pairs[-1][1]:g}."
        )
    return scale
