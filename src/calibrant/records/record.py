"""The base of every finding."""

import json
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeAliasType, dataclass_transform, get_origin

import numpy as np

from calibrant.documents import Document, plain

# `X | Absent` is `X | None` for a value whose presence the caller knows from the call. As with
# typeshed's MaybeNone, a type checker then checks the fields of X without asking for a test first.
if TYPE_CHECKING:
    type Absent = Any
else:
    Absent = None


def sparse(key: str | None = None) -> Any:
    """A field that is None by default, and is then left out of the JSON."""
    return field(default=None, metadata={"sparse": True, "key": key})


def unstored() -> Any:
    """A field that is never written, such as a function."""
    return field(default=None, repr=False)


def base_of(hint: Any) -> Any:
    """The class behind an annotation, through aliases such as NumPy's NDArray."""
    base = get_origin(hint) or hint
    return base_of(base.__value__) if isinstance(base, TypeAliasType) else base


def key_of(item: Field[Any]) -> str:
    return item.metadata.get("key") or item.name


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Record:
    """Each subclass is a frozen dataclass. Two records are equal if their JSON is."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _named_by: ClassVar[str | None] = None  # the field by which a table finds it

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        super().__init_subclass__()
        dataclass(cls, frozen=True, eq=False, repr=False, kw_only=kw_only)

    def __post_init__(self) -> None:
        own = vars(self)
        for name, value in own.items():
            if isinstance(value, np.generic):
                own[name] = value.item()
            elif isinstance(value, np.ndarray) and not isinstance(self, dict):
                own[name] = np.broadcast_to(value, value.shape)  # a view that cannot be written to

    def to_dict(self) -> Document:
        """The findings as strict JSON holds them: NaN is None, and an infinity "inf" or "-inf"."""
        return {
            key_of(item): plain(value)
            for item in fields(self)
            if item.repr
            if (value := getattr(self, item.name)) is not None or "sparse" not in item.metadata
        }

    def _identity(self) -> str:
        return json.dumps(self.to_dict())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        shown = (
            f"{name}={_brief(value)}" for name, value in vars(self).items() if value is not None
        )
        return f"{type(self).__name__}({', '.join(shown)})"


class Keyed(Record, dict[str, Any]):
    """A record that is also a dict of its fields, as SciPy's `OptimizeResult` is."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.update(vars(self))

    def __eq__(self, other: object) -> bool:
        return (Record if isinstance(other, Record) else dict).__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Record.__hash__  # type: ignore[assignment]


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray | tuple) and type(value) is not tuple:
        return f"<{type(value).__name__} of {len(value):,}>"
    return repr(value)
