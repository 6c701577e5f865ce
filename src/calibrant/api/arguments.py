"""A call's arguments as columns with roles, or as the names of such columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from calibrant.api.options import PerRow, RowArguments
from calibrant.columns.column import Column
from calibrant.columns.features import MAX_FEATURES
from calibrant.columns.memory import column_of, columns_of
from calibrant.columns.roles import SINGLE_ROLES, Roles
from calibrant.errors import InputError, quoted
from calibrant.policy.scores import holds_many
from calibrant.stats.decisions.goal import varies_by_row


class Rivals(dict[str, PerRow]):
    """Each model's scores by its name, which a comparison gives as `y_score`."""


def given_columns(given: RowArguments) -> Roles[Column]:
    roles = _roles(given, _columns)
    if not roles.features:
        return roles
    names = [column.name or f"x{place}" for place, column in enumerate(roles.features)]
    if len(set(names)) < len(names):
        raise InputError("Two of the features have the same name.")
    return roles._replace(
        features=tuple(c._replace(name=n) for c, n in zip(roles.features, names, strict=True))
    )


def given_names(given: RowArguments) -> Roles[str]:
    return _roles(given, names_in)


def _roles[C](given: RowArguments, columns: Callable[[Any, str], tuple[C, ...]]) -> Roles[C]:
    singles: dict[str, Any] = {"y_true": None}
    for role in SINGLE_ROLES:
        value = getattr(given, role)
        if value is not None and (not role.endswith("_cost") or varies_by_row(value)):
            singles[role], *others = columns(value, role)
            if others:
                hint = " Are outcomes and scores swapped?" * (role == "y_true")
                raise InputError(f"{role} must be one column; got {len(others) + 1}.{hint}")
    if isinstance(scores := given.y_score, Rivals):
        models = tuple(columns(each, f"Model {quoted(name)}") for name, each in scores.items())
    else:
        models = (columns(scores, "y_score"),)
    by = () if given.by is None else columns(given.by, "by")
    features = () if given.features is None else columns(given.features, "features")
    if len(features) > MAX_FEATURES:
        raise InputError(
            f"There are {len(features):,} features, and up to {MAX_FEATURES:,} are taken."
        )
    return Roles(models, by, features, **singles)


def _columns(values: Any, argument: str) -> tuple[Column, ...]:
    takes_many = argument in ("by", "features")
    if takes_many and isinstance(values, np.ndarray) and values.ndim == 2:
        values = list(values.T)
    if takes_many and isinstance(values, list | tuple) and all(map(holds_many, values[:1])):
        return tuple(column_of(each, f"{argument} {place}") for place, each in enumerate(values, 1))
    return columns_of(values, argument)


def names_in(value: Any, argument: str) -> tuple[str, ...]:
    names = value if holds_many(value) else [value]
    if not all(isinstance(name, str) for name in names) or not (len(names) or argument == "by"):
        raise InputError(f"With data=, {argument} must name a column; got {type(value).__name__}.")
    if len(set(names)) < len(names):
        raise InputError(f"{argument} names a column twice.")
    return tuple(map(str, names))
