"""Files in, chunks out: CSV, TSV, gzip, Parquet, JSON Lines and xlsx, read in bounded memory."""

from calibrant.tables.appending import append_columns
from calibrant.tables.request import Column, ReadOptions
from calibrant.tables.shards import Chunk, Shard
from calibrant.tables.table import Table, open_table

__all__ = ["Chunk", "Column", "ReadOptions", "Shard", "Table", "append_columns", "open_table"]
