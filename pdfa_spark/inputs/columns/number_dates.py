"""Dates that are written as one number: 20250513095830, or a spreadsheet's serial days, 46023.0113.

Each function takes the whole part and the fraction of the numbers. It gives microseconds from 1970, or
UNREADABLE.
"""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.date_formats import DAY, UNREADABLE

_SERIAL_1970, _SERIAL_10000 = 25_569, 2_958_466


def from_serial_days(wholes: Array, fractions: Array) -> Array:
    """Read days since 30 December 1899, to the millisecond, below which a float holds only noise."""
    micros = (wholes - _SERIAL_1970) * DAY + np.rint(fractions * (DAY // 1000)).astype(np.int64) * 1000
    return np.where((wholes > 0) & (wholes < _SERIAL_10000), micros, UNREADABLE)


def from_digits(wholes: Array, fractions: Array) -> Array:
    """Read a year, a month and a day, and any minutes, seconds and milliseconds: 8, 12, 14 or 17 digits."""
    has_digits = [(wholes >= 10 ** (count - 1)) & (wholes < 10**count) for count in (8, 12, 14, 17)]
    rest, parts = wholes * np.select(has_digits, [10**9, 10**5, 10**3, 1]), []
    for size in 1000, 100, 100, 100, 100, 100:
        rest, part = np.divmod(rest, size)
        parts.append(part)
    milliseconds, seconds, minutes, hours, day, month = parts
    months = (rest - 1970) * 12 + month - 1
    first, next_first = (
        each.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for each in (months, months + 1)
    )
    is_date = (month >= 1) & (month <= 12) & (day >= 1) & (day <= next_first - first)
    is_clock = (hours <= 24) & (minutes < 60) & (seconds <= 60) & ((fractions == 0) | has_digits[2])
    micros = (((hours * 60 + minutes) * 60 + seconds) * 1000 + milliseconds) * 1000
    micros += (first + day - 1) * DAY + np.rint(fractions * 1e6).astype(np.int64)
    return np.where(is_date & is_clock, micros, UNREADABLE)


READERS = {"serial": from_serial_days, "digits": from_digits}
