"""The terms of art that a page explains beneath its answers, where those use them."""

import re
from collections.abc import Iterable

from calibrant.report.blocks import Entry

_MEANINGS = {
    "calibrated": "Of the rows scored 10%, about 10% have the event, and so for every score.",
    "slope": "How the true log-odds rise with those of the scores; 1 is right.",
    "misplace": "To forecast events where they did not happen, or too few where they did.",
    "AUC": "How often an event outscores a non-event; 0.5 is chance, and 1 perfect.",
    "map": "A formula that turns each score into a better probability, and keeps their order.",
    "log loss": "A penalty on forecasts, most of all on sure and wrong ones; lower is better.",
    "Brier score": "The mean squared gap between forecast and outcome; lower is better.",
    "ECE": "The mean gap between forecast and event rate, in bins of scores.",
    "face value": "With the score taken to be the true probability.",
    "top-label": "The probability given to the likeliest class, against how often that is right.",
    "PD": "The forecast probability of default.",
    "Jeffreys test": "The supervisors' check that a grade has no more defaults than it should.",
    "PSI": "The population stability index: how far the scores have moved; 0 is not at all.",
    "log-odds": "The logarithm of p / (1 - p). Adding 0.7 about doubles a small risk.",
}


def terms_in(sentences: Iterable[str]) -> list[Entry]:
    text = " ".join(sentences)
    return [
        (term, meaning)
        for term, meaning in _MEANINGS.items()
        if re.search(rf"\b([Mm]is)?{term}[sd]?\b", text, re.IGNORECASE * term.islower())
    ]
