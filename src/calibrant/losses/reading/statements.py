"""Text as statements, each a name and its formula in Python's syntax."""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import read_syntax
from calibrant.losses.reading import notation
from calibrant.losses.reading.functions import FUNCTIONS

_OPENERS, _CLOSERS = ("(", "[", "{", "\\begin"), (")", "]", "}", "\\end")
_BRACKET = r"\\begin|\\end|\\[,;]|[(\[{)\]}]"
_BREAK = rf"\\text\{{ *(?:where|with) *\}}|{_BRACKET}|[;,\n]|\s(?:where|with)\s(?!\()"
_ASSIGNMENT = rf"{_BRACKET}|[<>!=]=|(?::|(?<![_^])[-+*/])?="


class Line(NamedTuple):
    """`name` is None for the loss itself, whose head may have `arguments`, as φ(t) does."""

    name: str | None
    body: str
    arguments: tuple[str, ...] = ()


def lines_of(text: str) -> list[Line]:
    """The statements lie between the separators that stand outside all brackets."""
    text, start, found = re.sub(r"#.*", "", text), 0, []
    for mark in _outside_brackets(_BREAK, text):
        line, rest = text[start : mark.start()], text[mark.end() :]
        if mark[0] != "\n" or _ends(line, rest):
            found.append(line)
            start = mark.end()
    written = [line for line in (*found, text[start:]) if notation.name_of(line).strip()]
    return [_line(each) for each in written] or [Line(None, "")]


def _outside_brackets(pattern: str, text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for mark in re.finditer(pattern, text):
        if re.fullmatch(_BRACKET, mark[0]):
            depth += (mark[0] in _OPENERS) - (mark[0] in _CLOSERS)
        elif depth == 0:
            yield mark


def _assignment(line: str) -> re.Match[str] | None:
    marks = _outside_brackets(_ASSIGNMENT, line)
    return next((mark for mark in marks if mark[0] not in ("<=", ">=", "!=", "==")), None)


def _ends(line: str, rest: str) -> bool:
    """Whether a line break ends the statement: a lone formula may run over several lines."""
    following = rest.strip().partition("\n")[0]
    if _assignment(following) or following.startswith("return"):
        return True
    return bool(_assignment(line)) and not line.rstrip().endswith(tuple("=+-*/^"))


def _line(text: str) -> Line:
    if re.match(r"\s*(def|lambda) .*:", text):
        raise InputError("Give the body of the function, without its first line or `lambda`.")
    text = re.sub(r"^\s*return\b", "", text)
    if not (mark := _assignment(text)):
        return Line(None, text)
    head, sign, body = text[: mark.start()].strip(), mark[0][:-1], text[mark.end() :]
    if (name := notation.name_of(head.removeprefix("self."))).isidentifier():
        return Line(name, body if sign in ("", ":") else f"{name} {sign} ({body})")
    title, _, arguments = name.partition("(")
    if re.search(r"[-+*/]", re.split(r"[_^]", title)[0]):
        return Line(None, text)
    words = arguments.removesuffix(")").replace(";", ",").split(",")
    return Line(None, body, tuple(word for word in words if word.isidentifier()))


def syntax_of(text: str, names: Collection[str]) -> tuple[str, ast.expr]:
    """As code if it is code, and else as mathematics, in which a product needs no sign."""
    if notation.looks_mathematical(text):
        return read_syntax(notation.as_code(text, names))
    text = re.sub(r"\blambda\b", "lambda_", re.sub(r"""=\s*(['"])(\w+)\1""", r"=\2", text))
    text = re.sub(r"(tensor|constant|array)\(\[([^],]*)\]", r"\1(\2", text)
    with suppress(InputError):
        source, syntax = read_syntax(text)
        if not any(_is_product(node, names) for node in ast.walk(syntax)):
            return source, syntax
    is_code = re.search(r"[A-Za-z)]\.[A-Za-z]|[^\w\s.,+\-*/()<>=!^|\[\]−×·⋅≤≥²³₊]", text)
    return read_syntax(text if is_code or not text.strip() else notation.as_code(text, names))


def _is_product(node: ast.AST, names: Collection[str]) -> bool:
    """Python takes a(1 - p), (1 - p)(1 + p) and f(x) for calls."""
    match node:
        case ast.Call(ast.Name(name), [ast.Name("x")]) if len(name) == 1:
            return True
        case ast.Call(ast.Name(name)):
            return name == "sigma" or (name in names and name not in FUNCTIONS)
        case ast.Call(function):
            return not isinstance(function, ast.Attribute)
    return False
