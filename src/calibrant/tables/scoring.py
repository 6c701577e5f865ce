"""Applying a policy to every row of a file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats
from calibrant.policy.scores import refuse_rows
from calibrant.tables.appending import append_columns
from calibrant.tables.progress import row_progress
from calibrant.tables.request import Column, ReadOptions
from calibrant.tables.shards import Chunk


def score_file(
    policy: Policy | MulticlassPolicy,
    path: FilePath,
    out: FilePath,
    score_columns: Sequence[str],
    options: ReadOptions,
    prefix: str,
    keep_missing: bool,
) -> tuple[int, int]:
    """Return the number of rows written, and of those without a score."""
    fits = (1, 2) if isinstance(policy, Policy) else (len(policy.classes),)
    if len(score_columns) not in fits:
        raise InputError(f"The policy takes {fits[0]} score column(s); got {len(score_columns)}.")
    columns, unscored = [Column(name, "number") for name in score_columns], 0
    name = "Column '" + "', '".join(score_columns) + "'"

    def compute(chunk: Chunk) -> dict[str, Any]:
        nonlocal unscored
        scores: Floats = np.array([chunk[column] for column in columns], np.float64).T
        missing = np.isnan(scores.sum(axis=1))
        if not keep_missing:
            advice = "With --keep-missing such rows are written without a decision."
            refuse_rows(missing, f"{name} is missing", chunk.where, advice)
        unscored += int(missing.sum())
        scores[missing] = 1 / len(columns)
        if isinstance(policy, Policy):
            single, _ = policy.intake.read(scores, policy.scale, name, chunk.where)
            added = {"probability": policy.map.evaluate(single)}
            added["decision"] = policy.decide(single).astype(np.int8)
        else:
            policy.intake.read_classes(scores, policy.scale, policy.classes, name, chunk.where)
            by_class = zip(policy.classes, policy.probability(scores).T, strict=True)
            added = {f"probability_{label}": values for label, values in by_class}
            added["decision"] = policy.decide(scores)
        return {prefix + key: np.ma.masked_array(values, missing) for key, values in added.items()}

    with row_progress(None, wanted=True) as advance:
        return append_columns(path, out, columns, compute, options, advance), unscored
