"""What executors do for the tests: cut traces at their first prefix in a set, and count what follows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.hashing import arc_keys, mix, split_keys
from pdfa_spark.learning.adact.forest import NONE
from pdfa_spark.learning.adact.forest_building import build_forest
from pdfa_spark.learning.graph import NO_COUNTS, Graph
from pdfa_spark.learning.routing import route
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import START
from pdfa_spark.theory.prefixes import ROOT, ROW
from pdfa_spark.traces.alphabet import END, Alphabet


def graph_of(alphabet: Alphabet, arcs: Mapping[tuple[int, int], int]) -> Graph:
    """Make a graph from a map of (node, symbol) to node."""
    sources, symbols = np.array(list(arcs), np.int64).reshape(-1, 2).T
    targets = np.fromiter(arcs.values(), np.int32)
    nodes = 1 + max(sources.max(initial=0), targets.max(initial=0))
    return Graph.of(alphabet, nodes, arc_keys(sources, symbols), targets)


def first_hits(graph: Graph, traces: Segments, exits: Array | None = None) -> tuple[Array, Segments]:
    """Cut each trace after the first arc that `graph` lacks. If given, only the arcs in `exits` count.

    Returns the distinct keys of those arcs, and the suffixes. A suffix's origin is the index of its arc.
    """
    misses = route(graph, traces).misses
    misses = misses[split_keys(misses["key"])[1] != END if exits is None else np.isin(misses["key"], exits)]
    keys, origins = np.unique(misses["key"], return_inverse=True)
    rows = misses["segment"].copy()
    return keys, traces.cut(
        rows, misses["place"] + 1, traces.batch.offsets[rows + 1], origins.astype(np.int32)
    )


class Multiset(NamedTuple):
    """The suffixes after the traces' first step out of a graph, where that step is one of the `exits`.

    It names a multiset without holding it. Since the graph never changes, the multiset is frozen.
    """

    graph: Graph
    exits: Array | None = None  # arc keys; None stands for the whole traces

    def suffixes(self, traces: Segments) -> Segments:
        if self.exits is None:
            return traces
        suffixes = first_hits(self.graph, traces, self.exits)[1]
        suffixes.origins[:] = START
        return suffixes


def sizes_by_origin(suffixes: Segments, origins: int) -> Array:
    """Count the strings of each origin, and their prefixes. The result has a row for each of the two."""
    weights = suffixes.batch.weights
    lines = [
        np.bincount(suffixes.origins, line, origins)
        for line in (weights, weights * (suffixes.batch.lengths + 1))
    ]
    return np.array(lines, np.int64)


@kernel
def _name(edges: Array, node_keys: Array, node_origins: Array, rows: Array, origins: Array) -> None:
    """Fill `rows` with the prefix that each edge of the tries ends, keyed by a hash of its symbols."""
    for at in range(len(edges)):  # an edge comes after the one that leads to its node
        edge, row = edges[at], rows[at]
        row.parent, row.symbol, row.count = node_keys[edge.node], edge.symbol, edge.count
        row.key, origins[at] = mix(mix(row.parent) + np.uint64(edge.symbol)), node_origins[edge.node]
        if edge.child != NONE:
            node_keys[edge.child], node_origins[edge.child] = row.key, origins[at]


def prefixes_above(floor: int, suffixes: Segments, alphabet: Alphabet) -> tuple[Array, Array]:
    """List the prefixes that more than `floor` suffixes of one origin share, and the origin of each."""
    roots = Graph.of(
        alphabet, 1 + suffixes.origins.max(initial=0), np.empty(0, np.int64), np.empty(0, np.int32)
    )
    forest = build_forest(roots, NO_COUNTS, suffixes, grow_from=floor + 1)
    edges, nodes = forest.edges[: forest.used["edges"][0]], forest.used["nodes"][0]
    rows, origins = np.empty(len(edges), ROW), np.empty(len(edges), np.int32)
    _name(edges, np.full(nodes, ROOT, np.uint64), np.arange(nodes, dtype=np.int32), rows, origins)
    kept = rows["count"] > floor
    return rows[kept], origins[kept]
