"""A PDFA, stored sparsely: each state lists some arcs, and defers to its back-off state for the rest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from pdfa_spark.core.compiled import Array, helper
from pdfa_spark.core.hashing import EMPTY, arc_key, arc_keys, empty_table, find_slot, first_slot, insert
from pdfa_spark.core.prefetch import prefetch
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.batch import offsets_of

T = TypeVar("T")

START = 0
NOWHERE = -1

SAFE, GROUND, CONTEXT = range(3)
KIND_NAMES = ("safe", "ground", "context")


class Router(NamedTuple):
    """An automaton as kernels read it, through `step`."""

    table: Array
    targets: Array
    log_probs: Array
    backoffs: Array
    log_backoff_weights: Array


@helper
def step(router: Router, state: int, symbol: int) -> tuple[float, int]:
    """ln p(symbol | state) and the next state. An impossible symbol gives -inf and NOWHERE."""
    log_weight = 0.0
    while state != NOWHERE:
        slot = find_slot(router.table, arc_key(state, symbol))
        if router.table[slot] != EMPTY:
            return log_weight + router.log_probs[slot], router.targets[slot]
        log_weight += router.log_backoff_weights[state]
        state = router.backoffs[state]
    return -np.inf, NOWHERE


@helper
def prefetch_step(router: Router, state: int, symbol: int) -> None:
    """Start to load what `step` reads in this state, so that it need not wait for memory later."""
    slot = first_slot(router.table, arc_key(state, symbol))
    prefetch(router.table, slot)
    prefetch(router.targets, slot)
    prefetch(router.log_probs, slot)
    prefetch(router.backoffs, state)
    prefetch(router.log_backoff_weights, state)


@dataclass(frozen=True, eq=False)
class Automaton:
    """Where state q has an arc on a symbol, the arc gives its probability and the next state. Otherwise the
    probability is `backoff_weights[q]` times that in `backoffs[q]`, which also gives the next state.

    An arc is at least as likely as backing off would make it. Chains of back-offs are short. In a learned
    automaton they all end in one ground state that has an arc on every symbol.

    Safe states are the ones that AdaCT told apart. Ground states carry traces that left them. A context
    state is a safe or ground state, its home, together with the last few steps that led there: it sharpens
    the probabilities and leaves the graph as it is, which is `homes[sources] -> homes[targets]`.
    """

    alphabet: Alphabet
    # One entry for each arc, sorted by state and symbol.
    sources: Array  # int32
    symbols: Array  # int32
    targets: Array  # int32; NOWHERE on END
    probs: Array  # float64
    counts: Array  # float64: training events. A home's counts include those of its contexts.
    # One entry for each state.
    backoffs: Array  # int32, or NOWHERE
    backoff_weights: Array  # float64
    kinds: Array  # uint8
    homes: Array  # int32; the state itself unless it is a context

    @staticmethod
    def from_arcs(arcs: Iterable[tuple[int, str | None, float, int]]) -> "Automaton":
        """An exact PDFA from (state, event, probability, next state). The event None ends a trace."""
        sources, events, probs, targets = zip(*(arc for arc in arcs if arc[2] > 0), strict=True)
        alphabet = Alphabet().extended(event for event in events if event is not None)
        symbols = alphabet.encode(events)  # None finds the first null name, which is END
        order = np.lexsort((symbols, sources))
        states = max(*sources, *targets) + 1
        return Automaton(
            alphabet,
            np.array(sources, np.int32)[order],
            symbols[order],
            np.where(symbols == END, NOWHERE, targets).astype(np.int32)[order],
            np.array(probs, np.float64)[order],
            np.zeros(len(order)),
            np.full(states, NOWHERE, np.int32),
            np.zeros(states),
            np.full(states, SAFE, np.uint8),
            np.arange(states, dtype=np.int32),
        )

    @property
    def size(self) -> int:
        """The number of states of all kinds."""
        return len(self.kinds)

    @cached_property
    def starts(self) -> Array:
        """The arcs of state q are those from `starts[q]` up to `starts[q + 1]`."""
        return offsets_of(np.bincount(self.sources, minlength=self.size))

    @cached_property
    def symbol_counts(self) -> Array:
        """How often training saw each symbol."""
        at_home = self.homes[self.sources] == self.sources
        return np.bincount(self.symbols, self.counts * at_home, self.alphabet.size)

    @cached_property
    def router(self) -> Router:
        table = empty_table(len(self.sources))
        slots = insert(table, arc_keys(self.sources, self.symbols))
        targets, log_probs = np.zeros(len(table), np.int32), np.zeros(len(table))
        with np.errstate(divide="ignore"):
            targets[slots], log_probs[slots] = self.targets, np.log(self.probs)
            return Router(table, targets, log_probs, self.backoffs, np.log(self.backoff_weights))

    def row(self, state: int) -> tuple[Array, Array]:
        """The probability and the next state of every symbol in one state."""
        if self.backoffs[state] == NOWHERE:
            probs, targets = np.zeros(self.alphabet.size), np.full(self.alphabet.size, NOWHERE, np.int32)
        else:
            probs, targets = self.row(self.backoffs[state])
            probs *= self.backoff_weights[state]
        arcs = slice(self.starts[state], self.starts[state + 1])
        probs[self.symbols[arcs]], targets[self.symbols[arcs]] = self.probs[arcs], self.targets[arcs]
        return probs, targets


def once_per_automaton(function: Callable[[Automaton], T]) -> Callable[[Automaton], T]:
    """Cache the result of `function` while its automaton lives. Spark does not ship it with the automaton."""
    results: WeakKeyDictionary[Automaton, T] = WeakKeyDictionary()

    @wraps(function)
    def cached(automaton: Automaton) -> T:
        if automaton not in results:
            results[automaton] = function(automaton)
        return results[automaton]

    return cached
