"""Parse a time column of any type into numbers that sort as the times do."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_text, mask, plain
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns import date_formats, number_dates
from pdfa_spark.inputs.columns.date_formats import ORDERS, UNREADABLE, Year
from pdfa_spark.inputs.columns.values import as_text, encode, join
from pdfa_spark.inputs.rows import quoted
from pdfa_spark.inputs.tuning import TUNING

UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "days": 86400.0}  # in seconds

_FIRST, _LAST = TUNING.epoch_range
_FORMATS = (*ORDERS, *UNITS, *number_dates.READERS, "numbers")
_MOST_MICROSECONDS = 1 << 61  # so that the difference of two times cannot overflow
_YEAR = r"%-?[YyGcx]"  # in a pattern
_SHORT_CLOCK = r"^\S+ \d{5,6}$"  # a date, and a time of day with no colons
_OFFSET = r"%[zZ]"  # in a pattern
_NUMBER = r"^(?P<sign>-?)\+?(?P<whole>\d{1,18}|[1-8]\d{18})(?:[.,](?P<fraction>\d*))?$"
_MARKS = r"[, '\x{a0}\x{202f}]"  # between thousands
_GROUPED = r"^\d{1,3}((,\d{3}){2,}|([ '\x{a0}\x{202f}]\d{3})+)(\.\d*)?$"
_UNCLEAR = r"^-?[1-9]\d?\d?[.,]\d{3}$"


class Times(NamedTuple):
    """Times as ticks and fractions, since no 64 bits hold both nanoseconds and the year 2300."""

    ticks: Array  # int64, or UNREADABLE
    fractions: Array | None = None  # of a tick; None if there are none
    ties: "Times | None" = None  # they order the rows that are equal in both
    repeats: Array | None = None  # ticks until the local clock shows the same again, or 0; None if all are 0

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self if part is not None)

    def take(self, rows: Array) -> "Times":
        fractions, repeats = (None if part is None else part[rows] for part in (self.fractions, self.repeats))
        return Times(self.ticks[rows], fractions, self.ties and self.ties.take(rows), repeats)


@dataclass(frozen=True)
class TimeParser:
    """Reads the times of a log. It is settled on the driver, so that every part is read alike."""

    kind: str  # "dates", "times of day", "numbers", or one of `number_dates.READERS`
    tick: float | None = 1e-6  # in seconds, where that is known
    pattern: str | None = None
    order: str | None = None  # of the numbers in a date such as 03/04/24
    year: Year = Year()
    zone: str | None = None  # of the times that name none; by default UTC
    pads_clock: bool = False  # a time of day is up to six digits, which may have lost their leading zeros
    is_decimal: bool = False  # whether a point or a comma in a number is known to start its fraction
    is_dated: bool = True  # whether its times tell the date with its year, and not only the waits
    decimal_marks: str = ""  # those that start a fraction in the first rows, so that 1.234 is no thousand
    needs_mark: bool = False  # the first rows are all like 1.234, which cannot be compared with 999
    ties: tuple["TimeParser", ...] = ()  # of each column that breaks ties
    # For each part of a file that runs newest first, the part that is as far from the file's other end.
    mirrored_parts: Mapping[int, int] = field(default_factory=dict)

    @property
    def advice(self) -> str:
        if self.kind == "numbers" and self.tick:
            return "times here are epoch numbers, which must all have the same unit"
        if self.kind == "numbers":
            return "times here are numbers, and 1,234 or 1.234 is a decimal only with --time-format s"
        if self.kind in number_dates.READERS:
            return "times here are dates written as numbers; for plain numbers give --time-format numbers"
        return "--time-format can name its spelling"

    def microseconds(self, times: Times) -> Array:
        """Convert `times` to whole microseconds. The tick must be known."""
        assert self.tick is not None
        if self.tick < 1e-6:
            return times.ticks // round(1e-6 / self.tick)
        per_tick = round(self.tick * 1e6)
        if per_tick == 1:
            return times.ticks
        most = _MOST_MICROSECONDS // per_tick
        micros = times.ticks.clip(-most, most) * per_tick
        if times.fractions is not None:
            micros += np.rint(times.fractions * per_tick).astype(np.int64)
        return micros

    def read(self, values: pa.Array) -> Times:
        ticks, fractions, _, repeats = self._read(values)
        fractions, repeats = (
            part if part is not None and part.any() else None for part in (fractions, repeats)
        )
        return Times(ticks, fractions, repeats=repeats)

    def _read(self, values: pa.Array) -> Times:
        zone = self.zone if self.is_dated else None
        if pa.types.is_temporal(values.type) and self.kind != "numbers":
            return _from_temporal(values, zone)
        if self.kind in number_dates.READERS:
            wholes, fractions, *_ = _from_numbers(values)
            fractions = np.zeros(len(wholes)) if fractions is None else fractions
            return _in_zone(Times(number_dates.READERS[self.kind](wholes, fractions)), zone)
        if self.kind == "numbers":
            times = _from_numbers(values, ".," if self.is_decimal else self.decimal_marks, self.needs_mark)
            return _in_one_unit(times, self.tick) if self.tick and not self.is_decimal else times
        texts = as_text(values)
        if not self.pattern and self.kind == "dates" and (iso := _from_iso(texts, zone)):
            return iso
        names, codes = encode(texts).renamed(pc.utf8_trim_whitespace)
        if self.pattern:
            times = _from_pattern(names, self.pattern)
            return _in_zone(times, None if re.search(_OFFSET, self.pattern) else zone).take(codes)
        if self.pads_clock:
            padded = pc.replace_substring_regex(names, r" (\d{1,5})$", r" 00000\1")
            names = pc.replace_substring_regex(padded, r" 0+(\d{6})$", r" \1")
        ticks, fractions, repeats = date_formats.read_times(
            names, self.order, self.year, self.kind == "dates", zone
        )
        return Times(ticks, fractions, repeats=repeats).take(codes)


def time_values(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Array:
    """Join several time columns, such as a date and a time of day, as text. One column stays as it is."""
    if len(columns) == 1:
        return plain(columns[0])
    day, *rest = map(plain, columns)
    day = day.cast(pa.date32()) if pa.types.is_timestamp(day.type) else day
    return join([as_text(values) for values in (day, *rest)], " ")


def choose_time_parser(sample: pa.Array, time_format: str | None) -> TimeParser:
    """Choose the parser that reads most of `sample`, unless `time_format` is a pattern."""
    if time_format and "%" in time_format:
        return TimeParser("dates", pattern=time_format, is_dated=bool(re.search(_YEAR, time_format)))
    if time_format not in (None, *_FORMATS):
        raise InputError(
            f"--time-format cannot be {quoted(time_format)}. Give a pattern such as '%d/%m/%Y %H:%M', "
            f"or one of: {', '.join(_FORMATS)}."
        )
    if pa.types.is_temporal(sample.type):
        return TimeParser(
            "dates", is_dated=pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type)
        )
    if time_format in number_dates.READERS:
        return TimeParser(str(time_format))
    numbers = _from_numbers(sample).ticks
    numbers = numbers[numbers != UNREADABLE]
    epoch_unit = _epoch_unit(numbers)
    tick = UNITS.get(str(time_format)) or epoch_unit
    is_epoch = tick is not None and tick == epoch_unit
    counting = TimeParser("numbers", tick, is_decimal=time_format in UNITS, is_dated=is_epoch)
    if is_text(sample.type) and not counting.is_decimal:
        counting = _with_marks(counting, sample)
    if not is_text(sample.type) or len(numbers) == len(sample) > 0:
        return counting
    dates = TimeParser("dates", pads_clock=bool(mask(pc.match_substring_regex(sample, _SHORT_CLOCK)).any()))
    dated = [replace(dates, order=order).read(sample).ticks != UNREADABLE for order in ORDERS]
    parsers = [
        replace(dates, order=time_format if time_format in ORDERS else None),
        counting,
        TimeParser("times of day", is_dated=False),
    ]
    readable = [np.any(dated, axis=0), *(parser.read(sample).ticks != UNREADABLE for parser in parsers[1:])]
    return parsers[int(np.argmax([each.sum() for each in readable]))]


def as_number_dates(parser: TimeParser, sample: pa.Array, column: str) -> TimeParser:
    """Choose a parser of dates in place of one of plain numbers, if most of `sample` spells likely dates.

    Whole serial days look like any count, so they need the word "date" in the name of their `column`.
    """
    if parser.kind != "numbers" or parser.tick:
        return parser
    counts_days = "date" in column.lower() or parser.read(sample).fractions is not None
    for kind, (first, last) in {"digits": TUNING.epoch_range, "serial": TUNING.serial_range}.items():
        seconds = TimeParser(kind).read(sample.drop_null()).ticks / 1e6
        if 2 * np.sum((first < seconds) & (seconds < last)) > len(seconds) and (
            kind == "digits" or counts_days
        ):
            return TimeParser(kind)
    return parser


def _with_marks(parser: TimeParser, sample: pa.Array) -> TimeParser:
    """Tell `parser` whether points and commas in `sample` start a fraction."""
    texts = _ungrouped(sample.drop_null())
    is_number, is_unclear = (mask(pc.match_substring_regex(texts, each)) for each in (_NUMBER, _UNCLEAR))
    marks = {mark: mask(pc.match_substring(texts, mark)) & is_number for mark in ".,"}
    if clear := "".join(mark for mark, has_it in marks.items() if (has_it & ~is_unclear).any()):
        return replace(parser, decimal_marks=clear)
    only = "".join(mark for mark, has_it in marks.items() if has_it.any() and has_it[is_number].all())
    return replace(parser, decimal_marks=only, needs_mark=bool(only))


def _ungrouped(texts: pa.Array) -> pa.Array:
    """Remove the marks that can only stand between thousands."""
    texts = pc.utf8_trim_whitespace(texts)
    is_grouped = pc.match_substring_regex(texts, _GROUPED)
    return pc.if_else(is_grouped, pc.replace_substring_regex(texts, _MARKS, ""), texts)


def _epoch_unit(numbers: Array) -> float | None:
    """Find the unit, in seconds, in which `numbers` are epoch times. None if there is none."""
    middle = np.sort(numbers)[len(numbers) // 2] if len(numbers) else 0
    return next((tick for tick in UNITS.values() if tick <= 1 and _FIRST < middle * tick < _LAST), None)


def _in_one_unit(times: Times, tick: float) -> Times:
    """Mark epoch times in another unit than `tick` as unreadable. They would sort far from their place."""
    ticks = times.ticks
    if len(ticks) and not _FIRST < ticks.min() * tick <= ticks.max() * tick < _LAST:
        for other in (other for other in UNITS.values() if other <= 1 and other != tick):
            ticks = np.where((ticks * other > _FIRST) & (ticks * other < _LAST), UNREADABLE, ticks)
    return Times(ticks, times.fractions)


def _integers(values: pa.Array) -> Array:
    values = values.cast(pa.int64())
    return np.asarray(values.fill_null(UNREADABLE) if values.null_count else values)


def _in_zone(times: Times, zone: str | None) -> Times:
    """Take `times` as those of a local clock, if there is a `zone`."""
    if zone is None:
        return times
    ticks, repeats = date_formats.in_utc(times.ticks, zone)
    return times._replace(ticks=ticks, repeats=repeats)


def _from_temporal(values: pa.Array, zone: str | None) -> Times:
    if pa.types.is_date(values.type):
        values = values.cast(pa.timestamp("ms"))
    ticks = _integers(values.cast(pa.int32()) if pa.types.is_time32(values.type) else values)
    unit, fractions = values.type.unit, None
    if unit == "ns":
        micros = ticks // 1000
        nanos = ticks - micros * 1000
        fractions = nanos / 1000 if nanos.any() else None
    else:
        micros = ticks if unit == "us" else ticks * round(UNITS[unit] * 1e6)
    micros = np.where(ticks == UNREADABLE, UNREADABLE, micros) if values.null_count else micros
    is_local = pa.types.is_timestamp(values.type) and values.type.tz is None
    return _in_zone(Times(micros, fractions), zone if is_local else None)


def _from_iso(texts: pa.Array, local_zone: str | None) -> Times | None:
    """Parse texts that are all ISO 8601, which Arrow does far faster than a pattern. Else None."""
    for unit, zone in product(("us", "ns"), (None, "UTC")):
        with suppress(pa.ArrowInvalid):
            texts[:20].cast(pa.timestamp(unit, zone))
            if unit == "us" or all("17" <= end.as_py() < "22" for end in pc.min_max(texts).values()):
                return _from_temporal(texts.cast(pa.timestamp(unit, zone)), local_zone)
    return None


def _from_numbers(values: pa.Array, decimal_marks: str = ".,", needs_mark: bool = False) -> Times:
    if pa.types.is_integer(values.type):
        with suppress(pa.ArrowInvalid):  # beyond 63 bits
            return Times(_integers(values))
    if pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
        readable = np.abs(numbers) < 9e18
        numbers = np.where(readable, numbers, 0)
        return Times(np.where(readable, np.floor(numbers).astype(np.int64), UNREADABLE), numbers % 1)
    texts = as_text(values)
    if not needs_mark:
        with suppress(pa.ArrowInvalid):
            return Times(_integers(texts))
    texts = _ungrouped(texts)
    sign, whole, fraction = pc.extract_regex(texts, _NUMBER).flatten()
    ticks, negative = _integers(whole), mask(pc.equal(sign, "-"))
    fractions = np.asarray(pc.utf8_replace_slice(fraction.fill_null(""), 0, 0, "0.").cast(pa.float64()))
    ticks = np.where(negative, -ticks - (fractions > 0), ticks)
    # Among whole numbers, 1.234 or 1,234 may be above a thousand.
    is_decimal = np.zeros(len(texts), bool)
    for mark in decimal_marks:
        is_decimal |= mask(pc.match_substring(texts, mark))
    is_unclear = needs_mark or mask(pc.match_substring_regex(texts, _UNCLEAR))
    ticks[is_unclear & ~is_decimal] = UNREADABLE
    return Times(ticks, np.where(negative, -fractions % 1, fractions))


def _from_pattern(texts: pa.Array, pattern: str) -> Times:
    from pdfa_spark.inputs.columns.sql import query

    parsed = query(
        "SELECT epoch_us(try_strptime(text, $1)) FROM rows",
        pa.table({"text": texts.cast(TEXT)}),
        [pattern],
        blame=f"--time-format {pattern}",
    )
    return Times(_integers(plain(parsed.column(0))))


def read_moment(moment: object, option: str, zone: str | None = None) -> int:
    """Parse the moment given to `option` like a time in a log, into microseconds from 1970 UTC."""
    text = pa.array([str(moment)])
    parser = replace(choose_time_parser(text, None), zone=zone)
    times = parser.read(text)
    if not parser.is_dated or times.ticks[0] == UNREADABLE:
        raise InputError(f'{option} cannot be "{moment}". Give a date and time such as 2025-03-31T18:00:00Z.')
    return int(parser.microseconds(times)[0])
