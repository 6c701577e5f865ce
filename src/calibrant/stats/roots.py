"""Where a function of one number is zero. To import SciPy's would take longer than an audit."""

import math
from collections.abc import Callable

_MOST_STEPS = 200


def root(function: Callable[[float], float], low: float, high: float, tolerance: float) -> float:
    """By Ridders' (1979) method, between ends at which the function has opposite signs."""
    at_low, at_high, guess = function(low), function(high), math.inf
    if at_low == 0 or at_high == 0:
        return low if at_low == 0 else high
    for _ in range(_MOST_STEPS):
        middle = (low + high) / 2
        at_middle = function(middle)
        reach = math.hypot(at_middle, math.sqrt(abs(at_low)) * math.sqrt(abs(at_high)))
        guess = middle + (middle - low) * math.copysign(1, at_low) * at_middle / reach
        for point, value in ((middle, at_middle), (guess, function(guess))):
            if value == 0:
                return point
            if low < point < high and (value > 0) == (at_low > 0):
                low, at_low = point, value
            elif low < point < high:
                high, at_high = point, value
        if high - low <= tolerance + 4 * math.ulp(guess):
            break
    return guess
