"""The driver's working structure: the states, with a trie of suffixes under each candidate.

Tries grow on demand. A suffix waits on the last edge that it has reached until `child_of` looks below it,
so most of a trie is never built. An edge out of a state is a candidate until its child is a state.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64
from pdfa_spark.core.hashing import arc_key, spread
from pdfa_spark.model.automaton import SAFE
from pdfa_spark.traces.alphabet import END

NONE = -1
TRIE = 2  # the kind of a node that is neither SAFE nor GROUND
FLOAT, INTEGER = "f8", "i4"


def record(**fields: str) -> np.dtype:
    """The type of an array of records, whose fields kernels read as attributes."""
    return np.dtype(list(fields.items()), align=True)


EDGE = record(
    count=FLOAT,
    node=INTEGER,  # the node that it leaves
    symbol=INTEGER,
    child=INTEGER,  # the node that it enters, or NONE
    waiting=INTEGER,  # the first of the suffixes that wait for the child to be built
    next_sibling=INTEGER,  # the next edge of the same node
    next_in_bucket=INTEGER,
    next_on_symbol=INTEGER,  # the next edge that leaves a safe state on the same symbol
)
NODE = record(total=FLOAT, first_edge=INTEGER, kind=INTEGER)
SUFFIX = record(
    weight=FLOAT,
    position=INTEGER,  # of its next symbol in `Forest.symbols`
    stop=INTEGER,
    ended=INTEGER,  # 1 if END follows its last symbol
    next=INTEGER,  # the next suffix that waits on the same edge
)
EDGE_LIST = record(first=INTEGER, last=INTEGER)
USED = record(edges=INTEGER, nodes=INTEGER, candidates=INTEGER, promoted=INTEGER)


class Forest(NamedTuple):
    """Arrays with room to grow. Records refer to each other by index, and every list ends with NONE."""

    edges: Array
    nodes: Array
    buckets: Array  # the first edge of each bucket, in a hash table by node and symbol
    safe_edges: Array  # for each symbol, the list of the edges that leave safe states on it
    suffixes: Array
    symbols: Array  # of all suffixes
    candidates: Array  # edges out of states; each round drops those that were decided since the last
    promoted: Array  # nodes, in the order of their promotion
    stack: Array  # for `merge`
    used: Array  # one record: how much of each array is filled


@helper
def _bucket(forest: Forest, node: int, symbol: int) -> int:
    return spread(arc_key(node, symbol)) & (len(forest.buckets) - 1)


@helper
def find_edge(forest: Forest, node: int, symbol: int) -> int:
    """The edge of a node on a symbol, or NONE."""
    at = forest.buckets[_bucket(forest, node, symbol)]
    while at != NONE and (forest.edges[at].node != node or forest.edges[at].symbol != symbol):
        at = forest.edges[at].next_in_bucket
    return int64(at)


@helper
def _register(forest: Forest, at: int) -> None:
    """Add the edge `at`, which now leaves a state, to `candidates`, and for a safe one to `safe_edges`."""
    edge, used = forest.edges[at], forest.used[0]
    if edge.symbol != END:
        forest.candidates[used.candidates] = at
        used.candidates += 1
    if forest.nodes[edge.node].kind == SAFE:
        on_symbol = forest.safe_edges[edge.symbol]
        if on_symbol.first == NONE:
            on_symbol.first = at
        else:
            forest.edges[on_symbol.last].next_on_symbol = at
        on_symbol.last = at


@helper
def _attach(forest: Forest, at: int, node: int) -> None:
    """Add the edge `at` to the edges of `node`."""
    edge, owner = forest.edges[at], forest.nodes[node]
    bucket = _bucket(forest, node, int64(edge.symbol))
    edge.node, edge.next_sibling, edge.next_in_bucket = node, owner.first_edge, forest.buckets[bucket]
    owner.first_edge = forest.buckets[bucket] = at
    if owner.kind != TRIE:
        _register(forest, at)


@helper
def _detach(forest: Forest, at: int) -> None:
    """Take an edge out of its hash bucket, so that `find_edge` no longer finds it."""
    edge = forest.edges[at]
    bucket = _bucket(forest, int64(edge.node), int64(edge.symbol))
    before = forest.buckets[bucket]
    if before == at:
        forest.buckets[bucket] = edge.next_in_bucket
        return
    while forest.edges[before].next_in_bucket != at:
        before = forest.edges[before].next_in_bucket
    forest.edges[before].next_in_bucket = edge.next_in_bucket


@helper
def add_count(forest: Forest, node: int, symbol: int, weight: float) -> int:
    """Count a symbol at a node. Returns the edge, which is made if there is none yet."""
    at = find_edge(forest, node, symbol)
    if at == NONE:
        at = int64(forest.used[0].edges)
        forest.used[0].edges += 1
        edge = forest.edges[at]
        edge.count, edge.symbol = 0.0, symbol
        edge.child, edge.waiting, edge.next_on_symbol = NONE, NONE, NONE
        _attach(forest, at, node)
    forest.edges[at].count += weight
    forest.nodes[node].total += weight
    return at


@helper
def insert_suffixes(forest: Forest, number: int, root: int) -> None:
    """Insert the linked list of suffixes that starts at `number` below `root`, until each ends or waits."""
    while number != NONE:
        suffix, node = forest.suffixes[number], root
        following = int64(suffix.next)
        while node != NONE and suffix.position < suffix.stop + suffix.ended:
            symbol = int64(forest.symbols[suffix.position]) if suffix.position < suffix.stop else END
            edge = forest.edges[add_count(forest, node, symbol, suffix.weight)]
            suffix.position += 1
            node = int64(edge.child)
            if node == NONE and suffix.position < suffix.stop + suffix.ended:
                suffix.next, edge.waiting = edge.waiting, number
        number = following


@helper
def child_of(forest: Forest, at: int) -> int:
    """The node below an edge, built now if suffixes wait there. NONE if nothing is known below it."""
    edge = forest.edges[at]
    if edge.waiting != NONE:
        waiting, child = int64(edge.waiting), int64(forest.used[0].nodes)
        forest.used[0].nodes += 1
        node = forest.nodes[child]
        node.total, node.first_edge, node.kind = 0.0, NONE, TRIE
        edge.child, edge.waiting = child, NONE
        insert_suffixes(forest, waiting, child)
    return int64(edge.child)


@helper
def suffixes_below(forest: Forest, at: int) -> float:
    """Count the suffixes in the trie below the edge `at`, whether it is built yet or not."""
    edge = forest.edges[at]
    if edge.child != NONE:
        return forest.nodes[edge.child].total
    return edge.count if edge.waiting != NONE else 0.0


@helper
def promote(forest: Forest, node: int) -> None:
    """Make the root of a candidate's trie a safe state."""
    forest.nodes[node].kind = SAFE
    forest.promoted[forest.used[0].promoted] = node
    forest.used[0].promoted += 1
    at = int64(forest.nodes[node].first_edge)
    while at != NONE:
        _register(forest, at)
        at = int64(forest.edges[at].next_sibling)


