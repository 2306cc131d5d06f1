"""A sample of a log's cases in order, with their numbers and times in the whole log."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import add
from typing import Any, Literal

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.learning.graph import Counts
from pdfa_spark.learning.runaways import length_limit
from pdfa_spark.questions.changes.drawing import draw, kept_steps, positions_of
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, in_real_time, times_of
from pdfa_spark.traces.wait_bins import MICROSECONDS


@dataclass(frozen=True, eq=False)
class OrderedSample:
    """Cases in order of start, and then of their hashes. If all start at once, in the order of the input."""

    batch: Batch
    starts: Array | None  # None if the cases are in the order of the input
    numbers: Array  # of each in the whole log, from 1
    all_cases: int
    rate: float  # the share of the cases that were drawn
    is_dated: bool

    @staticmethod
    def draw(cases: Dataset[Cases], lengths: Counts, is_dated: bool) -> "OrderedSample":
        """Draw it in one pass. Numbering it takes another, unless it has every case."""
        steps = (kept_steps(lengths.keys) * (lengths.keys <= length_limit(lengths))) @ lengths.values
        rate, all_cases = TUNING.sample_steps / max(1, int(steps)), int(lengths.values.sum())
        sample = draw(cases, lengths, lambda _: rate)
        placed = sample.items
        by_start = placed.batch.times is not None and len(np.unique(_starts_of(placed.batch))) > 1
        keys = _starts_of(placed.batch) if by_start else placed.places
        order = np.lexsort((-sample.priorities, keys))
        keys = keys[order]
        if not (by_start or placed.are_positions):
            numbers = keys + 1
        elif len(keys) == all_cases:
            numbers = np.arange(all_cases) + 1
        else:
            numbers = _numbers_among_all(keys, cases, _starts_of if by_start else positions_of)
        starts = keys if by_start else None
        return OrderedSample(placed.batch.take(order), starts, numbers, all_cases, min(1.0, rate), is_dated)

    def time(self, row: int) -> str | None:
        """When the case in `row` starts, in ISO 8601. None if the log tells no dates."""
        if self.starts is None or not self.is_dated:
            return None
        start = int(self.starts[row])
        unit: Literal["us", "s"] = "us" if start % MICROSECONDS else "s"
        return str(np.datetime_as_string(np.datetime64(start, "us"), unit, timezone="UTC"))


def _starts_of(batch: Batch) -> Array:
    return times_of(in_real_time(batch))[batch.offsets[:-1][batch.lengths > 0]]


def _numbers_among_all(keys: Array, cases: Dataset[Cases], keys_of: Callable[[Batch], Any]) -> Array:
    """Rank the sample's sorted `keys` among those of all cases. Ties are spread over their ranks."""
    distinct, firsts, ties = np.unique(keys, return_index=True, return_counts=True)

    def count(own: Cases) -> Array:
        own_keys = np.sort(keys_of(own.batch))
        return np.array([np.searchsorted(own_keys, distinct), np.searchsorted(own_keys, distinct, "right")])

    counts = cases.map(count).fold(add)
    assert counts is not None
    earlier, until, first, tied = (np.repeat(each, ties) for each in (*counts, firsts, ties))
    return np.asarray(1 + earlier + (np.arange(len(keys)) - first) * (until - earlier) // tied)
