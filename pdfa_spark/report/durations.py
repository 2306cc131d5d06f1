"""Durations at each box or step of a graph, as sparse histograms that add up over batches."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.model.wait_bins import BINS, MICROSECONDS, positions_of

SPLITS = 4  # of each bin of the model's waits, which makes a bin 4% wide
FINE_BINS = SPLITS * BINS
PERCENTILES = {"low": 0.1, "median": 0.5, "high": 0.9}


class Durations(NamedTuple):
    cells: Array  # place * FINE_BINS + the bin, ascending
    counts: Array
    microseconds: Array  # the sum of the durations in the cell

    @staticmethod
    def of(places: Array, seconds: Array) -> "Durations":
        """A negative place is left out, and so is NaN."""
        counted = (places >= 0) & ~np.isnan(seconds)
        places, seconds = places[counted].astype(np.int64), seconds[counted]
        cells = places * FINE_BINS + (SPLITS * positions_of(seconds)).astype(np.int64)
        return _summed(cells, np.ones(len(cells)), np.round(seconds * MICROSECONDS))

    def plus(self, other: "Durations") -> "Durations":
        return _summed(*map(np.append, self, other))

    def by_place(self, size: int) -> dict[str, Array]:
        """For each place the `total` and the `PERCENTILES` in seconds, or NaN if it has no duration.

        A percentile is the mean of the durations in its bin.
        """
        places, seconds = self.cells // FINE_BINS, self.microseconds / MICROSECONDS
        sizes = np.bincount(places, self.counts, size)
        running, before = np.cumsum(self.counts), np.cumsum(sizes) - sizes
        means = np.append(seconds / self.counts, np.nan)
        columns = {"total": np.bincount(places, seconds, size)}
        for name, share in PERCENTILES.items():
            columns[name] = means[np.searchsorted(running, before + share * sizes)]
        return {name: np.where(sizes > 0, each, np.nan).astype(np.float32) for name, each in columns.items()}


def _summed(cells: Array, counts: Array, microseconds: Array) -> Durations:
    distinct, at = numbered(cells)
    return Durations(distinct, *(np.bincount(at, each, len(distinct)) for each in (counts, microseconds)))
