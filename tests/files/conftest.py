import pytest

from calibrant.columns.dates import evident_order, read_days
from calibrant.columns.groups import read_names
from calibrant.columns.numbers import read_numbers
from calibrant.columns.outcomes import read_labels
from calibrant.files import ReadOptions, open_files
from calibrant.files.formats import refuse_unused_options
from calibrant.policy.categories import MISSING, Categories
from calibrant.policy.labels import meaning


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
        options = dict(options or {})
        stated_order, origin = options.pop("date_order", None), options.pop("date_origin", None)

        def values(table, name):
            order = kinds[name] == "date" and (
                stated_order or evident_order(table.column_in_chunks(name))
            )
            reader = {
                "number": lambda column: read_numbers(column, options.get("decimal")),
                "label": lambda column: read_labels(column).renamed(meaning),
                "text": read_names,
                "date": lambda column: read_days(column, order, origin)[0],
            }[kinds[name]]
            return [value for chunk in chunks for value in as_list(reader(chunk[name]))]

        with open_files(paths, list(kinds), ReadOptions(**options)) as files:
            refuse_unused_options(files.parsers, ReadOptions(**options))
            table = files.dataset(list(kinds))
            chunks = list(table.chunks())
            return {name: values(table, name) for name in kinds}

    return read
