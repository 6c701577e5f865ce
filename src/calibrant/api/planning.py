"""`plan_validation`: how many rows to collect, before there are any."""

from collections.abc import Sequence
from typing import Any

from calibrant.api.call import stated_in
from calibrant.api.documenting import public
from calibrant.api.options import Seed
from calibrant.api.repeating import repeat_of
from calibrant.errors import InputError, refuse_unused, require_between
from calibrant.evidence.resampling import Resampling
from calibrant.policy.scores import holds_many
from calibrant.sections.planning.result import Assumptions, ValidationPlan, run_plan

_RANGES = {
    "event_rate": (1e-6, 1 - 1e-6),
    "auc": (0.501, 0.999),
    "threshold": (1e-6, 1 - 1e-6),
    "sensitivity": (0, 1),
    "specificity": (0, 1),
    "oe_width": (1e-3, 2),
    "slope_width": (1e-3, 2),
    "auc_width": (1e-3, 0.5),
    "net_benefit_width": (1e-3, 2),
    "tolerance": (0.005, 0.5),
}
_PAIRS = {"log_odds": ((-15, 15), (0.01, 10)), "risk_beta": ((0.05, 1e6), (0.05, 1e6))}


@public
def plan_validation(
    event_rate: float,
    auc: float,
    *,
    log_odds: Sequence[float] | None = None,
    risk_beta: Sequence[float] | None = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    oe_width: float = 0.2,
    slope_width: float = 0.2,
    auc_width: float = 0.1,
    net_benefit_width: float = 0.2,
    tolerance: float = 0.1,
    confidence: float = 0.95,
    random_state: Seed = 0,
) -> ValidationPlan:
    """The rows that a validation will need: by Riley's criteria, and for a definite verdict.

    event_rate, auc: those that you expect.
    log_odds, risk_beta: where you know how the risks are spread, the mean and standard deviation of
        their log-odds, or the two shapes of a beta distribution.
    threshold: a risk at which to act, to plan for the net benefit there too.
    sensitivity, specificity: at that threshold; by default they follow from the spread of risks.
    oe_width, slope_width, auc_width, net_benefit_width: the whole width of each interval, for
        observed over expected events, the slope, the AUC and the standardised net benefit.
    tolerance: that of the audit to come.
    confidence, random_state: of the intervals, and the seed with which the verdict is tried.

    >>> plan_validation(0.1, 0.8).rows
    4196
    """
    random_state = Resampling(confidence=confidence, random_state=random_state).random_state
    options: dict[str, Any] = dict(locals())
    stated = stated_in(options, plan_validation)
    for name in _RANGES.keys() & stated.keys():
        require_between(name, options[name], *_RANGES[name])
        options[name] = float(options[name])
    for name in _PAIRS.keys() & stated.keys():
        options[name] = _pair(name, options[name])
    if log_odds is not None:
        refuse_unused("with log_odds", risk_beta=risk_beta)
    if threshold is None:
        of_threshold = ("sensitivity", "specificity", "net_benefit_width")
        refuse_unused("without threshold", **{name: name in stated for name in of_threshold})
    if (sensitivity is None) != (specificity is None):
        raise InputError("Give both sensitivity and specificity, or neither.")
    return run_plan(Assumptions(**options), repeat_of("plan_validation", stated, "plan"))


def _pair(name: str, values: Any) -> tuple[float, ...]:
    if not holds_many(values) or len(values) != 2:
        raise InputError(f"{name} must be two numbers; got {values!r}.")
    for which, value, bounds in zip(("first", "second"), values, _PAIRS[name], strict=True):
        require_between(f"The {which} of {name}", value, *bounds)
    return tuple(map(float, values))
