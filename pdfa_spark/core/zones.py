"""Time zones: from what a local clock shows to the instant. Times are microseconds from 1970."""

import difflib
from bisect import bisect_left
from datetime import datetime, timedelta, timezone
from functools import cache, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_YEARS = 1880, 2400  # beyond these, a zone's clocks do not change


class ClockChange(NamedTuple):
    """The local times from `start` up to `stop` are skipped, or occur twice."""

    start: int
    stop: int
    shift: int  # how far the clocks go forward; negative if they go back


def is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


def check_zone(name: str) -> None:
    if not is_zone(name):
        zones = {each.rpartition("/")[2].lower(): each for each in sorted(available_timezones())}
        close = difflib.get_close_matches(name.rpartition("/")[2].lower(), zones, 1, cutoff=0.8)
        is_place = close and "/" in zones[close[0]]  # CEST is nowhere near EST
        advice = f"Did you mean {zones[close[0]]}?" if is_place else "Give a name such as Europe/Berlin."
        raise InputError(f'There is no time zone "{name}". {advice}')


def to_instants(local: Array, zone: str) -> tuple[Array, Array]:
    """Convert local times to UTC. Also returns how much later each occurs again, which is mostly 0.

    A time that occurs twice, or is skipped, is read by the clock before the change.
    """
    if not len(local):
        return local, np.zeros(0, np.int64)
    first, last = years_of(np.array([local.min(), local.max()])).tolist()
    years = range(first - 1, last + 2)
    changes = [change for year in years for change in clock_changes(zone, year)]
    starts, _, shifts = np.array([*changes, (0, 0, 0)], np.int64).T
    passed = np.searchsorted(np.array([change.stop for change in changes], np.int64), local, "right")
    offsets = _offset(zone, _new_year(years[0])) + np.cumsum(shifts) - shifts
    return local - offsets[passed], np.maximum(-shifts, 0)[passed] * (local >= starts[passed])


def years_of(times: Array) -> Array:
    """The year of each time, as far as clocks change."""
    return np.asarray(
        (1970 + times.astype("datetime64[us]").astype("datetime64[Y]").astype(int)).clip(*_YEARS)
    )


@cache
def clock_changes(zone: str, year: int) -> list[ClockChange]:
    """Find the changes in a year. `zoneinfo` does not list them, so each day is asked, and then bisected."""
    day, second = 86_400_000_000, 1_000_000
    midnights = range(_new_year(year), _new_year(year + 1) + 1, day)
    offsets = np.array([_offset(zone, midnight) for midnight in midnights])
    changes = []
    for at in np.flatnonzero(np.diff(offsets)).tolist():
        before, after = offsets[at : at + 2].tolist()
        seconds = range(midnights[at], midnights[at + 1] + 1, second)
        instant = seconds[bisect_left(seconds, True, key=partial(_differs, zone, before))]
        changes.append(
            ClockChange(instant + min(before, after), instant + max(before, after), after - before)
        )
    return changes


def _differs(zone: str, offset: int, instant: int) -> bool:
    return _offset(zone, instant) != offset


def _new_year(year: int) -> int:
    return (_EPOCH.replace(year=year) - _EPOCH) // timedelta.resolution


def _offset(zone: str, instant: int) -> int:
    local = (_EPOCH + timedelta(microseconds=instant)).astimezone(ZoneInfo(zone))
    return (local.utcoffset() or timedelta()) // timedelta.resolution
