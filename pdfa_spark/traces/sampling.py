"""The one sampler: a bottom-k sample by content hash, which is the same however the data is split.

Each item has a priority: its weight over a chance that comes from its hash. A sample holds the items of
highest priority that fit its budget, so the samples of batches merge in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import mixed

_FINE_BITS = 45  # of a float64. Without them, 128 bands remain to each doubling.


class Items(Protocol):
    """What can be sampled, such as a `Batch`."""

    def __len__(self) -> int: ...

    def take(self, rows: Array) -> Any: ...

    @staticmethod
    def concat(parts: Sequence[Any], /) -> Any: ...


T = TypeVar("T", bound=Items)
S = TypeVar("S", bound="PrioritySample[Any]")


def chances_of(hashes: Array, salt: int) -> Array:
    """For each hash a number in (0, 1], as if drawn at random."""
    return ((mixed(hashes, salt) >> 11) + 1) * 2.0**-53


@dataclass(frozen=True, eq=False)
class PrioritySample(Generic[T]):
    """Build one from all the items of a batch, call `fitted`, and `merge` it with those of other batches."""

    items: T  # in an order that depends on how the data was split
    priorities: Array
    sizes: Array  # of each item, in the unit of the budget
    budget: int
    threshold: float = 0.0  # the highest priority left out; 0 if nothing was

    def fitted(self: S) -> S:
        """Drop the items at or under the threshold, which is first raised until the rest fit."""
        threshold = _raised_threshold(self.priorities, self.sizes, self.threshold, self.budget)
        return self.only(np.flatnonzero(self.priorities > threshold), threshold)

    def merge(self: S, other: S) -> S:
        return replace(
            self,
            items=self.items.concat([self.items, other.items]),
            priorities=np.append(self.priorities, other.priorities),
            sizes=np.append(self.sizes, other.sizes),
            threshold=max(self.threshold, other.threshold),
        ).fitted()

    def only(self: S, rows: Array, threshold: float) -> S:
        """The items in these rows, which are in order, with a new threshold."""
        items = self.items if len(rows) == len(self.items) else self.items.take(rows)
        priorities, sizes = self.priorities[rows], self.sizes[rows]
        return replace(self, items=items, priorities=priorities, sizes=sizes, threshold=float(threshold))

    def ranked(self) -> T:
        """The items in an order that does not depend on the partitioning: lowest priority first."""
        return self.items.take(np.argsort(self.priorities))

    @property
    def complete(self) -> bool:
        """Whether it holds every item."""
        return self.threshold == 0

    @property
    def stands_for(self) -> float:
        """How many items of weight 1 each sampled one represents."""
        return max(1.0, self.threshold)


def _raised_threshold(priorities: Array, sizes: Array, threshold: float, budget: int) -> float:
    """The least threshold, from this one up, above which the items' sizes sum to the budget at most.

    Priorities are not negative. They are summed in bands, so only those of one band need sorting.
    """
    sizes = sizes * (priorities > threshold)
    if sizes.sum() <= budget:
        return threshold
    bands = priorities.view(np.int64) >> _FINE_BITS  # the bits of such floats are in their order
    bands = bands.max() - bands
    filled = np.cumsum(np.bincount(bands, sizes))
    last_band = int(np.searchsorted(filled, budget, side="right"))
    room = budget - (filled[last_band - 1] if last_band else 0)
    rows = np.flatnonzero(bands == last_band)
    rows = rows[np.argsort(-priorities[rows])]
    return float(priorities[rows[np.searchsorted(np.cumsum(sizes[rows]), room, side="right")]])
