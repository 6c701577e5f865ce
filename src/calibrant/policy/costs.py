"""Deciding by expected cost: accept a row, send it to a person, or flag it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calibrant.documents import Document
from calibrant.errors import InputError, require_between, with_flag
from calibrant.policy.scales import Floats
from calibrant.policy.scores import Locator, as_floats, checked_amounts, position

ACTIONS = ("accept", "review", "flag")
ACCEPT, REVIEW, FLAG = range(3)
COSTS = ("fp_cost", "fn_cost")


def cheapest_action(probability: Any, fp_cost: Any, fn_cost: Any, worth_review: float) -> Any:
    """Its place in `ACTIONS`, for floats or for arrays. It never falls as the probability rises."""
    to_accept, to_flag = probability * fn_cost, (1 - probability) * fp_cost
    is_reviewed = (to_accept >= worth_review) & (to_flag >= worth_review)
    return REVIEW * is_reviewed + FLAG * ((to_accept >= to_flag) > is_reviewed)


@dataclass(frozen=True)
class Review:
    """A person, who is taken to decide rightly, sees each row where that is expected to save `bar`.

    The bar is the review's `cost`, or higher where that keeps the share reviewed under its `cap`.
    """

    cost: float | None
    cap: float | None
    bar: float

    def __post_init__(self) -> None:
        require_between("The saving from which a row is reviewed", self.bar, 1e-300, math.inf)

    def to_dict(self) -> Document:
        return vars(self) | {"bar": self.bar if self.bar < math.inf else "inf"}

    @staticmethod
    def from_dict(stored: Document) -> Review:
        cost, cap = (None if stored[key] is None else float(stored[key]) for key in ("cost", "cap"))
        return Review(cost, cap, float(stored["bar"]))


@dataclass(frozen=True)
class RowCosts:
    """A cost that is None comes with each row. `columns` are those that held them in the fit."""

    fp_cost: float | None
    fn_cost: float | None
    columns: Mapping[str, str] = field(default_factory=dict)

    def completed(self, fp_cost: Any, fn_cost: Any) -> tuple[Any, Any]:
        """The costs that were given, and the policy's own for any other."""
        fp_cost = self.fp_cost if fp_cost is None else fp_cost
        fn_cost = self.fn_cost if fn_cost is None else fn_cost
        if fp_cost is None or fn_cost is None:
            lacking = [n for n, cost in zip(COSTS, (fp_cost, fn_cost), strict=True) if cost is None]
            names = " and ".join(map(with_flag, lacking))
            raise InputError(
                f"This policy decides by the costs of each row, so it needs their {names}: the "
                "values or, for a table, the name of a column. For one cut that needs no costs, "
                "fit it with threshold=policy.threshold (--threshold)."
            )
        return fp_cost, fn_cost

    def named(self, fp_cost: str | float | None, fn_cost: str | float | None) -> tuple[Any, Any]:
        """The same for a table, where a cost is a number or a column: by default, the fit's."""
        given = zip(COSTS, (fp_cost, fn_cost), strict=True)
        return self.completed(*(self.columns.get(n) if cost is None else cost for n, cost in given))

    def to_dict(self) -> Document:
        return vars(self) | {"columns": dict(self.columns)}

    @staticmethod
    def from_dict(stored: Document) -> RowCosts:
        fp_cost, fn_cost = (None if stored[name] is None else float(stored[name]) for name in COSTS)
        columns = {
            name: str(stored["columns"][name]) for name in COSTS if name in stored["columns"]
        }
        return RowCosts(fp_cost, fn_cost, columns)


def read_costs(values: Any, name: str, shape: tuple[int, ...], where: Locator = position) -> Floats:
    """One cost for all of the rows, or one for each."""
    if isinstance(values, str):
        raise InputError(f"{name} must be the costs themselves; got the text {values!r}.")
    costs = as_floats(values, name)
    costs = costs[:, 0] if costs.shape[1:] == (1,) else costs
    if costs.ndim > 1 or (costs.ndim and shape and costs.shape != shape):
        raise InputError(
            f"{name} must be one number, or one for each of the {math.prod(shape):,} scores; got "
            f"shape {costs.shape}."
        )
    return checked_amounts(np.atleast_1d(costs), name, where).reshape(costs.shape)
