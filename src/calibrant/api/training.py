"""Maps that follow from how a model was trained, and need no outcomes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from calibrant.policy.maps import CalibrationMap, compose
from calibrant.policy.scales import Scale
from calibrant.sections.audit.plan import Told
from calibrant.stats.recalibration.calibrators import prior_correction

Loss = str | Callable[[Any], Any]


class Training(NamedTuple):
    """What is known of the model's training. Scores are read through it before all else."""

    trained_with: Loss | None = None
    prevalence: Sequence[float] | None = None
    negatives_kept: float | None = None
    class_weight: Mapping[int, float] | None = None

    def map(self, scale: Scale) -> CalibrationMap | None:
        link = None
        if self.trained_with is not None:
            from calibrant.losses.links import link_map

            link = link_map(self.trained_with, scale)
        shift = prior_correction("probability" if link else scale, *self[1:])
        return compose(link, shift) if link and shift else link or shift

    def told(self, pos_label: Hashable | None) -> Told:
        """How the scores and labels were read, as a result can hold it."""
        told = self._asdict() | {"pos_label": pos_label}
        return Told(**{key: _spelled(value) for key, value in told.items() if value is not None})


def _spelled(option: Any) -> Any:
    if isinstance(option, Mapping):
        return {str(int(key)): value for key, value in option.items()}
    if isinstance(option, float | list | tuple):
        return option if isinstance(option, float) else tuple(option)
    return getattr(option, "__name__", "a callable") if callable(option) else str(option)
