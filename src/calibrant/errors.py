"""The one error for input that Calibrant cannot use, and the checks and wording that raise it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the way out."""


class MissingExtraError(InputError, ImportError):
    """What was asked for needs a library that is not installed."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs the extra '{extra}': pip install 'calibrant[{extra}]'."
        ) from error


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def require_between(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    is_number &= type(value).__name__ != "timedelta64"  # which NumPy calls an integer
    if not (is_number and low <= value <= high):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        got = f"a {type(value).__name__}" if getattr(value, "ndim", 0) else repr(value)
        raise InputError(f"{name} must be {kind} from {low:g} to {high:g}; got {got}.")


def with_flag(option: str) -> str:
    """An option as Python and the command line each spell it."""
    return f"{option} (--{option.replace('_', '-')})"


def refuse_unused(reason: str, /, **options: object) -> None:
    """Refuse whichever of these options were given. `reason` completes "... does not apply"."""
    given = [name for name, value in options.items() if value is not None and value is not False]
    if given:
        names = ", ".join(map(with_flag, given))
        verb, pronoun = ("does", "it") if len(given) == 1 else ("do", "them")
        raise InputError(f"{names} {verb} not apply {reason}. Leave {pronoun} out.")


def quoted(text: object, limit: int = 60) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= limit else shown[:limit] + "…")


def listed(values: Iterable[object], most: int = 40) -> str:
    every = list(values)
    shown = (quoted(value) if isinstance(value, str) else repr(value) for value in every[:most])
    return ", ".join(shown) + (f" and {len(every) - most:,} more" if len(every) > most else "")
