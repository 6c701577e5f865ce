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


def plain(value: Any) -> Any:
    """NaN becomes None, an infinity "inf" or "-inf", and arrays and records lists and dicts."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    is_finite = value.dtype.kind == "f" and (abs(value) < math.inf).all()
    return value.tolist() if is_finite else plain(value.tolist())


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
