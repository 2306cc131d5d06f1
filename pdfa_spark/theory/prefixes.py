"""What the tests read of a multiset of strings: its size, and the counts of its heavy prefixes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.alphabet import END

ROOT = 0  # the key of the empty prefix, which is never listed

# A prefix is known by a 64-bit hash of its symbols. One that ends in END is a whole string.
ROW = np.dtype(
    [("key", np.uint64), ("parent", np.uint64), ("symbol", np.int32), ("count", np.int64)], align=True
)


def parent_places(rows: Array) -> Array:
    """Give the index in `rows` of each prefix's parent, or -1 if that is the empty prefix."""
    return np.where(rows["parent"] == ROOT, -1, np.searchsorted(rows["key"], rows["parent"]))


@dataclass(frozen=True, eq=False)
class Prefixes:
    """The approximate counts of the prefixes of one multiset.

    A listed count is at most `slack` too low, and a prefix that is not listed counts at most `slack`.
    """

    strings: int  # m = |S|
    size: int  # s = |prefixes(S)|
    rows: Array  # of ROW, sorted by key
    slack: int = 0

    @staticmethod
    def total(parts: Sequence["Prefixes"]) -> "Prefixes":
        """Add up the counts of `parts`, as for the union of their multisets."""
        rows = np.concatenate([np.empty(0, ROW), *(part.rows for part in parts)])
        rows = rows[np.argsort(rows["key"], kind="stable")]
        firsts = np.unique(rows["key"], return_index=True)[1]
        summed = rows[firsts]
        summed["count"] = np.add.reduceat(rows["count"], firsts)
        strings, size = sum(part.strings for part in parts), sum(part.size for part in parts)
        return Prefixes(strings, size, summed, sum(part.slack for part in parts))

    @property
    def heavy(self) -> int:
        """Prefixes above this count, √m, are heavy. Lighter ones cannot make two multisets distinct."""
        return isqrt(self.strings)

    def above(self, floor: int) -> "Prefixes":
        kept = self.rows["count"] > floor
        return self if kept.all() else replace(self, rows=self.rows[kept], slack=self.slack + floor)

    def sketched(self, counters: int) -> "Prefixes":
        """Keep at most K `counters`, by Space-Saving in its mergeable form. The slack stays below s/K."""
        if len(self.rows) <= counters:
            return self
        evicted = int(np.partition(self.rows["count"], -counters - 1)[-counters - 1])
        sketch = self.above(evicted)
        sketch.rows["count"] -= evicted
        return sketch

    def counts(self, keys: Array) -> Array:
        if not len(self.rows):
            return np.zeros(len(keys), np.int64)
        found = self.rows[np.minimum(np.searchsorted(self.rows["key"], keys), len(self.rows) - 1)]
        return np.where(found["key"] == keys, found["count"], 0)


class Pair(NamedTuple):
    """Two multisets, and their counts side by side."""

    first: Prefixes
    second: Prefixes
    rows: Array  # the prefixes that are compared; with each one, its parent
    counts: Array  # one array for each of the two multisets
    slacks: tuple[int, int]

    @staticmethod
    def listed(first: Prefixes, second: Prefixes, *, whole: bool) -> "Pair":
        """Pair the prefixes that `first` or `second` lists. With `whole`, whole strings are compared too."""
        rows = Prefixes.total([first, second]).rows
        rows = rows if whole else rows[rows["symbol"] != END]
        counts = np.stack([side.counts(rows["key"]) for side in (first, second)])
        return Pair(first, second, rows, counts, (first.slack, second.slack))

    def settled(self, rows: Array, first: Array, second: Array) -> "Pair":
        """Take the exact counts `first` and `second` of `rows`, which must include this pair's own rows.

        Only the heavy prefixes stay, so the result is the same for any partitioning.
        """
        counts = np.stack([first, second])[:, np.searchsorted(rows["key"], self.rows["key"])]
        heavy = (counts[0] > self.first.heavy) | (counts[1] > self.second.heavy)
        return Pair(self.first, self.second, self.rows[heavy], counts[:, heavy], (0, 0))

    @property
    def strings(self) -> Array:
        return np.array([self.first.strings, self.second.strings])

    @property
    def shares(self) -> Array:
        return np.asarray(self.counts / self.strings[:, None])

    def distance(self) -> tuple[float, float]:
        """Bound the largest difference between the two sides' shares of a prefix, from below and above."""
        low = self.shares
        high = (self.counts + np.array(self.slacks)[:, None]) / self.strings[:, None]
        unlisted = (np.array(self.slacks) / self.strings).max()
        return float((low - high[::-1]).max(initial=0)), float((high - low[::-1]).max(initial=unlisted))

    def spelled(self, row: int) -> list[int]:
        """The symbols of one prefix."""
        symbols, parents = [], parent_places(self.rows)
        while row >= 0:
            symbols.append(int(self.rows["symbol"][row]))
            row = parents[row]
        return symbols[::-1]
