"""Turn a Python function of the margin into a formula, by calling it on a symbol.

Arithmetic, NumPy and `math` functions are recorded. Where the function branches on a comparison,
as `if` and the built-in `max` do, it is called again for the other branch.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from numbers import Real
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from calibrant.losses.formulas import MAX_LENGTH
from calibrant.losses.reading.functions import FUNCTIONS, spell_call
from calibrant.losses.reading.tidying import tidied

_MAX_BRANCHINGS = 40
_NAMED_CONSTANTS = {math.pi: "pi", math.e: "e", math.log(2): "log(2)", math.sqrt(2): "sqrt(2)"}


class _UntraceableError(Exception):
    pass


def trace(function: Callable[[Any], Any]) -> str | None:
    """The function as a formula, or None if it does something that cannot be recorded."""
    try:
        return tidied(_explore(_with_traceable_math(function), {}, iter(range(_MAX_BRANCHINGS))))
    except Exception:  # the function is the caller's own, and may fail on a symbol in any way
        return None


def _explore(
    function: Callable[[Any], Any], decided: dict[str, bool], allowance: Iterator[int]
) -> str:
    """The formula under the answers in `decided`, and under both answers to what comes next."""
    answers = dict(decided)
    text = _spell(function(_Symbol("u", answers)))
    met = [condition for condition in answers if condition not in decided]
    for index in reversed(range(len(met))):
        next(allowance)
        path = decided | dict.fromkeys(met[:index], True) | {met[index]: False}
        text = f"where({met[index]}, {text}, {_explore(function, path, allowance)})"
    return text


def _spell(value: object) -> str:
    if isinstance(value, _Symbol):
        return value.text
    if value is None:
        return "None"
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return _spell(value.item())
    if not isinstance(value, Real) or not math.isfinite(number := float(value)):
        raise _UntraceableError
    if number in _NAMED_CONSTANTS:
        return _NAMED_CONSTANTS[number]
    simple = Fraction(number).limit_denominator(10_000)
    text = repr(number).removesuffix(".0")
    if float(simple) == number and simple != Fraction(text):
        return f"({simple})"
    return f"({text})" if number < 0 else text


def _record(name: str, *operands: object) -> _Symbol:
    symbol = next(operand for operand in operands if isinstance(operand, _Symbol))
    text = f"({spell_call(name, list(map(_spell, operands)), {})})"
    if len(text) > 2 * MAX_LENGTH:
        raise _UntraceableError
    return _Symbol(text, symbol.answers)


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: object) -> _Symbol:
        return _record(name, *(operands[::-1] if reflected else operands))

    return method


class _Symbol:
    def __init__(self, text: str, answers: dict[str, bool]) -> None:
        self.text = text
        self.answers = answers

    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", True)
    __pow__, __rpow__ = _method("power"), _method("power", True)
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__, __ne__ = _method("equal"), _method("not_equal")
    __and__, __or__, __invert__ = _method("logical_and"), _method("logical_or"), _method("invert")
    __neg__, __pos__, __abs__ = _method("negative"), _method("positive"), _method("abs")

    def __bool__(self) -> bool:
        if len(self.answers) > _MAX_BRANCHINGS:
            raise _UntraceableError
        return self.answers.setdefault(self.text, True)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object) -> _Symbol:
        if method != "__call__":
            raise _UntraceableError
        return _record(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> _Symbol:
        if options:
            raise _UntraceableError
        return _record(function.__name__, *inputs)


def _math_function(name: str, *operands: object) -> object:
    if any(isinstance(operand, _Symbol) for operand in operands):
        return _record(name, *operands)
    return getattr(math, name)(*operands)


def _with_traceable_math(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A copy of the function that sees stand-ins for `math`, whose own functions demand floats."""
    if not isinstance(function, FunctionType):
        return function
    names = [name for name in FUNCTIONS if hasattr(math, name)]
    stand_ins: dict[int, object] = {id(getattr(math, n)): partial(_math_function, n) for n in names}
    stand_ins[id(math)] = SimpleNamespace(
        **{name: stand_ins.get(id(value), value) for name, value in vars(math).items()}
    )
    scope = {name: stand_ins.get(id(value), value) for name, value in function.__globals__.items()}
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
