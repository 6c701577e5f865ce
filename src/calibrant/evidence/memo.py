"""Work that several statistics share is done once, and kept on the frozen object it came from."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

Owner = TypeVar("Owner")
T = TypeVar("T")


def once(function: Callable[[Owner], T]) -> Callable[[Owner], T]:
    key = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def remembered(owner: Owner) -> T:
        if key not in owner.__dict__:
            owner.__dict__[key] = function(owner)
        result: T = owner.__dict__[key]
        return result

    return remembered
