"""Applying a policy to every row of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.columns.features import read_feature
from calibrant.columns.numbers import read_table
from calibrant.columns.roles import Conventions
from calibrant.documents import FilePath
from calibrant.errors import listed
from calibrant.files.appending import append_columns
from calibrant.files.parser import encoding_note
from calibrant.files.progress import row_progress
from calibrant.files.request import ReadOptions
from calibrant.files.shards import Chunk
from calibrant.policy.costs import read_costs
from calibrant.policy.names import distinct_names, in_order
from calibrant.policy.scores import refuse_rows
from calibrant.policy.stored import StoredPolicy

_ADVICE = "With --keep-missing such rows are written without a decision."


@dataclass
class Written:
    rows: int = 0
    unscored: int = 0
    notes: set[str] = field(default_factory=set)


def score_file(
    policy: StoredPolicy,
    path: FilePath,
    out: FilePath,
    score_columns: Sequence[str],
    costs: Mapping[str, str | float],
    options: ReadOptions,
    prefix: str,
    keep_missing: bool,
    date_order: str | None = None,
) -> Written:
    """`score_columns` are read by their names where those tell, and else in the order given."""
    name, written = f"Column {listed(score_columns, 6)}", Written()
    cost_columns = {role: cost for role, cost in costs.items() if isinstance(cost, str)}
    conventions = Conventions(decimal=options.decimal, date_order=date_order)
    unscored: list[int] = []
    kinds = policy.repair.kinds if policy.repair else {}

    def compute(chunk: Chunk) -> dict[str, NDArray[Any]]:
        parser = chunk.parser
        if parser.legacy_encoding and not options.encoding:
            written.notes.add(encoding_note(parser.legacy_encoding))
        if parser.has_names:
            ordered = in_order(score_columns, policy.score_columns, policy._column_classes)
        else:
            ordered = distinct_names(score_columns)
        scores: Any = read_table([chunk[each] for each in ordered], options.decimal)
        missing = np.isnan(scores).any(axis=tuple(range(1, scores.ndim)))
        if not keep_missing:
            refuse_rows(missing, f"{name} is missing", chunk.where, _ADVICE)
        of_rows: dict[str, Any] = dict(costs)
        for role, column in cost_columns.items():
            amounts = read_table([chunk[column]], options.decimal)
            if not keep_missing:
                refuse_rows(
                    np.isnan(amounts), f"{chunk[column].title} is missing", chunk.where, _ADVICE
                )
            of_rows[role] = read_costs(
                np.nan_to_num(amounts, posinf=np.inf),
                chunk[column].title,
                missing.shape,
                chunk.where,
            )
            missing = missing | np.isnan(amounts)
        of_rows["features"] = {
            feature: read_feature(chunk[feature], conventions, kind)
            for feature, kind in kinds.items()
        }
        unscored.append(int(missing.sum()))
        if missing.all():  # nothing shows how long these rows' lists would be
            scores = np.empty((len(chunk), policy._width))
        if missing.any():
            scores = scores.copy()
            scores[missing] = 1 / scores[0].size
        added = policy._scored(scores, of_rows, name, chunk.where)
        return {prefix + key: np.ma.masked_array(values, missing) for key, values in added.items()}

    with row_progress(None, wanted=True) as advance:
        read = list(dict.fromkeys([*score_columns, *cost_columns.values(), *kinds]))
        written.rows = append_columns(path, out, read, compute, options, advance)
    written.unscored = sum(unscored)
    return written
