"""Cases with their times and values, and a bounded sample of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts, mixed
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.sampling import PrioritySample, chances_of
from pdfa_spark.traces.tuning import TUNING


class Cases(NamedTuple):
    """A batch whose case ids, which can be most of its size, are replaced by their hashes."""

    batch: Batch
    id_hashes: Array

    @staticmethod
    def of(batch: Batch) -> "Cases":
        id_hashes = np.zeros(len(batch), np.uint64) if batch.cases is None else hash_texts(batch.cases)
        spans = batch.spans and batch.spans._replace(ids=None, parent_ids=None)
        return Cases(replace(batch, cases=None, spans=spans), id_hashes)

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes + self.id_hashes.nbytes

    def take(self, rows: Array) -> "Cases":
        return self if len(rows) == len(self.batch) else Cases(self.batch.take(rows), self.id_hashes[rows])


def times_of(batch: Batch) -> Array:
    assert batch.times is not None, "the batch has no times"
    return batch.times


def in_real_time(batch: Batch) -> Batch:
    """The batch on a clock that does not stop on days off."""
    return batch if batch.instants is None else replace(batch, times=batch.real_times, instants=None)


def start_times(batch: Batch) -> Array:
    """The time of each case's first event. No case may be empty."""
    return times_of(batch)[batch.offsets[:-1]]


def end_times(batch: Batch) -> Array:
    """The time of each case's last event. No case may be empty."""
    return times_of(batch)[batch.offsets[1:] - 1]


def from_time_zero(batch: Batch) -> Batch:
    """The cases with times that count from their own start. No case may be empty."""
    times, instants = (
        None if each is None else each - np.repeat(each[batch.offsets[:-1]], batch.lengths)
        for each in (times_of(batch), batch.instants)
    )
    return replace(batch, times=times, instants=instants)


def timed_hashes(batch: Batch) -> Array:
    """A hash of each case's events and times. No case may be empty."""
    of_times = mixed(times_of(in_real_time(batch)), 0)
    return mixed(trace_hashes(batch) + np.add.reduceat(of_times, batch.offsets[:-1]), 0)


CaseSample = PrioritySample[Batch]


def draw_cases(cases: Cases, budget: int, all_events: int = 0) -> CaseSample:
    """A uniform sample of one batch's cases, of at most `budget` events. No case may be empty.

    Given `all_events`, the events in all batches, it also leaves out what would not survive the merge.
    """
    batch = cases.batch
    hashes = cases.id_hashes + trace_hashes(batch)
    if batch.times is not None:
        hashes += mixed(start_times(in_real_time(batch)), 0)
    priorities = np.where(batch.lengths <= budget, 1 / chances_of(hashes, 0), 0.0)
    return PrioritySample(
        batch, priorities, batch.lengths, budget, all_events / budget / TUNING.headroom
    ).fitted()


def resample(
    batch: Batch, hashes: Array, earlier: int, stand_for: tuple[float, float], budget: int
) -> tuple[Array, float]:
    """Join two uniform samples into one. Returns its rows in `batch`, and how many cases each stands for.

    `batch` has the `earlier` cases of one sample, and then those of the other. `stand_for` is how many cases
    a case of each sample stands for.
    """
    hashes = hashes + np.arange(len(batch), dtype=np.uint64)
    chances = chances_of(hashes, salt=int(hashes.sum()))  # new ones in each update
    priorities = np.repeat(stand_for, (earlier, len(batch) - earlier)) / chances
    both = PrioritySample(batch, priorities, batch.lengths, budget, max(stand_for) * (1 - 1e-12))
    threshold = both.fitted().threshold
    return np.flatnonzero(priorities > threshold), max(*stand_for, threshold)
