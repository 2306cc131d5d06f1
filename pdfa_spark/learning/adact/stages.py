"""AdaCT in stages: probe the candidates, count on all the data, and decide as many as the counts allow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.progress import phase, status
from pdfa_spark.learning.adact.decisions import Rules, decide
from pdfa_spark.learning.adact.evidence import Prior
from pdfa_spark.learning.adact.forest_building import (
    build_forest,
    decided_graph,
    probe_graph,
    probed_candidates,
)
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import NO_COUNTS, Counts, Graph
from pdfa_spark.learning.routing import route
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import Tuning


class Residual(NamedTuple):
    """The segments that leave a graph at a candidate, and the counts of the arcs that all segments took."""

    hits: Counts
    sample: Sample
    unresolved: int
    segments: int

    def merge(self, other: "Residual") -> "Residual":
        return Residual(
            self.hits.merge(other.hits),
            self.sample.merge(other.sample),
            self.unresolved + other.unresolved,
            self.segments + other.segments,
        )


@dataclass(frozen=True)
class Stages:
    corpus: Corpus
    prior: Prior
    rules: Rules
    budget: int
    tuning: Tuning
    carried: Counts = NO_COUNTS  # in an update, the counts of the earlier model

    @property
    def head(self) -> int:
        """The number of events for which a trace is followed from its start, before windows take over."""
        windows = self.tuning.windows
        wanted = self.corpus.traces // windows.traces_per_head_event
        return min(windows.longest_head, max(windows.shortest_head, wanted))

    def run(self, graph: Graph, stage: int, finished: Callable[[int, Graph], None]) -> tuple[Graph, Counts]:
        """Run the stages from number `stage` on, calling `finished` after each, until no candidate is left.

        Returns the graph, and the counts that the decisions rested on.
        """
        if not (len(graph.keys) or self.corpus.sample.complete or stage >= self.tuning.stages.max_stages):
            with phase(f"Stage {stage}"):
                finished(stage, graph := self.decide_largest(graph, self.first_residual(graph)))
            stage += 1
        while True:
            with phase(f"Stage {stage}"):
                residual = self.sample_residual(graph, stage)
                resolved = 1 - residual.unresolved / residual.segments
                status(f"States: {graph.safe_states:,}. Traces covered: {resolved:.1%}", resolved)
                last = residual.sample.complete or stage >= self.tuning.stages.max_stages
                grown = graph if last else self.decide_largest(graph, residual)
                if len(grown.keys) == len(graph.keys):
                    return self.decide_all(graph, residual.hits, residual.sample.segments)
                finished(stage, graph := grown)
            stage += 1

    def first_residual(self, graph: Graph) -> Residual:
        """Use the corpus's sample, which saves a pass: every trace leaves a graph that has no arcs."""
        sample = self.corpus.sample
        left = route(
            graph, sample.segments.windows(self.head, self.tuning.windows.length, graph.alphabet)
        ).residual()
        total = int(np.maximum(left.batch.weights, sample.threshold).sum())
        return Residual(NO_COUNTS, Sample.whole(left, sample.threshold), total, total)

    def sample_residual(self, graph: Graph, stage: int) -> Residual:
        """Sample the suffixes that leave `graph` at a candidate, in one pass."""
        head, window = self.head, self.tuning.windows.length
        budget, is_sample = self.budget, self.corpus.is_sample

        def sample(traces: Segments) -> Residual:
            routed = route(graph, traces.windows(head, window, graph.alphabet))
            left = routed.residual()
            totals = int(left.batch.weights.sum()), int(routed.segments.batch.weights.sum())
            drawn = Sample.whole(left) if is_sample else Sample.draw(left, budget, stage)
            return Residual(routed.hits, drawn, *totals)

        return self.corpus.fold(sample, Residual.merge)

    def count(self, graph: Graph) -> Counts:
        """Count the next symbol at every node of `graph`, in one pass."""
        head, window = self.head, self.tuning.windows.length
        return self.corpus.fold(
            lambda traces: route(graph, traces.windows(head, window, graph.alphabet)).counts(), Counts.merge
        )

    def decide_largest(self, graph: Graph, residual: Residual) -> Graph:
        """Count the candidates' tries in one more pass, and decide those that have enough traces."""
        copies = residual.sample.copies()
        probe = self.probe(graph, copies, scale=max(1.0, residual.sample.threshold))
        forest = build_forest(probe, self.count(probe).merge(self.carried), copies.first(0))
        least = self.least_decided(
            residual, probed_candidates(forest, graph), int(copies.batch.weights.sum())
        )
        decide(forest, graph, self.prior, self.rules, self.tuning, least, last=False)
        return decided_graph(forest, graph)[0]

    def least_decided(self, residual: Residual, candidates: int, sampled: int) -> float:
        """The traces that a candidate needs to be decided in this stage. `sampled` is the sample's weight.

        The paper's proof needs no more than the average candidate. A smaller one is decided only if it is
        well described: by the next stage, more traces will have reached it.
        """
        limits = self.tuning.stages
        average = residual.unresolved / max(1, candidates)
        share = max(1 / limits.decide_one_in, limits.sampled_traces / max(1, sampled))
        well_described = max(limits.counted_traces, residual.unresolved * share)
        return max(self.tuning.decisions.fewest_traces, min(average, well_described))

    def probe(self, graph: Graph, copies: Segments, scale: float) -> Graph:
        """Add a trie under each candidate, of the prefixes that occur at least twice in `copies`.

        That threshold doubles until the counts would fit the budget. Each copy stands for `scale` traces.
        """
        weight = self.tuning.stages.probed_copies
        while True:
            forest = build_forest(graph, NO_COUNTS, copies, grow_from=weight)
            traffic = forest.nodes["total"][graph.states : forest.used["nodes"][0]] * scale
            if np.minimum(traffic, graph.alphabet.size).sum() <= self.budget:
                return probe_graph(forest, graph)
            weight *= 2

    def decide_all(self, graph: Graph, hits: Counts, residual: Segments) -> tuple[Graph, Counts]:
        """Run the last stage: decide every candidate on the suffixes in `residual`."""
        forest = build_forest(graph, hits.merge(self.carried), residual)
        decide(
            forest, graph, self.prior, self.rules, self.tuning, self.tuning.decisions.fewest_traces, last=True
        )
        return decided_graph(forest, graph)
