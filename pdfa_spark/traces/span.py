"""The span of time that an input covers, without stray times such as one in 2099."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.traces.batch import Batch

MOST_CELLS = 4096
CORE = 0.1, 0.9  # the starts and ends of cases between these quantiles are never stray
STRAY_GAP = 3  # times are stray beyond a gap of so many times the length of all that lies within it


class Span(NamedTuple):
    """In microseconds from 1970 UTC."""

    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Timeline:
    """When cases start and end, in the narrowest cells of which at most `MOST_CELLS` are occupied.

    The timelines of batches merge to the same result in any order.
    """

    width_bits: int  # a cell is 2 ** width_bits microseconds wide
    # One entry for each occupied cell, in order.
    earliest: Array
    latest: Array
    starts: Array  # how many cases start in it
    ends: Array

    @staticmethod
    def of(batch: Batch) -> "Timeline":
        assert batch.times is not None, "the batch has no times"
        rows = np.flatnonzero(batch.lengths)
        times = batch.times.take(np.concatenate([batch.offsets[rows], batch.offsets[rows + 1] - 1]))
        # Some of the times need no wider cells than all, and they are quicker to sort.
        bits = _width_bits(np.sort(times[:: 1 + len(times) // (2 * MOST_CELLS)]))
        cells, places = numbered(times >> bits)
        earliest, latest = np.full(len(cells), _TIMES.max), np.full(len(cells), _TIMES.min)
        np.minimum.at(earliest, places, times)
        np.maximum.at(latest, places, times)
        starts, ends = (np.bincount(half, minlength=len(cells)) for half in np.split(places, 2))
        return Timeline(bits, earliest, latest, starts, ends)._coarsened()

    def merge(self, other: "Timeline") -> "Timeline":
        order = np.argsort(np.concatenate([self.earliest, other.earliest]), kind="stable")
        columns = (np.concatenate([getattr(self, name), getattr(other, name)])[order] for name in _COLUMNS)
        return Timeline(max(self.width_bits, other.width_bits), *columns)._coarsened()

    def _coarsened(self) -> "Timeline":
        """With its entries, which are in order, joined into few enough cells."""
        bits = max(self.width_bits, _width_bits(self.earliest))
        cells = np.flatnonzero(np.append(len(self.earliest) > 0, np.diff(self.earliest >> bits)))
        starts, ends = (np.add.reduceat(each, cells) for each in (self.starts, self.ends))
        return Timeline(bits, self.earliest[cells], np.maximum.reduceat(self.latest, cells), starts, ends)

    def span(self) -> Span:
        """From the first time to the last that is not stray. The timeline must hold a case."""
        marks = np.cumsum(self.starts + self.ends)
        first, last = np.searchsorted(marks, np.multiply(CORE, marks[-1]))
        earliest, latest = self.earliest.tolist(), self.latest.tolist()
        while True:
            reach = STRAY_GAP * (latest[last] - earliest[first]) or np.inf
            if first > 0 and earliest[first] - latest[first - 1] <= reach:
                first -= 1
            elif last + 1 < len(marks) and earliest[last + 1] - latest[last] <= reach:
                last += 1
            else:
                return Span(earliest[first], latest[last])

    def share_followed_for(self, span: Span, microseconds: Array) -> Array:
        """The share of the cases that start in the span which start at least so long before its end."""
        within = (self.earliest >= span.start) & (self.earliest <= span.end)
        started = np.append(0, np.cumsum(self.starts[within]))
        early_enough = np.searchsorted(self.earliest[within], span.end - microseconds, side="right")
        return np.asarray(started[early_enough] / max(1, started[-1]))


_COLUMNS = ("earliest", "latest", "starts", "ends")
_TIMES = np.iinfo(np.int64)


def _width_bits(times: Array) -> int:
    """The least with which these times, which are in order, occupy at most `MOST_CELLS` cells."""
    differing = (times[1:] ^ times[:-1]).view(np.uint64)  # neighbours part at the top bit
    if len(differing) < MOST_CELLS:
        return 0
    return int(np.partition(differing, -MOST_CELLS)[-MOST_CELLS]).bit_length()
