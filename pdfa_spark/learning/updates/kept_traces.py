"""The training traces that a model keeps, for updates and for `diff`."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pdfa_spark.learning.graph import NO_COUNTS, Counts
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.model.record import Model
from pdfa_spark.traces.alphabet import FIRST_EVENT, Alphabet
from pdfa_spark.traces.batch import Batch

TABLE = "update_traces"


@dataclass(frozen=True, eq=False)
class KeptTraces(Part):
    alphabet: Alphabet
    sampled: Segments  # a priority sample of all traces so far, with their true weights
    threshold: float  # of that sample; 0 if it holds every trace
    pending: Segments  # other traces that leave the settled graph, and may yet add up to a state

    @staticmethod
    def of(sample: Sample, alphabet: Alphabet) -> "KeptTraces":
        return KeptTraces(alphabet, sample.segments, sample.threshold, sample.segments.first(0))

    def sample(self, budget: int) -> Sample:
        return Sample.draw(self.sampled, budget, 0, self.threshold)

    def decayed(self, factor: float, salt: int) -> "KeptTraces":
        """Multiply all weights by `factor`, and round each up or down at random, without bias."""

        def faded(traces: Segments) -> Segments:
            weights = np.ceil(traces.batch.weights * factor - traces.chances(salt))
            return traces.weighted(weights.astype(np.int64))

        return KeptTraces(self.alphabet, faded(self.sampled), self.threshold * factor, faded(self.pending))

    def to_tables(self) -> Tables:
        traces = Segments.concat([self.sampled, self.pending])
        batch, is_pending = traces.batch, np.arange(len(traces)) >= len(self.sampled)
        columns = {
            "symbols": pa.LargeListArray.from_arrays(batch.offsets, batch.symbols(self.alphabet)),
            "weight": batch.weights,
            "ended": traces.ended,
            "pending": is_pending,
            "threshold": np.where(is_pending, 0.0, self.threshold),
        }
        return {TABLE: pa.table(columns)}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "KeptTraces | None":
        if TABLE not in tables:
            return None
        rows, alphabet = tables[TABLE], automaton.alphabet
        symbols, weights = rows["symbols"].combine_chunks(), rows["weight"].to_numpy().copy()
        codes = np.asarray(symbols.flatten()) - np.int32(FIRST_EVENT)
        batch = Batch(alphabet.names[FIRST_EVENT:], codes, np.array(symbols.offsets, np.int64), weights)
        traces = Segments.whole(replace(batch, ended=rows["ended"].to_numpy()))
        is_pending = rows["pending"].to_numpy()
        threshold = float(rows["threshold"].to_numpy().max(initial=0.0))
        sampled, pending = (traces.take(np.flatnonzero(wanted)) for wanted in (~is_pending, is_pending))
        return KeptTraces(alphabet, sampled, threshold, pending)


def kept_lengths(model: Model | None) -> Counts:
    """How many of a model's sampled traces have each length."""
    kept = model.part(KeptTraces) if model else None
    return Counts.summed(kept.sampled.batch.lengths, kept.sampled.batch.weights) if kept else NO_COUNTS
