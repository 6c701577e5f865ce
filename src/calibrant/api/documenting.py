"""What `help` says of the options that functions share. Each gets the lines for those that it has.

y_true: the outcomes, one a row.
y_score: the model's scores: one a row or, where many classes are taken, a column for each class.
objective: "f1", "fbeta", "youden" or "cost", or your own function of `tp`, `fp`, `fn` and `tn`,
    which is made large. With no goal it is F1, and an audit advises no cut.
beta: how many times recall outweighs precision.
fp_cost, fn_cost: what a false alarm and a miss cost, as numbers or one a row; 1 if left out.
tp_cost, tn_cost: what a flagged event and an accepted non-event cost; a gain is negative.
cost_ratio: the cost of a miss, in false alarms.
min_recall, min_precision, min_specificity: the least that is acceptable. Limits combine with each
    other, and with an objective or constant costs.
max_alerts: the most rows to flag, as a share (below 1) or a number of these rows.
assurance: the confidence with which the limits are to hold on new rows.
grid: the thresholds to choose among; by default, all.
cost_matrix: for many classes, the cost of each decision (column) under each truth (row).
n_bins, strategy: bins are "uniform", [k/K, (k+1)/K), or "quantile", which keep tied scores
    together. They are of the event's probability; for many classes, of the top label's.
scale: "probability" (the default), "logit" or "raw". It is never guessed.
reverse: low scores are the risky ones, as on most scorecards. A cut on them stays in their units.
pos_label: the label of the event, unless the labels are 0/1, -1/+1 or true/false.
predicted: each row's predicted class, where the score is the confidence in it.
time, horizon: how long each row was followed, and the time by which the scores forecast the event.
    `y_true` then says how the follow-up ended: 1 in the event, and 0 if it was censored.
competing: the label, or labels, of events that rule out the event, such as death or prepayment.
strata: groups whose censoring is estimated apart, as that of any parts that are judged is. Bands
    of the score are strata too if censoring clearly depends on it, unless this is False.
sample_weight: sampling or exposure weights, free of scale.
counts: how many identical rows each row stands for.
rows: for an aggregated table, the rows at each score; `y_true` then counts their events.
cluster: an id shared by rows that are not independent of each other.
ignore_case: whether names that differ only in case are one; by default, segments and classes
    are, and grades and ids are not.
drop_missing: leave out rows whose outcome, time or score is missing, instead of refusing them.
classes: for a score for each class, the class of each column in order. By default they are read
    from the columns' names, or else are 0, 1, 2 and so on.
trained_with: the model's margin loss, as `analyze_loss` takes it, such as "focal(gamma=2)".
prevalence: the event rate in training, and that in use.
negatives_kept: the share of non-events that downsampling kept for training.
class_weight: the weights that it trained with, as {0: non-events, 1: events}.
n_resamples, confidence, random_state: of the intervals. The same seed gives the same result.
data: a frame; or a path, glob, folder of Parquet or list of them. Every argument that has a value
    for each row then names a column.
outcomes: another frame or file, which holds the outcomes and any column that `data` lacks.
on: the id by which `outcomes` is joined; without it, the rows are paired in order.
decimal, sheet, encoding, separator, header: settle what a file leaves ambiguous.
executor: a `concurrent.futures.Executor` or a Dask client to read the files' shards on.
rows_in_memory: files with more rows than this are streamed; by default 4 million, or fewer
    where the rows are wide.
progress: show a progress bar while files are read, if standard error is a terminal.
"""

import inspect
import re
from collections.abc import Callable
from functools import wraps

ENTRY = re.compile(r"^((\w+(?:, \w+)*): .*(?:\n    .*)*)", re.MULTILINE)
SHARED = [(text, set(names.split(", "))) for text, names in ENTRY.findall(__doc__ or "")]


def public[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Document the options that its docstring does not, and suggest what a misspelling meant."""
    text, mark, example = inspect.cleandoc(function.__doc__ or "").partition("\n\n>>>")
    known = frozenset(inspect.signature(function).parameters)
    own = {name for _, names in ENTRY.findall(text) for name in names.split(", ")}
    shared = "\n".join(entry for entry, names in SHARED if names & (known - own))
    function.__doc__ = "\n\n".join(filter(None, [text, shared])) + mark + example

    @wraps(function)
    def checking(*arguments: P.args, **keywords: P.kwargs) -> T:
        if not known.issuperset(keywords):
            from difflib import get_close_matches

            option = min(keywords.keys() - known)
            guess = "".join(map(" Did you mean {}?".format, get_close_matches(option, known, 1)))
            raise TypeError(f"{checking.__name__} has no option {option!r}.{guess}")
        return function(*arguments, **keywords)

    return checking


def taking[**P, T, R](door: Callable[P, T]) -> Callable[[Callable[[T], R]], Callable[P, R]]:
    """A public function that has the arguments of `door`, and works on what that makes of them."""
    signature = inspect.signature(door)

    def decorate(function: Callable[[T], R]) -> Callable[P, R]:
        @wraps(function)
        def through_door(*arguments: P.args, **keywords: P.kwargs) -> R:
            return function(door(*arguments, **keywords))

        returned = function.__annotations__["return"]
        vars(through_door)["__signature__"] = signature.replace(return_annotation=returned)
        through_door.__annotations__ = door.__annotations__ | {"return": returned}
        return public(through_door)

    return decorate
