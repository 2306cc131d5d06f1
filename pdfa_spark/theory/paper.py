"""`learn --method paper`: AdaCT as published, then ImportantToCorrect."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.core.progress import phase, status, warn
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.corpus import BUDGET, Corpus
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.learner import Learned, Past
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.theory.adact import AdaCT
from pdfa_spark.theory.completion import important_to_correct
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.parameters import count, share
from pdfa_spark.theory.similarity import named_test
from pdfa_spark.theory.table import DELTA, EPSILON, confidence_per_test
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train

MAX_STATES = 100


@dataclass(frozen=True)
class PublishedAdaCT:
    """The learner for a source that is a PDFA of at most `max_states` states."""

    max_states: int
    delta: float
    epsilon: float
    test: str
    mu: float | None
    outliers: float

    budget = BUDGET
    cross_validates = False  # what it finds depends on the number of traces, and the paper holds none out

    @staticmethod
    def checked(
        max_states: int | None = None,
        delta: float | None = None,
        epsilon: float | None = None,
        test: str | None = None,
        mu: float | None = None,
        outliers: float | None = None,
    ) -> "PublishedAdaCT":
        """Check the options and make the learner. None means the default."""
        states = count("--max-states", MAX_STATES if max_states is None else max_states)
        delta = share("--delta", DELTA if delta is None else delta)
        epsilon = share("--epsilon", EPSILON if epsilon is None else epsilon)
        outliers = share("--outliers", outliers or 0.0, zero=True)
        chosen = named_test(test or "paper", delta, mu)
        if mu is not None and not chosen.tells_equal:
            raise InputError(
                "The paper's test needs no --mu. Leave it out, or add --test uniform, bootstrap or sketch."
            )
        mu = chosen.mu if chosen.tells_equal else None
        return PublishedAdaCT(states, delta, epsilon, test or "paper", mu, outliers)

    def settings(self) -> dict[str, Any]:
        return {"method": "paper"} | asdict(self)

    def learn(self, corpus: Corpus, past: Past) -> Learned:
        data, symbols = Multisets.of_corpus(corpus), len(corpus.alphabet.events)
        test = named_test(self.test, self.delta, self.mu)
        test = replace(test, delta=confidence_per_test(self.max_states, symbols, self.delta))
        with phase("Learning as published"):
            learner = AdaCT(data, self.max_states, test, self.outliers)
            for stage, _ in enumerate(learner.stages(), 1):
                found = len(learner.safe)
                status(f"Stage {stage}. States: {found}", stage / (found * symbols))
        if len(learner.safe) > self.max_states:
            warn(
                "AdaCT found %d states, so the guarantee for --max-states %d does not hold. "
                "Give a larger bound.",
                len(learner.safe),
                self.max_states,
            )
        with phase("Estimating probabilities"):
            automaton = _estimated(data, learner, self.epsilon)
        return Learned(automaton, facts={"stages": len(learner.arcs)})


def learn_paper(log: Log, **options: Any) -> Model:
    """Learn a model by the published method. The options are those of `PublishedAdaCT.checked`."""
    return train(log, Pipeline(PublishedAdaCT.checked(**options)))


def _estimated(data: Multisets, learner: AdaCT, epsilon: float) -> Automaton:
    """Estimate the probabilities. One pass counts each safe node's next symbols, and the graph's traffic."""
    alphabet, nodes, symbols = data.alphabet, len(learner.safe), np.arange(data.alphabet.size)
    firsts = Graph.of(alphabet, 1, arc_keys(np.array(START), symbols), np.full(alphabet.size, NOWHERE))
    every = [(node, symbol) for node in range(nodes + 1) for symbol in symbols.tolist()]
    targets = np.array([learner.arcs.get(arc, nodes) for arc in every])
    whole = Graph.of(alphabet, nodes + 1, arc_keys(*np.array(every).T), targets)
    traffic, *following = data.count(
        [(learner.safe[START].multiset, whole), *((node.multiset, firsts) for node in learner.safe)]
    )
    length = max(node.prefixes.size / node.prefixes.strings - 1 for node in learner.safe)
    frequencies: list[Array] = [counts / counts.sum() for counts in following]
    return important_to_correct(
        alphabet, learner.arcs, frequencies, length, epsilon, traffic.reshape(nodes + 1, -1)
    )
