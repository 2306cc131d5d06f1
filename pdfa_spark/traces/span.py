"""The span of time that an input covers. It ends where its events thin out, and not at the outermost row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.traces.tuning import TUNING

MICROSECONDS = 1_000_000  # in a second


class Span(NamedTuple):
    """In microseconds from 1970 UTC."""

    start: int
    end: int


def seconds_between(earlier: Array | float, later: Array | float) -> Array:
    """The seconds between two times in microseconds; 0 if `later` is the earlier one."""
    return np.asarray(np.maximum(0, np.subtract(later, earlier)) / MICROSECONDS)


@dataclass(frozen=True, eq=False)
class Timeline:
    """A histogram of times, in the narrowest cells of which at most `most_cells` are occupied.

    The timelines of batches merge to the same result in any order.
    """

    width_bits: int  # a cell is 2 ** width_bits microseconds wide
    # One entry for each occupied cell, in order.
    earliest: Array
    latest: Array
    counts: Array

    @staticmethod
    def of(times: Array) -> "Timeline":
        # Some of the times need no wider cells than all, and they are quicker to sort.
        bits = _width_bits(np.sort(times[:: 1 + len(times) // (2 * TUNING.most_cells)]))
        cells, places = numbered(times >> bits)
        earliest, latest = np.full(len(cells), _TIMES.max), np.full(len(cells), _TIMES.min)
        np.minimum.at(earliest, places, times)
        np.maximum.at(latest, places, times)
        return Timeline(bits, earliest, latest, np.bincount(places))._coarsened()

    def merge(self, other: "Timeline") -> "Timeline":
        order = np.argsort(np.concatenate([self.earliest, other.earliest]), kind="stable")
        columns = (np.concatenate([getattr(self, name), getattr(other, name)])[order] for name in _COLUMNS)
        return Timeline(max(self.width_bits, other.width_bits), *columns)._coarsened()

    def _coarsened(self) -> "Timeline":
        """Join the entries, which are in order, into few enough cells."""
        bits = max(self.width_bits, _width_bits(self.earliest))
        cells = np.flatnonzero(np.append(len(self.earliest) > 0, np.diff(self.earliest >> bits)))
        latest, counts = np.maximum.reduceat(self.latest, cells), np.add.reduceat(self.counts, cells)
        return Timeline(bits, self.earliest[cells], latest, counts)

    def spans(self) -> list[Span]:
        """The distinct spans for `thin_rates`, widest first."""
        return list(dict.fromkeys(map(self.span, TUNING.thin_rates)))

    def span(self, thin_rate: float = TUNING.thin_rates[0]) -> Span:
        """The span without the events at either end that come at under `thin_rate` times the usual rate."""
        before, after = np.cumsum(self.counts) - self.counts, np.cumsum(self.counts[::-1]) - self.counts[::-1]
        most = TUNING.most_stray * self.counts.sum()
        starts, ends = self.earliest[before <= most], self.latest[::-1][after <= most]
        length = float(ends[-1]) - float(starts[-1])
        rate = thin_rate * (1 - 2 * TUNING.most_stray) * self.counts.sum() / length if length else 0.0
        return Span(_edge(starts, before, rate), _edge(ends, after, rate))


_COLUMNS = ("earliest", "latest", "counts")
_TIMES = np.iinfo(np.int64)


def _edge(times: Array, beyond: Array, rate: float) -> int:
    """Choose the edge among `times`, outermost first: the one beyond which events fall shortest of `rate`.

    That is the likeliest change point of a Poisson process. `beyond` counts the events beyond each time.
    """
    shortfalls = rate * np.abs(times - float(times[0])) - beyond[: len(times)]
    return int(times[shortfalls.argmax()])


def _width_bits(times: Array) -> int:
    """The least with which these times, which are in order, occupy at most `most_cells` cells."""
    differing = (times[1:] ^ times[:-1]).view(np.uint64)  # neighbours part at the top bit
    if len(differing) < TUNING.most_cells:
        return 0
    return int(np.partition(differing, -TUNING.most_cells)[-TUNING.most_cells]).bit_length()
