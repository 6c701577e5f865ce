"""What the letters in a loss stand for, and so what each label pays at the margin u.

Authors leave two things unsaid: whether the negatives' label is -1 or 0, and whether a name such as
y_pred is a score or a probability. Each reading is tried, and one must stand out.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Literal, NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import parse
from calibrant.losses.reading.functions import Target
from calibrant.losses.reading.scripts import Script
from calibrant.losses.reading.tidying import tidied
from calibrant.losses.reading.trials import Trials
from calibrant.losses.reading.usage import Usage

# The label whose loss a text gives; None if it is the loss of both.
type Label = Literal[1, -1] | None

_PRODUCTS = ("yf", "yz", "Yf")
_MARGINS = ("u", "x_t", *_PRODUCTS)
_SCORES = (
    "z",
    "f",
    "s",
    "f_hat",
    "logit",
    "logits",
    "score",
    "scores",
    "raw_pred",
    "raw_prediction",
)
_PROBABILITIES = ("p", "p_hat", "prob", "probs")
_OF_THE_TRUE_CLASS = ("p_t", "P_t", "pt", "p_y")
_LABELS = ("y", "Y", "y_true", "target", "targets", "label", "labels")
_INPUTS = ("x", "input", "inputs")
_PREDICTIONS = (*_INPUTS, "y_pred", "y_hat", "pred", "preds", "predictions", "output", "outputs")
VARIABLES = (*_MARGINS, *_SCORES, *_PROBABILITIES, *_OF_THE_TRUE_CLASS, *_LABELS, *_PREDICTIONS)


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
    return Reading(guess.formula, guess.negative, reader.meanings(guess), script.numbers)


class _Reader:
    def __init__(self, script: Script, label: Label) -> None:
        self._script, self._label = script, label
        script.spelled({})  # which finds the names that it reads
        self.names = sorted(script.variables_read)
        self._predictions = (*_PREDICTIONS, *script.own_variables)
        if set(self.names) <= set(_LABELS):
            raise InputError("The loss does not depend on the model's output.")
        letters = dict.fromkeys((*_SCORES, *self._predictions), "f") | dict.fromkeys(_LABELS, "y")
        letters |= dict.fromkeys(_PROBABILITIES, "p") | dict.fromkeys(_PRODUCTS, "(y*f)")
        self._usage = Usage(tidied(script.spelled(letters)))
        # In L(y, u) and in y*u, the margin is not u but that product.
        is_u_a_score = self._usage.multiplies_label_by("u") or "u" in script.arguments
        self._scores = (*_SCORES, "u") if is_u_a_score and self._among(*_LABELS) else _SCORES
        if len(outputs := self._among(*self._scores, *self._predictions)) > 1:
            raise InputError(
                f"Both {outputs[0]} and {outputs[1]} would stand for the model's output. Define "
                f"the one that does not, as in ', {outputs[0]} = 2'."
            )
        if self._usage.takes_log_of_output and self._among(*_SCORES):
            raise InputError(
                f"The loss takes the logarithm of {outputs[0]}, which is read as a score. If it is "
                f"a probability, add ', {outputs[0]} = p'."
            )
        self._has_label = bool(self._among(*_LABELS) or (self._among(*_PRODUCTS) and outputs))
        if self._has_label and label:
            raise InputError("A partial loss is that of one label, so it cannot use the label y.")

    def likeliest(self, trials: Trials) -> _Guess:
        kinds = [True]
        if self._among(*self._predictions):
            kinds = [False] if self._usage.takes_log_of_output else [True, False]
        guesses = [self._guess(*each) for each in product(self._codes(trials), kinds)]
        if not self._has_label and len(guesses) == 1:
            return guesses[0]
        sound = [g for g in guesses if all(map(trials.is_loss, filter(None, g[2:])))]
        if not sound:
            return self._unsound(guesses, trials)
        mirrored = [g for g in sound if g.negative and trials.look_alike(g.formula, g.negative)]
        left = self._by_their_use(mirrored or sound)
        if len({guess.predicts_scores for guess in left}) > 1:
            [name] = self._among(*self._predictions)
            raise InputError(
                f"Cannot tell whether {name} is a score or a probability. Add ', {name} = z' or "
                f"', {name} = p'."
            )
        if not all(trials.look_alike(str(left[0].negative), str(g.negative)) for g in left[1:]):
            raise InputError(
                "Cannot tell whether y is -1 or 0 for the negatives. Give the loss of the "
                "positives, and that of the negatives as negative= or --negative."
            )
        if {guess.code for guess in left} == {-1} and self._usage.pairs_label_with_probability:
            raise InputError(
                "The label is 1 or -1 here, and p is read as a probability. If it is the score, "
                "add ', p = z'."
            )
        return left[0]

    def _codes(self, trials: Trials) -> list[int | None]:
        """The negatives' label, as far as a comparison or a library's loss settles it."""
        if not self._has_label:
            return [None]
        if len(named := self._usage.named_codes) == 1:
            return [*named]

        def targets(y: int) -> list[Target]:
            self._script.spelled(self._bindings("u", y, predicts_scores=True))
            return self._script.targets

        of_positives = targets(1)

        def suits(code: int) -> bool:
            """Each library gets two targets that mirror each other, as its own labels do."""
            return all(
                trials.look_alike(f"{one.formula} + {other.formula}", str(1 + one.code))
                for one, other in zip(of_positives, targets(code), strict=True)
            )

        return [*filter(suits, (-1, 0))] or [-1, 0]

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
        if len(codes := self._usage.hinted_codes) == 1:
            guesses = [guess for guess in guesses if guess.code in codes] or guesses
        is_lone_input = self._among(*_INPUTS) and not self._label
        is_lone = (
            is_lone_input or self._among(*self._script.own_variables)
        ) and not self._has_label
        if is_lone or self._usage.squashes_output:
            guesses = [guess for guess in guesses if guess.predicts_scores] or guesses
        return guesses

    def _bindings(self, score: str, y: int, predicts_scores: bool) -> dict[str, str]:
        return {
            **dict.fromkeys(_MARGINS, "u"),
            **dict.fromkeys(self._scores, score),
            **dict.fromkeys(_PROBABILITIES, f"sigmoid({score})"),
            **dict.fromkeys(self._predictions, score if predicts_scores else f"sigmoid({score})"),
            **dict.fromkeys(_OF_THE_TRUE_CLASS, "sigmoid(u)"),
            **dict.fromkeys(_LABELS, f"({y})"),
        }

    def _guess(self, code: int | None, predicts_scores: bool) -> _Guess:
        def formula(label: int, y: int) -> str:
            bindings = self._bindings("u" if label == 1 else "(-u)", y, predicts_scores)
            return tidied(self._script.spelled(bindings))

        negative = None if code is None else formula(-1, code)
        return _Guess(code, predicts_scores, formula(self._label or 1, 1), negative)

    def meanings(self, guess: _Guess) -> tuple[str, ...]:
        named = (name for name in self.names if name != "u" or name in self._scores)
        return tuple(self._meaning(name, guess) for name in named)

    def _meaning(self, name: str, guess: _Guess) -> str:
        is_for_both = not (self._has_label or self._label)
        is_probability = name in _PROBABILITIES or (
            name in self._predictions and not guess.predicts_scores
        )
        if name in _LABELS:
            return f"{name} is the label, 1 or {guess.code}"
        if name in _OF_THE_TRUE_CLASS or (is_probability and is_for_both):
            return f"{name} is sigmoid(u), the probability given to the true class"
        if is_probability:
            return f"{name} is the sigmoid of the score, the probability given to the label 1"
        is_margin = is_for_both or (name in _MARGINS and name not in self._scores)
        return f"{name} is the {'margin u' if is_margin else 'score'}"

    def _among(self, *names: str) -> list[str]:
        return [name for name in self.names if name in names]
