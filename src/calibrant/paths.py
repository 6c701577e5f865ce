"""Which files a typed path stands for. Nothing here reads one, so pipes keep their content."""

import glob
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from calibrant.documents import FilePath
from calibrant.errors import InputError

STANDARD_INPUT = "-"
# Where Spark, Hive and Impala put the output of tasks that have not finished.
STAGING = re.compile(
    r"_temporary|_(task_)?tmp\..*|_impala_insert_staging|__magic.*|\.(hive|spark)-staging.*"
)


def hits(given: FilePath) -> list[Path]:
    """The file or folder of this name, or else all that match it as a pattern."""
    pattern = os.path.expanduser(given)  # noqa: PTH111
    if os.path.exists(pattern):  # noqa: PTH110
        return [Path(pattern)]
    return [Path(hit) for hit in sorted(glob.glob(pattern, recursive=True))]  # noqa: PTH207


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files at any depth and behind links, without dot files and staging folders."""
    real = folder.resolve()
    if real in above:
        raise InputError(f"{folder} is a link to a folder that holds it. Remove the link.")
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or STAGING.fullmatch(path.name):
            continue
        yield from files_under(path, above | {real}) if path.is_dir() else [path]


def refuse_replacing(out: FilePath, paths: Sequence[FilePath]) -> None:
    """Refuse an output that is, or would become, one of the files which `paths` stand for."""
    target = Path(os.path.realpath(os.path.expanduser(out)))  # noqa: PTH111
    if os.path.isfile(target) and any(  # noqa: PTH113
        os.path.samestat(target.stat(), status) for status in _statuses(paths)
    ):
        raise InputError(f"Cannot write {out}: it is an input. Give the output another name.")
    if target.suffix.lower() in (".html", ".htm"):
        return
    for folder in (hit.resolve() for given in paths for hit in hits(given) if hit.is_dir()):
        if target.is_relative_to(folder) and not any(
            part.startswith(".") for part in target.relative_to(folder).parts
        ):
            raise InputError(
                f"Cannot write {out}: it would become part of the input, which is all of the "
                f"folder {folder.name!r}. Write it to another folder."
            )


def shared_permissions(paths: Sequence[FilePath]) -> int:
    """The most that a file made from these may allow. A pipe sets no bound."""
    allowed = 0o666
    for status in _statuses(paths):
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            allowed &= status.st_mode | 0o600
    return allowed


def _statuses(paths: Sequence[FilePath]) -> Iterator[os.stat_result]:
    # What cannot be looked at cannot be read either, and the reader says why.
    for given in paths:
        if os.fspath(given) == STANDARD_INPUT:
            with suppress(OSError, ValueError, AttributeError):
                yield os.fstat(sys.stdin.fileno())
            continue
        for hit in hits(given):
            with suppress(OSError):
                yield hit.stat()
                yield from (path.stat() for path in (files_under(hit) if hit.is_dir() else ()))
