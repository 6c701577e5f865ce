"""Write a formula briefly: without idle brackets, and with ones and zeros worked out."""

import ast

from calibrant.losses.formulas import syntax_of

_COMPARED = {
    ast.Eq: (0,),
    ast.NotEq: (-1, 1),
    ast.Lt: (-1,),
    ast.LtE: (-1, 0),
    ast.Gt: (1,),
    ast.GtE: (0, 1),
}


def tidied(formula: str) -> str:
    text = ast.unparse(_Tidier(formula).visit(syntax_of(formula)))
    return text.replace(" ** ", "**").replace(" * ", "*").replace(" / ", "/")


def _whole(node: ast.expr) -> int | None:
    match node:
        case ast.Name(text) if text.removesuffix(".0").removesuffix(".").isdigit():
            return int(text.partition(".")[0])
        case ast.UnaryOp(ast.USub(), operand) if (value := _whole(operand)) is not None:
            return -value
    return None


def _number(value: int) -> ast.expr:
    return ast.Name(str(value)) if value >= 0 else ast.UnaryOp(ast.USub(), _number(-value))


def _negated(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            return operand
        case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
            return ast.BinOp(_negated(left), sign, right)
    return node if _whole(node) == 0 else ast.UnaryOp(ast.USub(), node)


def _is_negated(node: ast.expr) -> bool:
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        node = node.left
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


class _Tidier(ast.NodeTransformer):
    def __init__(self, source: str) -> None:
        self._source = source

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Constant):
            # As a name, a number keeps the digits that it was written with.
            return ast.Name(self._source[node.col_offset : node.end_col_offset])
        match node := self.generic_visit(node):
            case ast.UnaryOp(ast.USub(), operand):
                return _negated(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return operand
            case ast.BinOp():
                return _arithmetic(node)
            case ast.Call(ast.Name("where"), [ast.Compare(left, [sign], [right]), yes, no]):
                first, second = _whole(left), _whole(right)
                if first is not None and second is not None:
                    return (
                        yes if (first > second) - (first < second) in _COMPARED[type(sign)] else no
                    )
            case ast.Call(ast.Name("exp"), [operand]) if _whole(operand) == 0:
                return _number(1)
        return node


def _arithmetic(node: ast.BinOp) -> ast.expr:
    left, right = node.left, node.right
    match _whole(left), node.op, _whole(right):
        case int(first), ast.Add() | ast.Sub(), int(second):
            return _number(first + second if isinstance(node.op, ast.Add) else first - second)
        case (0, ast.Mult(), _) | (_, ast.Mult(), 0):
            return _number(0)
        case (_, ast.Add() | ast.Sub(), 0) | (_, ast.Mult() | ast.Div() | ast.Pow(), 1):
            return left
        case (0, ast.Add(), _) | (1, ast.Mult(), _):
            return right
        case (0, ast.Sub(), _) | (-1, ast.Mult(), _):
            return _negated(right)
        case _, ast.Mult(), -1:
            return _negated(left)
    match node.op, right:
        case ast.Sub(), ast.Call(ast.Name("sigmoid") as sigmoid, [operand]) if _whole(left) == 1:
            return ast.Call(sigmoid, [_negated(operand)], [])
        case ast.Add() | ast.Sub(), _ if _is_negated(right):
            return ast.BinOp(
                left, ast.Sub() if isinstance(node.op, ast.Add) else ast.Add(), _negated(right)
            )
        case ast.Mult(), ast.UnaryOp(ast.USub(), operand):
            return ast.BinOp(_negated(left), node.op, operand)
    return node
