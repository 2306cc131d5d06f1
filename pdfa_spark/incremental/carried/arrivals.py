"""What one pass over a run's new events tells: which input they are, and when they took place."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import times_of
from pdfa_spark.traces.identity import event_hashes
from pdfa_spark.traces.span import Timeline

WITNESSES = 16


class Arrivals(NamedTuple):
    events: int = 0
    digest: int = 0  # of every event's case, name and time, in any order and from any kind of source
    witnesses: tuple[int, ...] = ()  # the least hashes of its events, which are a uniform sample of them
    repeated: frozenset[int] = frozenset()  # the witnesses of earlier inputs that are among its events
    timeline: Timeline | None = None

    def merge(self, other: "Arrivals") -> "Arrivals":
        assert self.timeline and other.timeline
        return Arrivals(
            self.events + other.events,
            (self.digest + other.digest) % 2**64,
            tuple(sorted({*self.witnesses, *other.witnesses})[:WITNESSES]),
            self.repeated | other.repeated,
            self.timeline.merge(other.timeline),
        )


def survey_arrivals(cases: Dataset[Batch], earlier_witnesses: list[int]) -> Arrivals:
    sought = pa.array(earlier_witnesses, pa.uint64())
    return cases.flat_map(partial(_arrivals_of, sought)).fold(Arrivals.merge) or Arrivals()


def _arrivals_of(sought: pa.Array, batch: Batch) -> Iterator[Arrivals]:
    if len(batch.codes):
        hashes = event_hashes(batch)
        least = _least_distinct(hashes)
        yield Arrivals(
            len(hashes),
            int(hashes.sum()),
            tuple(least.tolist()),
            frozenset(pc.filter(hashes, pc.is_in(hashes, sought)).to_pylist()),
            Timeline.of(times_of(batch)),
        )


def _least_distinct(hashes: Array) -> Array:
    """The `WITNESSES` least values. Few need sorting, unless the same event comes many times."""
    place = min(64 * WITNESSES, len(hashes)) - 1
    least = np.unique(np.partition(hashes, place)[: place + 1])
    return (least if len(least) >= WITNESSES else np.unique(hashes))[:WITNESSES]
