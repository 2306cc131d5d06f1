"""Round numbers, for thresholds that people read."""

import math
from collections.abc import Iterator

from pdfa_spark.rules.features import DATES, DURATIONS

TIME_UNITS = 86_400, 3600, 60, 1  # in seconds
INSTANT = 2.0**-10  # in seconds


def round_threshold(feature: str, low: float, high: float) -> float:
    """The roundest number from `low` up to, but not including, `high`. Of equally round ones, the middle."""
    if feature in DATES and high - low > INSTANT:  # so that what happens at midnight belongs to the new day
        return _roundest(feature, low + INSTANT, high + INSTANT) - INSTANT
    return _roundest(feature, float(low), float(high))


def _roundest(feature: str, low: float, high: float) -> float:
    for unit in _units(feature, max(abs(low), abs(high))):
        multiple = math.ceil((low + high) / 2 / unit - 0.5) * unit
        if low <= (rounded := float(f"{multiple:.15g}")) < high:
            return rounded
    return low


def _units(feature: str, largest: float) -> Iterator[float]:
    """Ever finer units, from one that is larger than `largest`."""
    if feature in (*DATES, *DURATIONS):
        yield from TIME_UNITS
    power = math.ceil(math.log10(largest))
    for exponent in range(power, power - 15, -1):
        yield from (10.0**exponent, 10.0**exponent / 2)
