"""Building the forest for a stage from a graph, and reading the new graph off it."""

import numpy as np

from pdfa_spark.core.compiled import Array, int64, kernel
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.adact.forest import (
    EDGE,
    EDGE_LIST,
    NODE,
    NONE,
    SUFFIX,
    TRIE,
    USED,
    Forest,
    add_count,
    child_of,
    insert_suffixes,
)
from pdfa_spark.learning.graph import Counts, Graph, distinct_keys, look_up
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import GROUND, SAFE, START
from pdfa_spark.traces.alphabet import END


@kernel
def _fill(
    forest: Forest, nodes: Array, symbols: Array, counts: Array, children: Array, origins: Array, least: float
) -> None:
    """Add the arcs, insert each suffix at its origin, and build the nodes that `least` suffixes reach."""
    for arc in range(len(nodes)):
        at = add_count(forest, int64(nodes[arc]), int64(symbols[arc]), counts[arc])
        forest.edges[at].child = children[arc]
    for number in range(len(origins)):
        insert_suffixes(forest, number, int64(origins[number]))
    at = 0
    while at < forest.used[0].edges:  # building a node adds edges
        if forest.edges[at].count >= least:
            child_of(forest, at)
        at += 1


def build_forest(graph: Graph, counts: Counts, residual: Segments, grow_from: float = np.inf) -> Forest:
    """Build a forest from `graph`, its `counts` and the `residual` suffixes.

    A prefix of weight `grow_from` or more gets its trie node at once, and the others on demand.
    """
    keys = distinct_keys(graph.keys, counts.keys)
    batch, graph_nodes = residual.batch, len(graph.fallbacks)
    steps = len(batch.codes) + len(batch)
    # Each step makes at most one edge and one node. Room that is never written to takes no memory.
    room = len(keys) + steps + graph_nodes
    forest = Forest(
        edges=np.empty(room, EDGE),
        nodes=np.empty(room, NODE),
        buckets=np.full(1 << max(4, (len(keys) + steps // 4).bit_length()), NONE, np.int32),
        safe_edges=np.full(graph.alphabet.size, NONE, EDGE_LIST),
        suffixes=np.empty(len(batch), SUFFIX),
        symbols=batch.symbols(graph.alphabet),
        candidates=np.empty(room, np.int32),
        promoted=np.empty(room, np.int32),
        stack=np.empty(2 * room, np.int32),
        used=np.array([(0, graph_nodes, 0, 0)], USED),
    )
    nodes = forest.nodes[:graph_nodes]
    nodes[:] = (0.0, NONE, TRIE)
    nodes["kind"][: graph.states] = SAFE
    nodes["kind"][START + 1 : graph.alphabet.size] = GROUND
    suffixes = forest.suffixes
    suffixes["position"], suffixes["stop"] = batch.offsets[:-1], batch.offsets[1:]
    suffixes["weight"], suffixes["ended"], suffixes["next"] = batch.weights, residual.ended, NONE
    children = look_up(graph.keys, graph.targets, keys, NONE)
    _fill(forest, *split_keys(keys), counts.at(keys), children, residual.origins, float(grow_from))
    return forest


def probed_candidates(forest: Forest, graph: Graph) -> int:
    """Count the candidates that have a trie. The forest must have decided nothing yet."""
    edges = forest.candidates[: forest.used["candidates"][0]]
    return int(np.sum(forest.edges["child"][edges] >= graph.states))


def probe_graph(forest: Forest, graph: Graph) -> Graph:
    """Extend `graph`, from which `forest` was just built, by every edge of the forest's tries."""
    edges = forest.edges[: forest.used["edges"][0]]
    keys = arc_keys(edges["node"], edges["symbol"])
    return Graph.of(graph.alphabet, graph.states, keys, edges["child"], forest.used["nodes"][0])


def decided_graph(forest: Forest, graph: Graph) -> tuple[Graph, Counts]:
    """Extend `graph` by the merges and promotions made in `forest`. Also returns its states' counts."""
    used = forest.used[0]
    states = np.concatenate([np.arange(graph.states), forest.promoted[: used["promoted"]]])
    numbers = np.full(used["nodes"] + 1, NONE)  # the extra last entry maps NONE to itself
    numbers[states] = np.arange(len(states))
    edges = forest.edges[: used["edges"]]
    edges = edges[numbers[edges["node"]] != NONE]
    keys, targets = arc_keys(numbers[edges["node"]], edges["symbol"]), numbers[edges["child"]]
    decided = (targets != NONE) | (edges["symbol"] == END)
    grown = Graph.of(graph.alphabet, len(states), keys[decided], targets[decided])
    return grown, Counts.summed(keys, edges["count"])
