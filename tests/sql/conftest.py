from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest

from tests.sql import engines

NAMED = ["duckdb", "sqlite", "postgres", "mariadb", engines.SPARK]
PORTABLE = ["duckdb-portable", "sqlite-portable", "postgres-portable"]


@pytest.fixture(scope="session")
def running():
    """Gives the engine of a name, which starts when it is first needed."""
    with ExitStack() as started:
        yield cache(lambda name: started.enter_context(getattr(engines, f"start_{name}")()))


@pytest.fixture(scope="session", params=NAMED)
def engine(request, running):
    return running(request.param)


@pytest.fixture(scope="session", params=NAMED + PORTABLE)
def target(request, running):
    """Each engine with its own dialect, and three of them with none."""
    name, _, portable = request.param.partition("-")
    return replace(running(name), dialect=None) if portable else running(name)
