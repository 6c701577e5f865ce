"""Parsing: files in, chunks of named columns out, in bounded memory."""

from calibrant.tables.appending import append_columns
from calibrant.tables.request import ReadOptions
from calibrant.tables.table import open_files

__all__ = ["ReadOptions", "append_columns", "open_files"]
