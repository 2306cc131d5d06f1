"""Raw log lines. The fields of a line's header become columns, and what follows it is the message."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, may_hold, whole
from pdfa_spark.inputs.columns import date_formats
from pdfa_spark.inputs.columns.names import USUAL, group_names, listed_names, spelled, usual, with_groups
from pdfa_spark.inputs.columns.shapes import Shapes
from pdfa_spark.inputs.columns.values import join
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.log_envelopes import (
    ENVELOPES,
    ends_an_entry,
    envelope_of,
    unwrapped,
    with_whole_entries,
)
from pdfa_spark.inputs.formats.log_headers import NO_MORE_COLUMNS, header_pattern
from pdfa_spark.inputs.formats.log_records import RECORDS, read_records
from pdfa_spark.inputs.formats.parts import FilePart, byte_ranges, first_lines, read_lines
from pdfa_spark.inputs.messages.masks import without_colours
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows

_STACK_TRACE = (
    r"^(at [\w.$<>/]+ ?\(|Caused by: |\.\.\. \d+ (more|common frames)"
    r"|Traceback \(|[\w.$]+(Exception|Error)(:|$))"
)

_LINE_COST = 8


def head(file: File, options: Options) -> pa.Table:
    parser = LineParser(file, options)
    table = parser.entries(parser.first, None).table
    own_names = [name for name in table.column_names if name != "log" or not parser.envelope]
    if len(table) and not usual(USUAL["message"], own_names):
        table = table.append_column("message", table["line"])
    return table


def parts(file: File, options: Options) -> list[FilePart]:
    is_end = partial(ends_an_entry, kind=LineParser(file, options).envelope)
    ranges = byte_ranges(file, options, 100, is_end=is_end)
    return [replace(part, cost=_LINE_COST) for part in ranges]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    parser = LineParser(part.file, options)
    own_columns = [name for name in columns if name not in part.file.partition]
    blocks = read_lines(part, options, keeps_ends=bool(parser.envelope))  # a fragment may end in a space
    for rows in with_whole_entries(blocks, parser.envelope) if parser.envelope else blocks:
        yield parser.entries(_cleaned(rows), own_columns)


def first_rows(file: File, options: Options) -> Rows:
    """Read the first lines of a file, cleaned so that headers can be matched to them."""
    rows = _cleaned(first_lines(file, options))
    return replace(rows, table=rows.table.slice(0, HEAD_ROWS), numbers=rows.numbers[:HEAD_ROWS])


def own_lines(rows: Rows, envelope: str | None) -> Rows:
    """Take the lines that a program wrote out of their `envelope`, if they have one."""
    return _cleaned(unwrapped(rows, envelope, rows, ["line"])[0]) if envelope else rows


def plain_lines(lines: pa.Array) -> pa.Array:
    """Remove colour codes and NULs at the start, and replace no-break spaces with ordinary ones.

    A log that is truncated while its program writes, as by logrotate's copytruncate, starts with NULs.
    """
    lines = without_colours(lines)
    if pc.less(lines, pa.scalar("\1", TEXT)).true_count:
        lines = pc.ascii_ltrim(lines, "\0")
    return pc.replace_substring(lines, "\xa0", " ") if may_hold(lines, "\xa0") else lines


def _cleaned(rows: Rows) -> Rows:
    return replace(rows, table=rows.table.set_column(0, "line", plain_lines(whole(rows.table["line"]))))


class LineParser:
    """Takes the lines of one file apart, by the headers that the driver settled."""

    def __init__(self, file: File, options: Options) -> None:
        self._file, self._options = file, options
        self._headers = [header for header in listed_names(options.header) if header not in ENVELOPES]
        self._patterns = [header for header in self._headers if header not in RECORDS]

    @cached_property
    def first(self) -> Rows:
        return first_rows(self._file, self._options)

    @cached_property
    def envelope(self) -> str | None:
        kinds = ENVELOPES.keys() & listed_names(self._options.header)
        return envelope_of(whole(self.first.table["line"]), kinds) if kinds else None

    @cached_property
    def _own_first(self) -> Rows:
        return own_lines(self.first, self.envelope)

    @cached_property
    def _record_kind(self) -> str | None:
        """`json` or `logfmt`, if that is the commonest header of the file's first lines."""
        if self._patterns == self._headers:
            return None
        numbers = header_numbers(whole(self._own_first.table["line"]), self._headers)
        commonest = self._headers[np.bincount(numbers[numbers >= 0], minlength=1).argmax()]
        return commonest if commonest in RECORDS and (numbers >= 0).any() else None

    @cached_property
    def _is_stamped(self) -> bool:
        times = split_lines(whole(self._own_first.table["line"]), self._patterns, ["time"])["time"]
        return bool(pc.any(pc.not_equal(times, "")).as_py())

    def entries(self, rows: Rows, columns: Sequence[str] | None) -> Rows:
        """Make a row for each log entry, with `columns`, or with all that have a value."""
        if not self.envelope:
            return self._entries(rows, columns)
        inner, outer = unwrapped(rows, self.envelope, self.first, columns)
        inner = self._entries(_cleaned(inner), columns and [*dict.fromkeys(["line", *columns])])
        envelopes = outer.table.take(np.searchsorted(outer.numbers, inner.numbers))
        own, around = (
            dict(zip(each.column_names, each.columns, strict=True)) for each in (inner.table, envelopes)
        )
        if "line" in own and "line" in around:
            around["line"] = join([around["line"].fill_null(""), own["line"]], "")
        elif "line" in own:
            around["log"] = own["line"]
        return replace(inner, table=pa.table(own | around))  # an envelope's time is best: it has a zone

    def _entries(self, rows: Rows, columns: Sequence[str] | None) -> Rows:
        lines = whole(rows.table["line"])
        if self._record_kind:
            is_start = mask(pc.match_substring_regex(lines, RECORDS[self._record_kind]))
            return self._records(rows.only(~_continues(rows, is_start)), self._record_kind, columns)
        groups = [name for pattern in self._patterns for name in group_names(pattern)]
        names = [name for name in ([*groups, "message"] if columns is None else columns) if name != "line"]
        table = pa.table({"line": lines} | split_lines(lines, self._patterns, ["time", *names]))
        if self._is_stamped:
            continues = _continues(rows, is_start=mask(pc.not_equal(table["time"], "")))
        else:  # in a plain file with no times, such lines may be all that there is
            continues = is_continuation(rows) if self.envelope else np.zeros(len(rows), bool)
        if columns:
            table = table.select(columns)
        rows = replace(rows, table=table).only(~continues)
        return rows if columns is not None else replace(rows, table=_telling_columns(rows.table))

    def _records(self, rows: Rows, kind: str, columns: Sequence[str] | None) -> Rows:
        rows = read_records(kind, rows, self._own_first, columns)
        table = rows.table
        if columns and "message" in columns and (name := spelled("message", table.column_names)):
            messages = pc.coalesce(table[name].cast(TEXT), table["line"])  # a record with none is its own
            table = table.drop_columns(name).append_column("message", messages)
        return replace(rows, table=table)


