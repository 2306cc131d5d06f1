"""A bounded sample of a log's cases for the driver, which is the same however the log is split."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import mixed
from pdfa_spark.core.progress import logger
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.learning.graph import NO_COUNTS, Counts
from pdfa_spark.learning.runaways import length_limit
from pdfa_spark.questions.comparing.pooled import LONGEST_WHOLE
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.sampling import chances_of

SAMPLE_STEPS = 2_000_000


class Size(NamedTuple):
    """The size of a log."""

    cases: int
    steps: int  # of the cases that may be drawn, as far as they are kept
    longest: float  # a case with more events is a runaway, and is never drawn

    @staticmethod
    def of(cases: Dataset[Cases]) -> "Size":
        """It takes one pass."""
        lengths = cases.map(_count_lengths).fold(Counts.merge) or NO_COUNTS
        longest = length_limit(lengths)
        is_usual = lengths.keys <= longest
        if runaways := int(lengths.values[~is_usual].sum()):
            logger.warning(
                "Left out %s of more than %s events, far longer than the rest.",
                f"{runaways:,} case{'s' * (runaways > 1)}",
                f"{longest:,.0f}",
            )
        steps = kept_steps(lengths.keys[is_usual]) @ lengths.values[is_usual]
        return Size(int(lengths.values.sum()), int(steps), longest)

    @property
    def rate(self) -> float:
        """The share of the cases that a sample can hold."""
        return min(1.0, SAMPLE_STEPS / max(1, self.steps))


def _count_lengths(cases: Cases) -> Counts:
    return Counts.summed(cases.batch.lengths, cases.batch.weights)


def kept_steps(lengths: Array) -> Array:
    """How many steps a sample keeps of cases with so many events."""
    return np.minimum(lengths, LONGEST_WHOLE) + 1


class Drawn(NamedTuple):
    """Cases of a sample."""

    batch: Batch
    places: Array  # of each among all the cases of the input, from 0
    chances: Array  # from 0 to 1, as if at random. Those with a chance up to r are a sample at the rate r.


def draw(cases: Dataset[Cases], size: Size, rates: Callable[[Batch], Array | float]) -> Drawn:
    """A sample in the order of the input, in one pass. `rates` gives each case's chance to be in it.

    Of a very long case it keeps the start. Where cases have times, it has no empty one.
    """

    def from_batch(own: Cases) -> tuple[Drawn, int]:
        batch, hashes = own.batch, own.id_hashes + trace_hashes(own.batch)
        is_usable = batch.lengths <= size.longest
        if batch.times is not None:
            is_usable &= batch.lengths > 0
            hashes[is_usable] += mixed(batch.times[batch.offsets[:-1][is_usable]], 0)
        chances = chances_of(hashes, salt=2)
        rows = np.flatnonzero(is_usable & (chances <= rates(batch)))
        starts, lengths = batch.offsets[rows], batch.lengths[rows]
        kept = batch.stretches(rows, starts, starts + np.minimum(lengths, LONGEST_WHOLE)).trimmed()
        return Drawn(replace(kept, ended=lengths <= LONGEST_WHOLE), rows, chances[rows]), len(batch)

    batches, places, chances, earlier = [], [np.empty(0, np.int64)], [np.empty(0)], 0
    for part, count in cases.map(from_batch).gather():
        batches.append(part.batch)
        places.append(part.places + earlier)
        chances.append(part.chances)
        earlier += count
    return Drawn(Batch.concat(batches), np.concatenate(places), np.concatenate(chances))
