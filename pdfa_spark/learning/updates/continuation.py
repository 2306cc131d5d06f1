"""Learning that goes on from an earlier model, and leaves what the next update needs."""

from dataclasses import dataclass, field, replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import Counts, Graph
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.routing import route
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.updates.kept_graph import KeptGraph, settled_part
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.learning.updates.tuning import TUNING
from pdfa_spark.model.parts import Part
from pdfa_spark.model.record import Model
from pdfa_spark.traces.alphabet import Alphabet


@dataclass(frozen=True)
class Continuation(Past):
    """The past of an update: the earlier model's graph and counts. A first run has the empty graph."""

    kept: KeptGraph = field(default_factory=KeptGraph.empty)
    starts_over: bool = False  # whether only the numbers of the kept states are used

    def first_graph(self, alphabet: Alphabet) -> Graph:
        return Graph.initial(alphabet) if self.starts_over else self.kept.graph

    def numbered(self, graph: Graph) -> tuple[Graph, Array]:
        return self.kept.renumbered(graph) if self.starts_over else (graph, self.kept.numbers)

    def last_pass(
        self, corpus: Corpus, decided: Graph, evidence: Counts, finished: Graph, numbers: Array
    ) -> tuple[Counts, tuple[Part, ...]]:
        settled, traces = settled_part(decided, evidence), KeptTraces.of(corpus.sample, corpus.alphabet)
        if corpus.sample.complete:  # every trace is kept already
            counts, _ = super().last_pass(corpus, decided, evidence, finished, numbers)
            return counts, (KeptGraph(settled, numbers, self.counts), traces)
        counts, unsettled = _count_and_sample(corpus, finished, settled)
        pending = unsettled.take(np.flatnonzero(~np.isin(unsettled.identities, traces.sampled.identities)))
        # The next run counts the kept traces again, so only the counts of the others are carried over.
        of_kept = route(finished, Segments.concat([traces.sampled, pending])).counts()
        of_others = _at_states(finished, counts.merge(Counts(of_kept.keys, -of_kept.values)))
        graph = KeptGraph(settled, numbers, self.counts.merge(of_others))
        return counts, (graph, replace(traces, pending=pending))


def continued(corpus: Corpus, earlier: Model | None, decay: float) -> tuple[Corpus, Continuation]:
    """Add the traces that `earlier` kept to the corpus. The rest of that model becomes the past."""
    graph = ((earlier.part(KeptGraph) if earlier else None) or KeptGraph.empty()).decayed(decay)
    alphabet = graph.graph.alphabet.extended(corpus.alphabet.events)
    graph, corpus = graph.widened(alphabet), replace(corpus, alphabet=alphabet)
    past = Continuation(counts=graph.counts, kept=graph)
    traces = earlier.part(KeptTraces) if earlier else None
    if traces is None or not len((traces := traces.decayed(decay, corpus.census.digest)).sampled):
        return corpus, past

    new = corpus.sample
    both = Segments.distinct([traces.sampled, new.segments])
    sample = Sample.draw(both, new.budget, 0, max(traces.threshold, new.threshold))
    is_young = traces.sampled.batch.weights.sum() < (1 - TUNING.young_growth) * corpus.traces
    corpus = replace(corpus, sample=sample, earlier=(traces.sampled, traces.pending))
    return corpus, replace(past, starts_over=bool(sample.complete and is_young))


def _count_and_sample(corpus: Corpus, finished: Graph, settled: Graph) -> tuple[Counts, Segments]:
    """In one pass: the counts on the finished graph, and a sample of traces that leave the settled one."""
    budget = corpus.sample.budget // TUNING.pending_divisor

    def visit(traces: Segments) -> tuple[Counts, Sample]:
        unsettled = traces.take(route(settled, traces).misses["segment"])
        return route(finished, traces).counts(), Sample.draw(unsettled, budget, 0)

    def merge(left: tuple[Counts, Sample], right: tuple[Counts, Sample]) -> tuple[Counts, Sample]:
        return left[0].merge(right[0]), left[1].merge(right[1])

    counts, sample = corpus.fold(visit, merge)
    return counts, sample.segments


def _at_states(graph: Graph, counts: Counts) -> Counts:
    """Move the counts of contexts, which every update builds anew, to their states."""
    nodes, symbols = split_keys(counts.keys)
    while (is_context := nodes >= graph.states).any():
        nodes = np.where(is_context, graph.fallbacks[nodes], nodes)
    summed = Counts.summed(arc_keys(nodes, symbols), counts.values)
    return Counts(summed.keys[summed.values > 0], summed.values[summed.values > 0])
