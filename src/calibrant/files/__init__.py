"""Parsing: files in, chunks of named columns out, in bounded memory."""

from calibrant.files.appending import append_columns
from calibrant.files.dataset import open_files
from calibrant.files.request import ReadOptions

__all__ = ["ReadOptions", "append_columns", "open_files"]