@helper
def merge(forest: Forest, candidate: int, state: int) -> None:
    """Point a candidate's edge at a state, and fold its trie into what is there."""
    edge, stack = forest.edges[candidate], forest.stack
    child, waiting = int64(edge.child), int64(edge.waiting)
    edge.child, edge.waiting = state, NONE
    insert_suffixes(forest, waiting, state)
    stack[0], stack[1] = child, state  # pairs of a trie node and the node that it is folded into
    top = 0 if child == NONE else 2
    while top:
        top -= 2
        at, node = int64(forest.nodes[stack[top]].first_edge), int64(stack[top + 1])
        while at != NONE:
            edge = forest.edges[at]
            following = int64(edge.next_sibling)
            _detach(forest, at)
            existing = find_edge(forest, node, int64(edge.symbol))
            forest.nodes[node].total += edge.count
            if existing == NONE:
                _attach(forest, at, node)
            else:
                forest.edges[existing].count += edge.count
                if edge.child != NONE or edge.waiting != NONE:
                    below = child_of(forest, existing)
                    if below == NONE:
                        forest.edges[existing].child, forest.edges[existing].waiting = (
                            edge.child,
                            edge.waiting,
                        )
                    elif edge.child == NONE:
                        insert_suffixes(forest, int64(edge.waiting), below)
                    else:
                        stack[top], stack[top + 1] = edge.child, below
                        top += 2
                edge.node = NONE  # no longer part of the forest
            at = following
