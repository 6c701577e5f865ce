"""What a section is, and a result whose fields are the list of them."""

from collections.abc import Callable, Iterator
from dataclasses import FrozenInstanceError, field, fields, replace
from functools import singledispatch
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args, get_type_hints

from calibrant import __version__, documents
from calibrant.documents import FORMAT_VERSION, Document, FilePath
from calibrant.errors import InputError
from calibrant.records import Record
from calibrant.records.decoding import decoded
from calibrant.report.blocks import Alert, Answer, Blocks, Provenance
from calibrant.report.result import Result

_SAID = (Alert, Answer, Provenance)


class Section:
    """Findings that can show themselves. `report` is the whole result that they are part of."""

    def view(self, report: Any, /) -> Blocks:
        """The section's answers, tables and charts, for any medium."""
        return iter(())

    def short_view(self, report: Any, /) -> Blocks:
        """What is worth showing of too few rows: by default, the answers alone."""
        return (block for block in self.view(report) if isinstance(block, _SAID))

    def objection(self) -> str | None:
        """A failure that overrules the headline, as a phrase."""
        return None

    def doubt(self) -> str | None:
        """A suspicion that keeps the headline from a pass, as a phrase."""
        return None

    def concluded(self, report: Any, /) -> Self:
        """The section as it stands once all the others are known, and those before it concluded."""
        return self


class Worded(str, Section):
    """A section that is the `status` of its findings, and has their fields.

    It holds a record without being one, since pandas and Polars would take a dataclass apart.
    """

    _findings_type: ClassVar[type[Record]]
    _findings: Any

    def __new__(cls, findings: Any) -> Self:
        worded = super().__new__(cls, findings.status)
        vars(worded).update(vars(findings), _findings=findings)
        return worded

    def __reduce__(self) -> tuple[type[Self], tuple[Record]]:
        return type(self), (self._findings,)

    def to_dict(self) -> Document:
        """The findings as strict JSON holds them."""
        return Record.to_dict(self._findings)

    if not TYPE_CHECKING:  # where it would let any misspelt field be used

        def __getattr__(self, name: str) -> object:
            """The properties of the findings."""
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(self._findings, name)

        def __setattr__(self, name: str, value: object) -> None:
            raise FrozenInstanceError(f"cannot assign to field {name!r}")


def found_by(
    *finders: Callable[[Any], object], key: str | None = None, otherwise: object = None
) -> Any:
    """The field of a section. Each finder's annotation names the kind of study that it takes.

    `otherwise` is the section of a study that no finder takes, and `key` its name in JSON.
    """
    find = singledispatch(lambda study: otherwise)
    for finder in finders:
        find.register(finder.__annotations__[finder.__code__.co_varnames[0]], finder)
    return field(metadata={"find": find, "key": key})


def summed_up_by(reader: Callable[[Any], object]) -> Any:
    """The field of a section that is drawn from the others, once they are concluded."""
    return field(default=None, metadata={"sum_up": reader})


class Report(Result, Record, kw_only=True):
    """A finished result. Its text, its page and its JSON each walk its fields in order."""

    kind: str
    format_version: int = FORMAT_VERSION
    calibrant_version: str = __version__

    to_dict = Record.to_dict

    @classmethod
    def _of(cls, study: object, /, **known: Any) -> Self:
        finders = {item.name: item.metadata.get("find") for item in fields(cls)}
        found = {name: find(study) for name, find in finders.items() if find and name not in known}
        report = cls(**known, **found)
        for name, section in list(report._sections()):
            if (concluded := section.concluded(report)) is not section:
                report = replace(report, **{name: concluded})
        readers = {item.name: item.metadata.get("sum_up") for item in fields(cls)}
        return replace(report, **{name: read(report) for name, read in readers.items() if read})

    def _sections(self) -> Iterator[tuple[str, Any]]:
        return ((name, each) for name, each in vars(self).items() if isinstance(each, Section))

    def _blocks(self) -> Blocks:
        return self._views(is_short=False)

    def _views(self, is_short: bool) -> Blocks:
        for _, section in self._sections():
            yield from (section.short_view if is_short else section.view)(self)
        software = f"Calibrant {self.calibrant_version}, document format {self.format_version}"
        yield Provenance("Software", software)

    @classmethod
    def _kinds(cls) -> tuple[str, ...]:
        return get_args(get_type_hints(cls)["kind"])

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read the file that `to_json()` or `--json` wrote, with this release or an earlier one."""
        return cls.from_dict(documents.read_document(path, *cls._kinds()), str(path))

    @classmethod
    def from_dict(cls, stored: Document, name: str = "The document") -> Self:
        """The result that `to_dict()` gave."""
        documents.checked_document(stored, name, *cls._kinds())
        try:
            return decoded(cls, stored)
        except InputError as error:
            raise InputError(f"{name} is damaged: {error}.") from None
