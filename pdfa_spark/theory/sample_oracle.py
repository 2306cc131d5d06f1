"""Statistical queries and L∞-queries, answered from a sample on either engine (Proposition 1)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil, log
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.inputs.keywords import InputOptions, Unpack
from pdfa_spark.inputs.read import open_log
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import START
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.nodes import Node, exact_pairs
from pdfa_spark.theory.parameters import share
from pdfa_spark.theory.prefixes import Pair
from pdfa_spark.theory.queries import HIT, Oracle, PrefixSet, Word
from pdfa_spark.theory.suffixes import Multiset, graph_of
from pdfa_spark.theory.table import DELTA
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN


class SampleOracle(Oracle):
    """Answers with the sample's own frequencies. `examples_needed` says whether it was large enough."""

    def __init__(self, data: Multisets) -> None:
        super().__init__(data.alphabet.events)
        self.data = data
        self._symbols = {None: END} | {event: FIRST_EVENT + at for at, event in enumerate(self.events)}
        self._nodes: dict[PrefixSet, Node] = {}
        self._effort = 0.0  # the examples that the hardest query so far needs, divided by ln(1/δ)

    def predicate(self, holds: Callable[[list[str]], bool], *, tolerance: float) -> float:
        """A statistical query for any function of a trace. It is called once for each distinct trace."""

        def weight(traces: Segments) -> int:
            return int(
                traces.batch.weights[
                    [bool(holds(trace)) for trace in traces.batch.events().to_pylist()]
                ].sum()
            )

        self._record(1, tolerance)
        return sum(self.data.traces.map(weight).gather()) / self.data.strings

    def examples_needed(self, delta: float = DELTA) -> int:
        """A sample size at which all answers so far are within tolerance, with probability 1 − δ."""
        calls = max(1, self.statistical_calls + self.l_inf_calls)
        return ceil(self._effort * log(16 * calls / share("delta", delta)))

    def _record(self, calls: int, tolerance: float) -> None:
        super()._record(calls, tolerance)
        self._effort = max(self._effort, 1 / (2 * tolerance**2))  # Hoeffding

    def _probabilities(self, after: PrefixSet, words: Sequence[Word], tolerance: float) -> Array:
        # Every string takes one arc from the root, so the root's arcs count the empty word.
        arcs = {(START, symbol): symbol + 1 for symbol in range(self.data.alphabet.size)}
        ends = []
        for word in words:
            node = START
            for event in word:
                node = arcs.setdefault((node, self._symbols.get(event, UNKNOWN)), len(arcs) + 1)
            ends.append(node)
        trie = graph_of(self.data.alphabet, arcs)
        counts = np.bincount(trie.targets, self.data.count([(self._multiset(after), trie)])[0])
        counts[START] = counts[1 : self.data.alphabet.size + 1].sum()
        return np.asarray(counts[ends] / self.data.strings)

    def _distance(self, a: PrefixSet, b: PrefixSet, alpha: float, beta: float) -> float | None:
        # Each side gets βN strings or more. Its L∞ error is then below α/4 (Dvoretzky-Kiefer-Wolfowitz),
        # which leaves α/2 for the counts that are not exact.
        self._effort = max(self._effort, 32 / (alpha**2 * beta), 1 / (2 * beta**2))
        first, second = self._node(a), self._node(b)
        if min(first.prefixes.strings, second.prefixes.strings) < 2 * beta * self.data.strings:
            return None
        pair = Pair.listed(first.prefixes, second.prefixes, whole=True)
        if max(pair.slacks / pair.strings) > alpha / 2:
            pair = exact_pairs(self.data, first, [second], whole=True)[0]
        return float(np.abs(pair.shares[0] - pair.shares[1])[pair.rows["symbol"] == END].max(initial=0))

    def _node(self, after: PrefixSet) -> Node:
        if after not in self._nodes:
            multiset = self._multiset(after)
            self._nodes[after] = Node(multiset, self.data.summary(multiset))
        return self._nodes[after]

    def _multiset(self, after: PrefixSet) -> Multiset:
        arcs = {
            (node, self._symbols[event]): to
            for (node, event), to in after.arcs.items()
            if event in self._symbols
        }
        graph = graph_of(self.data.alphabet, {arc: to for arc, to in arcs.items() if to != HIT})
        exits = np.array([arc for arc, to in arcs.items() if to == HIT], np.int64).reshape(-1, 2)
        return Multiset(graph, None if after.start == HIT else arc_keys(*exits.T))


@contextmanager
def sample_oracle(data: Any, **options: Unpack[InputOptions]) -> Iterator[SampleOracle]:
    """Open an oracle over any input that `learn` takes. A Spark DataFrame stays on the cluster."""
    with open_log(data, **options) as log_:
        yield SampleOracle(Multisets.of(log_))
