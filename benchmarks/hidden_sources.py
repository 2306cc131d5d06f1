"""Random sources of PAutomaC's three kinds, for problems that nothing was tuned on."""

from typing import NamedTuple

import numpy as np

from benchmarks.peers.kneser_ney import Traces

KINDS = ("HMM", "PFA", "DPFA")
TEST_TRACES = 1000


class Source(NamedTuple):
    """A probabilistic automaton that need not be deterministic."""

    initial: np.ndarray
    final: np.ndarray  # the chance of ending in each state
    arcs: np.ndarray  # [state, symbol, next state]: the chance of that symbol and that next state

    def mean_length(self) -> float:
        goes_on = self.arcs.sum(axis=1) * (1 - 1e-9)  # so that a source that never ends has a length too
        return float(np.linalg.solve(np.eye(len(goes_on)) - goes_on.T, self.initial).sum() - 1)

    def sample(self, count: int, random: np.random.Generator) -> Traces:
        size = len(self.initial)
        running = np.cumsum(np.column_stack([self.arcs.reshape(size, -1), self.final]), axis=1)
        choices = running.shape[1]
        bounds = (running / running[:, -1:] + np.arange(size)[:, None]).ravel()  # state q has q to q + 1
        traces: Traces = [[] for _ in range(count)]
        alive, states = np.arange(count), random.choice(size, count, p=self.initial)
        while len(alive):
            drawn = np.searchsorted(bounds, states + random.random(len(alive))) % choices
            goes_on = drawn < choices - 1
            alive, (symbols, states) = alive[goes_on], np.divmod(drawn[goes_on], size)
            for trace, symbol in zip(alive.tolist(), symbols.tolist(), strict=True):
                traces[trace].append(str(symbol))
        return traces

    def probability(self, trace: list[str]) -> float:
        forward = self.initial
        for event in trace:
            forward = forward @ self.arcs[:, int(event)]
        return float(forward @ self.final)


def _sparse_rows(random: np.random.Generator, shape: tuple[int, ...], density: float) -> np.ndarray:
    """Uniformly random distributions along the last axis, each over about that share of it."""
    draws = random.random(shape)
    is_used = (draws < density) | (draws == draws.min(axis=-1, keepdims=True))
    weights = random.exponential(size=shape) * is_used
    return weights / weights.sum(axis=-1, keepdims=True)


def random_source(kind: str, random: np.random.Generator) -> Source:
    """A source with sizes in the competition's ranges, whose traces have 4 to 20 events on average."""
    while True:
        states, symbols = random.integers(6, 75), random.integers(4, 24)
        symbol_density, arc_density = random.uniform(0.2, 0.8), random.uniform(0.02, 0.2)
        if kind == "DPFA":
            arc_density = 0.0
        emissions = _sparse_rows(random, (states, symbols + 1), symbol_density)
        targets = _sparse_rows(random, (states, 1 if kind == "HMM" else symbols, states), arc_density)
        initial = _sparse_rows(random, (states,), arc_density)
        source = Source(initial, emissions[:, -1], emissions[:, :-1, None] * targets)
        if 4 <= source.mean_length() <= 20:
            return source


def random_problem(kind: str, seed: int, traces: int = 20_000) -> tuple[Traces, Traces, np.ndarray]:
    """Training traces, distinct test traces, and the true probability of each of those."""
    random = np.random.default_rng([KINDS.index(kind), seed])
    source = random_source(kind, random)
    distinct = dict.fromkeys(map(tuple, source.sample(5 * TEST_TRACES, random)))
    test = [list(trace) for trace in distinct][:TEST_TRACES]
    return source.sample(traces, random), test, np.array([source.probability(trace) for trace in test])
