import pytest

from calibrant.evidence.categories import MISSING, Categories
from calibrant.tables import Column, ReadOptions, open_table


def as_list(values):
    if isinstance(values, Categories):
        return [None if code == MISSING else values.levels[code] for code in values.codes]
    return [None if value != value else value for value in values.tolist()]


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes to a file of this name in a fresh folder."""

    def save(content, name="t.csv"):
        path = tmp_path_factory.mktemp("table") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def read():
    """Read columns, given as name=kind, into lists with None for what is missing."""

    def read(*paths, options=None, **kinds):
        columns = [Column(name, kind) for name, kind in kinds.items()]
        with open_table(paths, columns, ReadOptions(**options or {})) as table:
            chunks = [chunk for shard in table.shards for chunk in shard.chunks()]
        return {
            column.name: [value for chunk in chunks for value in as_list(chunk[column])]
            for column in columns
        }

    return read
