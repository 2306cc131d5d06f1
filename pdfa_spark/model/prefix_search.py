"""The branch-and-bound search over the prefixes of two automata, which gives prefix-L∞ and L∞.

No extension of a prefix differs by more than the larger of its two probabilities, so a search may leave out
every prefix that both automata put at or below a floor.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.model.automaton import NOWHERE, Automaton, Router, step
from pdfa_spark.model.ways import costs_to_end
from pdfa_spark.traces.alphabet import END, FIRST_EVENT


class Side(NamedTuple):
    """An automaton with each state's arcs in order of falling probability."""

    router: Router
    starts: Array
    symbols: Array
    probs: Array
    backoff_weights: Array
    ceilings: Array  # for each state, then NOWHERE: an upper bound on what is compared from there on


@lru_cache(maxsize=2)
def side_of(automaton: Automaton, whole: bool = False) -> Side:
    ceilings = np.exp(-costs_to_end(automaton)) if whole else np.ones(automaton.size + 1)
    order = np.lexsort((-automaton.probs, automaton.sources))
    arcs = automaton.symbols[order], automaton.probs[order]
    return Side(automaton.router, automaton.starts, *arcs, automaton.backoff_weights, ceilings)


class Tree(NamedTuple):
    """Preallocated arrays for a tree of prefixes, which is filled breadth first."""

    parents: Array
    symbols: Array
    states: Array  # a column for each side
    masses: Array  # the probability of the prefix on each side
    values: Array  # what is compared: the mass, or the probability of the prefix as a whole trace
    offered: Array  # for each symbol, the last expansion that tried it; the final entry counts expansions

    @staticmethod
    def empty(room: int, symbols: int) -> "Tree":
        links = np.empty(room, np.int32), np.empty(room, np.int32), np.empty((room, 2), np.int32)
        return Tree(*links, np.empty((room, 2)), np.empty((room, 2)), np.zeros(symbols + 1, np.int64))


@helper
def _settle(sides: tuple[Side, Side], tree: Tree, node: int, whole: bool) -> float:
    """Fill in the values of a node; returns their difference."""
    for side in range(2):
        end = np.exp(step(sides[side].router, tree.states[node, side], END)[0]) if whole else 1.0
        tree.values[node, side] = tree.masses[node, side] * end
    return float(abs(tree.values[node, 0] - tree.values[node, 1]))


@kernel
def grow(
    sides: tuple[Side, Side], first: int, second: int, tree: Tree, whole: bool, floor: float, enough: float
) -> tuple[int, int, float]:
    """Fill the tree with the prefixes above `floor`, from the states `first` and `second` of the sides.

    With a finite `enough` only the largest difference matters: the floor rises to it, and the search stops
    once it reaches `enough`. Returns the number of nodes, how many of them were expanded, and the difference.
    """
    tree.parents[0], tree.states[0, 0], tree.states[0, 1] = NOWHERE, first, second
    tree.masses[0, 0] = tree.masses[0, 1] = 1.0
    node, size = 0, int64(1)
    largest = _settle(sides, tree, size - 1, whole)
    while node < size:
        tree.offered[-1] += 1
        for side in range(2):
            own, state, scale = sides[side], tree.states[node, side], tree.masses[node, side]
            while state != NOWHERE and scale > floor:
                for arc in range(own.starts[state], own.starts[state + 1]):
                    symbol = own.symbols[arc]
                    if scale * own.probs[arc] <= floor:
                        break
                    if symbol < FIRST_EVENT or tree.offered[symbol] == tree.offered[-1]:
                        continue
                    if size == len(tree.parents) or largest >= enough:
                        return size, node, largest
                    tree.offered[symbol] = tree.offered[-1]
                    tree.parents[size], tree.symbols[size] = node, symbol
                    ceiling = 0.0
                    for each in range(2):
                        log_prob, target = step(sides[each].router, tree.states[node, each], symbol)
                        tree.states[size, each] = target
                        tree.masses[size, each] = tree.masses[node, each] * np.exp(log_prob)
                        ceiling = max(ceiling, tree.masses[size, each] * sides[each].ceilings[target])
                    if ceiling <= floor:
                        continue
                    largest = max(largest, _settle(sides, tree, size, whole))
                    if enough < np.inf:
                        floor = max(floor, largest)
                    size += 1
                state, scale = own.router.backoffs[state], scale * own.backoff_weights[state]
        node += 1
    return size, node, largest


@kernel
def nearest(
    sides: tuple[Side, Side], states: Array, at: int, tree: Tree, whole: bool, tolerance: float, budget: int
) -> tuple[int, float, bool]:
    """Find the state nearest to `states[at]`, trying those beside it in `states` first.

    Also returns the floor that its search needed, and whether `budget` prefixes were enough for all.
    """
    best, distance, needed, complete = NOWHERE, 2.0, 1.0, True
    for turn in range(1, len(states)):
        if budget <= 0:
            return best, needed, False
        other = states[(at + (turn + 1) // 2 * (1 if turn % 2 else -1)) % len(states)]
        floor, largest, size, extended = distance, 0.0, 0, 0
        while size == 0 or (floor > max(largest, tolerance) and extended == size):
            floor = max(floor / 8, largest / 2, tolerance)
            size, extended, largest = grow(sides, states[at], other, tree, whole, floor, distance)
            budget -= size - 1
        if largest < distance:
            best, distance, needed, complete = other, largest, floor, complete and extended == size
    return best, needed, complete
