"""Files as a source of samples: held in memory when small, streamed shard by shard when not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from calibrant.columns.dates import evident_order
from calibrant.columns.outcomes import read_labels
from calibrant.columns.roles import Conventions, Roles
from calibrant.columns.rows import read_rows
from calibrant.cores import side_by_side
from calibrant.errors import InputError
from calibrant.evidence import multiclass, sample
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.files.dataset import Dataset
from calibrant.files.mapping import Access, map_dataset
from calibrant.files.shards import Chunk

MAX_CLASS_SCORES = 300_000_000
KEPT_BYTES = 2**28
Reader = Callable[[Chunk], Sample | ClassSample]


@dataclass(frozen=True, eq=False)
class _Stream:
    dataset: Dataset
    read: Reader
    access: Access
    first: Sample
    kept: list[Sample] = field(default_factory=list)
    streams = True

    def first_chunk(self) -> Sample:
        return self.first

    def map_chunks[T](self, function: Callable[[Sample], T]) -> Iterator[T]:
        if self.kept:
            yield from side_by_side(function, self.kept)
            return
        keeps, samples = self._is_worth_keeping, []
        on_chunk = partial(_on_sample, function, self.read, keeps)
        for rows, result in map_dataset(self.dataset, on_chunk, self.access):
            samples += rows
            # The rows of a text file were only estimated.
            if not (keeps := keeps and sum(each.n_bytes for each in samples) <= KEPT_BYTES):
                samples.clear()
            yield result
        self.kept[:] = samples

    @property
    def _is_worth_keeping(self) -> bool:
        """These roles take further passes, which then need not parse the files again."""
        first = self.first
        has_more = any(each is not None for each in (first.clusters, first.rivals, first.times))
        fits = first.n_bytes * self.dataset.estimated_rows <= KEPT_BYTES * len(first)
        return fits and self.access.may_keep and bool(has_more or first.groupings or first.features)


def _on_sample[T](
    function: Callable[[Sample], T], read: Reader, keeps: bool, chunk: Chunk
) -> tuple[list[Sample], T]:
    rows = read(chunk)
    if not isinstance(rows, Sample):
        raise _uneven(chunk.parser.file.name)
    return [rows] * keeps, function(rows)


def _uneven(name: str) -> InputError:
    return InputError(f"The lists of scores in {name} differ in length.")


def _read(roles: Roles[str], conventions: Conventions, chunk: Chunk) -> Sample | ClassSample:
    return read_rows(roles.each(chunk.__getitem__), conventions)


def rows_of(
    dataset: Dataset, roles: Roles[str], conventions: Conventions, access: Access
) -> Source | ClassSample:
    _require_few_scores(dataset, len(roles.models[0]), len(roles.models))
    read: Reader = partial(_read, roles, _settled(dataset, roles, conventions))
    if dataset.estimated_rows > access.rows_in_memory:
        first = next(map(read, dataset.chunks()), None)
        if isinstance(first, Sample):
            return _Stream(dataset, read, access, first)
        _require_few_scores(dataset, len(first.classes) if first else 0, len(roles.models))
    parts = list(map_dataset(dataset, read, access))
    if not parts:
        raise dataset.refuse_empty()
    binary = [part for part in parts if isinstance(part, Sample)]
    many = [part for part in parts if isinstance(part, ClassSample)]
    if (binary and many) or len({part.classes for part in many}) > 1:
        raise _uneven(dataset.name)
    return multiclass.concatenate(many) if many else sample.concatenate(binary)


def _settled(dataset: Dataset, roles: Roles[str], conventions: Conventions) -> Conventions:
    """What one chunk cannot tell by itself, and all must agree on."""
    if roles.date is not None and conventions.date_order is None:
        conventions = conventions._replace(
            date_order=evident_order(dataset.column_in_chunks(roles.date))
        )
    if len(roles.models[0]) > 2 and conventions.classes is None and roles.y_true:
        chunks = (
            read_labels(each, roles.models[0]) for each in dataset.column_in_chunks(roles.y_true)
        )
        labels: dict[object, None] = {}
        for found in chunks:
            labels |= dict.fromkeys(found.levels)
            if len(labels) > 4 * len(roles.models[0]):
                break  # these are not the labels of so few classes, as the door will say
        conventions = conventions._replace(labels=tuple(labels))
    return conventions


def _require_few_scores(dataset: Dataset, classes: int, models: int) -> None:
    if classes > 2 and dataset.estimated_rows * classes * models > MAX_CLASS_SCORES:
        raise InputError(
            f"Scores for many classes are held in memory, up to {MAX_CLASS_SCORES:,} of them; "
            f"{dataset.name} has about {dataset.estimated_rows:,} rows. Take a sample."
        )
