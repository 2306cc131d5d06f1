"""The likeliest ways to the end of a trace, and the shortest ways to each state."""

import heapq
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.model.automaton import GROUND, NOWHERE, START, Automaton
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN, Alphabet


class Trace(NamedTuple):
    events: list[str]
    probability: float  # its end included


class Ways(NamedTuple):
    """A tree of prefixes: node i is node `parents[i]` and then `symbols[i]`."""

    alphabet: Alphabet
    parents: Any  # negative at the root
    symbols: Any
    root: int = 0

    def to(self, node: int) -> list[str] | None:
        """The events that lead to a node, or None if it is not in the tree."""
        events = []
        while self.parents[node] >= 0:
            events.append(self.alphabet.events[self.symbols[node] - FIRST_EVENT])
            node = self.parents[node]
        return events[::-1] if node == self.root else None


def cheapest_paths(
    sources: Array, targets: Array, costs: Array, size: int, start: int
) -> tuple[Array, Array]:
    """Run Dijkstra from `start`. Returns each node's cost, and the last edge of its path or -1."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    by_cost = np.argsort(costs, kind="stable")
    keys, firsts = np.unique(arc_keys(sources, targets)[by_cost], return_index=True)
    edges = by_cost[firsts]  # only the cheapest of parallel edges, which a sparse matrix would add up
    graph = csr_matrix((costs[edges], (sources[edges], targets[edges])), shape=(size, size))
    totals, parents = dijkstra(graph, indices=start, return_predecessors=True)
    reached, last = np.flatnonzero(parents >= 0), np.full(size, -1)
    last[reached] = edges[np.searchsorted(keys, arc_keys(parents[reached], reached))]
    return totals, last


def shortest_ways(automaton: Automaton) -> Ways:
    """Find the shortest way to each home state, the likeliest among equals. Read it with `.to(state)`.

    Only listed arcs count, which in a learned automaton are the steps seen in training. A way passes
    through a ground state only where it must.
    """
    homes = automaton.homes
    from_home = homes[automaton.sources] == automaton.sources
    arcs = np.flatnonzero(from_home & (automaton.symbols >= FIRST_EVENT) & (automaton.probs > 0))
    sources, surprises = automaton.sources[arcs], -np.log(automaton.probs[arcs])
    costs = surprises + (1 + surprises.sum())  # so that a shorter way always beats a likelier one
    costs += costs.sum() * (automaton.kinds[sources] == GROUND)
    root = int(homes[START])
    _, last = cheapest_paths(sources, homes[automaton.targets[arcs]], costs, automaton.size, root)
    parents, symbols = np.append(sources, NOWHERE), np.append(automaton.symbols[arcs], END)
    return Ways(automaton.alphabet, parents[last], symbols[last], root)


@lru_cache(maxsize=2)
def costs_to_end(automaton: Automaton) -> Array:
    """A lower bound on -ln p of the likeliest way to the end from each state. A last 0 is for NOWHERE.

    It is a bound because it lets a state back off even on a symbol that it has an arc for.
    """
    size, named = automaton.size, (automaton.symbols != UNKNOWN) & (automaton.probs > 0)
    backing = np.flatnonzero((automaton.backoffs != NOWHERE) & (automaton.backoff_weights > 0))
    sources = np.concatenate([automaton.sources[named], backing])
    targets = np.concatenate([automaton.targets[named], automaton.backoffs[backing]]) % (size + 1)
    probs = np.concatenate([automaton.probs[named], automaton.backoff_weights[backing]])
    return cheapest_paths(targets, sources, np.maximum(-np.log(probs), 1e-300), size + 1, size)[0]


def likeliest_traces(automaton: Automaton, count: int = 10, state: int = START) -> list[Trace]:
    """Find the `count` likeliest ways from `state` to the end, best first; fewer if the search gives up.

    This is A*, which needs to leave each state only `count` times. A prefix queues its best child and its
    next sibling, so a large alphabet does not flood the queue.
    """
    bounds = costs_to_end(automaton)

    @lru_cache(maxsize=256)
    def choices(state: int) -> tuple[Array, Array, Array]:
        probs, targets = automaton.row(state)
        probs[UNKNOWN] = 0
        symbols = np.flatnonzero((probs > 0) & np.isfinite(bounds[targets]))
        symbols = symbols[np.argsort(bounds[targets[symbols]] - np.log(probs[symbols]), kind="stable")]
        return symbols, -np.log(probs[symbols]), targets[symbols]

    def offer(node: int, rank: int) -> None:
        symbols, costs, targets = choices(states[node])
        if rank < len(symbols):
            cost, target = spent[node] + costs[rank], int(targets[rank])
            heapq.heappush(queue, (cost + bounds[target], node, rank, cost, int(symbols[rank]), target))

    tree, states, spent = Ways(automaton.alphabet, [NOWHERE], [END]), [int(state)], [0.0]
    queue: list[tuple[float, int, int, float, int, int]] = []
    left: Counter[int] = Counter()
    found: list[Trace] = []
    offer(0, 0)
    for _ in range(TUNING.max_search_steps):
        if not queue or len(found) >= count:
            break
        _, node, rank, cost, symbol, target = heapq.heappop(queue)
        offer(node, rank + 1)
        if symbol == END:
            found.append(Trace(tree.to(node) or [], float(np.exp(-cost))))
        elif left[target] < count:
            left[target] += 1
            tree.parents.append(node)
            tree.symbols.append(symbol)
            states.append(target)
            spent.append(cost)
            offer(len(states) - 1, 0)
    return found
