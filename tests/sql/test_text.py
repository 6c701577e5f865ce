"""What can be checked without an engine: refusals, sizes, and the dialects that are not run."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import sqlglot
from sqlglot import exp

import calibrant as cb
from calibrant.policy import maps
from calibrant.policy.sql.dialects import DIALECT_NAMES, dialect_named
from tests.sql.policies import (
    AWKWARD_CLASSES,
    AWKWARD_NAMES,
    binary_policy,
    class_policy,
    cut_at,
    matrix_policy,
    unscaled,
    with_intake,
)

NOT_RUN_BY_DEFAULT = ["spark", "bigquery", "snowflake", "sqlserver"]


def parsed(items, dialect):
    return sqlglot.parse_one(f"SELECT {items} FROM t", read=dialect.replace("sqlserver", "tsql"))


def many_knots(count, scale="logit"):
    knots = np.linspace(0.01, 0.99, count)
    return maps.InterpolatedMap("given", scale, knots, knots**2)


@pytest.mark.parametrize("dialect", NOT_RUN_BY_DEFAULT)
def test_an_independent_parser_finds_the_same_names(dialect):
    for name in AWKWARD_NAMES:
        query = parsed(cut_at(0.24, "logit").to_sql(name, dialect), dialect)
        stored = (
            name.upper() if dialect == "snowflake" and name in ("select", "probability") else name
        )
        # sqlglot splits BigQuery's quoted names at their dots.
        columns = query.find_all(exp.Column)
        assert {".".join(part.name for part in each.parts) for each in columns} == {stored}
        assert query.named_selects == ["probability", "decision"]
    query = parsed(unscaled(AWKWARD_CLASSES).to_sql(dialect=dialect), dialect)
    assert query.named_selects == [*(f"probability_{each}" for each in AWKWARD_CLASSES), "decision"]
    texts = {node.name for node in query.selects[-1].find_all(exp.Literal, exp.National)}
    assert texts >= set(AWKWARD_CLASSES)


@pytest.mark.parametrize("dialect", NOT_RUN_BY_DEFAULT)
def test_every_form_parses(dialect):
    for name in ("beta-probability", "link-then-curve", "link-then-steps"):
        assert len(parsed(binary_policy(name).to_sql("pd", dialect), dialect).selects) == 2
    assert (
        len(parsed(class_policy("matrix", "logit", True).to_sql(None, dialect), dialect).selects)
        == 4
    )


def test_sql_server_gets_its_own_functions_floats_and_depth():
    for policy in (
        binary_policy("three-maps"),
        cb.Policy(many_knots(3000, "probability"), 5e-324),
        class_policy("matrix", "probability", True),
    ):
        text = policy.to_sql(dialect="sqlserver")
        steps = [1 if word == "CASE" else -1 for word in re.findall(r"\b(CASE|END)\b", text)]
        assert max(np.cumsum(steps)) <= 10
        assert not re.search(r"\b(LN|GREATEST|LIMIT)\b", text)
        sizes = map(float, re.findall(r"[\d.]+e[-+]?\d+", text))
        assert min(filter(None, sizes)) >= sys.float_info.min
    assert f">= {sys.float_info.min}" in cut_at(5e-324).decision_sql(dialect="sqlserver")
    assert "N'a\\' + N'\nb'" in unscaled(["a\\\nb", "c", "d"]).to_sql(dialect="sqlserver")


def test_snowflake_gets_the_threshold_as_a_float():
    text = cut_at(0.24).decision_sql("pd", "snowflake")
    found = re.search(r'"PD" AS DOUBLE\) >= \((\d+) \* POWER\(2::DOUBLE, (-\d+)\)', text)
    assert int(found[1]) * 2.0 ** int(found[2]) == 0.24


def test_the_most_classes_fit_in_a_query_of_bigquery():
    policy = matrix_policy(dialect_named("bigquery").most_classes)
    assert len(policy.to_sql(dialect="bigquery")) < 10**6


def test_the_text_grows_in_step_with_the_knots():
    def size(calibration):
        return len(cb.Policy(calibration, 0.5).to_sql(dialect="bigquery"))

    assert size(many_knots(2000)) < 200 * 2000
    assert size(maps.compose(many_knots(1000), many_knots(1000, "probability"))) < 300 * 2000


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("PostgreSQL", "postgres"),
        ("mariadb", "mysql"),
        ("databricks", "spark"),
        ("tsql", "sqlserver"),
        ("mssql", "sqlserver"),
    ],
)
def test_a_dialect_has_aliases(alias, name):
    assert cut_at(0.24).to_sql(dialect=alias) == cut_at(0.24).to_sql(dialect=name)


@pytest.mark.parametrize(
    ("policy", "columns", "dialect", "cause"),
    [
        (cut_at(0.5), "pd", "oracle", ", ".join(DIALECT_NAMES)),
        (cut_at(0.5), "pd", 3, "dialect must be one of"),
        (cut_at(0.5), "", None, "cannot be a column name"),
        (cut_at(0.5), "a\0", "mysql", "cannot be a column name"),
        (cut_at(0.5), "${pd}", "spark", "as a variable"),
        (cut_at(0.5), 3, None, "a list of names"),
        (cut_at(0.5), {"a", "b"}, None, "a list of names"),
        (cut_at(0.5), [], None, "or two; got none"),
        (cut_at(0.5), ["a", "b", "c"], None, "one score column, or two"),
        (cut_at(0.5), ["a", "a"], None, "one column twice"),
        (with_intake(cut_at(0.5), reverse=True), ["a", "b"], None, "one reversed score"),
        (unscaled("xyz"), "x", None, "each of its 3 classes"),
        (unscaled(["cat", "dog", "eel"]), ["dog", "b", "c"], None, "named for another class"),
        (unscaled(range(31)), None, None, "up to 30 classes"),
        (unscaled(range(11)), None, "spark", "up to 10 classes"),
        (unscaled(["a", "b", "${c}"]), ["x", "y", "z"], "spark", "as a variable"),
    ],
)
def test_what_cannot_be_written_is_refused(policy, columns, dialect, cause):
    with pytest.raises(cb.InputError, match=cause):
        policy.to_sql(columns, dialect)


def test_a_loaded_policy_writes_the_same_sql(tmp_path):
    reversed_policy = replace(
        with_intake(binary_policy("spline-raw"), reverse=True), threshold=-560
    )
    for policy in (
        reversed_policy,
        binary_policy("three-maps"),
        class_policy("vector", "logit", True),
    ):
        policy.save(tmp_path / "policy.json")
        assert cb.Policy.load(tmp_path / "policy.json").to_sql() == policy.to_sql()


def test_the_dialects_are_listed_without_numpy():
    program = "import sys, calibrant.policy.sql.dialects; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
