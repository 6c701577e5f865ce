"""Every way to get a calibration map: fitted to outcomes, or derived from known odds."""

import math
from collections.abc import Callable, Mapping, Sequence

from calibrant.errors import InputError, require_between
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import CalibrationMap, IdentityMap, LogisticMap
from calibrant.policy.scales import Scale, logit
from calibrant.stats.recalibration.averaged import fit_auto, fit_spline
from calibrant.stats.recalibration.isotonic import fit_isotonic, fit_venn_abers
from calibrant.stats.recalibration.parametric import fit_beta, fit_platt, fit_shift, fit_temperature


def face_value(scale: Scale) -> IdentityMap:
    if scale == "raw":
        raise InputError("Raw scores are not probabilities, so they need a map other than 'none'.")
    return IdentityMap("none", scale)


CALIBRATORS: dict[str, Callable[[Tally], CalibrationMap]] = {
    "auto": fit_auto,
    "none": lambda tally: face_value(tally.scale),
    "shift": fit_shift,
    "temperature": fit_temperature,
    "platt": fit_platt,
    "beta": fit_beta,
    "spline": fit_spline,
    "isotonic": fit_isotonic,
    "venn_abers": fit_venn_abers,
}


def prior_correction(
    scale: Scale,
    prevalence: Sequence[float] | None = None,
    negatives_kept: float | None = None,
    class_weight: Mapping[int, float] | None = None,
) -> LogisticMap | None:
    """Undo known changes to the odds of an event. Each multiplies them by a constant (Bayes)."""
    shifts = []
    if prevalence is not None:
        if not isinstance(prevalence, Sequence) or len(prevalence) != 2:
            raise InputError(
                f"prevalence must be a pair: the event rate in training, then in use; got "
                f"{prevalence!r}."
            )
        for rate in prevalence:
            require_between("prevalence", rate, 1e-12, 1 - 1e-12)
        shifts.append(float(logit(prevalence[1]) - logit(prevalence[0])))
    if negatives_kept is not None:
        require_between("negatives_kept", negatives_kept, 1e-12, 1)
        shifts.append(math.log(negatives_kept))
    if class_weight is not None:
        if not isinstance(class_weight, Mapping) or not set(class_weight) <= {0, 1}:
            raise InputError(
                f"class_weight must be {{0: weight of non-events, 1: weight of events}}; got "
                f"{class_weight!r}."
            )
        for weight in class_weight.values():
            require_between("class_weight", weight, 1e-12, 1e12)
        shifts.append(math.log(class_weight.get(0, 1) / class_weight.get(1, 1)))
    if not shifts:
        return None
    if scale == "raw":
        raise InputError("A correction without outcomes needs probabilities or logits.")
    return LogisticMap("prior_shift", scale, 1.0, sum(shifts))
