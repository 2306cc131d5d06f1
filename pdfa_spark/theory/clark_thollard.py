"""The learner of Clark and Thollard, on queries alone (Theorem 2 and Corollary 7)."""

from collections import deque

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.theory.completion import important_to_correct
from pdfa_spark.theory.queries import EMPTY_WORD, HIT, Oracle, PrefixSet
from pdfa_spark.theory.table import EPSILON, Table
from pdfa_spark.traces.alphabet import FIRST_EVENT, UNKNOWN, Alphabet


def clark_thollard(
    oracle: Oracle,
    states: int,
    mu: float,
    length: float,
    epsilon: float = EPSILON,
    *,
    threshold: float | None = None,
    precision: float | None = None,
) -> Automaton:
    """Learn a μ-distinguishable PDFA of at most n `states`, whose expected lengths are at most L.

    It makes at most 2n²|Σ| L∞-queries and n(|Σ| + 1) statistical ones. With a `SimulatedOracle` it is
    CT_sq. Candidates less likely than `threshold` go to the ground node, and probabilities are estimated
    within `precision`. Table 1 sets both by default, as the guarantee requires; samples and noisy sources
    can seldom afford that.
    """
    table = Table(states, len(oracle.events), length, mu, epsilon)
    beta, error = threshold or table.epsilon_0 / 4, precision or table.epsilon_1
    alphabet = Alphabet(oracle.events)
    arcs: dict[tuple[int, str], int] = {}
    safe: list[PrefixSet] = []
    frequencies: list[Array] = []
    candidates: deque[tuple[int, str]] = deque()

    def promote(ways: PrefixSet) -> None:
        # By Lemma 3, with a denominator that sums |Σ| + 1 answers.
        frequencies.append(_frequencies(oracle, ways, error * beta / (3 * (table.symbols + 1))))
        likely = np.flatnonzero(frequencies[-1][FIRST_EVENT:] > 0)
        candidates.extend((len(safe), oracle.events[at]) for at in likely)
        safe.append(ways)

    promote(EMPTY_WORD)
    for _ in range(states):  # as the graph grows, more strings may reach a candidate that was too rare
        rare, known = [], len(arcs)
        while candidates:
            candidate = candidates.popleft()
            ways = PrefixSet({**arcs, candidate: HIT})
            node = _identify(oracle, ways, safe, mu, beta)
            if node is None:
                rare.append(candidate)
            elif node < states:
                arcs[candidate] = node
                if node == len(safe):
                    promote(ways)
        if len(arcs) == known:
            break
        candidates.extend(rare)
    numbered = {(node, FIRST_EVENT + oracle.events.index(event)): to for (node, event), to in arcs.items()}
    return important_to_correct(alphabet, numbered, frequencies, length, epsilon)


def _identify(oracle: Oracle, ways: PrefixSet, safe: list[PrefixSet], mu: float, beta: float) -> int | None:
    """Find the safe node that `ways` lead to: the next free number if it is new, or None if too rare."""
    for node, other in enumerate(safe):
        # Whatever has passed the threshold β once is sure of an answer at β/4.
        distance = oracle.l_inf(ways, other, mu / 3, beta / 4 if node else beta)
        if distance is None:
            return None
        if distance < mu / 2:
            return node
    return len(safe)


def _frequencies(oracle: Oracle, ways: PrefixSet, tolerance: float) -> Array:
    answers = oracle.statisticals(ways, [(event,) for event in (None, *oracle.events)], tolerance=tolerance)
    following = np.insert(answers, UNKNOWN, 0)
    return np.asarray(following / following.sum())
