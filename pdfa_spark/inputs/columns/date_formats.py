"""Dates and times as people and programs spell them.

A pattern takes each text apart. Dates and zones, of which a log has few, are then read one by one.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.zones import is_zone, to_instants
from pdfa_spark.inputs.columns.values import encode, join

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
ORDERS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
# Only abbreviations that mean one thing, or (in North America) nearly always do.
ZONE_HOURS = {
    "": 0, "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2,
    "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cdt": -5,
    "cst": -6, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip

_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*\\.?"
_WEEKDAY = f"(?:(?:{'|'.join(WEEKDAYS)})[a-z]*,? +)?"
_DATE = (
    rf"\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{1,4}}|\d{{4}}年\d\d?月\d\d?日|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?"
    rf"|\d\d?(?:\.|st|nd|rd|th)?[-/ ]?{_MONTH}[-/ ,]*\d{{2,4}}"
    rf"|{_MONTH} +\d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?"
)
_ZONE = r"(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|" + "|".join(
    sorted(filter(None, ZONE_HOURS), key=len, reverse=True)
)
_ZONE_NAME = r"[a-z]+(?:/[\w+-]+){1,2}"  # such as Europe/Berlin
_CLOCK = r"(?:\d\d?:\d\d?:\d\d?(?:[.,:]\d+)?|\d\d?:\d\d)"
_MONTH_AND_DAY = r"\d\d[-/.]?\d\d"  # as Android and glog write a date
HOUR_ALONE = r"^(\d{4}-\d\d-\d\d[T ]\d\d)(Z|\+\d\d|[+-]\d\d:?\d\d)?$"  # which ISO 8601 allows

DATED = (
    rf"(?i)^{_WEEKDAY}(?:{_DATE})(?:$|(?: at | @ |[t_ ,:-]+)\d\d?[:.]\d)"
    rf"|^{_MONTH_AND_DAY} +\d\d:\d\d:|^\d{{8}}t\d{{4}}|{HOUR_ALONE}"
)
STAMP = (  # at the start of a log line
    rf"(?i:(?:{'|'.join(WEEKDAYS)}) {_MONTH} +\d\d? {_CLOCK}(?: (?:{_ZONE}))? (?:19|20)\d\d\b"
    rf"|{_WEEKDAY}(?:(?:{_DATE}|\d{{8}})[t_ ,:-]+|{_MONTH_AND_DAY} +)?{_CLOCK}"
    rf"(?: ?[ap]m\b)?(?: ?(?:{_ZONE})\b)?"
    r"|\d{4}-\d\d-\d\d[-t_ ]\d\d\.\d\d\.\d\d(?:\.\d+)?|\d{6,8}[ t]\d{6}z?)"
)
_PARTS = (
    rf"(?i)^{_WEEKDAY}(?P<date>{_DATE}|\d{{8}}|\d{{6}}\b)?(?P<short>{_MONTH_AND_DAY})??"
    rf"(?:(?:^| at | @ |[t_ ,:-]+|\B)(?P<hour>\d\d?)(?P<rest>[:.]\d\d(?:[:.]\d\d)?|\d{{4}}|:\d\d?:\d\d?)"
    rf"(?P<fraction>[.,:]\d+)? ?(?P<half>[ap]\.?m\.?)??)?"
    rf" ?(?:(?P<zone>{_ZONE}|\[?{_ZONE_NAME}\]?)(?: ?\[\S+\]| [a-z]{{3,4}}| {_ZONE_NAME}| \(.*\))?)?"
    r"(?P<year> \d{4})?$"
)
_NUMERIC = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
UNREADABLE = np.iinfo(np.int64).min
DAY = 86_400_000_000


def take_apart(texts: pa.Array) -> dict[str, pa.Array]:
    """Split each time into its date, hour, minutes and seconds, fraction, am or pm, and zone; else null."""
    texts = pc.replace_substring_regex(texts, r"^(\d{8}T\d{4})(\D|$)", r"\100\2")  # gains its seconds
    texts = pc.replace_substring_regex(texts, HOUR_ALONE, r"\1:00\2")  # gains its minutes
    found = pc.extract_regex(pc.replace_substring(texts, "\u202f", " "), _PARTS)
    parts = {field.name: values.cast(TEXT) for field, values in zip(found.type, found.flatten(), strict=True)}
    short = parts.pop("short")
    # Two numbers are a month and a day only before a time.
    short = pc.if_else(pc.and_(pc.not_equal(short, ""), pc.equal(parts["hour"], "")), None, short)
    parts["date"] = join([parts["date"], short, parts.pop("year")], "")
    return parts


def needs_order(text: str) -> bool:
    """Whether a date is three numbers that do not start with a whole year."""
    return bool(_NUMERIC.fullmatch(text))


def lacks_year(text: str) -> bool:
    return bool(re.fullmatch(rf"[A-Za-z]+\.? +\d\d?|{_MONTH_AND_DAY}", text))


@lru_cache(1 << 16)
def read_date(text: str, order: str | None) -> date | None:
    """Parse a date. With no `order` it must have only one reading. A missing year is 2000, a leap year."""
    if order is None and needs_order(text):
        readings = {read_date(text, each) for each in ORDERS} - {None}
        return readings.pop() if len(readings) == 1 else None
    words = re.findall(r"\d+|(?<![a-z])[a-z]{3}", text.lower())
    numbers = [word for word in words if word.isdigit()]
    month = next((MONTHS.index(word) + 1 for word in words if word in MONTHS), None)
    with suppress(ValueError):
        if re.fullmatch(_MONTH_AND_DAY, text):
            first, last = int(text[:2]), int(text[-2:])
            return date(2000, last, first) if order == "day-first" else date(2000, first, last)
        if len(numbers) == 1 and not month:
            return datetime.strptime(text, "%Y%m%d" if len(text) == 8 else "%y%m%d").date()
        if month:
            year, day = numbers if len(numbers[0]) == 4 else reversed([*numbers, "2000"][:2])
        elif len(numbers[0]) == 4:
            year, month, day = numbers
        elif needs_order(text) and (order != "year-first" or len(numbers[2]) == 2):
            year, month, day = (numbers[ORDERS[str(order)].index(part)] for part in "ymd")
        else:
            return None
        return date(datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year, int(month), int(day))
    return None


def _zone_minutes(text: str) -> int:
    offset = re.search(r"([+-])(\d\d?)(?::?(\d\d))?$", text)
    if not offset:
        return 60 * ZONE_HOURS[text.lower()]
    return int(offset[1] + "1") * (60 * int(offset[2]) + int(offset[3] or 0))


def in_utc(local: Array, zone: str) -> tuple[Array, Array]:
    """As `to_instants`, for times that may be UNREADABLE. All are if there is no such zone."""
    micros, repeats = np.full(len(local), UNREADABLE), np.zeros(len(local), np.int64)
    if is_zone(zone):
        rows = local != UNREADABLE
        micros[rows], repeats[rows] = to_instants(local[rows], zone)
    return micros, repeats


class Year(NamedTuple):
    """What is known of the year that the dates of a log leave out."""

    first_month: int = 1  # the dates of earlier months belong to the next year
    is_leap: bool = True

    def days_to_add(self, day: date) -> int:
        """Count the days by which `day`, which was read as a date of the leap year 2000, must be moved."""
        return (365 + self.is_leap) * (day.month < self.first_month) - (day.month > 2 and not self.is_leap)


def read_times(
    texts: pa.Array, order: str | None, year: Year, dated: bool, zone: str | None
) -> tuple[Array, Array, Array]:
    """Parse times, of which those that name no zone are in `zone`.

    Returns microseconds from 1970 UTC, or UNREADABLE; fractions of a microsecond; and as in `to_instants`,
    how much later each occurs again.
    """

    def midnight(text: str | None) -> int:
        day = read_date(text, order) if text and dated else None
        if day is None:
            return 0 if text == "" and not dated else UNREADABLE
        return ((day - date(1970, 1, 1)).days + year.days_to_add(day) * lacks_year(str(text))) * DAY

    def digits(values: pa.Array, width: int) -> Array:
        padded = pc.utf8_slice_codeunits(pc.utf8_rpad(values.fill_null(""), width, "0"), 0, width)
        return np.asarray(padded.cast(pa.int64()))

    parts = take_apart(texts)
    dates, zones, rests = (encode(parts[name]) for name in ("date", "zone", "rest"))
    days = np.array([midnight(text) for text in dates.names.to_pylist()], np.int64)[dates.codes]
    written = [text or "" for text in zones.names.to_pylist()]
    shifts = np.array([0 if "/" in text else _zone_minutes(text) for text in written], np.int64)[zones.codes]
    padded = pc.replace_substring_regex(rests.names, r"\b\d\b", r"0\0")
    minutes, seconds = np.divmod(digits(pc.replace_substring_regex(padded, r"\D", ""), 4)[rests.codes], 100)
    hours = digits(pc.utf8_lpad(parts["hour"], 2, "0"), 2)
    morning, evening = (mask(pc.starts_with(parts["half"], half, ignore_case=True)) for half in "ap")
    hours = np.where(morning | evening, hours % 12 + 12 * evening, hours)
    fractions = pc.utf8_slice_codeunits(parts["fraction"], 1)
    counts_milliseconds = pc.starts_with(parts["fraction"], ":")  # so 10:00:00:5 is 5 ms past
    fractions = pc.if_else(counts_milliseconds, pc.utf8_lpad(fractions, 3, "0"), fractions)
    micros, nanos = np.divmod(digits(fractions, 9), 1000)
    micros += days + ((hours * 60 + minutes - shifts) * 60 + seconds) * 1_000_000
    empty = mask(pc.equal(pc.binary_length(texts), 0), null=True)
    micros[(days == UNREADABLE) | (hours > 24) | (minutes > 59) | (seconds > 60) | empty] = UNREADABLE
    repeats = np.zeros(len(micros), np.int64)
    for code, text in enumerate(written):
        if name := text.strip("[]") if "/" in text else not text and zone:
            rows = zones.codes == code
            micros[rows], repeats[rows] = in_utc(micros[rows], name)
    return micros, nanos / 1000, repeats
