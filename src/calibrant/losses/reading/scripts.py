"""A formula with its definitions, such as "pt = sigmoid(u); -(1 - pt)**g*log(pt), g = 2"."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses import formulas
from calibrant.losses.formulas import (
    MAX_DEPTH,
    MAX_LENGTH,
    require_short,
    suggestion,
    too_deep,
)
from calibrant.losses.reading import notation
from calibrant.losses.reading.functions import (
    LIBRARIES,
    UNREAD_KEYWORDS,
    Target,
    spell_call,
    target_of,
)
from calibrant.losses.reading.statements import lines_of, syntax_of

_SIGNS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.And: "and", ast.Or: "or"},
    **{ast.USub: "-", ast.UAdd: "+", ast.Not: "not ", ast.Invert: "not "},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
_CASTS = ("cast", "astype", "to", "type_as")
_WHOLE_TYPES = re.compile(r"int|long|short|bool")
_CONSTANTS = ("pi", "e")
_POOLED = {"mean": "mean", "reduce_mean": "mean", "sum": "sum", "reduce_sum": "sum"}
_POOLING = r"\b(?:mean|sum)\("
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
    """`variables` are the names that need no definition; `parameters` overrule numbers here."""

    def __init__(
        self, text: str, parameters: Mapping[str, str], variables: Collection[str]
    ) -> None:
        require_short(text)
        notation.refuse_escapes(text)
        self._parameters = parameters
        lines = lines_of(text)
        defined = {*parameters, *(line.name for line in lines if line.name)}
        # In "φ(t) = ...", t is the model's output.
        self.arguments = {notation.without_index(name) for line in lines for name in line.arguments}
        self.own_variables = self.arguments - {*variables, *defined}
        self._settings = set(re.findall(r"\bself\.(\w+)", text))
        self._variables = {*variables, *self.own_variables}
        self._names = self._variables | defined
        self._statements = [_Statement(n, *syntax_of(body, self._names)) for n, body, _ in lines]
        self._loss = self._find_loss()
        self.numbers: dict[str, str] = {}
        self.variables_read: set[str] = set()
        self.targets: list[Target] = []  # of the latest spelling
        self._bindings: Mapping[str, str] = {}

    def spelled(self, bindings: Mapping[str, str]) -> str:
        """The loss in one formula, with each variable replaced by its binding."""
        self._bindings, self.targets = bindings, []
        formula = self._spell(self._statements[self._loss].syntax, self._loss, 0)
        if not bindings and re.search(_POOLING, formula):
            _require_one_row(formulas.syntax_of(formula), self._variables)
        return re.sub(_POOLING, "(", formula)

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
            case ast.Constant(bool(truth)):
                return str(int(truth))
            case ast.Name(name):
                return self._value(name, at, depth)
            case ast.Attribute(ast.Name("self"), name):
                return self._value(name, at, depth, is_setting=True)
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
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
                return self._call(name, node, written, spell)
        raise InputError(
            f"A formula cannot contain {written!r}. It may use numbers, names, + - * / **, "
            "comparisons and functions."
        )

    def _call(
        self, name: str, call: ast.Call, written: str, spell: Callable[[ast.expr], str]
    ) -> str:
        given, keywords = call.args, {str(each.arg): each.value for each in call.keywords}
        if isinstance(call.func, ast.Attribute):
            given = given if _is_library(call.func.value) else [call.func.value, *given]
            if name in ("max", "min") and re.search(r"\( *\)$|[(,] *-?\d+ *\)$", written):
                raise InputError(f"{written!r} is taken along an axis. Use {name}imum or clamp.")
        if name in _CASTS and given:
            types = (ast.unparse(each) for each in (*given[1:], *keywords.values()))
            if any(map(_WHOLE_TYPES.search, types)):
                raise InputError(f"Cannot read {written!r}: only a cast to floats is read.")
            return spell(given[0])
        if name in _POOLED and given:
            return f"{_POOLED[name]}({spell(given[0])})"
        operands = list(map(spell, given))
        named = {key: spell(each) for key, each in keywords.items() if key not in UNREAD_KEYWORDS}
        formula = spell_call(name, operands, named)
        if target := target_of(name, operands, named):
            self.targets.append(target)
        reduction = ast.unparse(keywords.get("reduction", ast.Constant(None)))
        return f"{reduction}({formula})" if reduction in _POOLED.values() else formula

    def _value(self, name: str, at: int, depth: int, is_setting: bool = False) -> str:
        """A setting, such as `self.gamma`, is a number that no line of code changes."""
        name = name if name in self._names else notation.without_index(name)
        places = [place for place, each in enumerate(self._statements) if each.name == name]
        numbers = [p for p in places if not self._statements[p].mentions & self._names]
        # Beside self.p, p is still the probability.
        is_shadowed = name in self._settings and name in self._variables and not is_setting
        if is_shadowed:
            places = [place for place in places if place not in numbers]
        elif name in self._parameters:
            places = [] if is_setting else [p for p in places if p < at and p not in numbers]
        elif is_setting:
            places = numbers
        earlier = [place for place in places if place < at]
        # In code, a variable keeps its meaning until the line that gives it another.
        later = [p for p in places if p > at and (p > self._loss or name not in self._variables)]
        for place in earlier[-1:] or later[:1]:
            if place in numbers:
                self.numbers[name] = self._statements[place].source.strip()
            return self._spell(self._statements[place].syntax, place, depth)
        if name in self._parameters and not is_shadowed:
            self.numbers[name] = self._parameters[name]
            return self._parameters[name]
        if name in self._variables and not is_setting:
            self.variables_read.add(name)
            return self._bindings.get(name, name)
        if name in _CONSTANTS:
            return name
        raise InputError(
            f"Unknown name {name!r}.{suggestion(name, sorted(self._names - self._variables))} "
            f"Define it after the loss: ', {name} = 2' for a number, ', {name} = z' for the score, "
            f"', {name} = p' for its sigmoid, or ', {name} = y' for the label."
        )


def _require_one_row(formula: ast.expr, variables: Collection[str]) -> None:
    """A mean or a sum over the rows can be passed over only where the loss is linear in it."""

    def pooling(node: ast.expr) -> set[str]:
        """How its variables are pooled: by "mean" or "sum", or by "row" where they are not."""
        match node:
            case ast.Name(name):
                return {"row"} if name in variables else set()
            case ast.Call(ast.Name("mean" | "sum" as name), [inner]):
                return {name} if pooling(inner) else set()
        parts = [pooling(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        kinds: set[str] = set().union(*parts)
        match node:
            case ast.UnaryOp() | ast.BinOp(_, ast.Add() | ast.Sub()):
                is_linear = True
            case ast.BinOp(_, ast.Mult() | ast.Div() as sign):
                is_linear = not parts[1] or (not parts[0] and isinstance(sign, ast.Mult))
            case _:
                is_linear = False
        if len(kinds) > 1 or (kinds - {"row"} and not is_linear):
            raise InputError(
                "This loss mixes the rows of a batch, as Dice loss does, so no row has a loss of "
                "its own to analyse."
            )
        return kinds

    pooling(formula)


def _is_library(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and node.id in LIBRARIES
