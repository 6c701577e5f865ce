"""A formula in a dozen primitive operations, with equal parts shared."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from calibrant.losses.formulas import Node, parse

_DERIVED = {
    "e": "exp(1)",
    "expm1": "exp(a) - 1",
    "sigmoid": "1/(1 + exp(-a))",
    "softplus": "log(1 + exp(a))",
    "sinh": "(exp(a) - exp(-a))/2",
    "cosh": "(exp(a) + exp(-a))/2",
    "tanh": "1 - 2/(1 + exp(2*a))",
    "erf": "1 - erfc(a)",
    "abs": "max(max(a, -a), 0)",
    "min": "-max(-a, -b)",
    "sign": "(a > 0) - (0 > a)",
    "<": "b > a",
    "<=": "1 - (a > b)",
    ">=": "1 - (b > a)",
    "==": "1 - (a > b) - (b > a)",
    "!=": "(a > b) + (b > a)",
}
_TREES = {name: parse(text, {"a": Node("a"), "b": Node("b")}) for name, text in _DERIVED.items()}


@dataclass(frozen=True, eq=False)
class Gate:
    """A "number" and a "power" have a `value`. A "range" is any number between its operands."""

    operation: str
    operands: tuple[Gate, ...] = ()
    value: Fraction = Fraction(0)


class Circuit:
    def __init__(self, tree: Node) -> None:
        self._gates: dict[tuple[str, tuple[Gate, ...], Fraction], Gate] = {}
        self._lowered: dict[int, Gate] = {}
        self.output = self._lower(tree, {})
        self.size = len(self._gates)

    def _lower(self, node: Node, arguments: Mapping[str, Gate]) -> Gate:
        if node.operation in arguments:
            return arguments[node.operation]
        if arguments or id(node) not in self._lowered:
            operands = [self._lower(operand, arguments) for operand in node.operands]
            self._lowered[id(node)] = self._combined(node, *operands)
        return self._lowered[id(node)]

    def _combined(self, node: Node, *operands: Gate) -> Gate:
        match node.operation, operands:
            case name, _ if name in _TREES:
                return self._lower(_TREES[name], dict(zip("ab", operands, strict=False)))
            case "-" | ">" as name, (a, b):
                difference = self._gate("+", a, self._gate("*", self._number(Fraction(-1)), b))
                return difference if name == "-" else self._gate("positive", difference)
            case "/", (a, b) if b.operation == "number" and b.value:
                return self._gate("*", a, self._number(1 / b.value))
            case "/", (a, b):
                return self._gate("*", a, self._gate("power", b, value=Fraction(-1)))
            case "pow", (a, b) if b.operation == "number":
                return self._gate("power", a, value=b.value)
        return self._gate(node.operation, *operands, value=node.value)

    def _number(self, value: Fraction) -> Gate:
        return self._gate("number", value=value)

    def _gate(self, operation: str, *operands: Gate, value: Fraction = Fraction(0)) -> Gate:
        if operation in ("+", "*") and all(each.operation == "number" for each in operands):
            a, b = (each.value for each in operands)
            return self._number(a + b if operation == "+" else a * b)
        key = operation, operands, value
        return self._gates.setdefault(key, Gate(*key))
