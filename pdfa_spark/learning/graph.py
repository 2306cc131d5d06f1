"""The hypothesis graph that the driver sends to the executors, and the counts that come back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, insert, sparse_table, split_keys
from pdfa_spark.model.automaton import NOWHERE, START
from pdfa_spark.traces.alphabet import Alphabet

_NO_NODES = np.empty(0, np.int32)
CELLS_PER_KEY = 8  # up to which marking keys in a grid is faster than sorting them


def numbered_arcs(nodes: Array, symbols: Array) -> tuple[Array, Array]:
    """Give the sorted, distinct keys of the arcs (`nodes[i]`, `symbols[i]`), and each arc's index there."""
    width = int(symbols.max(initial=0)) + 1
    size = (int(nodes.max(initial=0)) + 1) * width
    if size > CELLS_PER_KEY * len(nodes):
        return np.unique(arc_keys(nodes, symbols), return_inverse=True)
    cells, is_used = np.multiply(nodes, width, dtype=np.int64), np.zeros(size, bool)
    cells += symbols
    is_used[cells] = True
    used, places = np.flatnonzero(is_used), np.empty(size, np.int32)
    places[used] = np.arange(len(used))
    return arc_keys(*np.divmod(used, width)), places[cells]


def distinct_keys(*parts: Array) -> Array:
    """Give the sorted union of `parts`. It is faster than `np.unique`, which hashes."""
    keys = np.sort(np.concatenate(parts))
    return keys[np.diff(keys, prepend=-1) > 0]


class Counts(NamedTuple):
    """How often each symbol came next at each node, sorted by arc key."""

    keys: Array
    values: Array

    @staticmethod
    def summed(keys: Array, values: Array) -> "Counts":
        distinct, places = numbered_arcs(*split_keys(keys))
        return Counts(distinct, np.bincount(places, values, len(distinct)))

    def merge(self, other: "Counts") -> "Counts":
        keys, values = np.concatenate([self.keys, other.keys]), np.concatenate([self.values, other.values])
        order = np.argsort(keys, kind="stable")  # which merges two sorted runs in one sweep
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        return Counts(keys[firsts], np.add.reduceat(values[order], firsts, dtype=np.float64))

    def at(self, keys: Array) -> Array:
        return look_up(self.keys, self.values, keys, 0.0)


def heaviest(keys: Array, values: Array) -> tuple[Array, Array, Array]:
    """Sum the values of equal keys, which are pairs (group, member).

    Returns the groups, the member with the largest sum in each, and that member's share of its group.
    """
    counts = Counts.summed(keys, values)
    groups, members = split_keys(counts.keys)
    order = np.lexsort((-counts.values, groups))
    tops = order[np.flatnonzero(np.diff(groups, prepend=-1))]
    totals = np.bincount(groups, counts.values)
    return groups[tops], members[tops], counts.values[tops] / totals[groups[tops]]


NO_COUNTS = Counts(np.empty(0, np.int64), np.empty(0))


def look_up(sorted_keys: Array, values: Array, keys: Array, default: float) -> Array:
    """Find each of `keys` in `sorted_keys`, and give its entry of `values`, or else `default`."""
    places = np.searchsorted(sorted_keys, keys)
    found = np.append(sorted_keys, -1)[places] == keys
    return np.where(found, np.append(values, values.dtype.type(default))[places], values.dtype.type(default))


@dataclass(frozen=True, eq=False)
class Graph:
    """Node 0 is the start, node s is the ground state of symbol s, and promoted states follow up to `states`.

    Any further nodes belong to the tries that probe candidates, or are contexts. A segment that finds no
    arc at a node looks at the node's fallback, and stops if there is none.
    """

    alphabet: Alphabet
    states: int
    keys: Array  # int64 arc keys, sorted
    targets: Array  # int32; NOWHERE ends a segment
    fallbacks: Array  # int32, one for each node

    @staticmethod
    def of(alphabet: Alphabet, states: int, keys: Array, targets: Array, nodes: int = 0) -> "Graph":
        """Make a graph without fallbacks, from arcs in any order."""
        order = np.argsort(keys)
        fallbacks = np.full(max(states, nodes), NOWHERE, np.int32)
        return Graph(alphabet, states, keys[order], targets[order].astype(np.int32), fallbacks)

    @staticmethod
    def initial(alphabet: Alphabet) -> "Graph":
        return Graph.of(alphabet, alphabet.size, np.empty(0, np.int64), np.empty(0, np.int32))

    @property
    def safe_states(self) -> int:
        return 1 + self.states - self.alphabet.size

    def extended(self, keys: Array, targets: Array, fallbacks: Array = _NO_NODES) -> "Graph":
        """Add arcs to a copy, in place of any with the same key, and one node for each of `fallbacks`."""
        keys, firsts = np.unique(np.concatenate([keys, self.keys]), return_index=True)
        targets = np.concatenate([targets, self.targets])[firsts].astype(np.int32)
        return Graph(
            self.alphabet, self.states, keys, targets, np.append(self.fallbacks, fallbacks).astype(np.int32)
        )

    def only(self, arcs: Array) -> "Graph":
        """Return a copy with all the nodes, but only the arcs that `arcs` selects."""
        return replace(self, keys=self.keys[arcs], targets=self.targets[arcs])

    def is_ground(self, nodes: Array) -> Array:
        return (nodes > START) & (nodes < self.alphabet.size)

    def is_safe(self, nodes: Array) -> Array:
        return (nodes == START) | (nodes >= self.alphabet.size) & (nodes < self.states)

    @cached_property
    def table(self) -> tuple[Array, Array]:
        """The arcs as a hash table of keys, and the target in each slot."""
        table = sparse_table(len(self.keys))
        targets = np.empty(len(table), np.int32)
        targets[insert(table, self.keys)] = self.targets
        return table, targets

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "table"}
