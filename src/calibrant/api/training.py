"""Maps that follow from how a model was trained, and need no outcomes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from calibrant.documents import Document
from calibrant.errors import require_choice
from calibrant.policy.maps import CalibrationMap, compose
from calibrant.policy.scales import SCALES, Scale
from calibrant.stats.recalibration.calibrators import prior_correction


class TrainingOptions(TypedDict, total=False):
    """What is known of the model's training. Scores are read through these before all else.

    trained_with: its margin loss, as `analyze_loss` takes it, such as "focal(gamma=2)".
    prevalence: the event rate in training, and that in use.
    negatives_kept: the share of non-events that downsampling kept for training.
    class_weight: the weights that it trained with, as {0: non-events, 1: events}.
    """

    trained_with: str | Callable[[Any], Any] | None
    prevalence: Sequence[float] | None
    negatives_kept: float | None
    class_weight: Mapping[int, float] | None


def known_map(options: Mapping[str, Any]) -> CalibrationMap | None:
    scale: Scale = options.get("scale") or "probability"
    require_choice("scale", scale, SCALES)
    link = None
    if options.get("trained_with") is not None:
        from calibrant.losses.links import link_map

        link = link_map(options["trained_with"], scale)
    corrections = (options.get(key) for key in ("prevalence", "negatives_kept", "class_weight"))
    shift = prior_correction("probability" if link else scale, *corrections)
    return compose(link, shift) if link and shift else link or shift


def recorded(options: Mapping[str, Any]) -> Document:
    """How the scores and labels were read, as a document can hold it."""
    told = {key: options.get(key) for key in (*TrainingOptions.__annotations__, "pos_label")}
    return {key: _spelled(value) for key, value in told.items() if value is not None}


def _spelled(option: Any) -> Any:
    if isinstance(option, Mapping):
        return {str(int(key)): value for key, value in option.items()}
    if isinstance(option, float | list | tuple):
        return option
    return getattr(option, "__name__", "a callable") if callable(option) else str(option)
