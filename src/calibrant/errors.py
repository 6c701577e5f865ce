"""The one error for input that Calibrant cannot use."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the way out."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
