"""Work that several statistics share is done once, and kept on the frozen object it came from."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any


def remembered[Owner, T](owner: Owner, key: str, function: Callable[[Owner], T]) -> T:
    result: T = owner.__dict__[key] if key in owner.__dict__ else function(owner)
    # An owner that held itself would outlive its use, until the next garbage collection.
    if result is not owner:
        owner.__dict__[key] = result
    return result


def once[Owner, T](function: Callable[[Owner], T]) -> Callable[[Owner], T]:
    key = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def remembering(owner: Owner) -> T:
        return remembered(owner, key, function)

    return remembering


def forget(owner: Any) -> None:
    """What is remembered may hold its owner, and would keep it until garbage is next collected."""
    for key in vars(owner).keys() - {field.name for field in fields(owner)}:
        del vars(owner)[key]
