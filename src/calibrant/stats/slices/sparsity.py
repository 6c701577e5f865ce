"""Choosing each term's prior, or leaving the term out, by the marginal likelihood.

This is the fast sparse Bayesian learning of Tipping and Faul (2003), for blocks of coefficients,
on a log likelihood of `linear @ c - c @ hessian @ c / 2`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibrant.policy.scales import Floats

_MOST_SWEEPS = 8


class Priors(NamedTuple):
    """The covariances that a term's coefficients may have, and what it costs to have any."""

    covariances: Floats
    cost: float

    @property
    def size(self) -> int:
        return len(self.covariances[0])

    def best(self, hessian: Floats, linear: Floats) -> tuple[Floats, float]:
        """With its merit, which is 0 where the term is best left out."""
        spread = np.eye(self.size) + self.covariances @ hessian
        means = np.linalg.solve(spread, (self.covariances @ linear)[..., None])[..., 0]
        merits = (means @ linear - np.linalg.slogdet(spread)[1]) / 2 - self.cost
        at = int(np.argmax(merits))
        return self.covariances[at] * (merits[at] > 0), max(float(merits[at]), 0)


def places_of(terms: Sequence[Priors]) -> list[slice]:
    ends = np.cumsum([term.size for term in terms]).tolist()
    return list(map(slice, [0, *ends], ends, strict=False))


def chosen_priors(terms: Sequence[Priors], hessian: Floats, linear: Floats) -> list[Floats]:
    """Of terms that explain the same, the one that does it best by itself has the first turn."""
    places, chosen = places_of(terms), [np.zeros((term.size,) * 2) for term in terms]
    alone = [
        term.best(hessian[at, at], linear[at])[1] for term, at in zip(terms, places, strict=True)
    ]
    order = sorted(range(len(terms)), key=lambda place: (terms[place].cost > 0, -alone[place]))
    # These two become what is left to explain, beside the terms that are in.
    hessian, linear = hessian.copy(), linear.copy()
    for _ in range(_MOST_SWEEPS):
        is_settled = True
        for place in order:
            at, unit = places[place], np.eye(terms[place].size)
            without = np.linalg.inv(unit - hessian[at, at] @ chosen[place])
            prior, _ = terms[place].best(without @ hessian[at, at], without @ linear[at])
            if (change := prior - chosen[place]).any():
                pull = hessian[:, at] @ np.linalg.solve(unit + change @ hessian[at, at], change)
                linear -= pull @ linear[at]
                hessian -= pull @ hessian[at]
                chosen[place], is_settled = prior, False
        if is_settled:
            break
    return chosen
