"""Folders in which a log, not the list of files, says which rows count."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from calibrant.errors import InputError

# Each kind of table, and what lies at its root.
LOGS = {
    "a Delta table": "_delta_log",
    "an Iceberg table": "metadata/*.metadata.json*",
    "a Hudi table": ".hoodie",
    "the output of a Spark stream": "_spark_metadata",
}
HIVE_TRANSACTION = re.compile(r"base_\d{7,}(_v\d+)?|(delete_)?delta_\d{7,}_\d{7,}(_v?\d+)*")
REMOVED = re.compile(r'"removed"\s*:\s*\[([^]]*)')
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def refuse_managed(folders: Iterable[Path]) -> None:
    """Refuse if one of these folders is such a table, or lies within one."""
    places = {place for folder in set(folders) for place in (folder.absolute(), folder.resolve())}
    for root in sorted({root for place in places for root in (place, *place.parents)}):
        if root in places and _holds_superseded_parts(root):
            raise _refusal(root, "a Databricks folder")
        if HIVE_TRANSACTION.fullmatch(root.name):
            raise _refusal(root.parent, "a transactional Hive table")
        for kind, log in LOGS.items():
            if glob.glob(log, root_dir=root):  # noqa: PTH207
                raise _refusal(root, kind)


def _holds_superseded_parts(folder: Path) -> bool:
    """Databricks marks each write as started and then committed, and lists what that replaces."""
    committed = list(folder.glob("_committed_*"))
    removed = (
        name
        for marker in committed
        for names in REMOVED.findall(marker.read_text(errors="replace"))
        for name in re.findall(r'"([^"/]+)"', names)
    )
    unfinished = {marker.name.removeprefix("_started_") for marker in folder.glob("_started_*")}
    unfinished -= {marker.name.removeprefix("_committed_") for marker in committed}
    return any((folder / name).exists() for name in removed) or any(
        any(folder.glob(f"*-tid-{glob.escape(write)}-*")) for write in unfinished
    )


def is_named_like_a_part(path: Path) -> bool:
    """Whether a table's writer may have named this file, as a person saving one would not."""
    return bool(UUID.search(path.name) or HIVE_TRANSACTION.fullmatch(path.parent.name))


def _refusal(root: Path, kind: str) -> InputError:
    return InputError(
        f"{root} is {kind}, whose files can hold deleted, superseded or uncommitted rows. Export "
        "its current rows to Parquet in another folder, with the program that wrote it."
    )
