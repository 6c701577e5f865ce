"""Folders that other systems write, however they are named."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from calibrant.errors import InputError

PART = "part-0-0f8fad5b-d9cb-469f-a165-70867728950e.parquet"


def put(path, score=None):
    """A Parquet file with this score, or else a little text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if score is None:
        path.write_text("p\n9\n")
    else:
        pq.write_table(pa.table({"p": [score]}), path)
    return path


@pytest.mark.parametrize(
    ("log", "inner", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "year=2024", "Delta"),
        ("metadata/v2.metadata.json", "data/year=2024", "Iceberg"),
        (".hoodie/hoodie.properties", "2024/01", "Hudi"),
        ("_spark_metadata/0", "year=2024", "Spark stream"),
        ("_SUCCESS", "delta_0000001_0000001_0000", "Hive"),
    ],
)
def test_a_table_with_a_log_is_refused_by_every_way_in(tmp_path, read, log, inner, kind):
    root = tmp_path / "lake" / "scores"
    put(root / log)
    parts = [put(root / inner / PART, 0.1), put(root / inner / "b.parquet", 0.2)]
    (tmp_path / "link").symlink_to(root / inner)
    folders = [root, root.parent, root / inner, tmp_path / "link"]
    ways = [[way] for way in (*folders, root / "**" / "b*.parquet", root / "*", parts[0])]
    for paths in [*ways, [parts[1], put(tmp_path / "other.parquet", 0.3)]]:
        with pytest.raises(InputError, match=f"scores is .*{kind}.*Export"):
            read(*paths, p="number")


def test_an_export_saved_beside_a_log_is_read(tmp_path, read):
    put(tmp_path / "_delta_log" / "0.json")
    assert read(put(tmp_path / "export.parquet", 0.1), p="number") == {"p": [0.1]}
    assert read(put(tmp_path / "a.csv"), put(tmp_path / "b.csv"), p="number") == {"p": [9, 9]}


@pytest.mark.parametrize("staging", ["_temporary/0/task", "_tmp.-ext-10000", ".hive-staging_1"])
def test_unfinished_parts_are_never_counted(tmp_path, read, staging):
    parts = [put(tmp_path / "a.parquet", 0.1), put(tmp_path / staging / "a.parquet", 0.2)]
    assert read(tmp_path, p="number") == {"p": [0.1]}
    for paths in (parts, [tmp_path / f"{staging[0]}*" / "**" / "*.parquet"]):
        with pytest.raises(InputError, match="unfinished or discarded"):
            read(*paths, p="number")


def test_a_hidden_folder_counts_only_if_it_is_typed(tmp_path, read):
    put(tmp_path / "new" / "a.parquet", 0.1)
    put(tmp_path / "_old" / "a.parquet", 0.2)
    for path in (tmp_path, tmp_path / "*", tmp_path / "*" / "*.parquet"):
        with pytest.raises(InputError, match="the name '_old'"):
            read(path, p="number")
    assert read(tmp_path / "_old" / "*.parquet", p="number") == {"p": [0.2]}


def test_every_part_is_read_whatever_its_name(tmp_path, read):
    folder = tmp_path / "scores"
    put(folder / "000000_0", 0.1)
    put(folder / "a.parquet", 0.2)
    (folder / "linked").symlink_to(put(tmp_path / "elsewhere" / "b.parquet", 0.3).parent)
    for name in ("_SUCCESS", ".a.parquet.crc", "_committed_12", "README.md"):
        put(folder / name)
    (folder / "000001_0").touch()
    assert read(folder, p="number") == {"p": [0.1, 0.2, 0.3]}
    assert read(folder / "_SUCCESS", folder / "a.parquet", p="number") == {"p": [0.2]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (put, "b lies among Parquet files.*pattern"),
        (lambda path: path.symlink_to("gone"), "Cannot read .*b: No such file"),
        (lambda path: path.symlink_to("."), "b is a link to a folder that holds it"),
        (lambda path: put(path.with_name("_b.parquet"), 0.2), "the name '_b.parquet'"),
        (lambda path: path.with_suffix(".parquet").touch(), "b.parquet is damaged"),
    ],
)
def test_nothing_in_a_folder_is_skipped_in_silence(tmp_path, read, make, message):
    put(tmp_path / "a.parquet", 0.1)
    make(tmp_path / "b")
    with pytest.raises(InputError, match=message):
        read(tmp_path, p="number")


def test_partitions_that_a_pattern_matches_are_columns(tmp_path, read):
    put(tmp_path / "region=North" / "a.parquet", 0.1)
    assert read(tmp_path / "*", region="text") == {"region": ["North"]}
