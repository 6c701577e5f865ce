"""The scales that scores come on, and the ways between them."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Scale = Literal["probability", "logit", "raw"]
SCALES: tuple[Scale, ...] = get_args(Scale)

# Just beyond the logits of the float64 numbers nearest to 0 and 1, so order is kept.
LOGIT_OF_ZERO = -750.0
LOGIT_OF_ONE = 38.0


def sigmoid(logits: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        probabilities: Floats = 1 / (1 + np.exp(-np.asarray(logits)))
    return probabilities


def logit(probabilities: ArrayLike) -> Floats:
    shares = np.asarray(probabilities)
    with np.errstate(divide="ignore"):
        logits: Floats = np.log(shares / (1 - shares))
    return logits


def margins(scores: Floats, scale: Scale) -> Floats:
    """Scores on the whole real line: finite logits for probabilities, otherwise as they are."""
    if scale != "probability":
        return scores
    return np.clip(logit(scores), LOGIT_OF_ZERO, LOGIT_OF_ONE)


def softplus(logits: Floats) -> Floats:
    """ln(1 + exp(x)), without overflow."""
    values: Floats = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
    return values
