"""Small seeded samples, and ways to compare documents."""

from contextlib import contextmanager

import numpy as np
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit

from calibrant.api.metrics import binary_sample
from calibrant.files import open_files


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
        items = [pair for pair in items if pair[0] != "repeat"]  # the call, and no finding
        return {k: v for key, item in items for k, v in leaves(item, f"{path}/{key}").items()}
    return {path: document}


def alike(document, rel=1e-7):
    def near(value):
        return approx(value, rel=rel, abs=1e-9) if isinstance(value, float) else value

    return {path: near(value) for path, value in leaves(document).items()}


def read_sample(y_true, y_score, **options):
    return binary_sample({"y_true": y_true, "y_score": y_score, **options})


@contextmanager
def open_table(paths, names):
    with open_files(paths, names) as files:
        yield files.dataset(names)
