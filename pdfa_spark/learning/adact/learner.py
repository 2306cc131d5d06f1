"""The default method from end to end: the graph by stages, then ground states, contexts and probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import phase
from pdfa_spark.learning.adact.decisions import Rules
from pdfa_spark.learning.adact.evidence import Prior
from pdfa_spark.learning.adact.hidden_states import hidden_graph
from pdfa_spark.learning.adact.rewiring import rewired
from pdfa_spark.learning.adact.stages import Stages
from pdfa_spark.learning.corpus import BUDGET, Corpus
from pdfa_spark.learning.graph import NO_COUNTS, Counts, Graph
from pdfa_spark.learning.learner import Learned, Past
from pdfa_spark.learning.probabilities.assembly import assemble, state_numbers
from pdfa_spark.learning.probabilities.contexts import with_contexts
from pdfa_spark.learning.probabilities.directions import Directions
from pdfa_spark.learning.probabilities.estimation import STATE_LEVEL, estimate
from pdfa_spark.learning.probabilities.grounding import grounded, with_way_back
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import Tuning

LEAST_BUDGET, MAX_BUDGET = 1000, 100_000_000
OPTIONS = ("budget", "max_states", "outliers")


@dataclass(frozen=True)
class StagedAdaCT:
    """AdaCT with many decisions to each pass over the data."""

    budget: int = BUDGET
    max_states: int | None = None
    outliers: float = 0.0
    tuning: Tuning = Tuning()  # for experiments: a model does not record it

    cross_validates = True

    def __post_init__(self) -> None:
        if not 0 <= self.outliers < 0.5:
            raise InputError(f"--outliers must be at least 0 and below 0.5, not {self.outliers}.")
        if self.max_states is not None and self.max_states < 1:
            raise InputError(f"--max-states must be at least 1, not {self.max_states}.")
        if not LEAST_BUDGET <= self.budget <= MAX_BUDGET:
            raise InputError(
                f"--budget must be from {LEAST_BUDGET:,} to {MAX_BUDGET:,} events, not {self.budget}."
            )

    @staticmethod
    def like(settings: dict[str, Any]) -> "StagedAdaCT":
        """Make a learner with the options in a model's `settings`, unless they are of another method."""
        is_own = settings.get("method") == "adact"
        return StagedAdaCT(**{name: settings[name] for name in OPTIONS if is_own and name in settings})

    def settings(self) -> dict[str, Any]:
        return {"method": "adact"} | {name: getattr(self, name) for name in OPTIONS}

    def learn(self, corpus: Corpus, past: Past) -> Learned:
        sample, tuning = corpus.sample.copies(), self.tuning
        stages = self._stages(corpus, sample, past)

        # Merge or promote every candidate. This gives the safe states, and the transitions between them.
        resumed, stage, save = past.checkpoint
        first = past.first_graph(corpus.alphabet)
        decided, evidence = stages.run(resumed or first, stage, save)
        if _is_mostly_windows(sample, stages.head, tuning.rewiring.head_share):
            decided, evidence = self._corrected(decided, evidence, sample, keeps_states=first.safe_states > 1)
        decided, numbers = past.numbered(decided)
        numbers = state_numbers(decided, numbers)

        # Give every trace a path, through ground states where need be, and count the traffic on it.
        with phase("Counting the finished graph"):
            complete = with_way_back(grounded(decided, evidence), sample, tuning)
            finished, levels = with_contexts(complete, sample, tuning)
            counts, kept = past.last_pass(corpus, decided, evidence, finished, numbers)

        with phase("Estimating probabilities"):
            counts = counts.merge(past.counts)
            directions = Directions.empty(finished, levels > STATE_LEVEL, counts, tuning.directions)
            probabilities = estimate(finished, levels, counts, tuning.smoothing, directions)
            return Learned(assemble(finished, levels, probabilities, numbers, tuning), kept)

    def _stages(self, corpus: Corpus, sample: Segments, past: Past) -> Stages:
        prior = Prior.of(sample, corpus.alphabet, self.tuning.evidence)
        rules = Rules(float(self.outliers * corpus.traces), float(self.max_states or np.inf))
        return Stages(corpus, prior, rules, self.budget, self.tuning, past.counts)

    def _corrected(
        self, graph: Graph, evidence: Counts, sample: Segments, keeps_states: bool
    ) -> tuple[Graph, Counts]:
        """Rewire a graph that was learned from windows, or replace it if a hidden model gives a better one.

        An update that `keeps_states` cannot take another graph.
        """
        best = rewired(graph, evidence, sample, self.tuning)
        most_states = self.max_states or np.inf
        if not keeps_states and (hidden := hidden_graph(best, sample, most_states, self.tuning)):
            best = max(best, rewired(hidden, NO_COUNTS, sample, self.tuning), key=lambda each: each.score)
        return best.graph, best.counts


def _is_mostly_windows(sample: Segments, head: int, head_share: float) -> bool:
    """Whether most events lie beyond the heads of their traces, where the stages saw them in windows."""
    lengths = sample.batch.lengths
    return bool(np.sum(np.minimum(lengths, head)) < head_share * np.sum(lengths))
