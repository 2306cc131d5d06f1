"""What is known of a case before each of its steps: the date, the clock, and each column's latest value."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.rules.tuning import TUNING
from pdfa_spark.traces.attributes import MISSING, Values
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.span import MICROSECONDS

# Features that are no columns. Dates are in seconds from 1970 UTC, and durations in seconds.
DATE, START_DATE = DATES = "<date>", "<start date>"
ELAPSED, LAST_WAIT = DURATIONS = "<time so far>", "<last wait>"
HOUR, WEEKDAY = CLOCK = "<hour>", "<weekday>"

_NUMBER = r"^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$"  # 007 is a code
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"  # 1,234.5
_DECIMAL_COMMA = r"^[-+]?(\d+|\d{1,3}(\.\d{3})+),\d{1,2}$"  # 1.234,5
_WEEKDAYS = pa.array(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", None])


def is_code_name(column: str) -> bool:
    """Whether a column's name, such as `vendorId`, says that its numbers are codes."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)
    return bool(words) and words[-1].lower() in TUNING.code_words.split()


def numbers_in(texts: pa.Array) -> Array:
    """The number that each text spells, or NaN."""
    if pc.match_substring(texts, ",").true_count:
        with_point = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
        texts = pc.if_else(pc.match_substring_regex(texts, _DECIMAL_COMMA), with_point, texts)
        has_thousands = pc.match_substring_regex(texts, _THOUSANDS)
        texts = pc.if_else(has_thousands, pc.replace_substring(texts, ",", ""), texts)
    is_number = pc.match_substring_regex(texts, _NUMBER)
    return np.array(pc.if_else(is_number, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False))


def is_filled(names: pa.Array) -> Array:
    """Whether each of `names` is a value, and neither empty nor unknown."""
    return np.asarray(pc.not_equal(names, MISSING).fill_null(False))


def holds_numbers(column: str, values: Values) -> bool:
    """Whether a column's values are amounts, which have an order. Codes are whole numbers."""
    cells = np.bincount(values.codes, minlength=len(values.names)) * is_filled(values.names)
    numbers = numbers_in(values.names)
    if is_code_name(column) and not (numbers[cells > 0] % 1 > 0).any():
        return False
    return bool(cells[~np.isnan(numbers)].sum() >= max(1, TUNING.number_share * cells.sum()))


@kernel
def _count_cases(codes: Array, offsets: Array, last_cases: Array, cases: Array) -> None:
    for case in range(len(offsets) - 1):
        for code in codes[offsets[case] : offsets[case + 1]]:
            cases[code] += last_cases[code] != case
            last_cases[code] = case


def cases_by_value(values: Values, batch: Batch) -> Array:
    """For each of the names of a column of `batch`, how many cases have it."""
    cases = np.zeros(len(values.names), np.int64)
    _count_cases(values.codes, batch.offsets, np.full(len(cases), -1), cases)
    return cases


@kernel
def _spread(of_events: Array, offsets: Array, of_steps: Array) -> None:
    for case in range(len(offsets) - 1):
        for at in range(offsets[case], offsets[case + 1]):
            of_steps[at + case + 1] = of_events[at]


class Feature(NamedTuple):
    """One thing that may be known before a step, with an entry for each step."""

    values: Values | None = None  # a null name means unknown
    numbers: Array | None = None  # NaN means unknown


