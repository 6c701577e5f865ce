"""Families whose boundaries follow from a line of reasoning each."""

import math
from typing import NamedTuple


class Known(NamedTuple):
    """It is calibrated strictly between `start` and `stop`, and not outside them."""

    loss: str
    parameter: str
    low: float
    high: float
    start: float = -math.inf
    stop: float = math.inf


# The slope at zero changes sign, or a kink appears there.
QUICK = [
    Known("poly1", "epsilon", -4, 4, start=-2),
    Known("label_smoothing", "epsilon", 0, 2, stop=1),
    Known("hinge", "margin", -1, 2, start=0),
    Known("where(u < 0, 1 - a*u, max(0, 1 - u))", "a", 0, 3, stop=1),
    Known("(2*atan(u) - c)**2", "c", -1, 2, start=0),
    Known(r"-(1-p)^\gamma \log p", "gamma", 0, 5),
    Known("abs(1 - u)**k", "k", 0.5, 5),
]
FAMILIES = [
    *QUICK,
    Known("focal", "gamma", -3, 3, start=-1 / math.log(2)),
    Known("abs(softplus(-u) - b) + b", "b", 0, 1, stop=math.log(2)),
    Known("exp(-u) + k*u", "k", 0, 2, stop=1),
    Known("1 - tanh(k*u)", "k", -1, 3, start=0),
    Known("(1 - p**q)/q", "q", 0.1, 2),
    Known("-(b + (1 - b)*p)*log(p) - (1 - b)*(1 - p)*log(1 - p)", "b", 0, 1, start=0),
    Known("u**2 - k*u + atan(u)", "k", 0.5, 3, start=1),
]
