"""Names and text, quoted so that no character in them is read as SQL."""

import re

from calibrant.errors import InputError, quoted


def _enclosed(text: str, opening: str, closing: str) -> str:
    return opening + text.replace(closing, closing * 2) + closing


def _escaped(text: str, quote: str) -> str:
    for special in ("\\", quote):
        text = text.replace(special, "\\" + special)
    return quote + text.replace("\n", "\\n").replace("\r", "\\r") + quote


def double_quoted(name: str) -> str:
    return _enclosed(name, '"', '"')


def backticked(name: str) -> str:
    return _enclosed(name, "`", "`")


def bracketed(name: str) -> str:
    return _enclosed(name, "[", "]")


def bigquery_name(name: str) -> str:
    return _escaped(name, "`")


def snowflake_name(name: str) -> str:
    """Snowflake stores a name that was written without quotes in upper case."""
    return double_quoted(name.upper() if re.fullmatch(r"[a-z_][a-z0-9_$]*", name) else name)


def spark_name(name: str) -> str:
    if "${" in name:
        raise InputError(f"Spark reads the '${{' in {quoted(name)} as a variable. Rename it.")
    return backticked(name)


def standard_text(text: str) -> str:
    return _enclosed(text, "'", "'")


def escaped_text(text: str) -> str:
    return _escaped(text, "'")


def postgres_text(text: str) -> str:
    """What a backslash means in a plain string depends on a setting."""
    return "E" + standard_text(text.replace("\\", "\\\\")) if "\\" in text else standard_text(text)


def mysql_text(text: str) -> str:
    """What a backslash means depends on a setting, except in hexadecimal."""
    return "_utf8mb4 " + (f"X'{text.encode().hex()}'" if "\\" in text else standard_text(text))


def sqlserver_text(text: str) -> str:
    """A backslash before a line break would join the two lines."""
    return "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", standard_text(text))
