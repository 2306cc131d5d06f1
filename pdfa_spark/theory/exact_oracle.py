"""Statistical queries and L∞-queries, answered from known PDFAs."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import count

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.theory.parameters import share
from pdfa_spark.theory.queries import HIT, Oracle, PrefixSet, Word
from pdfa_spark.traces.alphabet import END, UNKNOWN

NEGLIGIBLE = 1e-13

State = tuple[int, int]  # which automaton, and its state
Weights = dict[State, float]


class ExactOracle(Oracle):
    """Answers for the `target`, or for (1 − η)·target + η·outliers.

    With a `seed` it is as unhelpful as the rules allow: every answer is off by its whole tolerance, up or
    down at random.
    """

    def __init__(
        self, target: Automaton, outliers: Automaton | None = None, eta: float = 0.0, seed: int | None = None
    ) -> None:
        self._automata = [target, outliers or target]
        super().__init__(target.alphabet.extended(self._automata[1].alphabet.events).events)
        self._start = {(0, START): 1 - share("eta", eta, zero=True)} | ({(1, START): eta} if eta else {})
        self._random = None if seed is None else np.random.default_rng(seed)
        self._row = cache(self._read_row)
        self._entry = lru_cache(maxsize=256)(self._first_hits)

    def _probabilities(self, after: PrefixSet, words: Sequence[Word], tolerance: float) -> Array:
        exact = np.zeros(len(words))
        for at, word in enumerate(words):
            weights = self._entry(after)
            for event in word:
                weights = self._advance(weights, event)
            exact[at] = sum(weights.values())
        return self._blurred(exact, tolerance)

    def _distance(self, a: PrefixSet, b: PrefixSet, alpha: float, beta: float) -> float | None:
        difference: Weights = defaultdict(float)
        for sign, weights in ((1, self._entry(a)), (-1, self._entry(b))):
            mass = sum(weights.values())
            if mass < 2 * beta:
                return None
            for state, weight in weights.items():
                difference[state] += sign * weight / mass
        return float(self._blurred(np.array(self._largest_string(difference)), alpha))

    def _blurred(self, exact: Array, tolerance: float) -> Array:
        if self._random is None:
            return exact
        return np.clip(exact + self._random.choice([-tolerance, tolerance], exact.shape), 0, 1)

    def _read_row(self, state: State) -> dict[str | None, tuple[float, State]]:
        automaton = self._automata[state[0]]
        probs, targets = automaton.row(state[1])
        names = automaton.alphabet.names
        return {
            None if symbol == END else names[symbol].as_py(): (probs[symbol], (state[0], targets[symbol]))
            for symbol in np.flatnonzero(probs)
            if symbol != UNKNOWN
        }

    def _advance(self, weights: Weights, event: str | None) -> Weights:
        following: Weights = defaultdict(float)
        for state, weight in weights.items():
            if arc := self._row(state).get(event):
                following[arc[1]] += weight * arc[0]
        return following

    def _first_hits(self, after: PrefixSet) -> Weights:
        """For each state, sum the probabilities of the prefixes in `after` that lead there."""
        pairs = [(after.start, state) for state in self._start]
        numbers = {pair: number for number, pair in enumerate(pairs)}
        moves = []
        for number, (node, state) in enumerate(pairs):  # the list grows, up to all reachable pairs
            for event, (prob, target) in self._row(state).items():
                if event is not None and (node, event) in after.arcs:
                    pair = (after.arcs[node, event], target)
                    if numbers.setdefault(pair, len(pairs)) == len(pairs):
                        pairs.append(pair)
                    moves.append((number, numbers[pair], prob))
        sources, targets, probs = np.array(moves).reshape(-1, 3).T
        flow, visits = np.zeros(len(pairs)), np.zeros(len(pairs))
        flow[: len(self._start)] = list(self._start.values())
        while flow.sum() > NEGLIGIBLE**2:
            visits += flow
            flow[:] = np.bincount(targets.astype(int), flow[sources.astype(int)] * probs, len(pairs))
        return {state: mass for (node, state), mass in zip(pairs, visits, strict=True) if node == HIT}

    def _largest_string(self, difference: Weights) -> float:
        """Find max |Σ_q w_q D_q(x)| over strings x by best-first search, where w is `difference`."""
        best, order, expanded = 0.0, count(), set()
        queue = [(-1.0, next(order), difference)]
        while queue and -queue[0][0] > best + NEGLIGIBLE:
            bound, _, weights = heapq.heappop(queue)
            direction = frozenset((state, round(weight / bound, 12)) for state, weight in weights.items())
            if direction in expanded:  # a larger multiple of these weights came first
                continue
            expanded.add(direction)
            best = max(best, abs(sum(self._advance(weights, None).values())))
            for event in self.events:
                child = self._advance(weights, event)
                reach = (sum(map(abs, child.values())) + abs(sum(child.values()))) / 2
                heapq.heappush(queue, (-reach, next(order), child))
        return best