def header_numbers(lines: pa.Array, headers: Sequence[str]) -> np.ndarray:
    """Find the index of the first header that fits each line, or -1."""
    numbers = np.full(len(lines), -1)
    for number, header in enumerate(headers):
        rest = np.flatnonzero(numbers < 0)
        unsettled = lines.take(rest) if len(rest) < len(lines) else lines
        numbers[rest[mask(pc.match_substring_regex(unsettled, header_pattern(header)))]] = number
    return numbers


def split_lines(lines: pa.Array, patterns: Sequence[str], names: Sequence[str]) -> dict[str, pa.Array]:
    """Extract the fields `names` of each line's header, or "" if it lacks one. `message` is the rest."""
    nothing = pa.repeat(pa.scalar("", TEXT), len(lines))
    if not patterns or not len(lines):
        return {name: lines if name == "message" else nothing for name in names}
    # Capturing is many times slower than matching, so it takes only what is wanted, and ends early.
    shapes = Shapes(lines, patterns[0])
    groups, fits = shapes.groups(with_groups(patterns[0].partition(NO_MORE_COLUMNS)[0], names))
    fields = dict.fromkeys(names, nothing) | groups
    if "message" in names and "message" not in groups:
        fields["message"] = shapes.after(with_groups(patterns[0], ()))
    if not fits.all():
        unfit = pa.array(~fits)
        others = split_lines(lines.filter(unfit), patterns[1:], names)
        fields = {name: pc.replace_with_mask(fields[name], unfit, others[name]) for name in fields}
    return fields


def is_continuation(rows: Rows) -> np.ndarray:
    """Whether each line is indented, or looks like one of a stack trace."""
    return mask(rows.table["indented"]) | mask(pc.match_substring_regex(rows.table["line"], _STACK_TRACE))


def _continues(rows: Rows, is_start: np.ndarray) -> np.ndarray:
    """Whether each line is part of an indented block or a stack trace, which lasts up to the next entry."""
    if is_start.all():
        return ~is_start
    opens, numbers = is_continuation(rows), np.arange(len(rows)) + 1
    return ~is_start & (np.maximum.accumulate(numbers * opens) > np.maximum.accumulate(numbers * is_start))


def _telling_columns(table: pa.Table) -> pa.Table:
    """Drop empty columns, and times with no date: across midnight, the file's order is better."""
    found = [name for name in table.column_names if pc.any(pc.not_equal(table[name], "")).as_py()]
    is_dated = pc.match_substring_regex(table["time"], rf"{date_formats.DATED}|^\d{{6}}")
    return table.select([name for name in found if name != "time" or (pc.mean(is_dated).as_py() or 0) > 0.5])
