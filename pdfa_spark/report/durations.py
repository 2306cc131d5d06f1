"""Durations at each box or step of a graph, as sparse histograms that add up over batches."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.wait_bins import BINS, MICROSECONDS, positions_of

FINE_BINS = TUNING.bin_splits * BINS
PERCENTILES = {"low": 0.1, "median": 0.5, "high": 0.9}


class Binned(NamedTuple):
    """A duration for each step of a walk, ready to be counted on any graph."""

    bins: Array  # negative where the step has none
    microseconds: Array

    @staticmethod
    def of(seconds: Array) -> "Binned":
        """Put each of `seconds` into its bin. NaN stands for no duration."""
        bins = np.where(np.isnan(seconds), -1, TUNING.bin_splits * positions_of(seconds)).astype(np.int32)
        return Binned(bins, np.round(seconds * MICROSECONDS))


class Durations(NamedTuple):
    cells: Array  # place * FINE_BINS + the bin, ascending
    counts: Array
    microseconds: Array  # the sum of the durations in the cell

    @staticmethod
    def of(places: Array, binned: Binned) -> "Durations":
        """Count each duration at its place: a box or a step. Negative places are left out."""
        counted = (places >= 0) & (binned.bins >= 0)
        cells, at = numbered((places.astype(np.int64) * FINE_BINS + binned.bins)[counted])
        return Durations(cells, np.bincount(at), np.bincount(at, binned.microseconds[counted]))

    def plus(self, other: "Durations") -> "Durations":
        cells, counts, microseconds = map(np.append, self, other)
        distinct, at = numbered(cells)
        return Durations(distinct, np.bincount(at, counts), np.bincount(at, microseconds))

    def by_place(self, size: int) -> dict[str, Array]:
        """Give each of `size` places the `number`, `total` and `PERCENTILES` of its durations, in seconds.

        All are NaN if it has none. A percentile lies between the two nearest durations, as in `np.quantile`.
        Each is taken as the mean of its bin, so a fixed delay comes out exactly.
        """
        places, seconds = self.cells // FINE_BINS, self.microseconds / MICROSECONDS
        sizes = np.bincount(places, self.counts, size)
        running, before = np.cumsum(self.counts), np.cumsum(sizes) - sizes
        means = np.append(seconds / self.counts, np.nan)
        columns = {"number": sizes, "total": np.bincount(places, seconds, size)}
        for name, share in PERCENTILES.items():
            rank = before + share * (sizes - 1)
            low, high = (
                means[np.searchsorted(running, at, "right")] for at in (np.floor(rank), np.ceil(rank))
            )
            columns[name] = low + rank % 1 * (high - low)
        return {name: np.where(sizes > 0, each, np.nan).astype(np.float32) for name, each in columns.items()}
