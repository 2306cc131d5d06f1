"""XES, streamed. A trace's attributes are the columns case:NAME, as in other process-mining tools."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT, mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import LIFECYCLE, spelled, with_classifiers
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.formats.xes_blocks import Envelope, envelope_of, find_cuts
from pdfa_spark.inputs.formats.xes_traces import CASE, EVENT, read_traces
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows
from pdfa_spark.traces.batch import offsets_of

TIME = "time:timestamp"
EARLIER_TIME = "\0"  # stands for the last time before a part; no XML can hold this character

_EVENT_BYTES = 200
_EVENT_COST = 8
_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True, kw_only=True)
class TraceRows(Rows):
    """The rows of some whole traces. `sources/xes_cases.py` settles their names and missing times."""

    names: pa.Array  # of the traces; null where one has none
    lengths: Array  # the rows of each trace


class _FileStart(NamedTuple):
    """What the start of a file tells each of its parts."""

    envelope: Envelope
    columns: list[str]
    first_time: str | None
    size: int | None = None  # unpacked, if the file is cut


def head(file: File, options: Options) -> pa.Table:
    return _head(file, envelope_of(file))


def _head(file: File, envelope: Envelope) -> pa.Table:
    with closing(read_traces(FilePart(file, 0), envelope, HEAD_ROWS)) as runs:
        traces = next(runs)
    counts = traces.count_keys(HEAD_ROWS)
    commonest = dict(counts.most_common(limits.MAX_KEYS))
    names = [name for name in counts if name in commonest]
    if EVENT in names:
        names.append(LIFECYCLE)  # even if only later events have one
    table = pa.table({name: traces.column(name, HEAD_ROWS) for name in names})
    return with_classifiers(table, _usable(traces.classifiers, names))


def _usable(declared: dict[str, str], names: list[str]) -> dict[str, list[str]]:
    """Find the keys of each classifier whose attributes the events have. The default is named ""."""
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


def _layout_of(file: File) -> _FileStart:
    envelope = envelope_of(file)
    first = _head(file, envelope)
    first_time = first[TIME].drop_null()[0].as_py() if TIME in first.column_names else None
    return _FileStart(envelope, first.column_names, first_time)


def parts(file: File, options: Options) -> list[FilePart]:
    return [whole(file)] if file.compression else cut(file)


def whole(file: File) -> FilePart:
    return replace(FilePart.whole(file, _EVENT_BYTES), cost=_EVENT_COST)


def cut(file: File, most_parts: int | None = None) -> list[FilePart]:
    """Cut a file into parts of about equal size. A part of a compressed file unpacks all before it."""
    ends = find_cuts(file)
    if most_parts and len(ends) > most_parts:
        ends = [ends[len(ends) * number // most_parts - 1] for number in range(1, most_parts + 1)]
    if len(ends) == 1:
        return [whole(file)]
    layout = _layout_of(file)._replace(size=ends[-1])
    return [
        FilePart(file, (end - start) // _EVENT_BYTES, start, end, layout=layout, cost=_EVENT_COST)
        for start, end in pairwise([0, *ends])
    ]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    layout: _FileStart = part.layout or _layout_of(part.file)
    keys = {
        name: spelled(name, layout.columns) or name for name in columns if name not in part.file.partition
    }
    keeps_empty, last_time = {CASE, EVENT} <= {*keys.values()}, None
    if TIME in keys.values() and layout.first_time:
        last_time = EARLIER_TIME if part.start else layout.first_time
    for traces in read_traces(part, layout.envelope, _ROWS_AT_ONCE, keeps_empty, part.end == layout.size):
        cells = {key: traces.column(key) for key in keys.values()}
        if last_time and len(traces):
            cells[TIME] = _with_every_time(cells[TIME], traces.row_counts, last_time)
            last_time = cells[TIME][-1].as_py()
        yield TraceRows(
            pa.table({name: cells[key] for name, key in keys.items()}),
            part.origin("line"),
            traces.lines,
            names=traces.names,
            lengths=traces.row_counts,
        )


def _with_every_time(times: pa.Array, row_counts: Array, last_time: str) -> pa.Array:
    """Fill in a missing time with that of the event before, or else with its trace's first.

    A trace with no time at all takes the last one before it.
    """
    if not times.null_count:
        return times
    timed = np.flatnonzero(mask(times.is_valid()))
    offsets, sources = offsets_of(row_counts), np.zeros(len(times), np.int64)
    sources[timed] = timed + 1  # places behind `last_time`
    first_timed = np.append(timed, len(times))[np.searchsorted(timed, offsets[:-1])]
    has_time = first_timed < offsets[1:]
    sources[offsets[:-1][has_time]] = first_timed[has_time] + 1
    return pa.concat_arrays([pa.array([last_time], TEXT), times]).take(np.maximum.accumulate(sources))
