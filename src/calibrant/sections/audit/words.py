"""What a report calls things, by the kind of outcome, and the questions that head its topics."""

from typing import NamedTuple

PROBABILITIES = "Are the scores probabilities?"
RANKING = "How well do the scores rank?"
RECALIBRATION = "Would recalibration help?"
THRESHOLDS = "Which threshold, and what does it imply?"


class Words(NamedTuple):
    """For the scores, the rate they forecast, its complement, an axis, the outcomes and a table.

    `counted` are the outcomes as a sentence counts them.
    """

    scores: str
    rate: str
    other_rate: str
    axis: str
    outcomes: tuple[str, str]
    reliability: str
    counted: tuple[str, str]


BINARY = Words(
    "the scores",
    "event rate",
    "non-event rate",
    "Predicted probability",
    ("events", "others"),
    "Reliability",
    ("events", "non-events"),
)
TOP_LABEL = Words(
    "the top-label scores",
    "accuracy",
    "error rate",
    "Confidence in the top label",
    ("right", "wrong"),
    "Reliability of the top label",
    ("right answers", "wrong answers"),
)
WORDS = {"audit": BINARY, "multiclass_audit": TOP_LABEL}
