"""Settle what the dates of a log leave open: the order of day and month, the year, or the day."""

import hashlib
import re
from dataclasses import replace
from functools import partial
from operator import or_

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import is_text
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.columns import date_formats
from pdfa_spark.inputs.columns.date_formats import DAY, ORDERS, Year, read_date
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.times import TimeParser, time_values
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.grouping.by_case import CaseGrouper
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.events import Events, read_events
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.batch import Batch


def needs_all_dates(head: pa.Table, roles: Roles, parser: TimeParser, is_order_told: bool) -> bool:
    """Whether the first rows leave a doubt, so that `settle_dates` takes passes over all rows."""
    if parser.kind != "dates" or parser.pattern:
        return parser.kind == "times of day"
    dates = _dates(head, roles)
    is_order_open = not is_order_told and any(map(date_formats.needs_order, dates))
    return any(map(date_formats.lacks_year, dates)) or (is_order_open and len(_possible_orders(dates)) > 1)


def settle_dates(
    rows: Dataset[Rows],
    head: pa.Table,
    roles: Roles,
    parser: TimeParser,
    grouping: CaseGrouper,
    reading: Reading,
    is_order_told: bool,
    preferred_order: str | None,
) -> tuple[TimeParser, str | None]:
    """Find the parser that reads every date. Returns the order of day and month too, if only one fits.

    It takes a pass only where the first rows leave a doubt.
    """

    def events(parser: TimeParser) -> Dataset[Events]:
        return rows.transform(partial(read_events, roles=roles, parser=parser, reading=reading))

    if parser.kind == "times of day":
        _refuse_midnight(events(parser), grouping, roles)
    if parser.kind != "dates" or parser.pattern:
        return parser, None
    dates = _dates(head, roles)
    if any(map(date_formats.lacks_year, dates)):
        return _without_year(parser, _all_dates(rows, roles), preferred_order), None
    if is_order_told or not any(map(date_formats.needs_order, dates)):
        return parser, None
    orders = _possible_orders(dates)
    if len(orders) > 1:
        dates |= _all_dates(rows, roles)
        orders = _possible_orders(dates)
    if preferred_order in orders:
        orders = [preferred_order]
    if len(orders) == 1:
        return replace(parser, order=orders[0]), orders[0]
    outcomes = {_trace_hashes(events(replace(parser, order=order)), grouping) for order in orders}
    if len(outcomes) > 1:
        example = min(text for text in dates if not read_date(text, None))
        raise InputError(
            f'Dates such as "{example}" in the column "{roles.time[0]}" are ambiguous: '
            f"{' and '.join(orders)} give different traces. Name the right one with --time-format, "
            "or give it a pattern such as '%d/%m/%Y %H:%M'."
        )
    return replace(parser, order=orders[0]), None


def _refuse_midnight(events: Dataset[Events], grouping: CaseGrouper, roles: Roles) -> None:
    """Refuse times of day that pass midnight: from one row of a case to the next, they fall by hours."""

    def unsorted(chunk: Events) -> Events:
        ticks = chunk.times.ticks if chunk.times else np.zeros(0, np.int64)
        return replace(chunk, times=None, carried=pa.table({"ticks": ticks}))

    def passes_midnight(batch: Batch) -> bool:
        assert batch.input_rows is not None
        ticks = batch.input_rows.table["ticks"].to_numpy()[batch.input_rows.of_events]
        owners = np.repeat(np.arange(len(batch)), batch.lengths)
        return bool(
            ((np.diff(ticks) < -TUNING.midnight_fall_hours * DAY // 24) & (np.diff(owners) == 0)).any()
        )

    whole_cases = replace(grouping, cutting=Cutting(), event_to_check=None).traces(events.map(unsorted))
    if whole_cases.map(passes_midnight).fold(or_):
        raise InputError(
            f'The times of day in the column "{roles.time[0]}" seem to pass midnight, and have no date. Name '
            "the date too (--time date,time), or keep the order of the rows with --time none. If they are "
            "all of one day, give their pattern, such as --time-format '%H:%M:%S'."
        )


def _trace_hashes(events: Dataset[Events], grouping: CaseGrouper) -> tuple[bytes, ...]:
    """Group `events` into traces, and hash each batch of them."""
    return tuple(replace(grouping, event_to_check=None).traces(events).map(_hash).gather())


def _hash(batch: Batch) -> bytes:
    return hashlib.sha256(batch.codes.tobytes() + batch.offsets.tobytes()).digest()


def _all_dates(rows: Dataset[Rows], roles: Roles) -> set[str]:
    return rows.map(lambda block: _dates(block.table, roles)).fold(or_) or set()


def _dates(table: pa.Table, roles: Roles) -> set[str]:
    values = time_values([field.of(table) for field in roles.time])
    if not is_text(values.type):
        return set()
    return set(filter(None, date_formats.take_apart(encode(values).names)["date"].unique().to_pylist()))


def _possible_orders(dates: set[str]) -> list[str]:
    """Find the orders of day, month and year that read the most `dates`."""
    numeric = list(filter(date_formats.needs_order, dates))
    firsts, _, lasts = map(set, zip(*(re.findall(r"\d+", text) for text in numeric), strict=True))
    # Years vary less than days do.
    orders = [order for order in ORDERS if order != "year-first" or len(firsts) <= len(lasts)]
    readable = [sum(bool(read_date(text, order)) for text in numeric) for order in orders]
    return [order for order, count in zip(orders, readable, strict=True) if count == max(readable)]


def _without_year(parser: TimeParser, dates: set[str], preferred_order: str | None) -> TimeParser:
    """Start the year after the longest run of months with no date. With 29 February it is a leap year."""
    orders = [parser.order] if parser.order else [preferred_order, "month-first", "day-first"]
    readings = {order: list(filter(None, (read_date(text, order) for text in dates))) for order in orders}
    order = max(orders, key=lambda order: len(readings[order]))
    months = sorted({day.month for day in readings[order]})
    first_month = max(months, key=lambda month: (month - months[months.index(month) - 1]) % 12, default=1)
    is_leap = any((day.month, day.day) == (2, 29) for day in readings[order])
    return replace(parser, order=order, year=Year(first_month, is_leap), is_dated=False)
