"""AdaCT as published (section 5.2): each stage decides the largest candidate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.hashing import split_keys
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.nodes import Node, exact_pairs, summarised
from pdfa_spark.theory.prefixes import Pair
from pdfa_spark.theory.similarity import DISTINCT, EQUAL, SimilarityTest, Sketch
from pdfa_spark.theory.suffixes import Multiset, graph_of


class Stage(NamedTuple):
    """The arc that a stage added, and the size of its candidate."""

    source: int
    symbol: int
    target: int
    strings: int


class AdaCT:
    """The hypothesis graph: `safe` nodes in the order of their promotion, and `arcs` between them."""

    def __init__(self, data: Multisets, states: int, test: SimilarityTest, outliers: float = 0.0) -> None:
        self._data, self._test, self._outliers = data, test, outliers
        self._max_arcs = states * len(data.alphabet.events)
        self.arcs: dict[tuple[int, int], int] = {}
        self.safe = [summarised(data, Multiset(graph_of(data.alphabet, {})), test)]

    def stages(self) -> Iterator[Stage]:
        """Grow the graph until it has n|Σ| arcs or no trace reaches a candidate."""
        runner_up, sketching = 0, isinstance(self._test, Sketch)
        while len(self.arcs) < self._max_arcs:
            graph = graph_of(self._data.alphabet, self.arcs)
            largest = self._data.largest_candidate(graph, runner_up, sizes_only=sketching)
            if largest is None:
                return
            exits, runner_up = np.array([largest.key]), largest.runner_up
            candidate = summarised(self._data, Multiset(graph, exits), self._test, largest.prefixes)
            target = self._identify(candidate)
            if target == len(self.safe):
                self.safe.append(candidate)
            source, symbol = (int(part[0]) for part in split_keys(exits))
            self.arcs[source, symbol] = target
            yield Stage(source, symbol, target, candidate.prefixes.strings)

    def _identify(self, candidate: Node) -> int:
        """Find the safe node to merge `candidate` with. If there is none, return the next free number."""
        target = self._first_alike(candidate, 0.0)
        if target == len(self.safe) and self._outliers:
            return self._first_alike(candidate, self._outliers * self._data.strings)
        return target

    def _first_alike(self, candidate: Node, excused: float) -> int:
        """Find the first safe node not distinct from `candidate`, if `excused` strings may be outliers.

        The tests of the thesis can also say that two nodes are equal, and such a node comes first.
        """
        undecided = []
        for number, verdict in enumerate(self._verdicts(candidate, excused)):
            if verdict == EQUAL or (verdict != DISTINCT and not self._test.tells_equal):
                return number
            if verdict != DISTINCT:
                undecided.append(number)
        return undecided[0] if undecided else len(self.safe)

    def _verdicts(self, candidate: Node, excused: float) -> Iterator[str]:
        """Test `candidate` against each safe node. Where the slack leaves doubt, one pass counts exactly."""
        test, exact = self._test, dict[int, Pair]()
        for number, node in enumerate(self.safe):
            pair = Pair.listed(candidate.prefixes, node.prefixes, whole=test.whole)
            noise = excused / pair.strings.min()  # all the outliers may sit in the smaller multiset
            if verdict := test.foregone(pair, noise):
                yield verdict
                continue
            if number not in exact:
                exact.update(
                    enumerate(exact_pairs(self._data, candidate, self.safe[number:], test.whole), number)
                )
            yield test.interval(exact[number], noise).verdict
