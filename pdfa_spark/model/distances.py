"""Distances between two automata or two states: prefix-L∞, L∞, and each state's nearest neighbour."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pdfa_spark.model.alignment import aligned
from pdfa_spark.model.automaton import SAFE, START, Automaton
from pdfa_spark.model.prefix_search import Tree, grow, nearest, side_of
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.model.ways import Ways


class Difference(NamedTuple):
    events: list[str]
    first: float  # its probability in the first automaton
    second: float


class Distance(NamedTuple):
    value: float
    witnesses: list[Difference]  # the largest differences first, and of equal ones the shortest
    error: float  # the true distance is at most `value + error`; 0 if the search proved `value` exact


class Neighbour(NamedTuple):
    state: int
    distance: float
    witness: Difference | None  # None if no prefix tells them apart
    exact: bool  # False if the search ran out of room, so that another state may be nearer


def prefix_distance(
    first: Automaton,
    second: Automaton,
    states: tuple[int, int] = (START, START),
    *,
    top: int = 1,
    tolerance: float = TUNING.distance_tolerance,
    whole: bool = False,
) -> Distance:
    """Prefix-L∞, max |P(xΣ*) - Q(xΣ*)|, with the `top` prefixes x that differ most.

    Prefixes that both automata put below `tolerance` are left out, as are rarer ones once the search is
    full. `error` says what that may have cost. With `whole` it is L∞, max |P(x) - Q(x)|.
    """
    first, second = aligned(first, second)
    sides = side_of(first, whole), side_of(second, whole)
    tree = Tree.empty(TUNING.max_prefixes, first.alphabet.size)
    floor, found = 1 / 16, None
    while True:
        size, extended, value = grow(sides, int(states[0]), int(states[1]), tree, whole, floor, np.inf)
        if extended < size and found:
            return found
        witnesses = _largest(first, tree, size, top)
        unseen = tree.masses[extended:size].max(initial=floor)
        found = Distance(value, witnesses, max(0.0, float(unseen) - value))
        least = abs(witnesses[-1].first - witnesses[-1].second) if len(witnesses) == top else 0.0
        if extended < size or floor <= max(least, tolerance):
            return found
        floor = max(floor / 8, least, tolerance)


def trace_distance(
    first: Automaton,
    second: Automaton,
    states: tuple[int, int] = (START, START),
    *,
    top: int = 1,
    tolerance: float = TUNING.distance_tolerance,
) -> Distance:
    """L∞, max |P(x) - Q(x)|, with the `top` whole traces x that differ most."""
    return prefix_distance(first, second, states, top=top, tolerance=tolerance, whole=True)


def nearest_neighbours(
    automaton: Automaton,
    states: Iterable[int] | None = None,
    *,
    tolerance: float = TUNING.distance_tolerance,
    whole: bool = False,
) -> dict[int, Neighbour]:
    """Find each safe state's nearest other one, in prefix-L∞ or with `whole` L∞. `states` picks some."""
    side, safe = side_of(automaton, whole), np.flatnonzero(automaton.kinds == SAFE)
    # Sort similar states next to each other: a near one that is found early cuts later searches short.
    likeliest = np.minimum(side.starts[safe], len(side.probs) - 1)
    safe = safe[np.lexsort((side.probs[likeliest], side.symbols[likeliest]))]
    wanted = np.flatnonzero(np.isin(safe, safe if states is None else list(states)))
    if len(safe) < 2 or not len(wanted):
        return {}
    budget = TUNING.neighbour_prefixes // max(len(wanted), 20)
    tree, neighbours = Tree.empty(1 + budget // 8, automaton.alphabet.size), {}
    for at in wanted.tolist():
        other, floor, exact = nearest((side, side), safe, at, tree, whole, tolerance, budget)
        size, _, distance = grow((side, side), safe[at], other, tree, whole, floor, 2.0)
        witness = next(iter(_largest(automaton, tree, size, 1)), None)
        neighbours[int(safe[at])] = Neighbour(other, distance, witness, exact)
    return dict(sorted(neighbours.items()))


def _largest(automaton: Automaton, tree: Tree, size: int, top: int) -> list[Difference]:
    """List the `top` prefixes, among the first `size` of the tree, on which the two sides differ most."""
    gaps = np.abs(tree.values[:size, 0] - tree.values[:size, 1])
    nodes = np.flatnonzero((gaps > 0) & (gaps >= np.partition(gaps, -min(top, size))[-min(top, size)]))
    ways = Ways(automaton.alphabet, tree.parents, tree.symbols)
    return [
        Difference(ways.to(node) or [], *tree.values[node].tolist())
        for node in nodes[np.argsort(-gaps[nodes], kind="stable")[:top]]
    ]
