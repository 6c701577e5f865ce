"""What `data=` can be: a frame or files, either of which holds columns by name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from calibrant.api.options import Origin
from calibrant.columns.column import Column
from calibrant.columns.memory import columns_of_frame, named_column
from calibrant.policy.names import find_column

if TYPE_CHECKING:
    from calibrant.tables.table import Files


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
        yield Frame(argument, columns_of_frame(data, argument))
        return
    # Arrow is slow to import, and arrays do not need it.
    from calibrant.tables import ReadOptions, open_files

    options = ReadOptions(origin.sheet, decimal, origin.encoding, origin.separator)
    with open_files(paths, sought, options) as files:
        yield files