class Steps:
    """The steps of a batch, laid out as in `Walk`: a case of n events has n + 1, the last being its end.

    Where the input tells no date, the date is later than any other, so that the process is taken as it is
    now. `zone` is that of the hour and the weekday. `case_columns` are known from a case's start.
    No step is dated earlier than `now`, in microseconds from 1970 UTC. Cases from several inputs come with
    the `earlier_ends` of all but the last, in seconds and in order.
    """

    def __init__(
        self,
        batch: Batch,
        is_dated: bool,
        zone: str | None = None,
        case_columns: Collection[str] = (),
        now: int | None = None,
        earlier_ends: Sequence[float] = (),
    ) -> None:
        self.batch, self.is_dated, self._zone = batch, is_dated and batch.times is not None, zone
        self.case_columns, self._now, self.earlier_ends = case_columns, now, earlier_ends
        self.offsets = batch.offsets + np.arange(len(batch) + 1)
        self.firsts, self.lasts = self.offsets[:-1], self.offsets[1:] - 1
        self._values: dict[str, Values] = {}
        self._numbers: dict[str, Array] = {}

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def owners(self) -> Array:
        """The case of each step."""
        return np.repeat(np.arange(len(self.batch)), self.batch.lengths + 1)

    @cached_property
    def _begun(self) -> Array:
        """The first step of each case that has an event."""
        return np.asarray(self.firsts[self.batch.lengths > 0])

    def after_events(self, of_events: Array, at_start: float) -> Array:
        """Give each step the entry of the event before it, and a case's first step `at_start`."""
        entries = np.empty(len(self), of_events.dtype)
        _spread(of_events, self.batch.offsets, entries)
        entries[self.firsts] = at_start
        return entries

    @cached_property
    def seconds(self) -> Array:
        """The time of the event before each step; for a first step, that of the case's start. Or else NaN."""
        times = self.batch.real_times
        if times is None:
            return np.full(len(self), np.nan)
        seconds = self.after_events(times / MICROSECONDS, np.nan)
        seconds[self._begun] = seconds[self._begun + 1]
        return seconds

    @cached_property
    def waits(self) -> Array:
        """The seconds from each step to its event; 0 for an end."""
        waits = np.diff(self.seconds, append=0.0)
        waits[self.lasts] = 0
        return waits

    def values(self, name: str) -> Values:
        """The latest value that is not empty. Before a first event, or with no such column, it is unknown."""
        if name not in self._values:
            self._values[name] = self._weekdays() if name == WEEKDAY else self._latest_values(name)
        return self._values[name]

    def numbers(self, name: str) -> Array:
        """A feature as numbers, with NaN where it is unknown."""
        if name not in self._numbers:
            self._numbers[name] = self._work_out(name)
        return self._numbers[name]

    def feature(self, name: str) -> Feature:
        """The forms in which conditions on `name` are sought."""
        if name in self.batch.attributes:
            is_ordered = holds_numbers(name, self.batch.attributes[name])
            return Feature(self.values(name), self.numbers(name) if is_ordered else None)
        return Feature(self.values(name)) if name == WEEKDAY else Feature(numbers=self.numbers(name))

    def _work_out(self, name: str) -> Array:
        if name in DATES:
            seconds = self.seconds if name == DATE else self.seconds[self.firsts][self.owners]
            if name == DATE and self._now is not None:
                seconds = np.maximum(seconds, self._now / MICROSECONDS)
            return np.where(np.isnan(seconds) | (not self.is_dated), np.inf, seconds)
        if name == ELAPSED:
            return np.asarray(self.seconds - self.seconds[self.firsts][self.owners])
        if name == LAST_WAIT:
            waits = np.roll(self.waits, 1)
            waits[self.firsts] = waits[self._begun + 1] = np.nan
            return waits
        if name == HOUR:
            return np.asarray(pc.hour(self._moments).to_numpy(zero_copy_only=False), np.float64)
        names, codes = self.values(name)
        return np.asarray(numbers_in(names)[codes])

    def _latest_values(self, column: str) -> Values:
        unknown = pa.nulls(1, pa.large_string())
        if column not in self.batch.attributes:
            return Values(unknown, np.zeros(len(self), np.int32))
        names, codes = self.batch.attributes[column]
        is_new = np.asarray(pc.not_equal(names, MISSING).fill_null(True))[codes]
        if not is_new.all():
            is_new[self.batch.offsets[:-1][self.batch.lengths > 0]] = True
            codes = codes[np.maximum.accumulate(np.where(is_new, np.arange(len(codes)), 0))]
        codes = self.after_events(codes, len(names))
        if column in self.case_columns:
            codes[self._begun] = codes[self._begun + 1]
        return Values(pa.concat_arrays([names, unknown]), codes)

    @cached_property
    def _moments(self) -> pa.Array:
        seconds = self.numbers(DATE)
        is_unknown = np.isinf(seconds)
        is_unknown[self.firsts] = True  # the hour of a first event is not known before it
        whole = pa.array(np.where(is_unknown, 0, seconds).astype(np.int64), mask=is_unknown)
        return whole.cast(pa.timestamp("s", self._zone))

    def _weekdays(self) -> Values:
        return Values(_WEEKDAYS, np.array(pc.day_of_week(self._moments).fill_null(7), np.int32))
