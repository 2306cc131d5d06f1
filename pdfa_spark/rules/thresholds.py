"""Round numbers, for thresholds that people read."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.rules.features import DATES, DURATIONS, numbers_in
from pdfa_spark.rules.tuning import TUNING

TIME_UNITS = 86_400, 3600, 60, 1  # in seconds
INSTANT = 2.0**-10  # in seconds


def round_threshold(feature: str, low: float, high: float) -> float:
    """The roundest number from `low` up to, but not including, `high`. Of equally round ones, the middle."""
    if feature in DATES and high - low > INSTANT:  # so that what happens at midnight belongs to the new day
        return _roundest(feature, low + INSTANT, high + INSTANT) - INSTANT
    return _roundest(feature, float(low), float(high))


def rounded_up(texts: pa.Array, otherwise: str | None = None) -> pa.Array:
    """Round each number up to a few digits, so that it stays on its side of a round threshold.

    Other texts stay, or become `otherwise`.
    """
    numbers = numbers_in(texts)
    powers = TUNING.kept_digits - 1 - np.floor(np.log10(np.where(numbers == 0, 1, np.abs(numbers))))
    up, down = 10.0 ** powers.clip(0), 10.0 ** (-powers).clip(0)
    rounded = pa.array(np.ceil((numbers * up / down).round(6)) * down / up, from_pandas=True).cast(TEXT)
    return rounded.fill_null(texts if otherwise is None else otherwise)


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
