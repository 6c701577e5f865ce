"""Calibrant follows a classifier from its loss to its decisions, and says how sure each answer is.

Names load on first use, so a service that only applies a `Policy` imports NumPy alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from calibrant.errors import InputError as InputError

_NAMES_BY_MODULE = {
    "errors": ["InputError"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'calibrant' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"calibrant.{_MODULE_BY_NAME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
