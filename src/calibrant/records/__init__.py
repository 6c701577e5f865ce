"""Frozen, typed findings. Their JSON, both ways, and their frames follow from the types."""

from calibrant.records.record import Absent, Keyed, Record, sparse, unstored
from calibrant.records.table import Curve, NamedTable, Table, Tabulated

__all__ = [
    "Absent",
    "Curve",
    "Keyed",
    "NamedTable",
    "Record",
    "Table",
    "Tabulated",
    "sparse",
    "unstored",
]
