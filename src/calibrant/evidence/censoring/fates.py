"""What has become of each row by the horizon, and how many rows of a group met each fate."""

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from calibrant.evidence.resampling import Evidence

# A group of rows cannot be judged if less than this share of it is followed to the horizon.
_LEAST_SHARE = 0.01
# Nor if it is less than the greater share, unless that is still this many rows.
_SMALL_SHARE, _MANY_ROWS = 0.025, 100
_MUCH_CENSORED = 0.2
_LEAST_TO_WEIGH = 0.004


class Fate(IntEnum):
    EVENT = 0
    COMPETING = 1
    CENSORED = 2
    CENSORED_ON_HORIZON = 3
    BEYOND = 4


class Fates(NamedTuple):
    """The rows with each `Fate`."""

    events: float = 0
    competing: float = 0
    censored: float = 0
    on_horizon: float = 0
    beyond: float = 0

    def plus(self, other: "Fates") -> "Fates":
        return Fates(*map(sum, zip(self, other, strict=True)))

    @property
    def ends_on_horizon(self) -> bool:
        """As when times are capped there. Rows that end on it then count as free of the event."""
        return self.on_horizon > 4 * self.beyond

    @property
    def followed(self) -> float:
        return self.beyond + self.on_horizon * self.ends_on_horizon

    @property
    def eventless(self) -> float:
        return self.censored + self.on_horizon + self.beyond

    @property
    def unknown(self) -> float:
        return self.eventless - self.followed

    @property
    def is_young(self) -> bool:
        """A part whose rows have nearly all ended in events needs none to reach the horizon."""
        return self.falls_short and self.unknown > _MUCH_CENSORED * sum(self)

    @property
    def is_beyond_weighing(self) -> bool:
        """A young part that has a few rows to stand for the others can still count toward all."""
        return self.is_young and self.followed < _LEAST_TO_WEIGH * self.eventless

    @property
    def falls_short(self) -> bool:
        """Whether nearly all follow-up ends before the horizon."""
        share = _LEAST_SHARE if self.followed >= _MANY_ROWS else _SMALL_SHARE
        return self.followed < share * self.eventless

    @property
    def shortfall(self) -> str:
        followed = f"only {self.followed:,.0f}" if self.followed else "none"
        return (
            f"of the {self.eventless:,.0f} rows without any event, {followed} "
            f"{'was' if self.followed <= 1 else 'were'} followed to the horizon"
        )


class Weighed(NamedTuple):
    """Censoring was estimated in so many `strata`, made from the groupings in `within`.

    Rows are `left_out` with a part that is too young, or with the `young_scores`.
    """

    competing: int = 0
    left_out: int = 0
    strata: int = 1
    within: tuple[str, ...] = ()
    young_scores: str | None = None


class FollowUp(NamedTuple):
    """`unseen` are the competing labels, in a chunk where none of them occurs.

    Where rows are left out, `all_rows` has the scores of those too.
    """

    horizon: float
    by_score: bool = True
    unseen: tuple[str, ...] = ()
    weighed: Weighed = Weighed()
    all_rows: "Evidence | None" = None
