import pytest

from calibrant.losses.algebra.numbers import working_precision


@pytest.fixture(autouse=True)
def _working_precision():
    with working_precision():
        yield
