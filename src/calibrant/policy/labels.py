"""What a label says, however it is spelled or stored."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

NO_VALUE = r"|na|n/a|#n/a|<na>|[+-]?nan|null|\\n|\."
# 1,234 or 1.234: a fraction in one country and a thousand in another.
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?"
# "NA" is North America and "Nan" a province, so only these stand for no name.
NO_NAME = ("", "nan", "NaN")
TRUTH = {"true": True, "false": False}
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_ROUND_NUMBER = re.compile(r"[1-9](\.\d{1,9})?e\+(0\d|1[0-4])")  # R writes the id 100000 as 1e+05
# In text without any of these, `spell` finds nothing to change, and `fold` only capitals.
RESPELLED = r"[^!-~]|\.0+$|e\+|^(true|false|nan|)$"
_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")


def fold(text: str) -> str:
    """What is left of a name without its letter case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spell(label: Hashable) -> str:
    """One spelling for a label, whether it was stored as text, an integer, a float or a truth."""
    if isinstance(label, np.datetime64):
        return str(np.datetime_as_string(label, unit="auto"))
    text = str(label).strip()
    if text.endswith("0") and (whole := _WHOLE_NUMBER.fullmatch(text)):
        return whole[1]
    if "e+" in text and _ROUND_NUMBER.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return text.capitalize() if len(text) in (4, 5) and text.lower() in TRUTH else text


def meaning(label: Hashable) -> Hashable:
    """What a label says, so that 1, "1", "1,0" and "TRUE" agree, and so do "Late" and "late"."""
    if isinstance(label, bytes):
        label = label.decode(errors="backslashreplace")
    if not isinstance(label, str):
        return label
    text = fold(label).replace("−", "-")
    # 1,000 is the label 1 written to three places, but 1,234 has no one meaning.
    is_doubtful = "," in text and re.fullmatch(EITHER_WAY, text) and not text.endswith("000")
    if is_doubtful or not _PLAIN_NUMBER.fullmatch(text):
        return TRUTH.get(text, text)
    if text.lstrip("+-").isdigit():
        return int(text)
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


def plain_label(label: Hashable) -> Hashable:
    """The number or truth that a label spells in the usual way, or else its text."""
    said = meaning(label)
    if isinstance(said, float) and said.is_integer():
        return int(said)
    return said if spell(said) == spell(label) else spell(label)


def places_of(
    labels: Iterable[Hashable],
    among: Sequence[Hashable],
    key: Callable[[Hashable], Hashable] = meaning,
) -> list[int | None]:
    """Where each label is: under its own spelling, or else under the only one with its `key`."""
    keys = [key(other) for other in among]
    times = Counter(keys)
    by_key = {each: place for place, each in enumerate(keys) if times[each] == 1}
    by_spelling = {spell(other): place for place, other in enumerate(among)}
    return [by_spelling.get(spell(label), by_key.get(key(label))) for label in labels]
