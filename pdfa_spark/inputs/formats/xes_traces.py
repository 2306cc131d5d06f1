"""The traces of an XES file as columns. An attribute that lies inside another is passed over."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.values import NO_EVENT, numerals
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.formats.xes_blocks import Envelope, XmlBlock, read_blocks, unreadable
from pdfa_spark.inputs.formats.xml_elements import Elements, unescaped

CASE, EVENT = "case:concept:name", "concept:name"
OF_TRACE = "case:"  # before the key of a trace's attribute

_TYPES = ("string", "date", "int", "float", "boolean", "id", "list", "container")  # of attributes


class _KeyValues(NamedTuple):
    """Attributes, in the order of the file."""

    owners: Array  # the number of the event or the trace that has each
    keys: pa.Array
    values: pa.Array  # as they are written

    def column(self, key: str, owners: int) -> pa.Array:
        """Look up `key` for each of the first `owners`, or give null. Of several values, the last counts."""
        stop = np.searchsorted(self.owners, owners)
        places, found = np.full(owners, -1), np.flatnonzero(mask(pc.equal(self.keys[:stop], key)))
        np.maximum.at(places, self.owners[found], found)
        return unescaped(self.values.take(pa.array(places, mask=places < 0)))


@dataclass
class _KeyValueCollector:
    """Collects the attributes of events, or those of traces."""

    prefix: str = ""  # of each key
    owners: list[Array] = field(default_factory=list)
    keys: list[pa.Array] = field(default_factory=list)
    values: list[pa.Array] = field(default_factory=list)

    def add(self, elements: Elements, owners: Array) -> None:
        """Add the elements that have a key and a value, and a number among `owners` that is not -1."""
        numbers = np.flatnonzero((owners >= 0) & elements.have("key") & elements.have("value"))
        keys = unescaped(elements.written("key", numbers))
        self.owners.append(owners[numbers])
        self.keys.append(pc.binary_replace_slice(keys, 0, 0, self.prefix) if self.prefix else keys)
        self.values.append(elements.written("value", numbers))

    @cached_property
    def pairs(self) -> _KeyValues:
        keys, values = (pa.chunked_array(each, TEXT).combine_chunks() for each in (self.keys, self.values))
        return _KeyValues(_joined(self.owners), keys, values)

    def first_keys(self, owners: int) -> list[list[str]]:
        """List the keys of each of the first `owners`, which are events or traces."""
        offsets = np.searchsorted(self.pairs.owners, np.arange(owners + 1))
        keys = self.pairs.keys[: offsets[-1]].to_pylist()
        return [keys[start:stop] for start, stop in pairwise(offsets)]


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([np.zeros(0, np.int64), *parts])


@dataclass
class XesTraces:
    """Some whole traces, with a row for each event. All blocks are added before any column is asked for."""

    file: File
    keeps_empty: bool  # whether a trace without events has a row
    classifiers: dict[str, str] = field(default_factory=dict)  # their keys, by name
    traces: int = 0
    stranger: str | None = None  # the first child of the root that XES does not know, and its line
    _lines: list[Array] = field(default_factory=list)
    _lengths: list[Array] = field(default_factory=list)
    _empty_rows: list[int] = field(default_factory=list)
    _of_traces: _KeyValueCollector = field(default_factory=lambda: _KeyValueCollector(OF_TRACE))
    _of_events: _KeyValueCollector = field(default_factory=_KeyValueCollector)

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    @cached_property
    def lines(self) -> Array:
        """The line of each row."""
        return _joined(self._lines)

    @cached_property
    def row_counts(self) -> Array:
        """The number of rows of each trace."""
        return _joined(self._lengths)

    @cached_property
    def names(self) -> pa.Array:
        """The name of each trace, or null."""
        return self._of_traces.pairs.column(CASE, self.traces)

    @cached_property
    def _trace_of_row(self) -> Array:
        return np.repeat(np.arange(self.traces), self.row_counts)

    def column(self, key: str, most_rows: int | None = None) -> pa.Array:
        """Look up the attribute `key` for each row. That of the trace comes before that of the event."""
        traces = self._trace_of_row[:most_rows]
        of_events = self._of_events.pairs.column(key, len(traces))
        if key == EVENT and self._empty_rows:
            is_empty = np.isin(np.arange(len(traces)), self._empty_rows)
            return pc.if_else(is_empty, pa.scalar(NO_EVENT, TEXT), of_events)
        if not key.startswith(OF_TRACE):
            return of_events
        of_traces = self._cases() if key == CASE else self._of_traces.pairs.column(key, self.traces)
        return pc.coalesce(of_traces.take(traces), of_events)

    def _cases(self) -> pa.Array:
        """Return the names, with a provisional number where there is none."""
        if not self.names.null_count:
            return self.names
        numbers = numerals(1 + np.arange(len(self.names)))
        return pc.coalesce(self.names, pc.utf8_replace_slice(numbers, 0, 0, f"{self.file.name}#"))

    def count_keys(self, most_rows: int) -> Counter[str]:
        """Count the first `most_rows` rows that have each key, in order of appearance."""
        traces = self._trace_of_row[:most_rows].tolist()
        of_events = self._of_events.first_keys(len(traces))
        of_traces = self._of_traces.first_keys(max(traces, default=0) + 1)
        return Counter(
            key
            for own, trace in zip(of_events, traces, strict=True)
            for key in dict.fromkeys([*own, CASE, *of_traces[trace]])
        )

    def add(self, block: XmlBlock) -> None:
        elements, first_line = block
        parents, lines = elements.parents, first_line + elements.lines
        is_top = elements.depths == 1
        is_trace = _named("trace", elements, is_top)
        self._add_others(block, np.flatnonzero(is_top & ~is_trace))
        is_event = _named("event", elements, is_trace[parents])
        lengths = np.bincount(parents[is_event], minlength=len(parents))
        is_empty = is_trace & (lengths == 0) & self.keeps_empty
        is_row = is_event | is_empty
        rows, traces = len(self) - 1 + np.cumsum(is_row), self.traces - 1 + np.cumsum(is_trace)
        self._of_events.add(elements, np.where(is_event, rows, -1)[parents])
        self._of_traces.add(elements, np.where(is_trace[parents] & ~is_event, traces, -1))
        self._empty_rows += rows[is_empty].tolist()
        self._lines.append(lines[is_row])
        self._lengths.append((lengths + is_empty)[is_trace])
        self.traces += len(self._lengths[-1])

    def _add_others(self, block: XmlBlock, numbers: Array) -> None:
        """Look at the children of the root that are no traces."""
        elements, classifiers = block.elements, []
        for number, tag in zip(numbers.tolist(), elements.names(numbers).to_pylist(), strict=True):
            line = block.first_line + elements.lines[number]
            if tag == "event":
                raise unreadable(self.file, f"the event on line {line} is in no trace")
            if tag == "classifier":
                classifiers.append(number)
            elif tag not in ("extension", "global", *_TYPES):
                self.stranger = self.stranger or f"<{tag[:40]}> on line {line}"
        if classifiers:
            get = Elements(elements.content, ("name", "keys", "scope")).get
            of_events = (number for number in classifiers if get("scope", number) != "trace")
            self.classifiers |= {get("name", at) or "unnamed": get("keys", at) for at in of_events}


def _named(tag: str, elements: Elements, among: Array) -> Array:
    """Mark the elements with this `tag`, of those that are marked in `among`."""
    found = among.copy()
    found[among] = mask(pc.equal(elements.names(np.flatnonzero(among)), pa.scalar(tag, TEXT)))
    return found


def read_traces(
    part: FilePart, envelope: Envelope, least_rows: int, keeps_empty: bool = False, is_last: bool = True
) -> Generator[XesTraces, None, None]:
    """Read the traces of a part, in runs of at least `least_rows` rows, and then the rest."""
    traces, is_first = XesTraces(part.file, keeps_empty), not part.start
    for block in read_blocks(part, envelope, is_last):
        traces.add(block)
        if len(traces) >= least_rows:
            yield traces
            traces, is_first = XesTraces(part.file, keeps_empty), False
    if is_first and is_last and traces.stranger and not traces.traces:
        raise unreadable(part.file, f"it has no <trace> in its <log>, but has {traces.stranger}")
    yield traces
