"""What the pipeline asks of a learner, and what it offers one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import NO_COUNTS, Counts, Graph
from pdfa_spark.learning.routing import route
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.parts import Part
from pdfa_spark.traces.alphabet import Alphabet


@dataclass(frozen=True)
class Learned:
    automaton: Automaton
    parts: tuple[Part, ...] = ()  # for the model to keep
    facts: dict[str, Any] = field(default_factory=dict)  # for the summary of the run


class Checkpoint(NamedTuple):
    """Where an interrupted run got to, and how to record the stages of this one."""

    graph: Graph | None = None
    next_stage: int = 1
    save: Callable[[int, Graph], None] = lambda stage, graph: None


@dataclass(frozen=True)
class Past:
    """Earlier work that a learner continues. This class has at most a checkpoint; an update's has a model."""

    checkpoint: Checkpoint = Checkpoint()
    counts: Counts = NO_COUNTS  # of earlier traces that are not in the corpus

    def first_graph(self, alphabet: Alphabet) -> Graph:
        """The graph that the first stage starts from."""
        return Graph.initial(alphabet)

    def numbered(self, graph: Graph) -> tuple[Graph, Array]:
        """Return the decided `graph`, and the number that each state must keep: NOWHERE if any will do."""
        return graph, np.full(graph.states, NOWHERE)

    def last_pass(
        self, corpus: Corpus, decided: Graph, evidence: Counts, finished: Graph, numbers: Array
    ) -> tuple[Counts, tuple[Part, ...]]:
        """Count whole traces on `finished`. Also returns the parts that a later update will need.

        `decided` is the graph as the stages left it, and `evidence` the counts behind their decisions.
        """
        return corpus.fold(lambda traces: route(finished, traces).counts(), Counts.merge), ()


class Learner(Protocol):
    """Turns traces into an automaton. The result must depend on their content alone."""

    @property
    def budget(self) -> int:
        """The most events in a sample that the driver holds."""

    @property
    def cross_validates(self) -> bool:
        """Whether it is quick enough to run on folds, and learns much the same from a sample as from all."""

    def settings(self) -> dict[str, Any]:
        """The name of the method and its options, as the model records them."""

    def learn(self, corpus: Corpus, past: Past) -> Learned: ...
