"""What the letters in a loss stand for, and so what each label pays at the margin u.

Authors leave two things unsaid: whether the negatives' label is -1 or 0, and whether a name such as
y_pred is a score or a probability. Each reading is tried, and one must stand out.
"""

import ast
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Literal, NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import parse, syntax_of
from calibrant.losses.reading.scripts import Script
from calibrant.losses.reading.tidying import tidied
from calibrant.losses.reading.trials import Trials

# The label whose loss a text gives; None if it is the loss of both.
type Label = Literal[1, -1] | None

_MARGINS = ("u", "yf", "yz")
_SCORES = ("z", "f", "s", "f_hat", "logit", "logits", "score", "scores")
_PROBABILITIES = ("p", "p_hat", "prob", "probs")
_OF_THE_TRUE_CLASS = ("p_t", "P_t", "pt", "p_y")
_LABELS = ("y", "y_true", "target", "targets", "label", "labels")
_INPUTS = ("x", "input", "inputs")
_PREDICTIONS = (*_INPUTS, "y_pred", "y_hat", "pred", "preds", "predictions", "output", "outputs")
VARIABLES = (*_MARGINS, *_SCORES, *_PROBABILITIES, *_OF_THE_TRUE_CLASS, *_LABELS, *_PREDICTIONS)
_SIGNS_OF_A_CODE = {
    0: {"1 - y", "y - 1", "y == 0", "y - p", "p - y", "y * p", "p * y"},
    -1: {"y * f", "f * y", "y == -1", "y < 0"},
}
_SIGNS_OF_A_SCORE = {"sigmoid(f)", "sigmoid(-f)", "softplus(f)", "softplus(-f)"}


class Reading(NamedTuple):
    """`negative` is the loss of the label -1 at its own margin, if that is another formula."""

    formula: str
    negative: str | None = None
    meanings: tuple[str, ...] = ()
    numbers: Mapping[str, str] = {}


class _Guess(NamedTuple):
    """`code` is the negatives' label, or None if the text has no label."""

    code: int | None
    predicts_scores: bool
    formula: str
    negative: str | None


def read(text: str, parameters: Mapping[str, str], label: Label, trials: Trials) -> Reading:
    if not parameters:
        with suppress(InputError):
            parse(text)
            return Reading(" ".join(text.split()))
    script = Script(text, parameters, VARIABLES)
    reader = _Reader(script, label)
    guess = reader.likeliest(trials)
    meanings = tuple(reader.meaning(name, guess) for name in reader.names if name != "u")
    return Reading(guess.formula, guess.negative, meanings, script.numbers)


