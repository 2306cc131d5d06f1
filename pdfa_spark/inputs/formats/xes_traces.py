"""The traces of an XES file as columns. An attribute that lies inside another is passed over.

Python visits each trace and each event. XPath fetches the events' attributes, which are most of the file.
"""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lxml import etree

from pdfa_spark.core.arrow import TEXT, mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.values import NO_EVENT, numerals
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.formats.xes_blocks import Element, Envelope, XmlBlock, read_blocks, unreadable
from pdfa_spark.traces.batch import offsets_of

CASE, EVENT = "case:concept:name", "concept:name"
OF_TRACE = "case:"  # before the key of a trace's attribute

_EVENTS_AT_ONCE = 1000  # XPath finds at most ten million nodes


class _KeyValues(NamedTuple):
    """Attributes, in the order of the file."""

    owners: Array  # the number of the event or the trace that has each
    keys: pa.Array
    values: pa.Array

    def column(self, key: str, owners: int) -> pa.Array:
        """Look up `key` for each of the first `owners`, or give null. Of several values, the last counts."""
        stop = np.searchsorted(self.owners, owners)
        places, found = np.full(owners, -1), np.flatnonzero(mask(pc.equal(self.keys[:stop], key)))
        np.maximum.at(places, self.owners[found], found)
        return self.values.take(pa.array(places, mask=places < 0))


@dataclass
class _KeyValueCollector:
    """Collects the attributes of events, or those of traces."""

    sizes: list[int] = field(default_factory=list)  # how many each owner has
    keys: list[pa.Array] = field(default_factory=list)
    values: list[pa.Array] = field(default_factory=list)

    def add(self, sizes: list[int], keys: list[str], values: list[str]) -> None:
        self.sizes += sizes
        self.keys.append(pa.array(keys, TEXT))
        self.values.append(pa.array(values, TEXT))

    @cached_property
    def pairs(self) -> _KeyValues:
        keys, values = (pa.chunked_array(each, TEXT).combine_chunks() for each in (self.keys, self.values))
        return _KeyValues(np.repeat(np.arange(len(self.sizes)), self.sizes), keys, values)

    def first_keys(self, most_owners: int | None = None) -> list[list[str]]:
        """List the keys of each of the first `most_owners` events or traces."""
        offsets = offsets_of(np.array(self.sizes[:most_owners], np.int64))
        keys = self.pairs.keys[: offsets[-1]].to_pylist()
        return [keys[start:stop] for start, stop in pairwise(offsets)]


