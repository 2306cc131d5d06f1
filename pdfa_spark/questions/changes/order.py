"""A sample of a log's cases in order of start, and their numbers and times in the whole log."""

from dataclasses import dataclass, replace
from operator import add
from typing import Literal

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.questions.changes.drawing import Drawn, Size
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, start_times
from pdfa_spark.traces.wait_bins import MICROSECONDS


@dataclass(frozen=True, eq=False)
class Ordered:
    """Cases that start at the same time are in the order of their hashes."""

    batch: Batch
    starts: Array | None  # None if the cases are in the order of the input
    numbers: Array  # of each in the whole log, from 1
    is_dated: bool

    @staticmethod
    def of(drawn: Drawn, cases: Dataset[Cases], size: Size, log: Log) -> "Ordered":
        """It takes a pass if the sample has times and lacks some cases."""
        starts = None if drawn.batch.times is None else start_times(drawn.batch)
        if starts is None or len(np.unique(starts)) <= 1:  # as where times count from each case's start
            return Ordered(drawn.batch, None, drawn.places + 1, False)
        order = np.lexsort((drawn.chances, starts))
        batch, starts = drawn.batch.take(order), starts[order]
        numbers = np.arange(len(order)) + 1 if len(order) == size.cases else _numbers_among_all(starts, cases)
        if not log.is_timed:  # its times are the numbers of its rows
            return Ordered(replace(batch, times=None), None, numbers, False)
        return Ordered(batch, starts, numbers, log.is_dated)

    def time(self, row: int) -> str | None:
        """When a case starts, in ISO 8601. None if the log tells no dates."""
        if self.starts is None or not self.is_dated:
            return None
        start = int(self.starts[row])
        unit: Literal["us", "s"] = "us" if start % MICROSECONDS else "s"
        return str(np.datetime_as_string(np.datetime64(start, "us"), unit, timezone="UTC"))


def _numbers_among_all(starts: Array, cases: Dataset[Cases]) -> Array:
    """The number of each sampled case. Those that share a start are spread evenly over its numbers."""
    times, firsts, ties = np.unique(starts, return_index=True, return_counts=True)

    def count(own: Cases) -> Array:
        batch = own.batch
        assert batch.times is not None
        own_starts = np.sort(batch.times[batch.offsets[:-1][batch.lengths > 0]])
        return np.array([np.searchsorted(own_starts, times), np.searchsorted(own_starts, times, "right")])

    counts = cases.map(count).fold(add)
    assert counts is not None
    earlier, until, first, tied = (np.repeat(each, ties) for each in (*counts, firsts, ties))
    return np.asarray(1 + earlier + (np.arange(len(starts)) - first) * (until - earlier) // tied)
