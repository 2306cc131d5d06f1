"""Traces as flat arrays: the unit that engines move and kernels read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.attributes import Attributes, Values, concat_attributes
from pdfa_spark.traces.codes import recoded
from pdfa_spark.traces.spans import Spans

BATCH_EVENTS = 1 << 20


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@kernel
def _copy_runs(values: Array, starts: Array, offsets: Array, out: Array) -> None:
    for run in range(len(starts)):
        source, target = np.uint64(starts[run]), np.uint64(offsets[run])  # unsigned indices need no check
        for at in range(np.uint64(offsets[run + 1] - offsets[run])):
            out[target + at] = values[source + at]


def gather_runs(values: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
    """The given runs of `values`, end to end, and their offsets."""
    offsets = offsets_of(lengths)
    out = np.empty(offsets[-1], values.dtype)
    _copy_runs(values, starts, offsets, out)
    return out, offsets


class InputRows(NamedTuple):
    """The rows of the input that a batch was made from, for results that lead back to them."""

    table: pa.Table  # `file`, `line` and then the kept columns, in one chunk; it may hold other rows too
    of_traces: Array  # a row of the table for each trace: its own, or the first of its case
    of_events: Array | None = None  # a row for each event, laid out like `codes`, if events have rows

    @property
    def kept(self) -> list[pa.Array]:
        return [
            cells.combine_chunks() if cells.num_chunks != 1 else cells.chunk(0)
            for cells in self.table.columns[2:]
        ]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self if part is not None)

    def copied(self) -> "InputRows":
        """The same, with a row of its own for each trace and event. It is quicker than `trimmed`."""
        rows = np.concatenate([each for each in (self.of_traces, self.of_events) if each is not None])
        of_traces, of_events = np.split(np.arange(len(rows), dtype=np.int32), [len(self.of_traces)])
        return InputRows(self.table.take(rows), of_traces, None if self.of_events is None else of_events)

    def trimmed(self) -> "InputRows":
        """The same, with only the rows of the table that are used."""
        is_used = np.zeros(len(self.table), bool)
        is_used[self.of_traces] = True
        if self.of_events is not None:
            is_used[self.of_events] = True
        new_rows = offsets_of(is_used)
        of_events = None if self.of_events is None else new_rows[self.of_events]
        return InputRows(self.table.filter(is_used), new_rows[self.of_traces], of_events)


@dataclass(frozen=True, eq=False)
class Batch:
    """Trace i is `names[codes[offsets[i]:offsets[i + 1]]]`, and stands for `weights[i]` equal traces.

    The arrays are writable and contiguous, with the types below: numba compiles again for any other.
    """

    names: pa.Array  # large_string, distinct; may hold names that no trace uses
    codes: Array  # int32
    offsets: Array  # int64, from 0
    weights: Array  # int64
    cases: pa.Array | None = None  # large_string
    # int64, laid out like `codes`: microseconds from 1970 UTC. Where the input tells no date, as with times
    # of day, only their differences have a meaning. Step numbers are no times. With days off they are
    # working time, as `calendar.py` describes.
    times: Array | None = None
    input_rows: InputRows | None = None  # only where they were asked for; `concat` drops them
    ended: Array | None = None  # bool: False for a trace that was not seen to end. None means that all were.
    attributes: Attributes = field(default_factory=dict)  # their codes are laid out like `codes`
    instants: Array | None = None  # the real times, if `times` are working time or those of trees
    spans: Spans | None = None  # if each trace is a tree of spans

    @staticmethod
    def from_arrow(events: pa.Array, cases: pa.Array | None = None) -> "Batch":
        """From an Arrow array of lists of text, which holds no null."""
        encoded = pc.dictionary_encode(events.flatten())
        return Batch(
            encoded.dictionary.cast(pa.large_string()),
            np.array(encoded.indices, np.int32),
            offsets_of(np.asarray(pc.list_value_length(events))),
            np.ones(len(events), np.int64),
            None if cases is None else cases.cast(pa.large_string()),
        )

    @staticmethod
    def from_lists(traces: Iterable[Sequence[str]]) -> "Batch":
        return Batch.from_arrow(pa.array(traces, pa.large_list(pa.large_string())))

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        if len(batches) <= 1:
            return batches[0] if batches else Batch.from_lists([])
        names, codes = Values.concat([Values(batch.names, batch.codes) for batch in batches])
        cases = [batch.cases for batch in batches if batch.cases is not None]
        times = [batch.times for batch in batches if batch.times is not None]
        has_instants = len(times) == len(batches) and any(batch.instants is not None for batch in batches)
        all_ended = all(batch.ended is None for batch in batches)
        return Batch(
            names,
            codes,
            offsets_of(np.concatenate([batch.lengths for batch in batches])),
            np.concatenate([batch.weights for batch in batches]),
            pa.concat_arrays(cases) if len(cases) == len(batches) else None,
            np.concatenate(times) if len(times) == len(batches) else None,
            ended=None if all_ended else np.concatenate([batch.has_ended for batch in batches]),
            attributes=concat_attributes([batch.attributes for batch in batches]),
            instants=np.concatenate([np.asarray(batch.real_times) for batch in batches])
            if has_instants
            else None,
            spans=Spans.concat([batch.spans for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def has_ended(self) -> Array:
        return np.ones(len(self), bool) if self.ended is None else self.ended

    @property
    def real_times(self) -> Array | None:
        """The times with any days off, as results report them."""
        return self.times if self.instants is None or self.times is None else self.instants

    @property
    def nbytes(self) -> int:
        arrays = (self.names, self.codes, self.offsets, self.weights, self.cases, self.times, self.instants)
        return sum(
            each.nbytes
            for each in (*arrays, self.input_rows, self.spans, *self.attributes.values())
            if each is not None
        )

    def symbols(self, alphabet: Alphabet) -> Array:
        """The events as symbols of an alphabet, laid out like `codes`."""
        return recoded(self.codes, alphabet.encode(self.names))

    def take(self, rows: Array) -> "Batch":
        return self.stretches(rows, self.offsets[rows], self.offsets[rows + 1])

    def stretches(self, rows: Array, starts: Array, ends: Array) -> "Batch":
        """A stretch of each of these traces, as a trace of its own. `starts` and `ends` index `codes`."""
        lengths = ends - starts
        return self._part(rows, offsets_of(lengths), lambda values: gather_runs(values, starts, lengths)[0])

    def only_events(self, wanted: Array) -> "Batch":
        """Keep every trace, but only the events for which `wanted` is true."""
        offsets = offsets_of(wanted)[self.offsets]
        return self._part(np.arange(len(self)), offsets, lambda values: values[wanted])

    def reordered(self, events: Array, offsets: Array) -> "Batch":
        """The same traces, made of these `events`, which index `codes`."""
        return self._part(np.arange(len(self)), offsets, lambda values: values.take(events))

    def pieces(self, events: int = BATCH_EVENTS) -> Iterator["Batch"]:
        """Split the batch into parts of about `events` events. A trace is never cut."""
        piece_of = (self.offsets[:-1] + np.arange(len(self))) // events
        for rows in np.split(np.arange(len(self)), np.flatnonzero(np.diff(piece_of)) + 1):
            yield self if len(rows) == len(self) else self._run(rows)

    def _run(self, rows: Array) -> "Batch":
        """As `take`, for traces that follow one another. Their events are shared, and not copied."""
        offsets = self.offsets[rows[0] : rows[-1] + 2]
        events = slice(offsets[0], offsets[-1])
        return self._part(rows, offsets - offsets[0], lambda values: values[events])

    def _part(self, rows: Array, offsets: Array, pick: Callable[[Array], Array]) -> "Batch":
        """A batch made from these traces. `pick` chooses its events from any array laid out like `codes`."""
        cases = None if self.cases is None else self.cases.take(rows)
        times = None if self.times is None else pick(self.times)
        input_rows = None
        if self.input_rows is not None:
            table, of_traces, of_events = self.input_rows
            input_rows = InputRows(table, of_traces[rows], None if of_events is None else pick(of_events))
        ended = None if self.ended is None else self.ended[rows]
        attributes = {
            column: Values(names, pick(codes)) for column, (names, codes) in self.attributes.items()
        }
        return Batch(
            self.names,
            pick(self.codes),
            offsets,
            self.weights[rows],
            cases,
            times,
            input_rows,
            ended,
            attributes,
            None if self.instants is None else pick(self.instants),
            self.spans and self.spans.picked(pick),
        )

    def trimmed(self) -> "Batch":
        """The same traces, with only the names and the values that they use."""
        names, codes = Values(self.names, self.codes).trimmed()
        attributes = {column: values.trimmed() for column, values in self.attributes.items()}
        return replace(self, names=names, codes=codes, attributes=attributes)

    def events(self) -> pa.Array:
        """The traces as an Arrow array of lists of text."""
        return pa.LargeListArray.from_arrays(self.offsets, self.names.take(self.codes))
