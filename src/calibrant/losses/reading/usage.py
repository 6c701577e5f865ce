"""How a formula uses the label y, the output f, the probability p and the margin u."""

import ast

from calibrant.losses.formulas import syntax_of

_COMPARED_WITH = {0: {"y == 0", "y != 0"}, -1: {"y == -1", "y != -1", "y < 0"}}
_BESIDE_A_ZERO = {"1 - y", "y - 1"}
_SQUASHED = {"sigmoid(f)", "sigmoid(-f)", "softplus(f)", "softplus(-f)"}


class Usage:
    def __init__(self, formula: str) -> None:
        self._nodes = list(ast.walk(syntax_of(formula)))
        self._parts = {ast.unparse(node) for node in self._nodes}

    def multiplies_label_by(self, name: str) -> bool:
        return any({"y", name} <= _factors(node) for node in self._nodes)

    @property
    def named_codes(self) -> set[int]:
        """The labels of the negatives that y is compared with."""
        return {code for code, tests in _COMPARED_WITH.items() if tests & self._parts}

    @property
    def pairs_label_with_probability(self) -> bool:
        return self.multiplies_label_by("p") or bool({"y - p", "p - y"} & self._parts)

    @property
    def hinted_codes(self) -> set[int]:
        is_zero = bool(_BESIDE_A_ZERO & self._parts) or self.pairs_label_with_probability
        hints = {0: is_zero, -1: self.multiplies_label_by("f")}
        return {code for code, is_hinted in hints.items() if is_hinted}

    @property
    def squashes_output(self) -> bool:
        return bool(_SQUASHED & self._parts)

    @property
    def takes_log_of_output(self) -> bool:
        """Under a clip just above zero, which hides that a score has no logarithm."""
        return any(
            _is_output(node.args[0]) and any(map(_is_tiny, ast.walk(node)))
            for node in self._nodes
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "log"
        )


def _factors(node: ast.AST) -> set[str]:
    match node:
        case ast.Name(name):
            return {name}
        case ast.UnaryOp(ast.USub(), operand):
            return _factors(operand)
        case ast.BinOp(left, ast.Mult(), right):
            return _factors(left) | _factors(right)
    return set()


def _is_tiny(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float) and 0 < node.value < 0.1


def _is_output(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("clip" | "max" | "min"), operands):
            return any(map(_is_output, operands))
    return ast.unparse(node) == "f"
