"""The connection to a Dask cluster, for as long as a command runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from calibrant.errors import InputError


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install Calibrant with its 'dask' extra."
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client
