"""The sample of timed cases that a model keeps."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.alphabet import FIRST_EVENT, UNKNOWN, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import CaseSample, timed_hashes, times_of

TABLE = "timed_cases"


@dataclass(frozen=True, eq=False)
class KeptCases(Part):
    """A uniform sample of the timed training cases, oldest first. Each one's times count from its start."""

    alphabet: Alphabet
    batch: Batch
    stands_for: float  # how many training cases each one represents

    @staticmethod
    def of(sample: CaseSample, alphabet: Alphabet) -> "KeptCases":
        batch = sample.batch
        batch = batch.take(np.lexsort((timed_hashes(batch), times_of(batch)[batch.offsets[:-1]])))
        elapsed = times_of(batch) - np.repeat(times_of(batch)[batch.offsets[:-1]], batch.lengths)
        return KeptCases(alphabet, replace(batch, times=elapsed), max(1.0, sample.threshold))

    def learned_part(self) -> "KeptCases":
        """Each case up to its first event that the alphabet lacks, as the unlearned end of a cut case may."""
        batch = self.batch
        unknown = np.append(np.flatnonzero(batch.symbols(self.alphabet) == UNKNOWN), len(batch.codes))
        starts, ends = batch.offsets[:-1], batch.offsets[1:]
        stops = np.minimum(ends, unknown[np.searchsorted(unknown, starts)])
        rows = np.flatnonzero(stops > starts)
        batch = replace(batch, ended=batch.has_ended & (stops == ends))
        return replace(self, batch=batch.stretches(rows, starts[rows], stops[rows]))

    def after(self, earlier: "KeptCases", decay: float, budget: int) -> "KeptCases":
        """One sample of an earlier model's cases, which fade by `decay`, and then these."""
        batch = Batch.concat([earlier.batch, self.batch])
        stand_for = earlier.stands_for * decay, self.stands_for
        rows, stands_for = CaseSample.joined(
            batch, timed_hashes(batch), len(earlier.batch), stand_for, budget
        )
        return KeptCases(self.alphabet, batch.take(rows), stands_for)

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
        return {TABLE: pa.table(columns)}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "KeptCases | None":
        if TABLE not in tables:
            return None
        rows, alphabet = tables[TABLE], automaton.alphabet
        symbols = rows["symbols"].combine_chunks()
        offsets, codes = (
            np.array(symbols.offsets, np.int64),
            np.asarray(symbols.flatten()) - np.int32(FIRST_EVENT),
        )
        clock = np.cumsum(np.asarray(rows["microseconds_waited"].combine_chunks().flatten()))
        times = clock - np.repeat(clock[offsets[:-1]], np.diff(offsets))
        batch = Batch(alphabet.names[FIRST_EVENT:], codes, offsets, np.ones(len(rows), np.int64), times=times)
        batch = replace(batch, ended=rows["ended"].to_numpy())
        return KeptCases(alphabet, batch, float(rows["stands_for"].to_numpy().max(initial=1.0)))
