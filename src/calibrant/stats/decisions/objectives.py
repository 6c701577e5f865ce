"""What a threshold can be chosen for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import scipy

from calibrant.documents import Document
from calibrant.evidence.resampling import Transform
from calibrant.records import Absent, Record, sparse, unstored
from calibrant.stats.decisions.confusion import Confusion
from calibrant.stats.rates import wilson


class Objective(Record, ABC, kw_only=True):
    """`value` is in the user's own units, and `sign * value` is to be made large.

    It is sought `within` any further limits.
    """

    sign: ClassVar[int] = 1
    within: tuple[Constraint, ...] | Absent = sparse()

    @property
    def transform(self) -> Transform:
        return "logit"

    @property
    def limits(self) -> tuple[Constraint, ...]:
        return self.within or ()

    @property
    def named_in_full(self) -> str:
        return " and ".join([self.name, *(each.name for each in self.within or ())])

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def value(self, counts: Confusion) -> Any: ...

    def merit(self, counts: Confusion) -> Any:
        return self.sign * self.value(counts)

    @property
    def higher_is_better(self) -> bool:
        return self.sign > 0

    def to_dict(self) -> Document:
        described = {name: getattr(self, name) for name in ("name", "title", "higher_is_better")}
        return described | super().to_dict()

    @staticmethod
    def kind_of(stored: Document) -> type[Objective]:
        kinds: Mapping[str, type[Objective]] = {
            "cost": Cost,
            "youden": Youden,
            "f1": FBeta,
            "fbeta": FBeta,
            "own": Own,
        }
        return kinds.get(stored["name"], Constraint)


class Tradeoff(Objective):
    """An objective that is best served by flagging every row above some risk."""

    @abstractmethod
    def break_even(self, best: Confusion) -> float:
        """That risk, given the counts at the optimum."""


class Cost(Tradeoff):
    """The mean cost a row. With costs by row, these are their means. A gain is a negative cost."""

    sign = -1
    name = "cost"
    title = "cost per row"
    fp_cost: float
    fn_cost: float
    by_row: bool = False
    tp_cost: float | Absent = sparse()
    tn_cost: float | Absent = sparse()

    @property
    def transform(self) -> Transform:
        return "linear" if self.tp_cost or self.tn_cost else "log"

    def value(self, counts: Confusion) -> Any:
        right = (self.tp_cost or 0) * counts.tp + (self.tn_cost or 0) * counts.tn
        return (self.fp_cost * counts.fp + self.fn_cost * counts.fn + right) / counts.total

    @property
    def net(self) -> tuple[float, float]:
        """What a false alarm and a miss cost beyond the right decision."""
        return self.fp_cost - (self.tn_cost or 0), self.fn_cost - (self.tp_cost or 0)

    @property
    def break_even_risk(self) -> float:
        return self.net[0] / sum(self.net)

    def break_even(self, best: Confusion) -> float:
        return self.break_even_risk


class FBeta(Tradeoff):
    beta: float = 1.0

    @property
    def name(self) -> str:
        return "f1" if self.beta == 1 else "fbeta"

    @property
    def title(self) -> str:
        return f"F{self.beta:g}"

    def value(self, counts: Confusion) -> Any:
        return counts.f_score(self.beta)

    def break_even(self, best: Confusion) -> float:
        """F1* / 2, and its like for any beta (Lipton, Elkan and Narayanaswamy 2014)."""
        return float(self.value(best)) / (1 + self.beta**2)


class Youden(Tradeoff):
    transform = "linear"
    name = "youden"
    title = "Youden's J"

    def value(self, counts: Confusion) -> Any:
        return counts.rate("recall") + counts.rate("specificity") - 1

    def break_even(self, best: Confusion) -> float:
        return float((best.tp + best.fn) / best.total)


class Own(Objective):
    """A user's own function, which is to be made large. Only what it is `called` is ever stored."""

    transform = "linear"
    name = "own"
    called: str
    function: Callable[[Confusion], Any] | Absent = unstored()

    @property
    def title(self) -> str:
        return self.called

    def value(self, counts: Confusion) -> Any:
        return self.function(counts)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"function": None}


class Constraint(Objective):
    """Keep `rate` on the right side of `limit`, and give up no more than that takes.

    With `assurance`, the limit is to hold in the population with that confidence.
    """

    rate: str
    limit: float
    assurance: float | None = None

    @property
    def name(self) -> str:
        return "max_alerts" if self.rate == "alert_rate" else f"min_{self.rate}"

    @property
    def limits(self) -> tuple[Constraint, ...]:
        return (replace(self, within=None), *super().limits)

    @property
    def maximised_rate(self) -> str:
        return "specificity" if self.rate == "recall" else "recall"

    title = maximised_rate

    @property
    def phrase(self) -> str:
        side = "at most" if self.rate == "alert_rate" else "at least"
        return f"{self.rate_title} of {side} {self.limit:.3g}"

    @property
    def rate_title(self) -> str:
        return self.rate.replace("_", " ")

    def value(self, counts: Confusion) -> Any:
        return counts.rate(self.maximised_rate)

    def slack(self, rate: Any) -> Any:
        """How far a rate is inside the limit. Rounding must not decide an exact tie."""
        inside = self.limit - rate if self.rate == "alert_rate" else rate - self.limit
        return np.nan_to_num(inside + 1e-12, nan=-1)

    def is_kept(self, counts: Confusion) -> Any:
        """At which thresholds the limit is kept on these counts, with no allowance for noise."""
        return self.slack(counts.rate(self.rate)) >= 0

    def slack_bounds(self, hits: Any, rows: Any, z: float) -> tuple[Any, Any]:
        bounds = [self.slack(end) for end in wilson(hits, rows, z, 0.5)]
        return np.minimum(*bounds), np.maximum(*bounds)

    def assured(self, hits: Any, rows: Any) -> Any:
        """At which of the ascending thresholds the limit is kept, with the assurance asked for."""
        slack, _ = self.slack_bounds(hits, rows, float(scipy.special.ndtri(self.assurance or 0.5)))
        if self.rate != "precision":
            return slack >= 0
        # Trying every threshold would spend the confidence many times over. Walk down from the
        # safest one instead, and stop at the first that fails.
        safest = int(np.argmax(slack))
        holds = np.zeros(len(slack), bool)
        holds[safest::-1] = np.logical_and.accumulate(slack[safest::-1] >= 0)
        return holds

    def loosest(self, holds: Any) -> int | None:
        """The index of the best threshold among those that keep the limit."""
        kept = np.flatnonzero(holds)
        return None if not len(kept) else int(kept[-1] if self.rate == "recall" else kept[0])
