"""The steps of two sets of traces, before and after, on one graph.

Two automata learned from one source differ in their graphs, and each graph fits its own traces best. So both
sets go through a third graph, learned from the two pooled, which cannot know which trace is whose.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, mixed, numbered
from pdfa_spark.core.progress import unannounced
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.routing import Steps
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.comparing.g_test import Clusters
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.batch import Batch

GRAPH_EVENTS = 1_000_000  # the most that the pooled graph is learned from
# With more kinds of event it is learned from fewer, in proportion, down to a tenth. Its time grows with both,
# and the view after each event tells most of what its states would.
USUAL_KINDS = 400

# A trace is one cluster of the test. Where traces are few, or one outweighs the rest, it is cut into several.
FEWEST_CLUSTERS = 100
SHORTEST_CLUSTER = 200  # steps
WHOLE_STEPS_PER_TRACE = 50  # the more traces there are, the longer one may be and stay whole
LONGEST_WHOLE = 10_000


class PooledGraph(NamedTuple):
    """A graph that is learned from several sets of traces together."""

    graph: Graph
    homes: Array  # the state that each of its nodes counts for

    @staticmethod
    def learn(sets: list[Segments], alphabet: Alphabet) -> "PooledGraph":
        budget = int(GRAPH_EVENTS * np.clip(USUAL_KINDS / alphabet.size, 0.1, 1))
        pooled = Sample.draw(Segments.distinct(sets), budget, 1).copies()
        with unannounced():
            automaton = StagedAdaCT().learn(Corpus.of_sample(pooled, alphabet), Past()).automaton
        arcs = arc_keys(automaton.sources, automaton.symbols)
        graph = Graph(alphabet, automaton.size, arcs, automaton.targets, automaton.backoffs)
        return PooledGraph(graph, automaton.homes)

    def open_in_states(self, traces: Segments) -> Array:
        """For each state, how many of the traces stop in it without an end."""
        unended = traces.take(np.flatnonzero(~traces.ended))
        steps = Steps.of(self.graph, replace(unended, ended=np.ones(len(unended), bool)))
        last = np.flatnonzero(steps.symbols == END)
        return np.bincount(self.homes[steps.nodes[last]], steps.weights[last], len(self.homes)).astype(float)

    @property
    def alphabet(self) -> Alphabet:
        return self.graph.alphabet


class PooledSteps:
    """Every step of both sets, those from before first. Steps have symbols, states and previous symbols."""

    def __init__(self, before: Segments, after: Segments, pooled: PooledGraph) -> None:
        steps_before, steps_after = Steps.of(pooled.graph, before), Steps.of(pooled.graph, after)
        steps = Steps(*map(np.concatenate, zip(steps_before, steps_after, strict=True)))

        self.alphabet = pooled.alphabet
        self.open_shares = np.array([_open_share(before), _open_share(after)])
        self.symbols = steps.symbols
        self.states = pooled.homes[steps.nodes]
        self.previous_symbols = np.where(steps.follows, np.roll(steps.symbols, 1), END)
        self._weights = steps.weights
        places = np.arange(len(steps.symbols))
        trace_starts = np.maximum.accumulate(np.where(steps.follows, 0, places))
        self._depths = places - trace_starts  # how many events of its trace come before the step

        is_after = places >= len(steps_before.symbols)
        longest = np.where(is_after, _longest_cluster(steps_after), _longest_cluster(steps_before))
        starts = np.flatnonzero(self._depths % longest == 0)
        copies = np.array([~is_after[starts], is_after[starts]], float) * steps.weights[starts]
        self.clusters = Clusters(np.append(starts, len(places)), copies)

    @staticmethod
    def of_cases(batch: Batch, pooled: PooledGraph) -> "PooledSteps":
        """The steps of one set."""
        return PooledSteps(Segments.whole(batch), Segments.whole(Batch.from_lists([])), pooled)

    def situations(self) -> tuple[Array, Array, Array]:
        """The situation of each step in each view: its state, the event before it, and one for all steps."""
        return self.states, self.previous_symbols, np.zeros_like(self.states)

    def commonest_prefix(self, state: int, symbol: int) -> Array:
        """The symbols that most often lead up to this step; of equally common prefixes the shortest."""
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


def cut_alike(before: Segments, after: Segments) -> tuple[Segments, Segments]:
    """Both sets with their traces cut at the length beyond which either shows nothing.

    A sample keeps only the start of a trace that exceeds its budget. What the other set shows beyond that
    length, such as the end, would look new.
    """
    horizons = [
        traces.batch.lengths.max()
        for traces in (before, after)
        if len(traces) and not traces.ended[traces.batch.lengths == traces.batch.lengths.max()].any()
    ]
    if not horizons:
        return before, after

    def cut(traces: Segments) -> Segments:
        starts = traces.batch.offsets[:-1].copy()
        stops = starts + np.minimum(traces.batch.lengths, min(horizons))
        return traces.cut(np.arange(len(traces)), starts, stops, traces.origins)

    return cut(before), cut(after)


def _open_share(traces: Segments) -> float:
    """The share of the traces that were not seen to end."""
    return float(traces.batch.weights[~traces.ended].sum() / max(1, traces.batch.weights.sum()))


def _longest_cluster(steps: Steps) -> int:
    """The most steps in one cluster of this set."""
    traces, all_steps = steps.weights[~steps.follows].sum(), steps.weights.sum()
    stays_whole = min(WHOLE_STEPS_PER_TRACE * traces, LONGEST_WHOLE)
    return int(max(SHORTEST_CLUSTER, stays_whole, all_steps // FEWEST_CLUSTERS))
