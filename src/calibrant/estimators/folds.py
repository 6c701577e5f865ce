"""Scores of rows that the model was not trained on, from any splitter."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, check_cv
from sklearn.utils import check_array, get_tags
from sklearn.utils.parallel import Parallel, delayed

from calibrant.api.inputs import warn
from calibrant.errors import InputError
from calibrant.estimators.responses import Response, Scores
from calibrant.estimators.routing import Routed
from calibrant.estimators.rows import Positions, take_rows, take_rows_of_each

type Splitting = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None
Split = tuple[Positions, Positions]

_NOTHING_HELD_OUT = "cv leaves no held-out rows to calibrate on. A generator serves for one fit."
_GROUP_DIVIDED = (
    "cv puts rows of one group on both sides of a split, so the held-out scores may flatter the "
    "model. To keep groups whole, give a number of folds or a splitter such as GroupKFold."
)
_FOLD_LEFT_OUT = "A fold whose training rows lack a class is left out. Stratify the folds."
_CLASS_UNSEEN = (
    "A fold's training rows lack a class, so it gives that class probability zero. Stratify the "
    "folds."
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A row occurs in `rows` once for each time that it was held out."""

    rows: Positions
    scores: Scores


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows that `fit` was given, and how to divide them."""

    cv: Splitting
    X: Any
    y: NDArray[Any]
    groups: NDArray[Any] | None
    routed: Routed

    def held_out(self, estimator: BaseEstimator, response: Response, n_jobs: int | None) -> HeldOut:
        if isinstance(estimator, FrozenEstimator):
            rows = self._rows_for_frozen()
            return HeldOut(rows, response.scores(estimator, self.X)[rows])
        flaws: set[str] = set()
        parts = Parallel(n_jobs=n_jobs)(
            delayed(_fit_and_score)(
                clone(estimator), response, self.X, self.y, self.routed.fit, split
            )
            for split in self._usable_splits(response, flaws)
        )
        if not parts:
            raise InputError(" ".join([_NOTHING_HELD_OUT, *sorted(flaws)]))
        for flaw in sorted(flaws):
            warn(flaw)
        return HeldOut(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    @property
    def _is_number(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _rows_for_frozen(self) -> Positions:
        """Every fold has the same model, so a splitter only says which rows take part."""
        is_held_out = np.full(len(self.y), self._is_number)
        if not self._is_number:
            for _, test in self._splits():
                is_held_out[test] = True
        if not is_held_out.any():
            raise InputError(_NOTHING_HELD_OUT)
        return np.flatnonzero(is_held_out)

    def _splits(self) -> Iterator[Split]:
        splitter, params = check_cv(self.cv, self.y, classifier=True), self.routed.split
        if self._is_number and self.groups is not None:
            n_folds, n_groups = splitter.get_n_splits(), len(set(self.groups.tolist()))
            if n_groups < n_folds:
                raise InputError(
                    f"{n_folds} folds cannot be made of {n_groups} whole groups; lower cv."
                )
            splitter, params = StratifiedGroupKFold(n_folds), {"groups": self.groups}
        # Indexing turns masks and lists into positions.
        positions = np.arange(len(self.y))
        for train, test in splitter.split(self.X, self.y, **params):
            if len(positions[test]):
                yield positions[train], positions[test]

    def _divides_a_group(self, train: Positions, test: Positions) -> bool:
        if self.groups is None:
            return False
        return not set(self.groups[test].tolist()).isdisjoint(self.groups[train].tolist())

    def _usable_splits(self, response: Response, flaws: set[str]) -> Iterator[Split]:
        """Lazily, since leave-one-out has too many to keep. `flaws` gathers what to warn of."""
        _, labels = np.unique(self.y, return_inverse=True)
        for train, test in self._splits():
            if self._divides_a_group(train, test):
                flaws.add(_GROUP_DIVIDED)
            n_classes = len(np.unique(labels[train]))
            if n_classes < len(response.classes):
                # One class fits no model, and no margin stands for a probability of zero.
                if n_classes < 2 or response.scale == "raw":
                    flaws.add(_FOLD_LEFT_OUT)
                    continue
                flaws.add(_CLASS_UNSEEN)
            yield train, test


def _fit_and_score(
    estimator: BaseEstimator,
    response: Response,
    X: Any,
    y: NDArray[Any],
    fit_params: Mapping[str, object],
    split: Split,
) -> HeldOut:
    train, test = split
    if get_tags(estimator).input_tags.pairwise:
        # A kernel's columns are rows too, and the model knows only those that it is trained on.
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False)[:, train]
    estimator.fit(take_rows(X, train), y[train], **take_rows_of_each(fit_params, train, len(y)))
    return HeldOut(test, response.scores(estimator, take_rows(X, test)))
