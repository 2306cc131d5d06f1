"""The traces that a model is learned from: equal ones merged, kept on the engine, and read in passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.engines.shuffle import count_tasks, shuffle
from pdfa_spark.learning.graph import Counts
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import content_digest, distinct, distinct_parts

T = TypeVar("T")

BUDGET = 2_000_000  # events in any sample that the driver holds


class Census(NamedTuple):
    """The totals of a corpus, and a sample of it."""

    names: pa.Array
    traces: int
    events: int
    distinct_events: int  # in the distinct traces
    lengths: Counts  # how many traces have each
    digest: int  # of the content, whatever its order
    sample: Sample  # of whole traces

    @staticmethod
    def of(batch: Batch, budget: int) -> "Census":
        traces = Segments.whole(batch)
        return Census.tallied(traces, Sample.draw(traces, budget, 0))

    @staticmethod
    def tallied(traces: Segments, sample: Sample) -> "Census":
        batch, weights = traces.batch, traces.batch.weights
        digest = content_digest(traces.identities, weights)
        events = int(batch.lengths @ weights)
        lengths = Counts.summed(batch.lengths, weights)
        return Census(batch.names, int(weights.sum()), events, len(batch.codes), lengths, digest, sample)

    def merge(self, other: "Census") -> "Census":
        return Census(
            pc.unique(pa.concat_arrays([self.names, other.names])),
            self.traces + other.traces,
            self.events + other.events,
            self.distinct_events + other.distinct_events,
            self.lengths.merge(other.lengths),
            (self.digest + other.digest) % 2**64,
            self.sample.merge(other.sample),
        )


@dataclass(frozen=True)
class Corpus:
    """Traces to learn from. Where the sample holds them all, they are read on the driver."""

    batches: Dataset[Batch]  # the distinct traces of this run, on the engine
    census: Census  # of those
    alphabet: Alphabet
    sample: Sample  # of this run's traces and of `earlier`
    traces: int  # how many the corpus stands for
    earlier: tuple[Segments, ...] = ()  # kept from the runs before an update
    is_sample: bool = False  # then it fits the driver in any form, and is not sampled again

    @staticmethod
    def read(traces: Dataset[Batch], size: int, budget: int = BUDGET) -> "Corpus":
        """Merge equal traces and take the census, in two passes. `size` is roughly how many events."""
        parts = count_tasks(size, traces.engine.count_cores())
        pieces = shuffle(traces, parts, partial(distinct_parts, parts=parts), Batch.concat)
        batches, census = pieces.flat_map(distinct).keep_and_fold(
            partial(Census.of, budget=budget), Census.merge
        )
        if census is None:
            raise InputError(
                "The input holds no traces, so there is nothing to learn from. See what is read with "
                "`pdfa-spark traces`."
            )
        alphabet = Alphabet().extended(census.names.to_pylist())
        return Corpus(batches, census, alphabet, census.sample, census.traces)

    @staticmethod
    def of_sample(traces: Segments, alphabet: Alphabet | None = None) -> "Corpus":
        """A corpus of distinct traces that the driver holds. By default it has only their events."""
        batch, sample = traces.batch, Sample.whole(traces)
        census = Census.tallied(traces, sample)
        alphabet = alphabet or Alphabet().extended(batch.trimmed().names.to_pylist())
        batches = EmbeddedEngine().distribute([batch])
        return Corpus(batches, census, alphabet, sample, census.traces, is_sample=True)

    def mapped(self, function: Callable[[Batch], Batch]) -> "Corpus":
        """A corpus of this run's traces, each changed by `function`. It takes two passes."""
        budget = self.census.sample.budget
        changed = Corpus.read(self.batches.map(function), self.census.distinct_events, budget)
        return replace(changed, is_sample=self.is_sample)

    def fold(self, function: Callable[[Segments], T], merge: Callable[[T, T], T]) -> T:
        """One map-reduce pass over whole traces."""
        results: list[T | None]
        if self.census.sample.complete:
            results = [*map(function, (self.census.sample.segments, *self.earlier))]
        else:
            on_engine = self.batches.map(lambda batch: function(Segments.whole(batch))).fold(merge)
            results = [*map(function, self.earlier), on_engine]
        return reduce(merge, (result for result in results if result is not None))
