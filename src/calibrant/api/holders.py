"""What `data=` can be: a frame or files, either of which holds columns by name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from calibrant.api.options import FILE_OPTIONS, Origin
from calibrant.columns.column import Column
from calibrant.columns.memory import columns_of_frame, named_column
from calibrant.errors import refuse_unused
from calibrant.policy.names import find_column

if TYPE_CHECKING:
    from calibrant.files import ReadOptions
    from calibrant.files.dataset import Files


@dataclass(frozen=True)
class Frame:
    argument: str
    stored: list[tuple[str, Any]]

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.stored]

    def whole(self, wanted: Sequence[str]) -> dict[str, Column]:
        places = {name: find_column(name, self.names, self.argument) for name in wanted}
        return {name: named_column(name, self.stored[at][1]) for name, at in places.items()}


def paths_in(data: Any) -> Sequence[Any]:
    paths = [data] if isinstance(data, str | os.PathLike) else data
    is_list = isinstance(paths, list | tuple)
    return paths if is_list and all(isinstance(each, str | os.PathLike) for each in paths) else ()


@contextmanager
def opened(
    argument: str, origin: Origin, sought: Sequence[str], decimal: str | None
) -> Iterator["Frame | Files"]:
    """The `data` or the `outcomes` of the origin. A file's header is where `sought` names are."""
    data = getattr(origin, argument)
    if not (paths := paths_in(data)):
        columns = columns_of_frame(data, argument)
        if hasattr(data, "iloc") and origin.outcomes is not None and origin.on is None:
            columns.append(("(the pandas index)", data.index.to_flat_index()))
        yield Frame(argument, columns)
        return
    # Arrow is slow to import, and arrays do not need it.
    from calibrant.files import open_files

    with open_files(paths, sought, _read_options(origin, decimal)) as files:
        yield files


def _read_options(origin: Origin, decimal: str | None = None) -> "ReadOptions":
    from calibrant.files import ReadOptions

    by_place = origin.outcomes is not None and origin.on is None
    return ReadOptions(
        origin.sheet, decimal, origin.encoding, origin.separator, origin.header, by_place
    )


def refuse_unheeded(origin: Origin, holders: Sequence["Frame | Files"]) -> None:
    """Each option for files must have a file among these that heeds it."""
    if parsers := [parser for each in files_among(holders) for parser in each.parsers]:
        from calibrant.files.formats import refuse_unused_options

        refuse_unused_options(parsers, _read_options(origin))
    else:
        options = {key: getattr(origin, key) for key in FILE_OPTIONS}
        refuse_unused("unless data names files", **options | {"header": origin.header is not None})


def files_among(holders: Sequence["Frame | Files"]) -> list["Files"]:
    return [each for each in holders if not isinstance(each, Frame)]
