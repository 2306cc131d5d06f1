"""The steps of several sets of traces on one graph.

Two automata learned from one source differ in their graphs, and each graph fits its own traces best. So all
sets go through a graph that is learned from them pooled, and that cannot know which trace is whose.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.cores import map_on_cores
from pdfa_spark.core.hashing import arc_keys, mixed, numbered
from pdfa_spark.core.progress import unannounced
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.routing import Steps
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.questions.comparing.g_test import CellCounts, ShareTests
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.alphabet import END, Alphabet

T = TypeVar("T")


def learn_pooled(sets: list[Segments], alphabet: Alphabet) -> Automaton:
    """Learn one automaton from sets of traces that the driver holds, in bounded time."""
    budget = int(TUNING.graph_events * np.clip(TUNING.usual_kinds / alphabet.size, 0.1, 1))
    pooled = Sample.draw(Segments.distinct(sets), budget, 1).copies()
    with unannounced():
        return StagedAdaCT().learn(Corpus.of_sample(pooled, alphabet), Past()).automaton


class PooledGraph(NamedTuple):
    """A graph that is learned from several sets of traces together."""

    graph: Graph
    homes: Array  # the state that each of its nodes counts for

    @staticmethod
    def learn(sets: list[Segments], alphabet: Alphabet) -> "PooledGraph":
        automaton = learn_pooled(sets, alphabet)
        arcs = arc_keys(automaton.sources, automaton.symbols)
        graph = Graph(alphabet, automaton.size, arcs, automaton.targets, automaton.backoffs)
        return PooledGraph(graph, automaton.homes)

    @property
    def alphabet(self) -> Alphabet:
        return self.graph.alphabet

    def last_states(self, traces: Segments) -> Array:
        """Find the state in which each trace stops."""
        steps = Steps.of(self.graph, replace(traces, ended=np.ones(len(traces), bool)))
        return self.homes[steps.nodes[steps.symbols == END]]


class PooledSteps:
    """Every step of some sets of traces, one set after another, with its symbol and its situations."""

    def __init__(self, sets: Sequence[Segments], pooled: PooledGraph) -> None:
        by_set = [Steps.of(pooled.graph, traces) for traces in sets]
        steps = Steps(*map(np.concatenate, zip(*by_set, strict=True)))
        self.symbols = steps.symbols
        self.states = pooled.homes[steps.nodes]
        self.previous_symbols = np.where(steps.follows, np.roll(steps.symbols, 1), END)
        self._by_set, self._weights = by_set, steps.weights
        places = np.arange(len(steps.symbols))
        trace_starts = np.maximum.accumulate(np.where(steps.follows, 0, places))
        self._depths = places - trace_starts  # how many events of its trace come before the step

    def in_each_view(self, offsets: Array, use: Callable[[CellCounts], T]) -> list[T]:
        """Count the clusters at `offsets` in each state, after each event and overall, and `use` each."""
        views = self.states, self.previous_symbols, np.zeros_like(self.states)
        return map_on_cores(lambda situations: use(CellCounts.of(situations, self.symbols, offsets)), views)

    def tests(self) -> list[ShareTests]:
        """Test two sets against each other, in the three views."""
        owners = np.repeat([0, 1], [len(steps.symbols) for steps in self._by_set])
        longest = np.array([_longest_cluster(steps) for steps in self._by_set])
        starts = np.flatnonzero(self._depths % longest[owners] == 0)
        copies = np.eye(2)[:, owners[starts]] * self._weights[starts]
        return self.in_each_view(np.append(starts, len(owners)), lambda counts: counts.test(copies))

    def commonest_prefix(self, state: int, symbol: int) -> Array:
        """Find the symbols that most often lead up to a step. Of equally common prefixes, the shortest."""
        places = np.flatnonzero((self.states == state) & (self.symbols == symbol))
        places = places[np.argsort(self._depths[places], kind="stable")]
        prefix_hashes = self._running_hash[places] - self._running_hash[places - self._depths[places]]
        _, prefixes = numbered(prefix_hashes)
        prefix_counts = np.bincount(prefixes, self._weights[places])
        best = places[prefix_counts[prefixes].argmax()]
        return self.symbols[best - self._depths[best] : best]

    @cached_property
    def _running_hash(self) -> Array:
        """A running sum, whose difference over a prefix is a hash of that prefix."""
        return np.append(np.uint64(0), np.cumsum(mixed(arc_keys(self._depths, self.symbols), 0)))


def _longest_cluster(steps: Steps) -> int:
    """The most steps in one cluster. A trace is cut if traces are few, or if it outweighs the rest."""
    traces, all_steps = steps.weights[~steps.follows].sum(), steps.weights.sum()
    stays_whole = min(TUNING.whole_steps_per_trace * traces, TUNING.longest_whole)
    return int(max(TUNING.shortest_cluster, stays_whole, all_steps // TUNING.fewest_clusters))
