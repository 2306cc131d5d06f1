"""The samples of timed cases that a model keeps."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.alphabet import FIRST_EVENT, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import (
    CaseSample,
    from_time_zero,
    in_real_time,
    resample,
    start_times,
    timed_hashes,
    times_of,
)
from pdfa_spark.traces.span import seconds_between
from pdfa_spark.traces.spans import Spans
from pdfa_spark.traces.wait_bins import positions_of, seconds_at

K = TypeVar("K", bound="KeptCases")

_OFF = "microseconds_off"  # the column of what days off added to each wait
_FOLLOWED = "seconds_followed"
_OF_SPANS = ("durations", "flags", "ups", "own_times")


@dataclass(frozen=True, eq=False)
class KeptCases(Part):
    """A uniform sample of the timed training cases, oldest first. Each one's times count from its start."""

    table: ClassVar[str] = "timed_cases"

    alphabet: Alphabet
    batch: Batch
    stands_for: float  # how many training cases each one represents
    # The seconds from each one's start to the cut at the end of its input; infinite if there was none.
    followed: Array

    @classmethod
    def of(cls: type[K], sample: CaseSample, alphabet: Alphabet, end: int | None = None) -> K:
        """Keep a `sample` of an input that was cut at `end`, if at all."""
        batch = replace(sample.items, attributes={})
        batch = batch.take(np.lexsort((timed_hashes(batch), start_times(in_real_time(batch)))))
        if batch.spans is not None:  # the own times say all that the starts would
            batch = replace(batch, instants=None)
        followed = np.full(len(batch), np.inf)
        if end is not None:  # rounded down to a bin, so that it tells no exact start
            followed = seconds_at(np.floor(positions_of(seconds_between(start_times(batch), end))))
        return cls(alphabet, from_time_zero(batch), sample.stands_for, followed)

    def take(self: K, rows: Array) -> K:
        return replace(self, batch=self.batch.take(rows), followed=self.followed[rows])

    def after(self: K, earlier: K, decay: float, budget: int) -> K:
        """Join the `earlier` model's sample, faded by `decay`, and this one within `budget` events."""
        batch = Batch.concat([earlier.batch, self.batch])
        stand_for = earlier.stands_for * decay, self.stands_for
        rows, stands_for = resample(batch, timed_hashes(batch), len(earlier.batch), stand_for, budget)
        followed = np.append(earlier.followed, self.followed)
        return replace(self, batch=batch, stands_for=stands_for, followed=followed).take(rows)

    def to_tables(self) -> Tables:
        batch = self.batch
        columns = {
            "symbols": pa.LargeListArray.from_arrays(batch.offsets, batch.symbols(self.alphabet)),
            "microseconds_waited": _as_waits(times_of(batch), batch.offsets),
            "ended": batch.has_ended,
            "stands_for": np.full(len(batch), self.stands_for),
        }
        if np.isfinite(self.followed).any():
            columns[_FOLLOWED] = self.followed
        if batch.instants is not None:
            columns[_OFF] = _as_waits(batch.instants - times_of(batch), batch.offsets)
        for name in _OF_SPANS if batch.spans else ():
            columns[name] = pa.LargeListArray.from_arrays(batch.offsets, getattr(batch.spans, name))
        return {self.table: pa.table(columns)}

    @classmethod
    def from_tables(cls: type[K], tables: Tables, automaton: Automaton) -> K | None:
        if cls.table not in tables:
            return None
        rows, alphabet = tables[cls.table], automaton.alphabet
        symbols = rows["symbols"].combine_chunks()
        offsets, codes = (
            np.array(symbols.offsets, np.int64),
            np.asarray(symbols.flatten()) - np.int32(FIRST_EVENT),
        )
        times = _as_times(rows["microseconds_waited"], offsets)
        instants = times + _as_times(rows[_OFF], offsets) if _OFF in rows.column_names else None
        batch = Batch(alphabet.names[FIRST_EVENT:], codes, offsets, np.ones(len(rows), np.int64), times=times)
        batch = replace(batch, ended=rows["ended"].to_numpy(), instants=instants)
        if _OF_SPANS[0] in rows.column_names:
            spans = {name: np.array(rows[name].combine_chunks().flatten()) for name in _OF_SPANS}
            batch = replace(batch, spans=Spans(**spans))
        followed = (
            rows[_FOLLOWED].to_numpy() if _FOLLOWED in rows.column_names else np.full(len(rows), np.inf)
        )
        return cls(alphabet, batch, float(rows["stands_for"].to_numpy().max(initial=1.0)), followed)


def _as_waits(times: Array, offsets: Array) -> pa.Array:
    waits = np.diff(times, prepend=0)
    waits[offsets[:-1]] = 0
    return pa.LargeListArray.from_arrays(offsets, waits)


def _as_times(waits: pa.ChunkedArray, offsets: Array) -> Array:
    clock = np.cumsum(np.asarray(waits.combine_chunks().flatten()))
    return np.asarray(clock - np.repeat(clock[offsets[:-1]], np.diff(offsets)))
