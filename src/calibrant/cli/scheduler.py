"""The connection to a Dask cluster, for as long as a command runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from calibrant.errors import InputError, needing_extra


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    with needing_extra("dask", "--scheduler"):
        from distributed import Client
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client
