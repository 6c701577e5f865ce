"""Random non-negative formulas, and NumPy's own reading of any formula as a reference."""

import ast
import operator

import numpy as np
from hypothesis import strategies as st
from scipy import special

_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "log", "log2", "sqrt", "tanh", "cosh", "sin")},
    **{"abs": np.abs, "sign": np.sign, "clip": np.clip, "where": np.where, "atan": np.arctan},
    **{"max": np.maximum, "min": np.minimum, "erf": special.erf, "erfc": special.erfc},
    "sigmoid": special.expit,
}
_OPERATORS = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Eq: operator.eq},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge},
}


def sample(formula, u):
    def read(node):
        match node:
            case ast.Constant(value):
                return float(value)
            case ast.Name(name):
                return {"u": u, "pi": np.pi}[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -read(operand)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return _OPERATORS[type(sign)](read(left), read(right))
        return _FUNCTIONS[node.func.id](*map(read, node.args))

    with np.errstate(all="ignore"):
        return read(ast.parse(formula, mode="eval").body) + 0 * u


def _filled(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


_SIZES = st.sampled_from(["1", "2", "0.5", "3", "0.25"])
_SHIFTS = st.sampled_from(["0", "1", "-1", "0.5", "2", "-2.5"])
_LINES = _filled(["({1} - {0}*u)", "({1} - {0}*u)", "({1} + {0}*u)"], _SIZES, _SHIFTS)
_SHAPES = [
    *("max(0, {})", "{}**2", "abs({})", "exp({})", "log(1 + exp({}))", "(1 + tanh({}))"),
    *("sigmoid({})", "1/(1 + {}**2)", "sqrt(1 + {}**2)", "where({} > 0, 1, 0)", "erfc(-{})"),
    *("exp(-{}**2)", "(2 + atan({}))"),
]
_JOINS = ["({} + {})", "({} * {})", "min({}, {})", "max({}, {})", "where(u < {2}, {0}, {1})"]

formulas = st.recursive(
    _filled(_SHAPES, _LINES) | _SIZES,
    lambda inner: _filled(_JOINS, inner, inner, _SHIFTS),
    max_leaves=3,
)
