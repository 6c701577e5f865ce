"""A simulated loan portfolio to try things on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import require_between
from calibrant.policy.scales import sigmoid


def simulated_portfolio(rows: int = 20_000, random_state: int = 0) -> dict[str, NDArray[Any]]:
    """Made-up loans, as columns: default, pd, challenger_pd, exposure, region, grade, opened.

    `pd` ranks well but is too extreme; `challenger_pd` is the true probability of default.

    rows, random_state: how many loans to make, and the seed.

    >>> simulated_portfolio(5)["grade"].tolist()
    ['D', 'D', 'E', 'D', 'C']
    """
    require_between("rows", rows, 1, 10**8, whole=True)
    random = np.random.default_rng(random_state)
    risk = random.normal(-2.3, 1.1, rows)
    pd = sigmoid(1.35 * risk + 0.55).round(6)
    grades = np.searchsorted([0.01, 0.025, 0.05, 0.1, 0.2, 0.4], pd)
    return {
        "default": (random.random(rows) < sigmoid(risk)).astype(np.int64),
        "pd": pd,
        "challenger_pd": sigmoid(risk).round(6),
        "exposure": random.lognormal(9, 0.6, rows).round(-1),
        "region": random.choice(["North", "South", "East", "West"], rows),
        "grade": np.array(list("ABCDEFG"))[grades],
        "opened": np.datetime64("2024-01-01")
        + random.integers(0, 731, rows).astype("timedelta64[D]"),
    }
