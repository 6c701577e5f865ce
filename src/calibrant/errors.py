"""The one error for input that Calibrant cannot use."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the way out."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def require_between(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} from {low:g} to {high:g}; got {value!r}.")


def require_known(function: str, options: Iterable[str], known: Collection[str]) -> None:
    for option in options:
        if option not in known:
            from difflib import get_close_matches

            guess = "".join(
                f" Did you mean {name}?" for name in get_close_matches(option, known, 1)
            )
            raise TypeError(f"{function} has no option {option!r}.{guess}")
