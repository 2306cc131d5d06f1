"""The order in which edges appear as a drawing grows. Every drawing is a prefix of that one order."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdfa_spark.compiled import Array
from pdfa_spark.model.automaton import NOWHERE, START
from pdfa_spark.report.flow import Flow

# The main paths: what fits a laptop's screen.
MAIN_STATES = 26
MAIN_EDGES = 44
MAIN_SHARE = 0.95  # of all traffic, beyond which more edges are only clutter
FEW_EDGES = 36  # so few are shown in full

CLOSING_BONUS = 3.0  # how much busier an edge must be to prolong a path that another edge would finish


@dataclass(frozen=True)
class Ranking:
    edges: Array  # of the flow. Each leaves the start, or a state that an earlier one enters.
    stops: list[int]  # the lengths at which no path is left unfinished
    main: int  # the length that shows the main paths


def rank_edges(flow: Flow, limit: int | None = None) -> Ranking:
    """Rank at least `limit` edges, or all that the start leads to."""
    edges: list[int] = []
    stops: list[int] = []
    wanted = len(flow.counts) if limit is None else max(limit, MAIN_EDGES)
    for edge, finished in _grow(flow):
        edges.append(edge)
        if finished:
            stops.append(len(edges))
        if len(edges) >= wanted:
            break
    ranked = np.array(edges, np.int64)
    return Ranking(ranked, stops, _main_length(flow, ranked, stops))


def _grow(flow: Flow) -> Iterator[tuple[int, bool]]:
    """Take the busiest edge out of the drawing, and follow it until it ends or rejoins; and again.

    Each edge comes with whether it finishes such a path.
    """
    counts, targets, starts = flow.counts.tolist(), flow.targets.tolist(), flow.starts.tolist()
    drawn = {NOWHERE}
    taken: set[int] = set()
    frontier: list[tuple[float, int]] = []

    def follow(state: int) -> Iterator[tuple[int, bool]]:
        path: set[int] = set()
        choices: list[tuple[float, int]] = []
        while state not in drawn:
            if state not in path:
                path.add(state)
                for edge in range(starts[state], starts[state + 1]):
                    bonus = CLOSING_BONUS if targets[edge] in drawn else 1.0
                    heapq.heappush(choices, (-bonus * counts[edge], edge))
                    heapq.heappush(frontier, (-counts[edge], edge))
            if not choices:  # traces that never end
                break
            edge = heapq.heappop(choices)[1]
            taken.add(edge)
            state = targets[edge]
            yield edge, state in drawn
        drawn.update(path)

    yield from follow(START)
    while frontier:
        edge = heapq.heappop(frontier)[1]
        if edge not in taken:
            yield edge, targets[edge] in drawn
            yield from follow(targets[edge])


def _main_length(flow: Flow, edges: Array, stops: list[int]) -> int:
    if len(edges) <= FEW_EDGES:
        return len(edges)
    edges = edges[:MAIN_EDGES]
    entered, first = np.unique(flow.targets[edges], return_index=True)
    new_states = np.sort(first[entered > START])
    fitting = int(new_states[MAIN_STATES]) if len(new_states) > MAIN_STATES else len(edges)
    shares = np.cumsum(flow.counts[edges]) / flow.counts.sum()
    lengths = [stop for stop in stops if stop <= fitting]
    for length in lengths:
        if 2 * length >= FEW_EDGES and shares[length - 1] >= MAIN_SHARE:
            return length
    # Better to leave one long path unfinished than to show next to nothing.
    return lengths[-1] if lengths and 2 * lengths[-1] > fitting else fitting
