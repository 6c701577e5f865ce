"""Workbooks, as another library reads them back."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import calibrant as cb
from calibrant.cli import main
from tests.report.cases import CASES, QUICK, result_of


def cells(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_the_saved_json_alone_gives_the_same_workbook(case, tmp_path):
    result = result_of(case)
    result.to_excel(tmp_path / "own.xlsx")
    (tmp_path / "a.json").write_text(result.to_json())
    assert main(["report", str(tmp_path / "a.json"), "--out", str(tmp_path / "a.xlsx")]) == 0
    found = cells(tmp_path / "a.xlsx")
    assert found == cells(tmp_path / "own.xlsx")
    assert len(found) > 2


def test_every_table_is_there_with_its_exact_numbers(tmp_path):
    result = result_of("drifted")
    result.to_excel(tmp_path / "a.xlsx")
    sheets = pd.read_excel(tmp_path / "a.xlsx", sheet_name=None, engine="openpyxl")
    tables = {name: each for name, each in vars(result).items() if hasattr(each, "to_pandas")}
    tables |= {"drift.scores": result.drift.scores, "curves.smooth": result.curves.smooth}
    del tables["cautions"]
    for name, table in tables.items():
        numbers = table.to_pandas().select_dtypes("number")
        assert np.array_equal(sheets[name][numbers.columns].astype(float), numbers, equal_nan=True)
    figures = sheets["figures"].set_index("name")
    assert figures.value["drift.auc.ecb_p_value"] == result.drift.auc.ecb_p_value
    assert figures.low["drift.scores.psi"] == result.drift.psi.low
    assert figures.value["grades.portfolio.jeffreys_p"] == result.grades.portfolio.jeffreys_p


def test_names_stay_text_and_a_threshold_keeps_every_digit(tmp_path):
    names = ["=1+1", "007", "+3", "@x", "{=SUM(1)}", "https://a.b", "<r>x</r>", "_x0041_", "1e5"]
    loans = cb.simulated_portfolio(900)
    by = np.tile(names, 100)
    result = cb.audit(loans["default"], loans["pd"], by=by, threshold=0.1 + 0.2, **QUICK)
    result.to_excel(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert {cell.value for cell in book["segments"]["A"][1:]} == set(names)
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    assert ("threshold.value", 0.1 + 0.2, None, None) in book["figures"].values


def test_a_workbook_is_not_written_under_another_name(tmp_path):
    with pytest.raises(cb.InputError, match=r"End its name in \.xlsx"):
        result_of("raw").to_excel(tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())
