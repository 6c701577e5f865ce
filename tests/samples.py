"""Small seeded samples, and ways to compare documents."""

import numpy as np
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit


def draw(rows=2000, truth=expit, seed=0, centre=-1.5):
    random = np.random.default_rng(seed)
    logits = random.normal(centre, 1.2, rows)
    return (random.random(rows) < truth(logits)).astype(int), expit(logits)


AWKWARD_PROBABILITIES = st.sampled_from(
    [0.0, 1.0, 0.5, 0.1, 0.3, 5e-324, 1e-300, 1e-12, 1 - 2**-53]
)


PROBABILITIES = AWKWARD_PROBABILITIES | st.floats(0, 1)


@st.composite
def rows(draw, scores=PROBABILITIES, least=1, most=60):
    pairs = draw(st.lists(st.tuples(st.integers(0, 1), scores), min_size=least, max_size=most))
    return tuple(map(np.array, zip(*pairs, strict=True)))


def leaves(document, path=""):
    if isinstance(document, dict | list):
        items = document.items() if isinstance(document, dict) else enumerate(document)
        return {k: v for key, item in items for k, v in leaves(item, f"{path}/{key}").items()}
    return {path: document}


def alike(document, rel=1e-7):
    def near(value):
        return approx(value, rel=rel, abs=1e-9) if isinstance(value, float) else value

    return {path: near(value) for path, value in leaves(document).items()}
