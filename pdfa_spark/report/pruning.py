"""The order in which edges appear as a drawing grows. Every drawing is a prefix of that one order."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import NOWHERE, START
from pdfa_spark.report.flow import Flow
from pdfa_spark.report.tuning import TUNING


@dataclass(frozen=True)
class EdgeOrder:
    edges: Array  # indices into the flow. Each leaves the start, or a state that an earlier one enters.
    stops: list[int]  # the numbers of edges after which a path is complete
    main: int  # the number of edges that shows the main paths


def rank_edges(flow: Flow, limit: int | None = None) -> EdgeOrder:
    """Rank at least `limit` edges, or all that the start leads to."""
    edges: list[int] = []
    stops: list[int] = []
    wanted = len(flow.counts) if limit is None else max(limit, TUNING.main_edges)
    for path in _paths(flow):
        edges += path
        stops.append(len(edges))
        if len(edges) >= wanted:
            break
    ranked = np.array(edges[:wanted], np.int64)
    return EdgeOrder(ranked, stops, _main_length(flow, ranked, stops))


def rank_tree(tree: Flow, limit: int, first_edge: int | None) -> EdgeOrder:
    """Rank about `limit` edges of a tree: the path to `first_edge`, then the paths to the busiest edges.

    An edge counts for more the deeper it lies, or a wide tree would show nothing but first events.
    """
    inner = np.flatnonzero(tree.targets != NOWHERE)
    edge_into = np.full(tree.size, -1)
    edge_into[tree.targets[inner]] = inner
    parents = edge_into[tree.sources]
    depths, ancestors = np.ones(len(parents)), parents
    while (ancestors >= 0).any():
        depths += ancestors >= 0
        ancestors = np.where(ancestors >= 0, parents[ancestors], -1)
    worth = tree.counts * np.sqrt(np.minimum(depths, TUNING.rewarded_depth))
    if first_edge is not None and depths[first_edge] <= TUNING.main_states / 2:
        worth[first_edge] = np.inf

    edges: list[int] = []
    stops: list[int] = []
    for edge in np.argsort(-worth, kind="stable")[:limit].tolist():
        way = []
        while edge >= 0 and edge not in edges:
            way.append(edge)
            edge = int(parents[edge])
        if way and len(edges) < limit:
            edges += way[::-1]
            stops.append(len(edges))
    ranked = np.array(edges, np.int64)
    return EdgeOrder(ranked, stops, _main_length(tree, ranked, stops))


def with_chains_folded(flow: Flow, ranking: EdgeOrder) -> EdgeOrder:
    """Raise the number of main edges if most lie on long chains, since the page folds those."""
    sources, targets = flow.sources[ranking.edges], flow.targets[ranking.edges]
    exits, entries = (np.bincount(ends + 1, minlength=flow.size + 1)[ends + 1] for ends in (sources, targets))
    branches = np.cumsum((exits > 1) | (entries > 1))
    fitting = [
        stop for stop in ranking.stops if stop <= len(branches) and branches[stop - 1] <= TUNING.main_branches
    ]
    if not fitting or fitting[-1] < TUNING.long_chain * TUNING.main_branches:
        return ranking
    return replace(ranking, main=fitting[-1])


def _paths(flow: Flow) -> Iterator[list[int]]:
    """Yield path after path: the busiest edge that leaves the drawing, continued until it ends or rejoins."""
    counts, targets, starts = flow.counts.tolist(), flow.targets.tolist(), flow.starts.tolist()
    onward = flow.onward_edges()
    drawn = {NOWHERE}
    frontier: list[tuple[float, int]] = []  # a heap of the edges out of the drawing

    def follow(state: int, least: float) -> Iterator[int]:
        while state not in drawn:
            drawn.add(state)
            taken = onward[state] if onward[state] >= 0 and counts[onward[state]] >= least else None
            for edge in range(starts[state], starts[state + 1]):
                if edge == taken:
                    continue
                if targets[edge] == NOWHERE and counts[edge] >= TUNING.notable_end * flow.visits[state]:
                    yield edge
                else:
                    heapq.heappush(frontier, (-counts[edge], edge))
            if taken is not None:
                yield int(taken)
                state = targets[taken]

    if path := list(follow(START, 0.0)):
        yield path
    while frontier:
        edge = heapq.heappop(frontier)[1]
        yield [edge, *follow(targets[edge], TUNING.thinned_out * counts[edge])]


def _main_length(flow: Flow, edges: Array, stops: list[int]) -> int:
    """Choose how many of the ranked `edges` the opening view shows."""
    if len(edges) <= TUNING.few_edges:
        return len(edges)
    edges = edges[: TUNING.main_edges]
    entered, first = np.unique(flow.targets[edges], return_index=True)
    new_states = np.sort(first[entered > START])
    fitting = int(new_states[TUNING.main_states]) if len(new_states) > TUNING.main_states else len(edges)
    shares = np.cumsum(flow.counts[edges]) / flow.counts.sum()
    lengths = [stop for stop in stops if stop <= fitting]
    for length in lengths:
        if 2 * length >= TUNING.few_edges and shares[length - 1] >= TUNING.main_share:
            return length
    # Better to leave one long path unfinished than to show next to nothing.
    return lengths[-1] if lengths and 2 * lengths[-1] > fitting else fitting
