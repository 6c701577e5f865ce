"""A repair in real engines."""

import datetime
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import calibrant as cb
from calibrant.policy.costs import Review, RowCosts
from calibrant.policy.grading import Grading
from calibrant.policy.repair import NameTerm, Repair, RuleTerm, SmoothTerm
from calibrant.policy.rules import Condition
from tests.sql.policies import binary_policy, cut_at

NEW_YEAR = (datetime.date(2025, 1, 1) - datetime.date(1970, 1, 1)).days
REPAIR = Repair(
    0.9,
    -0.1,
    (
        RuleTerm(
            (
                Condition("x", "number", 0.7, 21_000),
                Condition("the shop", "name", names=("it's", "Ärzte")),
            ),
            0.7,
        ),
        RuleTerm((Condition("x", "number", missing=True),), -0.3),
        RuleTerm((Condition("x", "number"), Condition("day", "date", NEW_YEAR)), 0.2),
        RuleTerm((Condition("x", "number", 2, 2),), 0.15),
        RuleTerm((Condition("day", "date", NEW_YEAR - 1, NEW_YEAR - 1),), 0.11),
        RuleTerm(
            (Condition("day", "date", missing=True), Condition("the shop", "name", missing=True)),
            0.4,
        ),
        SmoothTerm("x", (-1.0, 0.5, 30_000.0), (-0.4, 0.1, 0.6)),
        NameTerm("the shop", ("Broker", "7"), (0.25, -0.2)),
    ),
)
_RANDOM = np.random.default_rng(0)
VALUES = {
    "pd": [0.0, 1.0, 1e-12, *_RANDOM.random(20).tolist()],
    "x": [None, -5.0, 0.7, 0.69, 2.0, 20_999.0, 21_000.0, 1e9],
    "the shop": [None, "", "it's", "Ärzte", " BROKER ", "7", "new"],
    "day": [None, *(datetime.date(2024, 12, 30) + datetime.timedelta(days) for days in range(4))],
    "loss": [1.0, 4.0, 20.0],
}
ROWS = {
    name: [each[at] for at in _RANDOM.integers(len(each), size=300)]
    for name, each in VALUES.items()
}
GRADES = Grading.of({"A": 0.1, "B": 0.4, "C": 1}, cut_at(0).map)
BAND = replace(
    binary_policy("spline-probability"),
    threshold=0.5,
    review_threshold=0.2,
    grades=GRADES,
    repair=REPAIR,
)
BY_ROW = replace(
    cut_at(0.3),
    repair=REPAIR,
    row_costs=RowCosts(2, None, {"fn_cost": "loss"}),
    review=Review(1, None, 1),
)


def load(target, rows):
    days = (
        [day and day.isoformat() for day in rows["day"]] if target.name == "sqlite" else rows["day"]
    )
    target.load(
        rows | {"day": days}, [target.double, target.double, target.text, "DATE", target.double]
    )


@pytest.mark.parametrize("policy", [BAND, BY_ROW], ids=["band", "by row"])
def test_sql_agrees_with_python(target, policy):
    load(
        target,
        {name: [*values, None if name == "pd" else values[0]] for name, values in ROWS.items()},
    )
    *found, unscored = target.select(policy.to_sql("pd", target.dialect))
    given = {"data": ROWS, "fn_cost": ROWS["loss"] if policy.row_costs else None}
    expected = [
        [approx(each, abs=1e-9) for each in policy.probability(ROWS["pd"], data=ROWS)],
        policy.decide(ROWS["pd"], **given),
        policy.action(ROWS["pd"], **given),
        *([policy.grade(ROWS["pd"], data=ROWS)] if policy.grades else []),
    ]
    assert found == list(zip(*expected, strict=True))
    assert set(unscored) == {None}
    assert set(expected[2]) == {"accept", "review", "flag"}


@pytest.mark.parametrize("lacking", ["x", "the shop", "day"])
def test_a_missing_column_is_an_error(target, lacking):
    load(target, ROWS)
    sql = cb.Policy(BAND.map, 0.5, repair=REPAIR).probability_sql("pd", target.dialect)
    with pytest.raises(target.error):
        target.select(
            sql.replace(f"{lacking}'", "gone'")
            .replace(f'{lacking}"', 'gone"')
            .replace(f"{lacking}`", "gone`")
        )


def test_text_that_is_no_number_or_no_date_gives_null(target):
    rows = {
        "pd": [0.3] * 4,
        "x": ["2", "90,5", "2", ""],
        "the shop": ["new"] * 4,
        "loss": [1.0] * 4,
    }
    rows["day"] = ["2025-01-01", "2025-01-01", "25/01/2024", None]
    takes_text = target.dialect in ("duckdb", "sqlite", "mysql")  # the others raise an error
    if not takes_text:
        rows["x"] = [2.0, 2.0, 2.0, None]
    x = target.text if takes_text else target.double
    target.load(rows, [target.double, x, target.text, target.double, target.text])
    found = target.select(BAND.probability_sql("pd", target.dialect))
    assert [row[0] is None for row in found] == [False, takes_text, True, False]
