"""Find the columns that hold the time, and those that only break its ties."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, plain
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns import date_formats
from pdfa_spark.inputs.columns.names import USUAL, Roles, key, usual
from pdfa_spark.inputs.columns.times import choose_time_parser, time_values
from pdfa_spark.inputs.columns.values import as_text
from pdfa_spark.inputs.tuning import TUNING

_MOMENT = re.compile(r"(?i:time|date|created|when|(^|[\W_])(t|ts|at)($|[\W_]))|[a-z]At$")
_EPOCH = r"^1\d{9}(\d{3}){0,3}(\.\d*)?$"
_DAY_DIGITS = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"
_NUMBER_STAMP = rf"^({_DAY_DIGITS}(\d{{4}}|\d{{6}}([.,]\d+)?|\d{{9}})|[345]\d{{4}}[.,]\d+)$"
_START, _END = (
    re.compile("start|begin|^from$"),
    re.compile("^end|end(ed)?(at|time|date)?$|finish|complet|stop|^to$"),
)


class _FirstValues:
    """The first values of all columns in one array, so that each pattern is compiled only once."""

    def __init__(self, head: pa.Table) -> None:
        first = head.slice(0, TUNING.time_values)
        columns = dict(zip(first.column_names, first.columns, strict=True))
        self._names = [name for name, values in columns.items() if not pa.types.is_nested(values.type)]
        self._texts = pa.chunked_array(
            [as_text(plain(columns[name])) for name in self._names], TEXT
        ).combine_chunks()
        self.holding = cache(self._holding)

    def _holding(self, pattern: str) -> set[str]:
        """Find the columns in which most values match `pattern`."""
        if not len(self._texts):
            return set()
        matches, present = (
            mask(truths).reshape(len(self._names), -1).sum(axis=1)
            for truths in (pc.match_substring_regex(self._texts, pattern), self._texts.is_valid())
        )
        return {self._names[at] for at in np.flatnonzero(2 * matches > present)}


def time_columns(head: pa.Table, owner: str) -> list[str]:
    """Find the columns that hold the time, by name and by their values.

    To miss a time with an unusual name would silently give the wrong order.
    """
    names = [name for name in head.column_names if not name.startswith("case:")]
    named = usual(USUAL["time"], names)
    if named and named in _FirstValues(head.select([named])).holding(date_formats.DATED):
        return [named]
    holding, schema = _FirstValues(head).holding, head.schema
    dated = [
        name
        for name in names
        if pa.types.is_timestamp(schema.field(name).type) or name in holding(date_formats.DATED)
    ]
    times_of_day = [name for name in names if name in holding(r"^\d\d?:\d\d")]
    if named and key(named) == "time" and named not in times_of_day:
        if usual("date", names) and named in holding(r"^\d{6}$"):
            times_of_day = [named]
        elif named not in holding(r"^\d{9}") and (stamps := [name for name in dated if name in holding(":")]):
            dated, named = list(dict.fromkeys([*stamps, named])), None  # it may be a duration
    if named and named not in times_of_day:
        return [named]
    times_of_day = [named] if named else times_of_day
    days = [day] if times_of_day and (day := usual("date eventdate", names)) else _start_of_interval(dated)
    numbers = [
        name
        for name in names
        if re.search("timestamp|epoch|(event|unix|log)time", key(name))
        or (_MOMENT.search(name) and name in holding(_EPOCH))
    ]
    found = days or times_of_day or _start_of_interval(numbers)
    if len(found) > 1:
        raise InputError(
            f"{owner} has several columns that could be the time: {', '.join(found[:40])}. "
            "Name one with --time, or keep the order of the rows with --time none."
        )
    if days and len(times_of_day) == 1 and days[0] not in holding(r"[ T](?:\d*[1-9]\d*:|\d\d:\d*[1-9])"):
        return days + times_of_day
    return found if days or named or not times_of_day else []


def number_date_columns(head: pa.Table) -> list[str]:
    """Find a time that is written in numbers: one column, or one for the day and one for the time of day.

    Ids look the same, so the names must suggest a time too, and they must leave no choice.
    """
    holding = _FirstValues(head).holding

    def columns(name_pattern: str, value_pattern: str) -> list[str]:
        names = (name for name in head.column_names if not name.startswith("case:"))
        return _start_of_interval(
            [name for name in names if re.search(name_pattern, key(name)) and name in holding(value_pattern)]
        )

    of_day = "date|(dat|day|dt|datum)$"
    stamps = columns(f"{of_day}|created|stamp|when", _NUMBER_STAMP) or columns(
        "time|^ts$", rf"^{_DAY_DIGITS}\d{{4}}"
    )
    days = columns(of_day, rf"^{_DAY_DIGITS}$")
    clocks = columns("tim|tm$|clock|ze?i?t$", r"^([012]?\d[0-5]\d[0-5]\d|\d\d?:\d\d.*)$")
    return stamps if len(stamps) == 1 else days + clocks if len(days) == len(clocks) == 1 else []


def _start_of_interval(names: list[str]) -> list[str]:
    """If `names` are a start and an end, keep only the start."""
    starts = [name for name in names if _START.search(key(name))]
    ends = [name for name in names if _END.search(key(name)) and name not in starts]
    return starts if len(names) == 2 and len(starts) == len(ends) == 1 else names


def with_ties(roles: Roles, head: pa.Table, time_format: str | None) -> Roles:
    """Keep as the time the first columns that together spell a date and time. The rest break ties."""
    if len(roles.time) < 2 or not len(head):
        return roles
    for count in range(len(roles.time), 1, -1):
        sample = time_values([field.of(head) for field in roles.time[:count]])
        parser = choose_time_parser(sample, time_format)
        orders = [parser.order] if parser.order or parser.pattern else date_formats.ORDERS
        readable = (
            replace(parser, order=order).read(sample).ticks != date_formats.UNREADABLE for order in orders
        )
        # A number after a date is its hour only if it always can be; else it counts something.
        may_be_hour = mask(pc.match_substring_regex(sample, date_formats.HOUR_ALONE)).any()
        share = max(map(np.mean, readable))
        if parser.kind != "numbers" and (share == 1 if may_be_hour else share > 0.5):
            break
    else:
        count = 1
    return replace(roles, time=roles.time[:count], ties=roles.time[count:])
