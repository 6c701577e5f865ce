"""Files written whole or not at all, unseen until they are done, under a name that fits them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from calibrant.documents import FilePath
from calibrant.errors import InputError

_SUFFIXES = {
    "HTML": ".html .htm",
    "JSON": ".json",
    "CSV": ".csv",
    "a workbook": ".xlsx",
    "other": ".tsv .jsonl .ndjson .parquet .feather .arrow .orc .avro .xls .xlsm .xlsb .ods "
    ".dta .sas7bdat .xpt .sav .rds .rdata .db .sqlite .duckdb .h5 .npy .npz .pkl .r "
    ".pickle .joblib .onnx .pmml .yaml .yml .toml .xml .sql .py .ipynb .md .pdf .doc .docx .pptx "
    ".png .jpg .jpeg .svg .gz .zip",
}


def require_suffix(path: FilePath, form: str) -> None:
    """Refuse a name that promises another format. One that promises none is the user's affair."""
    suffix, own = Path(path).suffix.lower(), _SUFFIXES[form].split()
    if suffix not in own and suffix in " ".join(_SUFFIXES.values()).split():
        raise InputError(
            f"Cannot write {path}: this is written as {form}, not as {suffix}. End its name in "
            f"{own[0]}."
        )


def _target(path: FilePath) -> Path:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    return target


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Wait until no other process is changing this file. A process that dies lets go of it."""
    from filelock import FileLock

    target = _target(path)
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield


@contextmanager
def replacing(path: FilePath, most_open: int = 0o666) -> Iterator[Path]:
    """Yield a private scratch file that becomes `path` only if the block finishes.

    A file that is replaced keeps its permissions, and a new one has no more than `most_open`.
    """
    target = _target(path)
    folder = target.with_name(f".calibrant-{os.urandom(6).hex()}")
    try:
        folder.mkdir(0o700)
        scratch = folder / target.name
        scratch.touch(most_open)  # out of others' reach, this shows what the umask allows
        mode = (target if target.exists() else scratch).stat().st_mode
        scratch.chmod(0o600)
        yield scratch
        scratch.chmod(mode)
        scratch.replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
