"""XES, streamed. A trace's attributes are the columns case:NAME, as in other process-mining tools."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import LIFECYCLE, spelled, with_classifiers
from pdfa_spark.inputs.columns.values import NO_EVENT
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import Part
from pdfa_spark.inputs.formats.xes_blocks import (
    Block,
    Element,
    Frame,
    find_cuts,
    frame_of,
    read_blocks,
    unreadable,
)
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows

CASE, EVENT, TIME = "case:concept:name", "concept:name", "time:timestamp"
EARLIER_TIME = "\0"  # stands for the last time before a part; no XML can hold this character

_EVENT_BYTES = 200
_EVENT_COST = 8
_ROWS_AT_ONCE = 1 << 16

Event = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class TraceRows(Rows):
    """The rows of some whole traces. `sources/xes_cases.py` settles what depends on the traces before."""

    names: pa.Array  # of the traces; null where one has none
    lengths: Array  # the rows of each trace


class _Layout(NamedTuple):
    """What the start of a file tells each of its parts."""

    frame: Frame
    columns: list[str]
    first_time: str | None
    size: int | None = None  # unpacked, if the file is cut


def head(file: File, options: Options) -> pa.Table:
    return _head(file, frame_of(file))


def _head(file: File, frame: Frame) -> pa.Table:
    traces = _Traces(file)
    for block in read_blocks(Part(file, 0), frame):
        traces.add(block)
        if len(traces.events) >= HEAD_ROWS:
            break
    events = traces.events[:HEAD_ROWS]
    counts = Counter(name for event in events for name in event)
    commonest = dict(counts.most_common(limits.MAX_KEYS))
    names = [name for name in counts if name in commonest]
    if EVENT in names:
        names.append(LIFECYCLE)  # even if only later events have one
    table = _table(events, {name: name for name in names})
    return with_classifiers(table, _usable(traces.classifiers, names))


def _usable(declared: dict[str, str], names: list[str]) -> dict[str, list[str]]:
    """The keys of each classifier whose attributes the events have. The default is named ""."""
    usable = {}
    for name, text in declared.items():
        keys = [text]  # some programs do not quote a key that holds a space
        if text not in names:
            with suppress(ValueError):
                keys = shlex.split(text)
        if keys and set(keys) <= {*names}:
            usable[name] = keys
    first = next(iter(usable.values()), [])
    # A first classifier that leaves out the event's own name is one of resources, or repeats that name.
    return usable | {"": first} if first and (EVENT in first or EVENT not in names) else usable


def _layout_of(file: File) -> _Layout:
    frame = frame_of(file)
    first = _head(file, frame)
    first_time = first[TIME].drop_null()[0].as_py() if TIME in first.column_names else None
    return _Layout(frame, first.column_names, first_time)


def parts(file: File, options: Options) -> list[Part]:
    return [whole(file)] if file.compression else cut(file)


def whole(file: File) -> Part:
    return replace(Part.whole(file, _EVENT_BYTES), cost=_EVENT_COST)


def cut(file: File, most_parts: int | None = None) -> list[Part]:
    """The file in parts of about equal size. Each part of a compressed file unpacks all that is before it."""
    ends = find_cuts(file)
    if most_parts and len(ends) > most_parts:
        ends = [ends[len(ends) * number // most_parts - 1] for number in range(1, most_parts + 1)]
    if len(ends) == 1:
        return [whole(file)]
    layout = _layout_of(file)._replace(size=ends[-1])
    return [
        Part(file, (end - start) // _EVENT_BYTES, start, end, layout=layout, cost=_EVENT_COST)
        for start, end in pairwise([0, *ends])
    ]


def read(part: Part, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    layout: _Layout = part.layout or _layout_of(part.file)
    keys = {
        name: spelled(name, layout.columns) or name for name in columns if name not in part.file.partition
    }
    traces = _Traces(part.file, {*keys.values()}, keeps_empty={CASE, EVENT} <= {*keys.values()})
    if TIME in keys.values() and layout.first_time:
        traces.last_time = EARLIER_TIME if part.start else layout.first_time
    for block in read_blocks(part, layout.frame, is_last=part.end == layout.size):
        traces.add(block)
        if len(traces.events) >= _ROWS_AT_ONCE:
            yield traces.take_rows(keys, part)
    yield traces.take_rows(keys, part)


def _table(events: list[Event], keys: dict[str, str]) -> pa.Table:
    records = pa.array(events, pa.struct(dict.fromkeys(keys.values(), TEXT)))
    return pa.table({name: records.field(key) for name, key in keys.items()})


@lru_cache(maxsize=256)
def _local_name(tag: object) -> str:
    """A tag without its namespace or its prefix."""
    return str(tag).rpartition("}")[2].rpartition(":")[2]


@dataclass
class _Traces:
    """Collects the events of blocks. An attribute that lies inside another is passed over."""

    file: File
    wanted: Collection[str] | None = None  # the keys of events; all by default
    keeps_empty: bool = False  # whether a trace without events has a row
    last_time: str | None = None  # if it is set, events with no time are given one
    classifiers: dict[str, str] = field(default_factory=dict)  # their keys, by name
    events: list[Event] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    names: list[str | None] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)

    def add(self, block: Block) -> None:
        row_elements = []
        for child in block.root:
            tag = _local_name(child.tag)
            if tag == "trace":
                row_elements += self._add_trace(child)
            elif tag == "classifier" and child.get("scope") != "trace":
                self.classifiers[child.get("name") or "unnamed"] = child.get("keys", "")
            elif tag == "event":
                raise unreadable(self.file, f"the event on line {block.lines_of([child])[0]} is in no trace")
        self.lines += block.lines_of(row_elements)

    def take_rows(self, keys: dict[str, str], part: Part) -> TraceRows:
        """The rows that were collected since the last call."""
        rows = TraceRows(
            _table(self.events, keys),
            part.origin("line"),
            np.array(self.lines, np.int64),
            names=pa.array(self.names, TEXT),
            lengths=np.array(self.lengths, np.int64),
        )
        self.events, self.lines, self.names, self.lengths = [], [], [], []
        return rows

    def _add_trace(self, trace: Element) -> list[Element]:
        """Add a row for each event; returns the element of each row."""
        elements, of_trace = [], {}
        for child in trace:
            if _local_name(child.tag) == "event":
                elements.append(child)
            elif (value := child.get(b"value")) is not None:
                of_trace[f"case:{child.get(b'key')}"] = value
        self.names.append(of_trace.get(CASE))
        of_trace = {CASE: f"{self.file.name}#{len(self.names)}"} | of_trace  # until names are settled
        events = [self._attributes(element, of_trace) for element in elements]
        if self.keeps_empty and not events:
            elements, events = [trace], [{EVENT: NO_EVENT} | of_trace]
        if self.last_time:
            self._fill_times(events)
        self.events += events
        self.lengths.append(len(events))
        return elements

    def _attributes(self, event: Element, of_trace: Event) -> Event:
        found, wanted = {}, self.wanted
        for attribute in event:
            key = attribute.get(b"key", "")  # lxml would encode a str for each call
            if (wanted is None or key in wanted) and (value := attribute.get(b"value")) is not None:
                found[key] = value
        found.update(of_trace)
        return found

    def _fill_times(self, events: list[Event]) -> None:
        """An event with no time keeps its place: it takes that of the one before it, or the trace's first."""
        time = next((event[TIME] for event in events if TIME in event), str(self.last_time))
        for event in events:
            time = event.setdefault(TIME, time)
        self.last_time = time
