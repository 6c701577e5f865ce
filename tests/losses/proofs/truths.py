"""One text, read twice: into the engine's expressions, and by bare Arb at far higher precision."""

import ast
import math
import operator
import random
from fractions import Fraction
from functools import cache

from flint import arb, ctx

from calibrant.losses.algebra import calculus
from calibrant.losses.algebra.expressions import PI, T, number

BITS = 1200
_OPERATORS = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.Pow: operator.pow},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Eq: operator.eq},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.NotEq: operator.ne},
}
_FUNCTIONS = {
    "abs": abs,
    "max": arb.max,
    "min": arb.min,
    "ramp": lambda x: x.max(0),
    "step": lambda x: arb(1) if x > 0 else arb(0) if x <= 0 else arb.nan(),
    "sign": lambda x: arb((x > 0) - (x < 0)),
    "sigmoid": lambda x: 1 / (1 + (-x).exp()),
    "softplus": lambda x: x.exp().log1p(),
}


def ball(value):
    if isinstance(value, Fraction):
        with ctx.workprec(BITS):
            return arb(value.numerator) / value.denominator
    return arb(value)


@cache
def _syntax(text):
    return ast.parse(text, mode="eval").body


def truth(text, at=0):
    """The value where t, or u, is `at`. It is not finite where there is none."""

    def read(node):
        match node:
            case ast.Constant(value):
                return ball(Fraction(str(value)))
            case ast.Name(name):
                return {"pi": arb.pi(), "e": arb.const_e()}.get(name, place)
            case ast.UnaryOp(_, operand):
                return -read(operand)
            case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))):
                return math.prod([read(left)] * power)
            case ast.BinOp(left, sign, right):
                return _OPERATORS[type(sign)](read(left), read(right))
            case ast.Compare(left, [sign], [right]):
                return arb(int(_OPERATORS[type(sign)](read(left), read(right))))
            case ast.Call(ast.Name("where"), [condition, chosen, otherwise]):
                return read(chosen if read(condition) == 1 else otherwise)
        name = node.func.id
        return (_FUNCTIONS.get(name) or getattr(arb, name))(*map(read, node.args))

    with ctx.workprec(BITS):
        place = ball(at)
        return read(_syntax(text))


def expression(text):
    def read(node):
        match node:
            case ast.Constant(value):
                return number(Fraction(str(value)))
            case ast.Name(name):
                return {"t": T, "pi": PI}[name]
            case ast.UnaryOp(_, operand):
                return -read(operand)
            case ast.BinOp(left, ast.Div(), right):
                return read(left) * read(right) ** -1
            case ast.BinOp(left, ast.Pow(), right):
                return read(left) ** read(right).rational
            case ast.BinOp(left, sign, right):
                return _OPERATORS[type(sign)](read(left), read(right))
            case ast.Call(ast.Name("sqrt"), [operand]):
                return read(operand) ** Fraction(1, 2)
        return getattr(calculus, node.func.id)(read(node.args[0]))

    return read(_syntax(text))


def holds(bounds, value):
    """Whether a finite true value is within the bounds, which must be exact numbers."""
    low, high = bounds[:2]
    return value.is_finite() and low.rad() == high.rad() == 0 and not (value < low or value > high)


def agrees(found, value):
    return found.is_finite() and found.overlaps(value) and found.rad() < 1e-40 * (1 + abs(value))


def sign(value):
    return (value > 0) - (value < 0)


def points_within(low, high):
    """Spread over an open interval, and crowded toward its ends."""
    if low == high:
        return [low]
    if high == math.inf:
        return [low + Fraction(step) for step in (2**-30, 1 / 8, 1, 3, 10, 40, 200)]
    shares = (2**-40, 1 / 64, 1 / 4, 1 / 2, 3 / 4, 63 / 64, 1 - 2**-40)
    return [low + (high - low) * Fraction(share) for share in shares]


_LEAVES = ["t", "t", "(t - 1)", "(2 - t)", "(t/2 + 1)", "(1/t)", "(-t)", "(3/2)", "pi", "(t*t - 2)"]
_SMOOTH = [
    *("({} + {})", "({} - {})", "({} * {})", "({} + {})", "({} - {})", "({} * {})", "(-2*{})"),
    *("{}**2", "({})**3", "(1/(1 + ({})**2))", "sqrt(1 + ({})**2)", "log(2 + ({})**2)"),
    *("exp({})", "exp(-{})", "(1/(1 + exp({})))", "log(1 + exp({}))", "(1 + exp({}))**(-3/2)"),
    *("atan({})", "erfc({})", "erf({})", "tanh({})", "sin({})", "cos({})"),
]


def random_texts(seed, count, depth=2, switches=False):
    """Seeded expressions that have a value at every t > 0."""
    generator = random.Random(seed)
    shapes = _SMOOTH + ["ramp({})", "step({})"] * 2 * switches

    def grow(levels):
        if not levels:
            return generator.choice(_LEAVES)
        parts = (grow(generator.choice([levels - 1, levels - 1, 0])) for _ in range(2))
        return f"({generator.choice(shapes).format(*parts)})"

    return [grow(depth) for _ in range(count)]
