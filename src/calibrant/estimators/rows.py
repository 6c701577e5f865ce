"""What has a value a row: taking some rows of it, and reading weights and groups."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, indexable

from calibrant.columns.groups import read_names
from calibrant.columns.memory import column_of
from calibrant.errors import InputError
from calibrant.policy.categories import MISSING
from calibrant.policy.scales import Floats
from calibrant.policy.scores import refuse_rows

Positions = NDArray[np.intp]


def take_rows(table: Any, rows: Positions) -> Any:
    """Rows by position, in the container that they came in, so that columns keep their names."""
    (table,) = indexable(table)
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    if type(table).__module__.startswith("pyarrow"):
        return table.take(rows)
    return table[rows] if hasattr(table, "__getitem__") else np.asarray(table)[rows]


def take_rows_of_each(
    params: Mapping[str, object], rows: Positions, n_rows: int
) -> dict[str, object]:
    """As in scikit-learn, a parameter as long as the data has a value a row."""
    return {
        name: take_rows(value, rows) if _length(value) == n_rows else value
        for name, value in params.items()
    }


def _length(value: object) -> int | None:
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    return len(value) if isinstance(value, Sized) and not isinstance(value, str | Mapping) else None


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    rule = f"sample_weight must be a finite, non-negative number for each of the {n_rows:,} rows"
    try:
        weights: Floats = check_array(
            np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight,
            ensure_2d=False,
            dtype=np.float64,
            ensure_non_negative=True,
            input_name="sample_weight",
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{rule}. {error}") from None
    if weights.shape != (n_rows,):
        raise InputError(f"{rule}; got shape {weights.shape}.")
    return weights


def read_group_codes(groups: ArrayLike | None, n_rows: int) -> NDArray[Any] | None:
    """A number for each group, in the order of their names."""
    if groups is None:
        return None
    column = column_of(groups, "groups")
    if column.size != n_rows:
        raise InputError(
            f"groups must name a group for each of the {n_rows:,} rows; got {column.size:,}."
        )
    names = read_names(column)
    refuse_rows(names.codes == MISSING, "groups is missing", column.where)
    return np.argsort(np.argsort(names.levels))[names.codes]


def weight_options(weights: Floats | None) -> dict[str, Floats]:
    """To scikit-learn a whole-number weight repeats its row, which Calibrant calls a count."""
    if weights is None:
        return {}
    return {"sample_weight" if np.any(weights % 1) else "counts": weights}