class _Reader:
    def __init__(self, script: Script, label: Label) -> None:
        self._script, self._label = script, label
        script.spelled({})  # which finds the names that it reads
        self.names = sorted(script.variables_read)
        self._scores = (*_SCORES, *script.own_variables)
        if len(outputs := self._among(*self._scores, *_PREDICTIONS)) > 1:
            raise InputError(
                f"Both {outputs[0]} and {outputs[1]} would stand for the model's output. Define "
                f"the one that does not, as in ', {outputs[0]} = 2'."
            )
        self._has_label = bool(self._among(*_LABELS) or (self._among("yf", "yz") and outputs))
        if self._has_label and label:
            raise InputError("A partial loss is that of one label, so it cannot use the label y.")

    def likeliest(self, trials: Trials) -> _Guess:
        codes = sorted(self._script.label_codes) or [-1, 0] if self._has_label else [None]
        kinds = (True, False) if self._among(*_PREDICTIONS) else (True,)
        guesses = [self._guess(*each) for each in product(codes, kinds)]
        if not self._has_label and len(guesses) == 1:
            return guesses[0]
        sound = [g for g in guesses if all(map(trials.is_loss, filter(None, g[2:])))]
        if not sound:
            return self._unsound(guesses, trials)
        mirrored = [g for g in sound if g.negative and trials.look_alike(g.formula, g.negative)]
        left = self._by_their_use(mirrored or sound)
        if len({guess.predicts_scores for guess in left}) > 1:
            [name] = self._among(*_PREDICTIONS)
            raise InputError(
                f"Cannot tell whether {name} is a score or a probability. Add ', {name} = z' or "
                f"', {name} = p'."
            )
        if not all(trials.look_alike(str(left[0].negative), str(g.negative)) for g in left[1:]):
            raise InputError(
                "Cannot tell whether y is -1 or 0 for the negatives. Give the loss of the "
                "positives, and that of the negatives as negative= or --negative."
            )
        return left[0]

    def _unsound(self, guesses: list[_Guess], trials: Trials) -> _Guess:
        """The analysis of the likeliest will say what is wrong, unless a label pays nothing."""
        guesses = self._by_their_use(guesses)
        if any(guess.negative and trials.is_constant(guess.negative) for guess in guesses):
            raise InputError(
                "The negatives would pay the same at every score. If this is one term of a sum "
                "over the classes, give the loss of the true class without y, as in -log(p)."
            )
        return guesses[0]

    def _by_their_use(self, guesses: list[_Guess]) -> list[_Guess]:
        """Those that the way the names are used points to, if it points one way."""
        parts = self._parts()
        codes = {code for code, signs in _SIGNS_OF_A_CODE.items() if signs & parts}
        if len(codes) == 1:
            guesses = [guess for guess in guesses if guess.code in codes] or guesses
        is_lone_input = self._among(*_INPUTS) and not (self._has_label or self._label)
        if is_lone_input or _SIGNS_OF_A_SCORE & parts:
            guesses = [guess for guess in guesses if guess.predicts_scores] or guesses
        return guesses

    def _parts(self) -> set[str]:
        """Every part of the formula, written in y, f and p."""
        kinds = dict.fromkeys((*self._scores, *_PREDICTIONS), "f") | dict.fromkeys(_LABELS, "y")
        kinds |= dict.fromkeys(_PROBABILITIES, "p") | dict.fromkeys(("yf", "yz"), "(y*f)")
        tree = syntax_of(tidied(self._script.spelled(kinds)))
        return {ast.unparse(node).removeprefix("-") for node in ast.walk(tree)}

    def _guess(self, code: int | None, predicts_scores: bool) -> _Guess:
        def formula(label: int, y: int) -> str:
            score = "u" if label == 1 else "(-u)"
            bindings = {
                **dict.fromkeys(_MARGINS, "u"),
                **dict.fromkeys(self._scores, score),
                **dict.fromkeys(_PROBABILITIES, f"sigmoid({score})"),
                **dict.fromkeys(_PREDICTIONS, score if predicts_scores else f"sigmoid({score})"),
                **dict.fromkeys(_OF_THE_TRUE_CLASS, "sigmoid(u)"),
                **dict.fromkeys(_LABELS, f"({y})"),
                **dict.fromkeys(self._script.own_variables, score),
            }
            return tidied(self._script.spelled(bindings))

        negative = None if code is None else formula(-1, code)
        return _Guess(code, predicts_scores, formula(self._label or 1, 1), negative)

    def meaning(self, name: str, guess: _Guess) -> str:
        is_for_both = not (self._has_label or self._label)
        is_probability = name in _PROBABILITIES or (
            name in _PREDICTIONS and not guess.predicts_scores
        )
        if name in _LABELS:
            return f"{name} is the label, 1 or {guess.code}"
        if name in _OF_THE_TRUE_CLASS or (is_probability and is_for_both):
            return f"{name} is sigmoid(u), the probability given to the true class"
        if is_probability:
            return f"{name} is the sigmoid of the score, the probability given to the label 1"
        return f"{name} is the {'margin u' if is_for_both or name in _MARGINS else 'score'}"

    def _among(self, *names: str) -> list[str]:
        return [name for name in self.names if name in names]
