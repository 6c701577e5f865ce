"""Any input to our own parsers ends in a result or an InputError, soon and in little memory."""

import json
import time
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calibrant as cb
from calibrant.columns.dates import read_days
from calibrant.columns.memory import column_of
from calibrant.columns.numbers import read_numbers
from tests import samples

MOST_SECONDS, MOST_BYTES = 5, 200 * 2**20
STORED = sorted((Path(__file__).parents[1] / "core" / "stored").glob("policy-*.json"))


@contextmanager
def ending_well():
    start = time.process_time()
    tracemalloc.start()
    try:
        with suppress(cb.InputError):
            yield
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
    assert time.process_time() - start < MOST_SECONDS


def texts(*pieces):
    piece = st.sampled_from(pieces) | st.integers(0, 10**22).map(str) | st.text(max_size=2)
    return st.lists(piece, max_size=7).map("".join)


NUMBERS = texts(*"0123456789.,+-e%()[]$€− '\n", "inf", "nan", "e999", "\ud800", "٣", "²", "9" * 400)
DATES = texts(*"0129-/.: tqm", "13", "31", "2024", "0000", "jan", "mayo", "e9", "٣", "²", "\ud800")
FORMULAS = texts(
    *"u()+-*/^,.=e ", "**", "exp(", "log(", "max(", "focal(", "gamma", "1e999", "(" * 300
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["inf", "raw", 10**400]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(
    st.lists(NUMBERS | st.none() | st.floats(), min_size=1, max_size=4),
    st.sampled_from([None, ".", ","]),
)
def test_numbers(cells, decimal):
    with ending_well():
        assert len(read_numbers(column_of(cells, "x"), decimal)) == len(cells)


@settings(max_examples=300)
@given(
    st.lists(
        DATES | st.none() | st.floats() | st.integers() | st.datetimes(), min_size=1, max_size=3
    ),
    st.sampled_from([None, "dmy", "mdy"]),
    st.none() | st.dates(),
)
def test_dates(cells, order, origin):
    with ending_well():
        assert len(read_days(column_of(cells, "x"), order, origin)[0]) == len(cells)


@settings(max_examples=200)
@given(
    st.lists(NUMBERS | st.none() | st.floats() | st.binary(max_size=2), min_size=3, max_size=3),
    st.data(),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_labels_and_names(cells, data):
    scores = dict(zip(data.draw(st.permutations(list(map(str, cells)))), np.eye(3), strict=True))
    with ending_well():
        assert cb.brier_score(cells, scores, cluster=cells) >= 0
    with ending_well():
        assert cb.brier_score(cells, [0.5] * 3, pos_label=cells[0]) == 0.25


@settings(max_examples=300)
@given(FORMULAS)
def test_formulas(text):
    with ending_well():
        assert cb.analyze_loss(text).formula


@settings(max_examples=400)
@given(st.sampled_from(STORED), st.data())
def test_policy_files(tmp_path_factory, path, data):
    document = json.loads(path.read_text())
    expected = cb.Policy.from_dict(document).checksum
    places = {leaf.rsplit("/", up)[0] for leaf in samples.leaves(document) for up in range(3)}
    *inner, last = data.draw(st.sampled_from(sorted(places - {""}))).split("/")[1:]
    holder = document
    for key in inner:
        holder = holder[int(key) if isinstance(holder, list) else key]
    holder[int(last) if isinstance(holder, list) else last] = data.draw(JSON)
    (edited := tmp_path_factory.getbasetemp() / "edited.json").write_text(json.dumps(document))
    with ending_well():
        assert cb.Policy.load(edited).checksum == expected
