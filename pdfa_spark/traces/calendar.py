"""Working time: a clock that stands still on days off.

A log's batches are put on it once, as they are read. So every wait, silence and edge is in working time, and
only what is reported or recognised again takes `Batch.real_times`. All times are in microseconds.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.zones import to_instants
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.span import seconds_between

_DAYS = np.datetime64("1950-01-01"), np.datetime64("2200-01-01")  # beyond these, the clock always runs


@dataclass(frozen=True)
class Calendar:
    """With no day off, working time is real time. Otherwise only its differences have a meaning."""

    weekdays: frozenset[int] = frozenset()  # that are off, from 0 for Monday
    dates: frozenset[date] = frozenset()
    zone: str | None = None  # in which a day begins; by default UTC

    def __bool__(self) -> bool:
        return bool(self.weekdays or self.dates)

    @property
    def holidays(self) -> "Calendar":
        """The clock that stops only on those days off that would else be working days."""
        dates = frozenset(day for day in self.dates if day.weekday() not in self.weekdays)
        return Calendar(dates=dates, zone=self.zone)

    def applied(self, batch: Batch) -> Batch:
        """Put a batch on this clock."""
        if not self or batch.real_times is None:
            return batch
        return replace(batch, times=self.working_times(batch.real_times), instants=batch.real_times)

    def working_times(self, instants: Array) -> Array:
        if not self:
            return instants
        starts, stops, time_off = _breaks(self)
        ended = np.searchsorted(stops, instants, "right")
        return np.asarray(np.minimum(instants, starts[ended]) - time_off[ended])

    def working_time(self, instant: int | None) -> int | None:
        return None if instant is None else int(self.working_times(np.array(instant)))

    def are_off(self, instants: Array) -> Array:
        return np.asarray(self.working_times(instants + 1) == self.working_times(instants))

    def instant(self, working_time: int) -> int:
        """The first instant at which the clock shows `working_time`."""
        if not self:
            return working_time
        starts, _, time_off = _breaks(self)
        return working_time + int(time_off[np.searchsorted(starts - time_off, working_time)])

    def seconds_between(self, earlier: Array | int, later: Array | int) -> Array:
        """The working seconds between two instants; 0 if `later` is the earlier one."""
        return seconds_between(self.working_times(np.asarray(earlier)), self.working_times(np.asarray(later)))


NO_DAYS_OFF = Calendar()


class _Breaks(NamedTuple):
    """The runs of days off, in order. `starts` and `time_off` have one more entry, for the end of time."""

    starts: Array
    stops: Array
    time_off: Array  # in all the breaks before each


@lru_cache(8)
def _breaks(calendar: Calendar) -> _Breaks:
    days = np.arange(*_DAYS)
    week = [day not in calendar.weekdays for day in range(7)]
    is_off = ~np.is_busday(days, week, sorted(calendar.dates))
    turns = _DAYS[0] + np.flatnonzero(np.diff(is_off, prepend=False, append=False))
    midnights = turns.astype("datetime64[us]").astype(np.int64)
    if calendar.zone:
        midnights = to_instants(midnights, calendar.zone)[0]
    starts, stops = midnights[::2], midnights[1::2]
    return _Breaks(
        np.append(starts, np.iinfo(np.int64).max), stops.copy(), np.cumsum(np.append(0, stops - starts))
    )
