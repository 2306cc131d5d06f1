"""What executors do with a graph: route segments through it, and count."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, int64, kernel
from pdfa_spark.core.hashing import EMPTY, arc_key, find_slot, split_keys
from pdfa_spark.learning.graph import Counts, Graph
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.traces.alphabet import END

_MISS = np.dtype([("key", np.int64), ("segment", np.int64), ("place", np.int64)])


@kernel
def _route(
    table: Array,
    targets: Array,
    fallbacks: Array,
    symbols: Array,
    offsets: Array,
    weights: Array,
    origins: Array,
    ended: Array,
    hits: Array,
    misses: Array,
    path: Array,
) -> int:
    """Add weights to `hits`, by slot of the table, and list the `misses`. Returns the number of misses."""
    missed = 0
    for segment in range(len(origins)):
        node, stop = int64(origins[segment]), offsets[segment + 1]
        for at in range(offsets[segment], stop + ended[segment]):
            symbol = symbols[at] if at < stop else END
            if len(path):
                path[at + segment] = arc_key(node, symbol)
            slot = find_slot(table, arc_key(node, symbol))
            if table[slot] != EMPTY:
                hits[slot] += weights[segment]
            else:
                miss = misses[missed]
                miss.key, miss.segment, miss.place = arc_key(node, symbol), segment, at
                missed += 1
                while table[slot] == EMPTY and fallbacks[node] != NOWHERE:
                    node = fallbacks[node]
                    slot = find_slot(table, arc_key(node, symbol))
            node = NOWHERE if table[slot] == EMPTY else targets[slot]
            if node == NOWHERE:
                break
    return missed


class Routed(NamedTuple):
    """The result of routing segments through a graph."""

    segments: Segments
    hits: Counts  # on the graph's arcs
    misses: Array  # where a node had no arc

    def counts(self) -> Counts:
        """Count the next symbol at every node, whether the graph has that arc or not."""
        return self.hits.merge(
            Counts.summed(self.misses["key"], self.segments.batch.weights[self.misses["segment"]])
        )

    def residual(self) -> Segments:
        """Give the suffix of each segment that reached a candidate, from the state that lacks the arc."""
        rows, states = self.misses["segment"], split_keys(self.misses["key"])[0]
        return self.segments.cut(
            rows, self.misses["place"].copy(), self.segments.batch.offsets[rows + 1], states
        )


class Steps(NamedTuple):
    """Every step of some segments, ends included. The graph must have an arc or a fallback for each."""

    nodes: Array
    symbols: Array
    weights: Array
    follows: Array  # whether the step before belongs to the same segment

    @property
    def continues(self) -> Array:
        """For each step, whether the step after it belongs to the same segment."""
        return np.append(self.follows[1:], False)

    @staticmethod
    def of(graph: Graph, segments: Segments) -> "Steps":
        batch = segments.batch
        path = np.full(len(batch.codes) + len(batch), EMPTY, np.int64)
        route(graph, segments, path)
        follows = np.ones(len(path), bool)
        follows[batch.offsets[:-1] + np.arange(len(batch))] = False
        taken = path != EMPTY
        weights = np.repeat(batch.weights, batch.lengths + 1)
        if not taken.all():
            path, weights, follows = path[taken], weights[taken], follows[taken]
        return Steps(*split_keys(path), weights, follows)


def route(graph: Graph, segments: Segments, path: Array | None = None) -> Routed:
    """Walk the segments through the graph. `path`, if given, gets the arc key of each event and end."""
    batch, (table, targets) = segments.batch, graph.table
    hits = np.zeros(len(table))
    misses = np.empty(len(batch.codes) + len(batch), _MISS)
    missed = _route(
        table, targets, graph.fallbacks,
        batch.symbols(graph.alphabet), batch.offsets, batch.weights, segments.origins, segments.ended,
        hits, misses, np.empty(0, np.int64) if path is None else path,
    )  # fmt: skip
    used = np.flatnonzero(hits)
    used = used[np.argsort(table[used])]
    return Routed(segments, Counts(table[used], hits[used]), misses[:missed])
