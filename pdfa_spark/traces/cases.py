"""Cases with their times and values, and a bounded sample of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts, mixed
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.priorities import raised_threshold

HEADROOM = 1.2  # batches offer about so many times the budget between them, and the best of that is kept


class Cases(NamedTuple):
    """A batch whose case ids, which can be most of its size, are replaced by their hashes."""

    batch: Batch
    id_hashes: Array

    @staticmethod
    def of(batch: Batch) -> "Cases":
        id_hashes = np.zeros(len(batch), np.uint64) if batch.cases is None else hash_texts(batch.cases)
        return Cases(replace(batch, cases=None), id_hashes)

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes + self.id_hashes.nbytes

    def take(self, rows: Array) -> "Cases":
        return self if len(rows) == len(self.batch) else Cases(self.batch.take(rows), self.id_hashes[rows])


def times_of(batch: Batch) -> Array:
    assert batch.times is not None, "the batch has no times"
    return batch.times


def start_times(batch: Batch) -> Array:
    """The time of each case's first event. No case may be empty."""
    return times_of(batch)[batch.offsets[:-1]]


def end_times(batch: Batch) -> Array:
    """The time of each case's last event. No case may be empty."""
    return times_of(batch)[batch.offsets[1:] - 1]


def from_time_zero(batch: Batch) -> Batch:
    """The cases with times that count from their own start. No case may be empty."""
    return replace(batch, times=times_of(batch) - np.repeat(start_times(batch), batch.lengths))


def timed_hashes(batch: Batch) -> Array:
    """A hash of each case's events and times. No case may be empty."""
    return mixed(trace_hashes(batch) + np.add.reduceat(mixed(times_of(batch), 0), batch.offsets[:-1]), 0)


def chances_of(hashes: Array, salt: int) -> Array:
    return ((mixed(hashes, salt) >> 11) + 1) * 2.0**-53


@dataclass(frozen=True, eq=False)
class CaseSample:
    """The cases of highest priority that fit a budget, in their own order. Priorities come from content."""

    batch: Batch
    priorities: Array
    threshold: float  # the highest priority left out
    budget: int  # events

    @staticmethod
    def draw(cases: Cases, budget: int, all_events: int = 0) -> "CaseSample":
        """The sample of one batch. Given the events in all batches, it leaves out what will not fit later."""
        batch = cases.batch
        hashes = cases.id_hashes + trace_hashes(batch)
        if batch.times is not None:
            hashes += mixed(batch.times[batch.offsets[:-1]], 0)
        priorities = np.where(batch.lengths <= budget, 1 / chances_of(hashes, 0), 0.0)
        return CaseSample(batch, priorities, all_events / budget / HEADROOM, budget).fitted()

    @staticmethod
    def joined(
        batch: Batch, hashes: Array, earlier: int, stand_for: tuple[float, float], budget: int
    ) -> tuple[Array, float]:
        """One uniform sample out of two: its rows, and how many cases each of them stands for.

        The batch has so many cases of the earlier sample, and then the later one's. `stand_for` is how many
        cases a case of each stands for.
        """
        hashes = hashes + np.arange(len(batch), dtype=np.uint64)
        chances = chances_of(hashes, salt=int(hashes.sum()))  # new ones in each update
        priorities = np.repeat(stand_for, (earlier, len(batch) - earlier)) / chances
        threshold = CaseSample(batch, priorities, max(stand_for) * (1 - 1e-12), budget).fitted().threshold
        return np.flatnonzero(priorities > threshold), max(*stand_for, threshold)

    def merge(self, other: "CaseSample") -> "CaseSample":
        batch, priorities = (
            Batch.concat([self.batch, other.batch]),
            np.append(self.priorities, other.priorities),
        )
        return CaseSample(batch, priorities, max(self.threshold, other.threshold), self.budget).fitted()

    def fitted(self) -> "CaseSample":
        """Without the cases at or under the threshold, which is first raised until the rest fit."""
        threshold = raised_threshold(self.priorities, self.batch.lengths, self.threshold, self.budget)
        rows = np.flatnonzero(self.priorities > threshold)
        batch = self.batch if len(rows) == len(self.batch) else self.batch.take(rows)
        return CaseSample(batch, self.priorities[rows], float(threshold), self.budget)
