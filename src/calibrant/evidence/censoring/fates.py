"""What has become of each row by the horizon, and how many rows of a group met each fate."""

from enum import IntEnum
from typing import NamedTuple

# A group of rows cannot be judged if less than this share of it is followed to the horizon.
_LEAST_SHARE = 0.01
# Nor if it is less than the greater share, unless that is still this many rows.
_SMALL_SHARE, _MANY_ROWS = 0.025, 100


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
        """Whether nearly all follow-up ends before the horizon."""
        share = _LEAST_SHARE if self.followed >= _MANY_ROWS else _SMALL_SHARE
        return self.followed < share * self.eventless

    @property
    def shortfall(self) -> str:
        followed = f"only {self.followed:,.0f}" if self.followed else "none"
        return (
            f"of the {self.eventless:,.0f} rows without an event, {followed} "
            f"{'was' if self.followed <= 1 else 'were'} followed to the horizon"
        )


class FollowUp(NamedTuple):
    """What holds for all the rows. The last four are known once the rows are weighed.

    Rows are `left_out` with a part that is too young. Censoring is estimated in so many `strata`,
    which are made from the groupings in `within`.
    """

    horizon: float
    by_score: bool = True
    competing: int = 0
    left_out: int = 0
    strata: int = 1
    within: tuple[str, ...] = ()
