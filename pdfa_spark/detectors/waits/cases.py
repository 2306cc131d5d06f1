"""The samples of timed cases that a model keeps."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import numpy as np
import pyarrow as pa

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.alphabet import FIRST_EVENT, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import (
    CaseSample,
    from_time_zero,
    resample,
    start_times,
    timed_hashes,
    times_of,
)

K = TypeVar("K", bound="KeptCases")


@dataclass(frozen=True, eq=False)
class KeptCases(Part):
    """A uniform sample of the timed training cases, oldest first. Each one's times count from its start."""

    table: ClassVar[str] = "timed_cases"

    alphabet: Alphabet
    batch: Batch
    stands_for: float  # how many training cases each one represents

    @classmethod
    def of(cls: type[K], sample: CaseSample, alphabet: Alphabet) -> K:
        batch = replace(sample.items, attributes={})
        batch = batch.take(np.lexsort((timed_hashes(batch), start_times(batch))))
        return cls(alphabet, from_time_zero(batch), sample.stands_for)

    def after(self: K, earlier: K, decay: float, budget: int) -> K:
        """Join the `earlier` model's sample, faded by `decay`, and this one within `budget` events."""
        batch = Batch.concat([earlier.batch, self.batch])
        stand_for = earlier.stands_for * decay, self.stands_for
        rows, stands_for = resample(batch, timed_hashes(batch), len(earlier.batch), stand_for, budget)
        return replace(self, batch=batch.take(rows), stands_for=stands_for)

    def to_tables(self) -> Tables:
        batch = self.batch
        waits = np.diff(times_of(batch), prepend=0)
        waits[batch.offsets[:-1]] = 0
        columns = {
            "symbols": pa.LargeListArray.from_arrays(batch.offsets, batch.symbols(self.alphabet)),
            "microseconds_waited": pa.LargeListArray.from_arrays(batch.offsets, waits),
            "ended": batch.has_ended,
            "stands_for": np.full(len(batch), self.stands_for),
        }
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
        clock = np.cumsum(np.asarray(rows["microseconds_waited"].combine_chunks().flatten()))
        times = clock - np.repeat(clock[offsets[:-1]], np.diff(offsets))
        batch = Batch(alphabet.names[FIRST_EVENT:], codes, offsets, np.ones(len(rows), np.int64), times=times)
        batch = replace(batch, ended=rows["ended"].to_numpy())
        return cls(alphabet, batch, float(rows["stands_for"].to_numpy().max(initial=1.0)))
