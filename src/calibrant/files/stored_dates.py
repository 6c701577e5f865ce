"""Dates in Stata, SAS and SPSS: numbers whose display format says what they count."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibrant.columns.arrow import from_numpy

MICROSECONDS = {"ms": 10**3, "s": 10**6, "D": 86_400 * 10**6}
MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12}
MOST_DAYS = 10**7  # beyond any calendar, and within a timestamp
WEEKS = 52  # Stata's last week of a year takes the days that are left


@dataclass(frozen=True)
class Clock:
    """Counts of `unit` since `origin`. A period stands for its first day."""

    origin: str
    unit: str
    shows_time: bool = False

    @property
    def type(self) -> pa.DataType:
        return pa.timestamp("us") if self.shows_time else pa.date32()

    @property
    def _days_in_unit(self) -> float:
        if self.unit in MONTHS:
            return 31 * MONTHS[self.unit]
        return 7 if self.unit == "week" else MICROSECONDS[self.unit] / MICROSECONDS["D"]

    def read(self, counts: NDArray[np.float64]) -> pa.Array:
        missing = np.isnan(counts)
        counts = np.where(missing, 0, counts)
        if (np.abs(counts) > MOST_DAYS / self._days_in_unit).any():
            raise OverflowError(f"{np.abs(counts).max():g} has a date's format but is no date")
        times = self._times(counts)
        if self.shows_time:
            return from_numpy(times.astype("M8[us]").astype(np.int64), missing).view(self.type)
        return from_numpy(times.astype("M8[D]").astype(np.int32), missing).view(self.type)

    def _times(self, counts: NDArray[np.float64]) -> NDArray[np.datetime64]:
        origin, whole = np.datetime64(self.origin), np.floor(counts).astype(np.int64)
        if self.unit in MONTHS:
            times = origin.astype("M8[M]") + (whole * MONTHS[self.unit]).astype("m8[M]")
        elif self.unit == "week":
            years = origin.astype("M8[Y]") + (whole // WEEKS).astype("m8[Y]")
            times = years.astype("M8[D]") + (whole % WEEKS * 7).astype("m8[D]")
        else:
            step = MICROSECONDS[self.unit]
            rest = np.round((counts - whole) * step).astype(np.int64)
            times = origin + (whole * step + rest).astype("m8[us]")
        return np.asarray(times)


# Each program's display formats, of which the first that fits decides.
STATA = {
    r"%-?t[cC].*": Clock("1960-01-01", "ms", shows_time=True),
    r"%-?t?d.*": Clock("1960-01-01", "D"),
    r"%-?tw.*": Clock("1960-01-01", "week"),
    r"%-?tm.*": Clock("1960-01-01", "month"),
    r"%-?tq.*": Clock("1960-01-01", "quarter"),
    r"%-?th.*": Clock("1960-01-01", "half"),
    r"%-?ty.*": Clock("0000-01-01", "year"),
}
SAS = {
    r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT"
    r"|(B|E|IS)8601D[NTXZ])[\d.]*": Clock("1960-01-01", "s", shows_time=True),
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|WEEKDAT[EX]"
    r"|WORDDAT[EX]|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)|(B|E|IS)8601DA"
    r"|MINGUO|NENGO|YEAR|QTRR?|MONTH|MONNAME|DAY|WEEKDAY|DOWNAME)[\d.]*": Clock("1960-01-01", "D"),
}
SPSS = {
    r"(DATETIME|YMDHMS)[\d.]*": Clock("1582-10-14", "s", shows_time=True),
    r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*": Clock("1582-10-14", "s"),
}


def clock_of(display: str | None, formats: Mapping[str, Clock]) -> Clock | None:
    fitting = (
        formats[form] for form in formats if re.fullmatch(form, display or "", re.IGNORECASE)
    )
    return next(fitting, None)
