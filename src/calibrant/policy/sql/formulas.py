"""Each form of calibration map, as pieces."""

import math
import sys
from functools import partial
from itertools import pairwise

from calibrant.policy import maps
from calibrant.policy.scales import Floats, margins
from calibrant.policy.scores import score_range
from calibrant.policy.sql.dialects import Dialect
from calibrant.policy.sql.pieces import UNCHANGED, Formula, Piece, Pieces, chained, held

# PostgreSQL raises an error where a product underflows to zero.
_LEAST_PRODUCT = 1e-300
# Beyond this, 1 + EXP(-x) is 1.
_LARGEST_EXPONENT = 37.0
# This close to 0 or 1, a probability's odds are the probability itself, or 1 over the rest.
_EDGE = 1e-12


def probability_pieces(calibration: maps.CalibrationMap, dialect: Dialect) -> Pieces:
    """The pieces of `calibration.evaluate`."""
    domain = score_range(calibration.scale)

    def of_margin(pieces: Pieces) -> Pieces:
        if calibration.scale != "probability":
            return pieces
        return chained(_logit(dialect), partial(margins, scale="probability"), pieces, domain)

    def of_log_odds(pieces: Pieces, limit: float = math.inf) -> Pieces:
        sigmoid = held(_sigmoid(dialect), math.nextafter(-limit, 0), limit)
        return chained(of_margin(pieces), calibration.log_odds, sigmoid, domain)

    match calibration:
        case maps.IdentityMap(scale="probability"):
            return UNCHANGED
        case maps.IdentityMap():
            return of_log_odds(UNCHANGED)
        case maps.LogisticMap():
            return of_log_odds(_logistic(calibration, dialect))
        case maps.BetaMap():
            return of_log_odds(_beta(calibration, dialect))
        case maps.LogitCurveMap():
            return of_log_odds(_logit_curve(calibration, dialect), maps.LARGEST_LOGIT)
        case maps.InterpolatedMap(knots=knots):
            lines = _lines(knots, calibration.probabilities, dialect)
            pieces = [Piece(-math.inf), *lines, Piece(knots[-1])]
            return of_margin(pieces) if calibration.on_margins else pieces
        case maps.VennAbersMap():
            return [Piece(-math.inf), *map(Piece, calibration.starts[1:])]
        case maps.ComposedMap(first=first, second=second):
            inner, outer = (probability_pieces(each, dialect) for each in (first, second))
            return chained(inner, first.evaluate, outer, domain)
    raise TypeError(f"There is no SQL for a {type(calibration).__name__}.")


def _sigmoid(dialect: Dialect) -> Pieces:
    # As far down as EXP can go, since a later map can tell the tiniest probabilities apart.
    before_overflow = 1e-9 - math.log(sys.float_info.max)
    safe = max(before_overflow, math.ceil(math.log(dialect.least_positive)))
    return [
        Piece(-math.inf),
        Piece(safe, lambda z: f"(1 / (EXP(-{z}) + 1))"),
        Piece(_LARGEST_EXPONENT),
    ]


def _logit(dialect: Dialect) -> Pieces:
    """Forms that name p once, so that the text of a chain of maps grows by addition.

    An earlier map may give 0 or 1, or pass them, where Python's stopped a float short. So the
    edges add a trifle to the distance, which is too small to move any other logarithm.
    """
    ln, trifle = dialect.ln, dialect.number(_EDGE**3)
    return [
        Piece(-math.inf),
        Piece(math.ulp(0.0), lambda p: f"{ln}({p})"),
        Piece(_EDGE**2, lambda p: f"{ln}(ABS({p}) + {trifle})"),
        Piece(_EDGE, lambda p: f"(-{ln}(1 / {p} - 1))"),
        Piece(0.5, lambda p: f"{ln}(1 / (1 - {p}) - 1)"),
        Piece(1 - _EDGE, lambda p: f"(-{ln}(ABS({p} - 1) + {trifle}))"),
        Piece(1.0),
    ]


def _line(slope: float, height: float, dialect: Dialect, knot: float = 0.0) -> Formula:
    """Computed as `np.interp` computes it, so that both round alike."""
    shift = f" - {dialect.exact_number(knot)}" if knot else ""
    rest = f" * {dialect.number(slope)} + {dialect.number(height)}"
    return lambda x: f"(({x}{shift}){rest})" if shift else f"({x}{rest})"


def _underflow_reach(slope: float) -> float:
    """How far from zero a number must be for its product with `slope` to be safe."""
    return _LEAST_PRODUCT / slope if 0 < slope < 1 else 0.0


def _logistic(logistic: maps.LogisticMap, dialect: Dialect) -> Pieces:
    line = _line(logistic.slope, logistic.intercept, dialect)
    reach = _underflow_reach(logistic.slope)
    pieces = [Piece(-math.inf, line), Piece(-reach), Piece(reach, line)]
    return held(pieces, logistic.floor, logistic.ceiling)


def _beta(beta: maps.BetaMap, dialect: Dialect) -> Pieces:
    below, above = (_line(slope, beta.c, dialect) for slope in (beta.a, beta.b))
    bend = dialect.number(beta.b - beta.a)

    def bent(line: Formula, sign: str) -> Formula:
        return lambda x: f"({dialect.ln}(EXP({sign}{x}) + 1) * {bend} + {line(x)})"

    pieces = [
        Piece(-math.inf, below),
        Piece(-_LARGEST_EXPONENT, bent(below, "")),
        Piece(-_underflow_reach(beta.a)),
        Piece(_underflow_reach(beta.b), bent(above, "-")),
        Piece(_LARGEST_EXPONENT, above),
    ]
    return held(pieces, beta.floor, beta.ceiling)


def _logit_curve(curve: maps.LogitCurveMap, dialect: Dialect) -> Pieces:
    def tail(end: int, sign: int) -> Formula:
        # ln(1 + distance / stride), without a division that could underflow.
        knot, stride = dialect.exact_number(curve.knots[end]), dialect.number(curve.stride)
        height = dialect.number(curve.logits[end] - sign * math.log(curve.stride))
        return lambda x: f"({dialect.ln}(ABS({x} - {knot}) + {stride}) * {sign} + {height})"

    lines = _lines(curve.knots, curve.logits, dialect)
    return [Piece(-math.inf, tail(0, -1)), *lines, Piece(curve.knots[-1], tail(-1, 1))]


def _lines(knots: Floats, heights: Floats, dialect: Dialect) -> Pieces:
    """From the first knot to the last."""
    pieces = []
    for (left, start), (right, end) in pairwise(zip(knots.tolist(), heights.tolist(), strict=True)):
        slope = (end - start) / (right - left)
        if math.isinf(slope):
            sloping = Piece(math.nextafter(left, right))
        else:
            safe = min(left + _underflow_reach(slope), right)
            sloping = Piece(safe, _line(slope, start, dialect, left))
        pieces += [Piece(left), sloping]
    return pieces
