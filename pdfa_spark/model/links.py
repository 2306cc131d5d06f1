"""Linear systems in which each state depends on at most one other, solved in one sweep."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.model.automaton import NOWHERE


class Links(NamedTuple):
    """The entries of a matrix L, ordered so that a state's link comes after that of its parent.

    Where links form a loop, one of them comes too early, and the solutions are approximate.
    """

    states: Array
    parents: Array
    weights: Array

    @staticmethod
    def of(parents: Array, weights: Array) -> "Links":
        """Order the links, given each state's parent, which may be NOWHERE, and the weight of its link."""
        parents, order = parents.astype(np.int32), np.empty(len(parents), np.int32)
        _parents_first(parents, np.zeros(len(parents), bool), order)
        order = order[parents[order] != NOWHERE]
        return Links(order, parents[order], weights[order])

    def gather(self, right: Array) -> Array:
        """Solve (I - L) x = `right`: each state adds a share of its parent's value to its own."""
        values = np.array(right, np.float64).ravel()
        _gather(self, values)
        return values

    def pass_on(self, right: Array) -> Array:
        """Solve x (I - L) = `right`: each state adds a share of its own value to its parent's."""
        values = np.array(right, np.float64).ravel()
        _pass_on(self, values)
        return values


@kernel
def _parents_first(parents: Array, is_listed: Array, order: Array) -> None:
    """Fill `order` with a topological order of the states."""
    listed = 0
    for state in range(len(parents)):
        first, ancestor = listed, state
        while ancestor != NOWHERE and not is_listed[ancestor]:
            is_listed[ancestor] = True
            ancestor, listed = parents[ancestor], listed + 1
        ancestor = state
        for place in range(listed - 1, first - 1, -1):
            order[place] = ancestor
            ancestor = parents[ancestor]


@kernel
def _gather(links: Links, values: Array) -> None:
    for link in range(len(links.states)):
        values[links.states[link]] += links.weights[link] * values[links.parents[link]]


@kernel
def _pass_on(links: Links, values: Array) -> None:
    for link in range(len(links.states) - 1, -1, -1):
        values[links.parents[link]] += links.weights[link] * values[links.states[link]]
