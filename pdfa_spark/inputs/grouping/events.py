"""Convert the rows of an event table to flat arrays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.carrying import Carrying
from pdfa_spark.inputs.columns.attributes import read_values
from pdfa_spark.inputs.columns.date_formats import UNREADABLE
from pdfa_spark.inputs.columns.names import Field, Roles, read_cases
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.spans import read_spans
from pdfa_spark.inputs.columns.times import TimeParser, Times
from pdfa_spark.inputs.columns.values import NO_EVENT, Coded, combine
from pdfa_spark.inputs.grouping.event_parts import row_for_each_listed_case, with_transitions
from pdfa_spark.inputs.grouping.ties import read_times
from pdfa_spark.inputs.messages.cases import (
    may_lack_case,
    may_lack_event,
    row_for_each_case,
    without_other_lines,
)
from pdfa_spark.inputs.messages.naming import event_names
from pdfa_spark.inputs.row_choice import count_picking
from pdfa_spark.inputs.rows import CHUNK_ROWS, RowCounts, Rows, quoted
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.attributes import Attributes, Values, concat_attributes
from pdfa_spark.traces.spans import Spans


@dataclass(frozen=True)
class Events:
    """Events in the order of the input."""

    cases: Coded
    kinds: Coded
    times: Times | None
    tally: RowCounts | None  # when a chunk is cut up, one piece takes its tally
    carried: pa.Table | None = None  # a row for each event
    attributes: Attributes = field(default_factory=dict)
    spans: Spans | None = None

    def __len__(self) -> int:
        return len(self.kinds.codes)

    @property
    def nbytes(self) -> int:
        arrays = (*self.cases, *self.kinds, *(self.times or ()), self.carried, *self.attributes.values())
        return sum(array.nbytes for array in (*arrays, self.spans) if array is not None)

    @staticmethod
    def concat(parts: Sequence["Events"]) -> "Events":
        """Join `parts`. Equal names of events are merged. Those of cases, which are many, are not."""
        if len(parts) == 1:
            return replace(parts[0], kinds=parts[0].kinds.distinct())
        tallies = [part.tally for part in parts if part.tally is not None]
        carried = [part.carried for part in parts if part.carried is not None]
        return Events(
            _side_by_side([part.cases for part in parts]),
            Coded(*Values.concat([Values(*part.kinds) for part in parts])),
            _concat_times([part.times for part in parts if part.times]),
            sum(tallies, RowCounts()) if tallies else None,
            pa.concat_tables(carried, promote_options="default").combine_chunks() if carried else None,
            concat_attributes([part.attributes for part in parts if len(part)]),
            Spans.concat([part.spans for part in parts if len(part)]),
        )


def _side_by_side(parts: Sequence[Coded]) -> Coded:
    """Concatenate `parts` without merging their names."""
    codes, row, first = np.empty(sum(len(part.codes) for part in parts), np.int32), 0, 0
    for part in parts:
        np.add(part.codes, first, out=codes[row : row + len(part.codes)], dtype=np.int32)
        row, first = row + len(part.codes), first + len(part.names)
    return Coded(pa.concat_arrays([part.names for part in parts]), codes)


def _concat_times(parts: Sequence[Times]) -> Times | None:
    if not parts:
        return None
    ticks = np.concatenate([part.ticks for part in parts])
    ties = _concat_times([part.ties for part in parts if part.ties])

    def joined(columns: list[Array | None]) -> Array | None:
        if all(each is None for each in columns):
            return None
        pairs = zip(parts, columns, strict=True)
        return np.concatenate([np.zeros_like(part.ticks) if each is None else each for part, each in pairs])

    return Times(
        ticks, joined([part.fractions for part in parts]), ties, joined([part.repeats for part in parts])
    )


def read_events(
    blocks: Iterator[Rows],
    roles: Roles,
    parser: TimeParser | None,
    reading: Reading,
    carrying: Carrying | None = None,
) -> Iterator[Events]:
    """Convert the rows of one partition to large chunks of events. There is always one, for the counts."""
    held: list[Events] = []
    size, long_cases = 0, Counter[str]()
    for rows in blocks:
        if size >= CHUNK_ROWS:
            chunk = Events.concat(held)
            limits.count_long_cases(chunk.cases.names, chunk.cases.codes, long_cases)
            yield chunk
            held, size = [], 0
        rows = row_for_each_listed_case(rows, roles, reading)
        held.append(_events(rows, roles, parser, reading, carrying))
        size += len(held[-1])
    nothing = Coded(pa.array([], TEXT), np.zeros(0, np.int32))
    yield Events.concat(held or [Events(nothing, nothing, None, RowCounts())])


def describe_row(table: pa.Table, row: int) -> str:
    return ", ".join(
        f"{name} {quoted(table[name][row]) if table[name][row].is_valid else 'null'}"
        for name in table.column_names
    )


def _events(
    rows: Rows, roles: Roles, parser: TimeParser | None, reading: Reading, carrying: Carrying | None
) -> Events:
    if may_lack_case(roles, reading):
        rows, cases = row_for_each_case(rows, roles, reading)
        no_case = np.zeros(len(rows), bool)
    else:
        cases, no_case = read_cases(rows.table, roles.case)
    table = rows.table
    parts = event_names(table, roles, reading)
    kinds, no_event = combine(parts), np.logical_and.reduce([part.missing() for part in parts])
    kinds = with_transitions(kinds, table, roles)
    times = read_times(rows, roles, parser) if parser else None

    is_empty = np.zeros(len(table), bool)
    for names, codes in parts:  # a reader's stand-in for an empty trace
        if (at := pc.index(names, pa.scalar(NO_EVENT, TEXT)).as_py()) >= 0:
            is_empty |= codes == at
    if times and roles.time == (Field("step"),):  # `traces` and `sample` write an empty trace as step 0
        is_empty |= no_event & (times.ticks == 0)
    if is_empty.any():
        names = pa.concat_arrays([kinds.names, pa.array([NO_EVENT], TEXT)])
        kinds = Coded(names, np.where(is_empty, len(kinds.names), kinds.codes)).only(slice(None)).distinct()
        no_event &= ~is_empty
        times = times and times._replace(ticks=np.where(is_empty, 0, times.ticks))

    spans, no_duration = None, np.zeros(len(table), bool)
    if reading.spans and times and parser:
        spans, no_duration = read_spans(reading.spans, table, times, parser)

    def reason(row: int) -> str:
        if no_duration[row]:
            return f"has no readable duration ({describe_row(table, row)})"
        if no_case[row] or no_event[row]:
            return f"has no {'case' if no_case[row] else 'event'} ({describe_row(table, row)})"
        if not all(field.of(table.slice(row, 1))[0].is_valid for field in roles.time):
            return f"has no readable time ({describe_row(table, row)})"
        return f"has no readable time ({describe_row(table, row)}); {parser and parser.advice}"

    is_unusable = no_case | no_event | no_duration | (times.ticks == UNREADABLE if times else False)
    if is_unusable.any():
        is_kept, is_other_line = ~is_unusable, no_event & may_lack_event(roles)
        cases, kinds, times = cases.only(is_kept), kinds.only(is_kept), times and times.take(is_kept)
        spans = spans and spans.take(is_kept)
        is_bad = is_unusable & ~is_other_line
        rows = without_other_lines(rows.without(is_bad, reason), is_other_line[~is_bad])
    carried = carrying.table(rows) if carrying else None
    privacy = Privacy(reading, roles)
    attributes = {name: read_values(rows.table[name], name, privacy) for name in reading.attributes}
    counts = rows.dropped + RowCounts(len(rows), picking=count_picking(carried))
    return Events(cases, kinds, times, counts, carried, attributes, spans)
