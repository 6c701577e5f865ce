"""A call of a public function: its arguments, sorted into records and checked."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from calibrant.api.options import Origin, RowArguments, ValueOptions
from calibrant.api.training import Training
from calibrant.errors import InputError, refuse_unused, require_between
from calibrant.evidence.censoring.fates import FollowUp
from calibrant.stats.decisions.goal import GoalOptions


class Call:
    """`arguments` are the function's `locals()`, and `models` the names of those it compares."""

    def __init__(self, arguments: Mapping[str, object], models: Sequence[str] = ()) -> None:
        self._arguments = arguments
        self.given = given = self._picked(RowArguments)
        self.values = values = self._picked(ValueOptions)
        if given.date is None and (values.period or values.date_order or values.date_origin):
            dating = ["period", *["date_order", "date_origin"] * (given.features is None)]
            refuse_unused("without date", **{key: getattr(values, key) for key in dating})
        if values.ignore_case is not None:
            names = (given.by, given.grade, given.cluster, given.predicted, given.strata)
            are_absent = all(each is None for each in names)
            refuse_unused("without by, grade, cluster or predicted", ignore_case=are_absent)
        if given.features is None:
            refuse_unused("without features", categorical=values.categorical)
        self.conventions = values.checked(models)
        timing = {"horizon": values.horizon, "competing": values.competing, "strata": given.strata}
        if given.time is not None:
            self._take_time()
        elif any(each is not None for each in timing.values()):
            refuse_unused("without time", **{key: each is not None for key, each in timing.items()})

    def _take_time(self) -> None:
        given, horizon = self.given, self.values.horizon
        if given.strata is True:
            raise InputError("strata must be a column, or False.")
        if horizon is None:
            raise InputError(
                "With time, give the horizon (--horizon) by which the scores forecast the event, "
                "in the same unit."
            )
        require_between("horizon", horizon, 1e-12, 1e18)
        follow_up = FollowUp(float(horizon), by_score=given.strata is not False)
        self.conventions = self.conventions._replace(follow_up=follow_up)
        if given.strata is False:
            self.given = given._replace(strata=None)

    @property
    def origin(self) -> Origin:
        return self._picked(Origin)

    @property
    def aim(self) -> GoalOptions:
        return self._picked(GoalOptions)

    @property
    def training(self) -> Training:
        return self._picked(Training)

    def changed(self, function: Callable[..., object], *names: str) -> dict[str, bool]:
        """Whether each of these options was given another value than its default."""
        parameters = inspect.signature(function).parameters
        return {name: self._arguments[name] != parameters[name].default for name in names}

    def stated(self, function: Callable[..., object]) -> dict[str, object]:
        return stated_in(self._arguments, function)

    def _picked[Group: tuple[Any, ...]](self, group: type[Group]) -> Group:
        fields: tuple[str, ...] = group._fields  # type: ignore[attr-defined]
        return group(**{name: self._arguments[name] for name in fields if name in self._arguments})


def stated_in(
    arguments: Mapping[str, object], function: Callable[..., object]
) -> dict[str, object]:
    """The arguments that have no default, and those that were given another value."""
    stated = {}
    for name, parameter in inspect.signature(function).parameters.items():
        value, usual = arguments[name], parameter.default
        if not (value is usual or (isinstance(value, str | int | float) and value == usual)):
            stated[name] = value
    return stated
