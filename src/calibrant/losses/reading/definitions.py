"""What the user gave as a loss: a catalogue name, a formula or a function."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from calibrant.errors import InputError
from calibrant.losses.algebra.enclosures import ball_of
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.formulas import literal, parse
from calibrant.losses.loss import are_one_function, rigorous
from calibrant.losses.pieces import value_of
from calibrant.losses.reading import catalogue
from calibrant.losses.reading.notation import name_of
from calibrant.losses.reading.tracing import trace
from calibrant.losses.reading.trials import MARGINS, Trials
from calibrant.losses.reading.variables import Label, Reading, read
from calibrant.losses.wording import Number, read_number

LossInput = str | Callable[[Any], Any]


class Definition(NamedTuple):
    """`formula` is None for a function that could not be traced.

    `negative` is the loss of the label -1 at its own margin, if that differs from `formula`.
    """

    name: str | None
    formula: str | None
    negative: str | None = None
    reading: tuple[str, ...] = ()
    function: Callable[[Any], Any] | None = None

    @property
    def title(self) -> str:
        return self.name or self.written

    @property
    def written(self) -> str:
        if self.negative:
            return f"φ₊(u) = {self.formula} and φ₋(u) = {self.negative}"
        return f"φ(u) = {self.formula}"


def read_definition(
    loss: LossInput,
    negative: LossInput | None = None,
    parameters: Mapping[str, Number] | None = None,
    varied: str | None = None,
    typical: Fraction = Fraction(1),
) -> Definition:
    """The parameter that is `varied` stays a name. Readings are tried at its `typical` value."""
    trials = Trials({varied: literal(typical)} if varied else {})
    values = _values(parameters or {}) | ({varied: varied} if varied else {})
    if negative is None:
        parts = [_read_part(loss, values, None, trials)]
    else:
        parts = [_read_part(loss, values, 1, trials), _read_part(negative, values, -1, trials)]
    readings = [reading for _, reading in parts if reading]
    numbers = {key: value for reading in readings for key, value in reading.numbers.items()}
    if unused := [key for key in values if key not in numbers]:
        raise InputError(f"The loss has no parameter named {unused[0]}.")
    name = parts[0][0] if negative is None else None
    function = None if isinstance(loss, str) else loss
    if not readings and negative is None:
        return Definition(name, None, function=function)
    if len(readings) < len(parts):
        raise InputError("A partial loss could not be traced into a formula. Give it as one.")
    said = [meaning for reading in readings for meaning in reading.meanings]
    for reading in readings if name is None else []:
        said += [f"{key} = {value}" for key, value in reading.numbers.items() if key != varied]
    formula = readings[0].formula
    other = readings[-1].negative or readings[-1].formula
    if _are_equal(formula, other, varied):
        return Definition(name, formula, None, tuple(dict.fromkeys(said)), function)
    return Definition(name, formula, other, tuple(dict.fromkeys(said)), function)


def _values(parameters: Mapping[str, Number]) -> dict[str, str]:
    if not isinstance(parameters, Mapping):
        raise InputError("parameters must map each name to a number, as {'gamma': 2} does.")
    for name, value in parameters.items():
        read_number(str(name), value)
    return {name_of(str(name)): str(value).strip() for name, value in parameters.items()}


def _read_part(
    loss: LossInput, values: Mapping[str, str], label: Label, trials: Trials
) -> tuple[str | None, Reading | None]:
    if isinstance(loss, str):
        if entry := catalogue.look_up(loss, values, next(iter(trials.parameters), None)):
            if entry.negative and label:
                raise InputError("A partial loss takes no class weight. Multiply its formula.")
            return entry.name, Reading(entry.formula, entry.negative, (), entry.numbers)
        try:
            reading = read(loss, values, label, trials)
        except InputError:
            catalogue.refuse_unknown_name(loss)
            raise
        return None, reading
    if not callable(loss):
        raise InputError(
            "A loss is a name such as 'hinge', a formula in u, or a function of the margin; "
            f"got {type(loss).__name__}."
        )
    name = str(getattr(loss, "__name__", type(loss).__name__)).strip("<>")
    formula = trace(loss)
    return name, Reading(formula) if formula and _agrees(formula, loss) else None


def _are_equal(first: str, second: str, varied: str | None) -> bool:
    """Over a whole range of a parameter, only the same formula is known to be the same loss."""
    if first == second or varied:
        return first == second
    try:
        with rigorous():
            return are_one_function(parse(first), parse(second))
    except InputError:
        return False


def call(function: Callable[[Any], Any], margin: float) -> float:
    """The function's value: infinite where it overflows, and NaN where it has none."""
    try:
        with np.errstate(all="ignore"):
            value = np.asarray(function(np.float64(margin))).item()
        return math.nan if isinstance(value, complex) else float(value)
    except OverflowError:
        return math.inf
    except ArithmeticError, ValueError:
        return math.nan
    except Exception as error:
        raise InputError(
            f"The loss must take one number and return one; at u = {margin:g} it raised {error!r}."
        ) from error


def _agrees(formula: str, function: Callable[[Any], Any]) -> bool:
    """A function that treats symbols and numbers differently must not get the formula's proof."""
    try:
        tree = parse(formula)
    except InputError:
        return False
    for margin in (Fraction(0), *MARGINS[:-2]):
        if math.isfinite(expected := call(function, float(margin))):
            with rigorous():
                traced = float(ball_of(value_of(tree, margin, Budget())))
            if not math.isclose(traced, expected, rel_tol=1e-6, abs_tol=1e-9):
                return False
    return True