@dataclass
class XesTraces:
    """Some whole traces, with a row for each event. All blocks are added before any column is asked for."""

    file: File
    keeps_empty: bool  # whether a trace without events has a row
    classifiers: dict[str, str] = field(default_factory=dict)  # their keys, by name
    lines: list[int] = field(default_factory=list)  # of each row
    _lengths: list[int] = field(default_factory=list)
    _empty_rows: list[int] = field(default_factory=list)
    _of_traces: _KeyValueCollector = field(default_factory=_KeyValueCollector)
    _of_events: _KeyValueCollector = field(default_factory=_KeyValueCollector)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def row_counts(self) -> Array:
        """The number of rows of each trace."""
        return np.array(self._lengths, np.int64)

    @cached_property
    def names(self) -> pa.Array:
        """The name of each trace, or null."""
        return self._of_traces.pairs.column(CASE, len(self._lengths))

    @cached_property
    def _trace_of_row(self) -> Array:
        return np.repeat(np.arange(len(self._lengths)), self.row_counts)

    def column(self, key: str, most_rows: int | None = None) -> pa.Array:
        """Look up the attribute `key` for each row. That of the trace comes before that of the event."""
        traces = self._trace_of_row[:most_rows]
        of_events = self._of_events.pairs.column(key, len(traces))
        if key == EVENT and self._empty_rows:
            is_empty = np.isin(np.arange(len(traces)), self._empty_rows)
            return pc.if_else(is_empty, pa.scalar(NO_EVENT, TEXT), of_events)
        if not key.startswith(OF_TRACE):
            return of_events
        of_traces = self._cases() if key == CASE else self._of_traces.pairs.column(key, len(self._lengths))
        return pc.coalesce(of_traces.take(traces), of_events)

    def _cases(self) -> pa.Array:
        """Return the names, with a provisional number where there is none."""
        if not self.names.null_count:
            return self.names
        numbers = numerals(1 + np.arange(len(self.names)))
        return pc.coalesce(self.names, pc.utf8_replace_slice(numbers, 0, 0, f"{self.file.name}#"))

    def count_keys(self, most_rows: int) -> Counter[str]:
        """Count the first `most_rows` rows that have each key, in order of appearance."""
        of_events, of_traces = self._of_events.first_keys(most_rows), self._of_traces.first_keys()
        return Counter(
            key
            for own, trace in zip(of_events, self._trace_of_row[:most_rows].tolist(), strict=True)
            for key in dict.fromkeys([*own, CASE, *of_traces[trace]])
        )

    def add(self, block: XmlBlock) -> None:
        traces = []
        for child in block.root:
            tag = _local_name(child.tag)
            if tag == "trace":
                traces.append(child)
            elif tag == "classifier" and child.get("scope") != "trace":
                self.classifiers[child.get("name") or "unnamed"] = child.get("keys", "")
            elif tag == "event":
                raise unreadable(self.file, f"the event on line {block.lines_of([child])[0]} is in no trace")
        rows, empty = self._add_traces(traces)
        self._empty_rows += [len(self) + at for at in empty]
        self.lines += block.lines_of(rows)  # before the tree is changed
        for at in empty:
            rows[at] = block.root.makeelement("event")
        for start in range(0, len(rows), _EVENTS_AT_ONCE):
            self._add_events(block.root, rows[start : start + _EVENTS_AT_ONCE])

    def _add_traces(self, traces: list[Element]) -> tuple[list[Element], list[int]]:
        """Add the attributes of `traces`. Returns the element of each row, and which are empty traces."""
        rows: list[Element] = []
        keys: list[str] = []
        empty, sizes, values = [], [], []
        for trace in traces:
            rows_before, keys_before = len(rows), len(keys)
            for child in trace:
                if _local_name(child.tag) == "event":
                    rows.append(child)
                elif (value := child.get(b"value")) is not None:  # lxml would encode a str for each call
                    keys.append(f"{OF_TRACE}{child.get(b'key')}")
                    values.append(value)
            if self.keeps_empty and len(rows) == rows_before:
                empty.append(len(rows))
                rows.append(trace)
            self._lengths.append(len(rows) - rows_before)
            sizes.append(len(keys) - keys_before)
        self._of_traces.add(sizes, keys, values)
        return rows, empty

    def _add_events(self, root: Element, events: list[Element]) -> None:
        holder = etree.SubElement(root, "events")
        holder.extend(events)
        keys, values = _keys_and_values(holder)
        if not len(keys) == len(values) == sum(map(len, events)):  # some child, such as a list, is no pair
            etree.strip_elements(holder, etree.Entity)
            for child in holder.xpath("*/*[not(@key and @value)]"):
                child.getparent().remove(child)
            keys, values = _keys_and_values(holder)
        self._of_events.add(list(map(len, events)), keys, values)


def _keys_and_values(holder: Element) -> tuple[list[str], list[str]]:
    return holder.xpath("*/*/@key", smart_strings=False), holder.xpath("*/*/@value", smart_strings=False)


def read_traces(
    part: FilePart, envelope: Envelope, least_rows: int, keeps_empty: bool = False, is_last: bool = True
) -> Generator[XesTraces, None, None]:
    """Read the traces of a part, in runs of at least `least_rows` rows, and then the rest."""
    traces = XesTraces(part.file, keeps_empty)
    for block in read_blocks(part, envelope, is_last):
        traces.add(block)
        if len(traces) >= least_rows:
            yield traces
            traces = XesTraces(part.file, keeps_empty)
    yield traces


@lru_cache(maxsize=256)
def _local_name(tag: object) -> str:
    """Strip the namespace or the prefix from a tag."""
    return str(tag).rpartition("}")[2].rpartition(":")[2]
