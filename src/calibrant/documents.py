"""Results and policies as strict, versioned JSON."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from calibrant import __version__
from calibrant.errors import InputError

Document = dict[str, Any]
FilePath = str | os.PathLike[str]

FORMAT_VERSION = 2
MAX_DOCUMENT_BYTES = 256 * 2**20


def new_document(kind: str, content: Mapping[str, Any], version: int = FORMAT_VERSION) -> Document:
    """Stamp `content` with its kind and versions, and reduce it to what strict JSON holds."""
    header = {"kind": kind, "format_version": version, "calibrant_version": __version__}
    return header | {key: plain(value) for key, value in content.items()}


def plain(value: Any) -> Any:
    """NaN becomes None, an infinity "inf" or "-inf", and arrays and results lists and dicts."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "dtype") and value.dtype.kind == "f" and (abs(value) < math.inf).all():
        return value.tolist()
    return plain(value.to_dict() if hasattr(value, "to_dict") else value.tolist())


def to_json(document: Document) -> str:
    return json.dumps(document, indent=2, allow_nan=False)


def read_document(path: FilePath, *kinds: str) -> Document:
    """Read a document of one of these kinds, refusing damaged and newer files."""
    if not Path(path).exists():
        raise InputError(f"{path} does not exist.")
    if Path(path).stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is over {MAX_DOCUMENT_BYTES >> 20} MB: not a Calibrant file.")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is not JSON: {error}.") from None
    return checked_document(document, str(path), *kinds)


def checked_document(document: object, name: str, *kinds: str) -> Document:
    if not isinstance(document, dict) or document.get("kind") not in kinds:
        raise InputError(f"{name} is not a Calibrant {' or '.join(kinds)} file.")
    version = document.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is damaged: its format_version is {version!r}.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and this Calibrant ({__version__}) reads up to "
            f"{FORMAT_VERSION}. Upgrade Calibrant to open this newer file."
        )
    return document
