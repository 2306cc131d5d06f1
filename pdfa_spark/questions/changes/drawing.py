"""A bounded sample of a log's cases for the driver, with the place of each in the input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import mixed
from pdfa_spark.core.progress import warn
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.learning.graph import Counts
from pdfa_spark.learning.runaways import length_limit
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.sampling import PrioritySample, chances_of
from pdfa_spark.traces.tuning import TUNING as SAMPLING


def count_lengths(batch: Batch) -> Counts:
    return Counts.summed(batch.lengths, batch.weights)


def kept_steps(lengths: Array) -> Array:
    """Count the steps that a sample keeps of cases of these `lengths`: only the start of a very long one."""
    return np.minimum(lengths, TUNING.longest_whole) + 1


def positions_of(batch: Batch) -> Array | None:
    """The position of each case's first row in the input, if the rows were numbered."""
    rows = batch.input_rows
    return None if rows is None else np.asarray(rows.kept[0])[rows.of_traces]


@dataclass(frozen=True, eq=False)
class PlacedCases:
    """Cases, each with a number that rises in the order of the input."""

    batch: Batch
    places: Array  # the positions of their first rows, or else their own numbers from 0
    are_positions: bool = False

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: Array) -> "PlacedCases":
        return replace(self, batch=self.batch.take(rows), places=self.places[rows])

    @staticmethod
    def concat(parts: Sequence["PlacedCases"]) -> "PlacedCases":
        batch = Batch.concat([part.batch for part in parts])
        return replace(parts[0], batch=batch, places=np.concatenate([part.places for part in parts]))


def draw(
    cases: Dataset[Cases], lengths: Counts, rates: Callable[[Batch], Array | float]
) -> PrioritySample[PlacedCases]:
    """Sample the cases in one pass. `rates` gives the share of each one's kind that the sample has room for.

    It leaves out runaways, by the `lengths` of all cases, and empty cases if the log has times.
    """
    longest = length_limit(lengths)
    if runaways := int(lengths.values[lengths.keys > longest].sum()):
        some = f"{runaways:,} case{'s' * (runaways > 1)}"
        warn(
            f"Left out {some} of more than {longest:,.0f} events, far longer than the rest. "
            "To include such cases, cut them with --gap or --window."
        )

    def from_batch(own: Cases) -> tuple[PrioritySample[PlacedCases], int]:
        batch, positions = own.batch, positions_of(own.batch)
        rows = np.flatnonzero((batch.lengths <= longest) & ((batch.lengths > 0) | (batch.times is None)))
        hashes = (own.id_hashes + trace_hashes(batch))[rows]
        if batch.times is not None:
            hashes += mixed(batch.times[batch.offsets[rows]], 0)
        priorities = np.broadcast_to(rates(batch), len(batch))[rows] / chances_of(hashes, salt=2)
        is_offered = priorities > 1 / SAMPLING.headroom  # the others would not survive the merge
        rows, priorities = rows[is_offered], priorities[is_offered]
        starts, sizes = batch.offsets[rows], kept_steps(batch.lengths[rows])
        kept = batch.stretches(rows, starts, starts + sizes - 1).trimmed()
        kept = replace(kept, input_rows=None, ended=kept.lengths == batch.lengths[rows])
        placed = PlacedCases(kept, rows) if positions is None else PlacedCases(kept, positions[rows], True)
        return PrioritySample(placed, priorities, sizes, TUNING.sample_steps).fitted(), len(batch)

    samples, earlier = [], 0
    for sample, count in cases.map(from_batch).gather() or [from_batch(Cases.of(Batch.from_lists([])))]:
        placed = sample.items
        offset = 0 if placed.are_positions else earlier
        samples.append(replace(sample, items=replace(placed, places=placed.places + offset)))
        earlier += count
    return reduce(PrioritySample.merge, samples)
