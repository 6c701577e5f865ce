"""Every table of a result is a pandas and a Polars frame."""

import numpy as np
import polars as pl
import pytest

import calibrant as cb
from calibrant.records import Record
from tests.report.cases import CASES, result_of
from tests.results.test_records import P, Y, findings_of, within


def is_table(value):
    if isinstance(value, Record):
        has_arrays = any(isinstance(each, np.ndarray) for each in vars(value).values())
        return has_arrays or isinstance(getattr(value, "rows", 0), tuple)
    return isinstance(value, tuple) and any(isinstance(row, Record) for row in value)


@pytest.mark.parametrize("case", CASES)
def test_every_table_has_both_frames_with_the_same_cells(case):
    tables = [each for each in within(findings_of(case)) if is_table(each)]
    tables = [each for each in tables if type(each).__name__ != "MapRow"][:40]
    assert tables
    for table in tables:
        ours, theirs = table.to_pandas(), table.to_polars()
        assert (list(ours), len(ours)) == (theirs.columns, len(theirs))
        assert pl.Object not in theirs.dtypes
        for name in ours.select_dtypes("number"):
            np.testing.assert_array_equal(ours[name], theirs[name].cast(float))


def test_segments_have_numbers_as_numbers_and_intervals_as_columns():
    segments = result_of("segmented").segments
    frame = segments.to_pandas().set_index("name")
    loans = cb.simulated_portfolio()
    east = loans["region"] == "East"
    ratio = loans["default"][east].sum() / loans["pd"][east].sum()
    assert list(frame)[:2] == ["status", "rows"]
    assert list(frame.index) == [part.name for part in segments]
    assert (len(segments), frame.rows["East"]) == (4, east.sum())
    assert frame.observed_expected["East"] == pytest.approx(ratio)
    assert frame.observed_expected_low["East"] < ratio < frame.observed_expected_high["East"]


@pytest.mark.parametrize("name", ["cautions", "bins", "tests", "metrics", "recalibration"])
def test_columns_and_their_types_do_not_depend_on_the_data(name):
    tables = [getattr(result_of(case), name) for case in ("calibrated", "wrong_way", "one_class")]
    assert len(pl.concat(table.to_polars() for table in tables)) == sum(map(len, tables)) > 0
    assert len({tuple(table.to_pandas().dtypes.items()) for table in tables}) == 1


def test_parts_stack_and_save_as_text():
    result = result_of("segmented")
    both = pl.concat([result.segments.to_polars(), result.periods.to_polars()])
    assert both.write_csv().count("\n") == 1 + 4 + 24


def test_rows_are_found_by_name_and_a_slice_is_a_table():
    result = result_of("segmented")
    assert (result.segments["North"].name, result.grades["B"].grade) == ("North", "B")
    assert ("North" in result.segments, "Mars" in result.segments) == (True, False)
    assert result_of("comparison").models["pd"].verdict == "miscalibrated"
    assert result.periods[:2].to_pandas().name.tolist() == ["2024-01", "2024-02"]
    assert len(repr(result.periods)) < 1500


def test_named_tables_and_curves():
    result = result_of("comparison")
    metrics = result_of("miscalibrated").metrics
    assert metrics.to_pandas().set_index("name").value["brier"] == metrics["brier"].value
    pair = result.differences[0].metrics["brier"]
    assert result.differences.to_polars()["brier_p_value"].to_list() == [pair.p_value]
    curve = cb.decision_curve(Y, P, [0.1, 0.2])
    assert curve.to_pandas().net_benefit.tolist() == curve["net_benefit"].tolist()
    bars = result_of("miscalibrated").curves.histogram.to_pandas()
    assert (bars.events + bars.non_events).sum() == 20_000
    assert bars.start[1:].tolist() == bars.end[:-1].tolist()
