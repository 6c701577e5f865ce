"""A formula with its definitions, such as "pt = sigmoid(u); -(1 - pt)**g*log(pt), g = 2"."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import (
    MAX_DEPTH,
    MAX_LENGTH,
    read_syntax,
    require_short,
    suggestion,
    too_deep,
)
from calibrant.losses.reading import notation
from calibrant.losses.reading.functions import FUNCTIONS, LIBRARIES, UNREAD_KEYWORDS, spell_call

_SIGNS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.And: "and", ast.Or: "or"},
    **{ast.USub: "-", ast.UAdd: "+", ast.Not: "not ", ast.Invert: "not "},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
_CASTS = ("cast", "astype", "to", "type_as")
_CONSTANTS = ("pi", "e")
_BREAK = re.compile(
    r"\\begin|\\end|\\[,;]|[(\[{]|[)\]}]|[;,\n]"
    r"|\\text\{ *(?:where|with) *\}|\s(?:where|with)\s(?!\()"
)
_DEFINITION = re.compile(
    r"\s*((?:[^=<>!()]|\([^=()]*\))+?)\s*(:|(?<![_^])[-+*/])?=(?!=)(.*)", re.DOTALL
)
_LONGEST_SPELLING = 10 * MAX_LENGTH


class _Statement(NamedTuple):
    name: str | None
    source: str
    syntax: ast.expr

    @property
    def mentions(self) -> set[str]:
        """The names that it reads, with `self.gamma` as gamma."""
        parts = ast.walk(self.syntax)
        return {getattr(part, "id", getattr(part, "attr", "")) for part in parts} - {""}


class Script:
    """`variables` are the names that need no definition; `parameters` overrule those here."""

    def __init__(
        self, text: str, parameters: Mapping[str, str], variables: Collection[str]
    ) -> None:
        require_short(text)
        notation.refuse_escapes(text)
        self._parameters = parameters
        lines = [_definition(line) for line in _lines(re.sub(r"#.*", "", text))] or [(None, "")]
        # In "φ(t) = ...", t is the margin.
        heads = (re.fullmatch(r".*\((\w+)\)", name or "") for name, _ in lines)
        self.own_margins = {head[1] for head in heads if head} - {*variables, *parameters}
        named = [(name if name and name.isidentifier() else None, body) for name, body in lines]
        known = {*variables, *parameters, *self.own_margins, *(name for name, _ in named if name)}
        self._statements = [_Statement(name, *_syntax(body, known)) for name, body in named]
        self._variables = {*variables, *self.own_margins}
        self._loss = self._find_loss()
        self.numbers: dict[str, str] = {}
        self.variables_read: set[str] = set()
        self._bindings: Mapping[str, str] = {}

    def spelled(self, bindings: Mapping[str, str]) -> str:
        """The loss in one formula, with each variable replaced by its binding."""
        self._bindings = bindings
        return self._spell(self._statements[self._loss].syntax, self._loss, 0)

    def _find_loss(self) -> int:
        """The statement that defines nothing, or else the last one that no other needs."""
        statements = self._statements
        bare = [at for at, statement in enumerate(statements) if statement.name is None]
        if len(bare) > 1:
            raise InputError(
                f"Cannot tell which is the loss: {statements[bare[0]].source!r} or "
                f"{statements[bare[1]].source!r}."
            )
        unread = [
            at
            for at, (name, *_) in enumerate(statements)
            if not any(name in other.mentions for other in statements if other.name != name)
        ]
        loss = max(
            bare or [at for at in unread if statements[at].mentions] or [len(statements) - 1]
        )
        for at in unread:
            if statements[at].name != statements[loss].name:
                raise InputError(f"{statements[at].name} is defined, but the loss does not use it.")
        return loss

    def _spell(self, node: ast.expr, at: int, depth: int) -> str:
        if depth > MAX_DEPTH:
            raise too_deep()
        text = self._unbracketed(node, at, depth + 1)
        if len(text) > _LONGEST_SPELLING:
            raise InputError(f"Written out, the formula is over {MAX_LENGTH:,} characters long.")
        return text if text.isidentifier() else f"({text})"

    def _unbracketed(self, node: ast.expr, at: int, depth: int) -> str:
        def spell(part: ast.expr) -> str:
            return self._spell(part, at, depth)

        written = self._statements[at].source[node.col_offset : node.end_col_offset]
        match node:
            case ast.Constant(value) if value is None or type(value) in (int, float):
                return written
            case ast.Name(name) | ast.Attribute(ast.Name("self"), name):
                return self._value(name, at, depth)
            case ast.Attribute(library, name) if name in _CONSTANTS and _is_library(library):
                return name
            case ast.UnaryOp(sign, operand):
                return _SIGNS[type(sign)] + spell(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return f"{spell(left)} {_SIGNS[type(sign)]} {spell(right)}"
            case ast.BoolOp(sign, values):
                return f" {_SIGNS[type(sign)]} ".join(map(spell, values))
            case ast.Compare(left, signs, others) if all(type(sign) in _SIGNS for sign in signs):
                links = zip(signs, others, strict=True)
                return spell(left) + "".join(f"{_SIGNS[type(s)]}{spell(o)}" for s, o in links)
            case ast.IfExp(test, body, otherwise):
                return f"where({spell(test)}, {spell(body)}, {spell(otherwise)})"
            case ast.Call(ast.Name(name), [ast.Name("x")]) if name in self._variables:
                return self._value(name, at, depth)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name) as function, given, keywords):
                if isinstance(function, ast.Attribute) and not _is_library(function.value):
                    given = [function.value, *given]
                if name in _CASTS and given and "int" not in ast.unparse(given[-1]):
                    return spell(given[0])
                read = (each for each in keywords if each.arg not in UNREAD_KEYWORDS)
                named = {str(each.arg): spell(each.value) for each in read}
                return spell_call(name, list(map(spell, given)), named)
        raise InputError(
            f"A formula cannot contain {written!r}. It may use numbers, names, + - * / **, "
            "comparisons and functions."
        )

    def _value(self, name: str, at: int, depth: int) -> str:
        if name in self._parameters:
            self.numbers[name] = self._parameters[name]
            return self._parameters[name]
        places = [place for place, each in enumerate(self._statements) if each.name == name]
        earlier = [place for place in places if place < at]
        # In code, a variable keeps its meaning until the line that gives it another.
        later = [p for p in places if p > at and (p > self._loss or name not in self._variables)]
        for place in earlier[-1:] or later[:1]:
            statement = self._statements[place]
            if not statement.mentions:
                self.numbers[name] = statement.source.strip("()")
            return self._spell(statement.syntax, place, depth)
        if name in self._variables:
            self.variables_read.add(name)
            return self._bindings.get(name, name)
        if name in _CONSTANTS:
            return name
        defined = [*self._parameters, *(each.name for each in self._statements if each.name)]
        raise InputError(
            f"Unknown name {name!r}.{suggestion(name, defined)} A loss is written in the margin u, "
            "in p, or in the label y and the score f. Define any other name after it, as in "
            f"', {name} = 2' or ', {name} = u'."
        )


def _is_library(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and node.id in LIBRARIES


def _lines(text: str) -> Iterator[str]:
    """The statements: text between the separators that stand outside all brackets."""
    start = depth = 0
    for mark in _BREAK.finditer(text):
        line, rest = text[start : mark.start()], text[mark.end() :]
        if mark[0] in ("(", "[", "{", "\\begin", ")", "]", "}", "\\end"):
            depth += 1 if mark[0] in ("(", "[", "{", "\\begin") else -1
        elif (
            depth == 0 and mark[0] not in ("\\,", "\\;") and (mark[0] != "\n" or _ends(line, rest))
        ):
            yield from filter(_has_content, [line])
            start = mark.end()
    yield from filter(_has_content, [text[start:]])


def _has_content(line: str) -> bool:
    return bool(notation.name_of(line).strip())


def _ends(line: str, rest: str) -> bool:
    """Whether a line break ends the statement: a lone formula may run over several lines."""
    following = rest.strip().partition("\n")[0]
    if _DEFINITION.match(following) or following.startswith("return"):
        return True
    return bool(_DEFINITION.match(line)) and not line.rstrip().endswith(tuple("=+-*/^"))


def _definition(line: str) -> tuple[str | None, str]:
    if re.match(r"\s*(def|lambda) .*:", line):
        raise InputError("Give the body of the function, without its first line or `lambda`.")
    line = re.sub(r"^\s*return\b", "", line)
    if "\\begin" in line.partition("=")[0] or not (match := _DEFINITION.fullmatch(line)):
        return None, line
    name, sign, body = notation.name_of(match[1].removeprefix("self.")), match[2], match[3]
    if re.search(r"[-+*/^]", re.sub(r"_\w*", "", name)):
        return None, line
    return name, body if sign in (None, ":") else f"{name} {sign} ({body})"


def _syntax(text: str, names: Collection[str]) -> tuple[str, ast.expr]:
    """As code if it is code, and else as mathematics, in which a product needs no sign."""
    if notation.looks_mathematical(text):
        return read_syntax(notation.as_code(text, names))
    text = re.sub(r"\blambda\b", "lambda_", re.sub(r"""=\s*(['"])\w+\1""", "=None", text))
    with suppress(InputError):
        source, syntax = read_syntax(text)
        if not any(_is_product(node, names) for node in ast.walk(syntax)):
            return source, syntax
    is_code = re.search(r"[A-Za-z)]\.[A-Za-z]|[^\w\s.,+\-*/()<>=!^|\[\]−×·⋅≤≥²³₊]", text)
    return read_syntax(text if is_code or not text.strip() else notation.as_code(text, names))


def _is_product(node: ast.AST, names: Collection[str]) -> bool:
    """Python takes a(1 - p) and (1 - p)(1 + p) for calls, and [a] for a list."""
    match node:
        case ast.Call(ast.Name(name), given):
            is_of_x = [ast.unparse(each) for each in given] == ["x"]
            return name == "sigma" or (name in names and name not in FUNCTIONS and not is_of_x)
        case ast.Call(function):
            return not isinstance(function, ast.Attribute)
    return False
