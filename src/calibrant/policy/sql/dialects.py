"""How each engine spells what a policy needs. This module imports no NumPy."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

from calibrant.errors import InputError, quoted, require_choice
from calibrant.policy.sql import quoting
from calibrant.policy.sql.stages import CommonTables, DerivedTables, JsonTables, Lambdas, Staging


@dataclass(frozen=True)
class Dialect:
    """In the templates, `{column}` is a quoted column and `{name}` is its name as a string."""

    quote_name: Callable[[str], str]
    quote_text: Callable[[str], str]
    as_double: str
    staging: Staging
    # Needed where `as_double` turns what is no number into 0.
    is_number: str | None = None
    # Needed where the engine has 32-bit floats.
    is_float32: str | None = None
    literal: str = "{}"
    # Makes a double of a result that may consist of fixed-point literals.
    result: str = "{}"
    # Needed where a decimal literal may be read as a neighbouring float.
    power_of_two: str | None = None
    least_positive: float = math.ulp(0.0)
    ln: str = "LN"
    greatest: str | None = "GREATEST"
    # Each class's item repeats the whole calculation, so the text grows with the square or cube.
    most_classes: int = 30
    as_text: str = "CAST({column} AS VARCHAR)"

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"{name!r} cannot be a column name in SQL.")
        return self.quote_name(name)

    def text(self, text: str) -> str:
        if "\0" in text:
            raise InputError(f"{quoted(text)} cannot be written as text in SQL.")
        return self.quote_text(text)

    def number(self, value: float) -> str:
        """A literal with an exponent, since engines read one without as a fixed-point decimal."""
        digits = repr(float(value) if abs(value) >= self.least_positive else 0.0)
        literal = self.literal.format(digits if "e" in digits else f"{digits}e0")
        return f"({literal})" if literal.startswith("-") else literal

    def exact_number(self, value: float) -> str:
        """The very same float: if need be, an integer times a power of two."""
        numerator, denominator = float(value).as_integer_ratio()
        if not self.power_of_two or (denominator <= 1024 and abs(numerator) < 10**9):
            return self.number(value)
        twos = numerator & -numerator
        exponent = twos.bit_length() - denominator.bit_length()
        return f"({numerator // twos} * {self.power_of_two.format(exponent)})"

    def rounded_up(self, value: float) -> float:
        """The least float that the engine has, from `value` on."""
        if abs(value) >= self.least_positive:
            return value
        return self.least_positive if value > 0 else 0.0


# For DuckDB, SQLite and PostgreSQL at once. The other engines have no type BPCHAR, so they fail
# where they might have taken a column's name for a string.
PORTABLE = Dialect(
    quoting.double_quoted,
    quoting.standard_text,
    "CAST({column} AS FLOAT8)",
    CommonTables(),
    # SQLite takes an unknown name for a string, and sorts text above every number.
    is_number=(
        "ABS(-9223372036854775807 - /* an overflow means that there is no such column */\n"
        "  CASE WHEN +{column} > 1e308 AND CAST({column} AS BPCHAR) = {name} THEN 1 ELSE 0 END) > 0"
        "\n  AND {column} <= CAST(1e308 AS FLOAT8)"
    ),
    # COALESCE gives 0.1 the column's own type, and as a float32 it is 0.1000000015.
    is_float32="CAST(COALESCE(NULLIF({column}, {column}), 0.1) AS FLOAT8) > 0.100000001",
    result="CAST({} AS FLOAT8)",
    power_of_two="POWER(CAST(2 AS FLOAT8), {})",
    greatest=None,
    as_text=(
        "CASE WHEN ABS(-9223372036854775807 - /* an overflow means that there is no such column "
        "*/\n"
        "  CASE WHEN CAST({column} AS TEXT) = {name} THEN 1 ELSE 0 END) > 0\n"
        "  THEN CAST({column} AS TEXT) END"
    ),
)

_DIALECT_BY_NAME = {
    "duckdb": Dialect(
        quoting.double_quoted,
        quoting.standard_text,
        "TRY_CAST({column} AS DOUBLE)",
        DerivedTables(),
        is_float32="TYPEOF({column}) = 'FLOAT'",
    ),
    "sqlite": Dialect(
        quoting.backticked,
        quoting.standard_text,
        "CAST({column} AS REAL)",
        CommonTables(),
        is_number="{column} <= CAST(1e308 AS REAL)",
        power_of_two="POWER(2, {})",
        greatest="MAX",
    ),
    "postgres": Dialect(
        quoting.double_quoted,
        quoting.postgres_text,
        "CAST({column} AS FLOAT8)",
        CommonTables(),
        # COALESCE sees through a domain to its base type.
        is_float32="PG_TYPEOF(COALESCE({column}, NULL)) = CAST('real' AS REGTYPE)",
        result="CAST({} AS FLOAT8)",
    ),
    "mysql": Dialect(
        quoting.backticked,
        quoting.mysql_text,
        "({column} + 0e0)",
        JsonTables(),
        as_text="CAST({column} AS CHAR)",
        is_number="{column} REGEXP '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'",
        # No function names a type. Beside a FLOAT, 0.1 stays a FLOAT and prints as 0.1: in MySQL
        # only from a derived table, which MariaDB cannot have here and skips as a comment. It does
        # so beside text and small integers too, which the other two conditions rule out.
        is_float32=(
            "CONCAT((/*!80017 SELECT CONCAT(tenth) FROM (SELECT */\n"
            "  COALESCE(NULLIF({column}, {column}), CAST(0.1 AS FLOAT))\n"
            "  /*!80017 AS tenth LIMIT 1) AS cb */)) = '0.1'\n"
            "  AND CHARSET({column}) = 'binary' AND {column} * 0 + 1.00000000000000000001 = 1"
        ),
    ),
    "spark": Dialect(
        quoting.spark_name,
        quoting.escaped_text,
        "TRY_CAST({column} AS DOUBLE)",
        Lambdas("ARRAY"),
        as_text="CAST({column} AS STRING)",
        is_float32="TYPEOF({column}) = 'float'",
        literal="{}D",
        # Spark compiles the whole text to Java, and 30 classes exhaust its default memory.
        most_classes=10,
    ),
    "bigquery": Dialect(
        quoting.bigquery_name,
        quoting.escaped_text,
        "SAFE_CAST({column} AS FLOAT64)",
        DerivedTables(),
        as_text="CAST({column} AS STRING)",
        # A query may be 1 MB long.
        most_classes=20,
    ),
    "snowflake": Dialect(
        quoting.snowflake_name,
        quoting.escaped_text,
        "CAST({column} AS DOUBLE)",
        Lambdas(
            "ARRAY_CONSTRUCT",
            "CAST(GET(cb, {place}) AS DOUBLE)",
            "CAST(GET({results}, 0) AS {type})",
        ),
        # A bare literal may be a fixed-point NUMBER, of at most 37 decimals.
        literal="'{}'::DOUBLE",
        power_of_two="POWER(2::DOUBLE, {})",
    ),
    "sqlserver": Dialect(
        quoting.bracketed,
        quoting.sqlserver_text,
        "TRY_CAST({column} AS FLOAT)",
        DerivedTables(),
        is_number="LEN({column}) > 0",
        is_float32="SQL_VARIANT_PROPERTY({column}, 'BaseType') = 'real'",
        least_positive=sys.float_info.min,
        ln="LOG",
        as_text="CAST({column} AS NVARCHAR(4000))",
        greatest=None,
    ),
}
DIALECT_NAMES = tuple(_DIALECT_BY_NAME)
DIALECT_ALIASES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "databricks": "spark",
    "tsql": "sqlserver",
    "mssql": "sqlserver",
}


def dialect_named(name: str | None) -> Dialect:
    if name is None:
        return PORTABLE
    if isinstance(name, str):
        name = DIALECT_ALIASES.get(name.lower(), name.lower())
    require_choice("dialect", name, DIALECT_NAMES)
    return _DIALECT_BY_NAME[name]
