"""Read a plain formula into a tree. Only listed syntax is accepted, and nothing is evaluated."""

import ast
import re
from collections.abc import Mapping
from difflib import get_close_matches
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from calibrant.errors import InputError

MAX_LENGTH = 2000
MAX_DEPTH = 60
MAX_DIGITS = 40
MAX_DECIMAL_EXPONENT = 40

UNARY_FUNCTIONS = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "sigmoid", "softplus"),
    *("tanh", "sinh", "cosh", "atan", "erf", "erfc", "sin", "cos", "abs", "sign", "relu"),
)
_ARITY = dict.fromkeys(UNARY_FUNCTIONS, 1) | {"max": 2, "min": 2, "pow": 2, "clip": 3, "where": 3}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "pow"}
_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_SPELLINGS = str.maketrans({"^": "**", "−": "-", "×": "*", "≤": "<=", "≥": ">=", "π": "pi"})
_STRAY_CHARACTER = re.compile(r"[^\w .,+\-*/()<>=!&|~]", re.ASCII)
_NUMBER_THEN_LETTER = re.compile(r"(?<!\w)(\d++\.?+\d*+|\.\d++)([eE][+-]?\d++)?+[A-Za-z_]")


class Node(NamedTuple):
    """An operation on operands. A condition has the value 1 where it holds, and 0 elsewhere."""

    operation: str
    operands: tuple["Node", ...] = ()
    value: Fraction = Fraction(0)
    is_condition: bool = False


def literal(value: Fraction | int) -> Node:
    return Node("number", value=Fraction(value))


def parse(formula: str, parameters: Mapping[str, Node] | None = None) -> Node:
    source, syntax = read_syntax(formula)
    return _Reader(source, parameters or {}).read(syntax, 0)


def require_short(formula: str) -> None:
    if len(formula) > MAX_LENGTH:
        raise InputError(
            f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}."
        )


def read_syntax(formula: str) -> tuple[str, ast.expr]:
    """The tidied text, and Python's syntax tree of it."""
    require_short(formula)
    source = " ".join(formula.translate(_SPELLINGS).split())
    if not source:
        raise InputError("The loss is empty. Give a name such as hinge, or a formula in u.")
    if stray := _STRAY_CHARACTER.search(source):
        raise InputError(f"A formula cannot contain the character {stray[0]!r}.")
    if joined := _NUMBER_THEN_LETTER.search(source):
        raise InputError(f"Cannot read {joined[0]!r}. Use plain decimals, and * to multiply: 2*u.")
    return source, syntax_of(source)


def syntax_of(source: str) -> ast.expr:
    try:
        return ast.parse(source, mode="eval").body
    except SyntaxError as error:
        reason = error.msg.split(". ")[0]
        raise InputError(f"Cannot read the formula {source!r}: {reason}.") from None
    except RecursionError, MemoryError:
        raise too_deep() from None


def exact_decimal(text: str) -> Fraction:
    digits, _, exponent = text.lower().partition("e")
    if (
        len(digits) > MAX_DIGITS
        or len(exponent) > 9
        or abs(int(exponent or 0)) > MAX_DECIMAL_EXPONENT
    ):
        raise InputError(
            f"The number {text[:50]} is past the limit of {MAX_DIGITS} digits and exponents "
            f"within ±{MAX_DECIMAL_EXPONENT}."
        )
    return Fraction(text)


def suggestion(word: str, choices: list[str]) -> str:
    close = get_close_matches(word, choices, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def too_deep() -> InputError:
    return InputError(f"The formula is nested more than {MAX_DEPTH} levels deep.")


def _both(left: Node, right: Node) -> Node:
    return Node("where", (left, right, literal(0)), is_condition=True)


def _either(left: Node, right: Node) -> Node:
    return Node("where", (left, literal(1), right), is_condition=True)


class _Reader:
    def __init__(self, source: str, parameters: Mapping[str, Node]) -> None:
        self._parameters = parameters
        self._source = source

    def read(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise too_deep()

        def parts(*nodes: ast.expr) -> tuple[Node, ...]:
            # A long list of operands becomes a chain, which is as deep as the list is long.
            return tuple(self.read(part, depth + max(1, len(nodes) - 2)) for part in nodes)

        match node:
            case ast.Constant(value) if type(value) in (int, float):
                return literal(exact_decimal(self._text(node)))
            case ast.Name(name) if name in self._parameters:
                return self._parameters[name]
            case ast.Name("u" | "pi" | "e" as name):
                return Node(name)
            case ast.UnaryOp(ast.UAdd(), operand):
                return parts(operand)[0]
            case ast.UnaryOp(ast.USub(), operand):
                return Node("-", (literal(0), *parts(operand)))
            case ast.UnaryOp(_, operand):
                return Node("-", (literal(1), *_conditions(parts(operand))), is_condition=True)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return Node(_OPERATORS[type(operator)], parts(left, right))
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as operator, right):
                join = _both if isinstance(operator, ast.BitAnd) else _either
                return join(*_conditions(parts(left, right)))
            case ast.BoolOp(connective, values):
                join = _both if isinstance(connective, ast.And) else _either
                return reduce(join, _conditions(parts(*values)))
            case ast.Compare(left, signs, others) if all(type(s) in _COMPARISONS for s in signs):
                sides = parts(left, *others)
                links = (
                    Node(_COMPARISONS[type(sign)], sides[index : index + 2], is_condition=True)
                    for index, sign in enumerate(signs)
                )
                return reduce(_both, links)
            case ast.IfExp(test, body, otherwise):
                return _call("where", parts(test, body, otherwise))
            case ast.Call(ast.Name(name), args, []) if name in _ARITY:
                return _call(name, parts(*args))
        raise InputError(
            f"A formula cannot contain {self._text(node)!r}. It may use numbers, u, + - * / **, "
            f"comparisons, and the functions {', '.join(_ARITY)}."
        )

    def _text(self, node: ast.expr) -> str:
        return self._source[node.col_offset : node.end_col_offset]


def _conditions(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    if not all(node.is_condition for node in nodes):
        raise InputError("A condition must be a comparison, such as u < 1 or (u > 0) & (u < 1).")
    return nodes


def _call(name: str, operands: tuple[Node, ...]) -> Node:
    if name in ("max", "min") and len(operands) > 2:
        return reduce(lambda left, right: Node(name, (left, right)), operands)
    if len(operands) != _ARITY[name]:
        wanted = f"{_ARITY[name]} argument{'s' * (_ARITY[name] > 1)}"
        raise InputError(f"{name} takes {wanted}; got {len(operands)}.")
    match name:
        case "where":
            _conditions(operands[:1])
        case "relu":
            return Node("max", (*operands, literal(0)))
        case "clip":
            return Node("min", (Node("max", operands[:2]), operands[2]))
        case "sqrt":
            return Node("pow", (*operands, literal(Fraction(1, 2))))
        case "log1p":
            return Node("log", (Node("+", (*operands, literal(1))),))
        case "log2" | "log10":
            return Node("/", (Node("log", operands), Node("log", (literal(int(name[3:])),))))
    return Node(name, operands)
