"""For which values of a parameter is a loss calibrated?"""

import keyword
from collections.abc import Mapping
from fractions import Fraction

from calibrant.errors import InputError
from calibrant.losses.families import Family
from calibrant.losses.reading.definitions import LossInput, read_definition
from calibrant.losses.reading.notation import name_of
from calibrant.losses.wording import Number, read_number
from calibrant.sections.loss.family import LossFamily, find_family
from calibrant.sections.loss.result import LossName

# A share of the range at which a parameter is unlikely to have a special value.
_UNREMARKABLE = Fraction(618, 1000)


def analyze_family(
    loss: str,
    parameter: str,
    low: Number,
    high: Number,
    *,
    negative: LossInput | None = None,
    parameters: Mapping[str, Number] | None = None,
) -> LossFamily:
    """Divide a parameter's range into parts proved calibrated, proved not, and undecided.

    loss: a formula with the parameter in it, or a catalogue name that has it.
    parameter: its name.
    low, high: the ends of its range.
    negative: what the label -1 pays, if `loss` is only what the label +1 pays.
    parameters: a number for each other name in the loss.

    >>> family = analyze_family("exp(-u) + k*abs(u)", "k", 0, 2)
    >>> family.verdict_at(0), family.verdict_at(0.5)
    ('calibrated', 'not_calibrated')
    """
    if not isinstance(loss, str):
        raise InputError("A family is a formula or a catalogue name, with its parameter in it.")
    name = name_of(str(parameter)[:100])
    if name == "u" or not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise InputError(f"The parameter must be a name other than u; got {parameter!r:.60}.")
    start, stop = read_number("low", low), read_number("high", high)
    if start >= stop:
        raise InputError(f"low must be below high; got {low} and {high}.")
    definition = read_definition(
        loss, negative, parameters, name, start + (stop - start) * _UNREMARKABLE
    )
    family = Family(str(definition.formula), definition.negative, name)
    return find_family(LossName.of(definition), family, start, stop)
