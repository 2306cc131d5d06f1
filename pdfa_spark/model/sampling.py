"""Seeded traces from an automaton."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.core.hashing import mix, mixed
from pdfa_spark.model.automaton import NOWHERE, START, Automaton, Router, step
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN
from pdfa_spark.traces.batch import BATCH_EVENTS, Batch


@kernel
def _own_shares(router: Router, sources: Array, symbols: Array, probs: Array, running: Array) -> None:
    """Fill `running` with each state's running sum of what its arcs add to its back-off's probabilities."""
    for arc in range(len(sources)):
        state = sources[arc]
        inherited = np.exp(
            router.log_backoff_weights[state] + step(router, router.backoffs[state], symbols[arc])[0]
        )
        before = running[arc - 1] if arc > 0 and sources[arc - 1] == state else 0.0
        running[arc] = before + max(0.0, probs[arc] - inherited)


@helper
def _draw(starts: Array, symbols: Array, running: Array, backoffs: Array, state: int, seed: np.uint64) -> int:
    """Draw the next symbol in `state`: from its own arcs by binary search, or else from its back-off."""
    while True:
        seed = mix(seed)
        chance = (seed >> np.uint64(11)) * 2.0**-53
        low, high = starts[state], starts[state + 1]
        if backoffs[state] != NOWHERE and (low == high or chance >= running[high - 1]):
            state = backoffs[state]
            continue
        high -= 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if running[middle] <= chance else (low, middle)
        return symbols[low]


@kernel
def _walk(
    router: Router,
    starts: Array,
    symbols: Array,
    running: Array,
    seeds: Array,
    limit: int,
    codes: Array,
    ends: Array,
) -> int:
    """Generate a trace for each seed while `codes` has room; returns how many are complete."""
    used = 0
    for trace in range(len(seeds)):
        state, seed, last = int64(START), seeds[trace], used + limit
        while used < last:
            seed = mix(seed)
            symbol = _draw(starts, symbols, running, router.backoffs, state, ~seed)
            if symbol == END:
                break
            if symbol != UNKNOWN:  # it has no name, so it is drawn again
                if used == len(codes):
                    return trace
                codes[used] = symbol - FIRST_EVENT
                used += 1
                state = step(router, state, symbol)[1]
        ends[trace] = used
    return len(seeds)


@kernel
def _walk_both(
    first: Router, starts: Array, symbols: Array, running: Array, second: Router, steps: Array
) -> None:
    start, other = int64(steps[0, 0]), int64(steps[0, 1])
    here, there = start, other
    for at in range(len(steps)):
        symbol = _draw(starts, symbols, running, first.backoffs, here, mix(np.uint64(at)))
        steps[at, 0], steps[at, 1], steps[at, 2] = here, there, symbol
        if symbol == END:
            here, there = start, other
        else:
            here, there = step(first, here, symbol)[1], step(second, there, symbol)[1]


@lru_cache(maxsize=2)
def _choices(automaton: Automaton) -> tuple[Router, Array, Array, Array]:
    running = np.empty(len(automaton.probs))
    _own_shares(automaton.router, automaton.sources, automaton.symbols, automaton.probs, running)
    return automaton.router, automaton.starts, automaton.symbols, running


def sample_batches(
    automaton: Automaton,
    traces: int,
    seed: int = 0,
    *,
    first: int = 0,
    max_length: int = TUNING.max_sampled_length,
) -> Iterator[Batch]:
    """Generate `traces` traces, numbered from `first`, each cut at `max_length` events.

    A trace depends on the seed and its number alone, so any part of the sample can be made anywhere.
    """
    names, stop, room = automaton.alphabet.names[FIRST_EVENT:], first + traces, BATCH_EVENTS
    while first < stop:
        seeds = mixed(np.arange(first, min(stop, first + BATCH_EVENTS // 8)), seed % 2**64)
        codes, offsets = np.empty(room, np.int32), np.zeros(len(seeds) + 1, np.int64)
        made = _walk(*_choices(automaton), seeds, max_length, codes, offsets[1:])
        if made:
            yield Batch(names, codes[: offsets[made]], offsets[: made + 1], np.ones(made, np.int64))
        else:
            room *= 4
        first += made


def sample_batch(
    automaton: Automaton,
    traces: int,
    seed: int = 0,
    *,
    first: int = 0,
    max_length: int = TUNING.max_sampled_length,
) -> Batch:
    """Generate the traces of `sample_batches` as one batch."""
    return Batch.concat(list(sample_batches(automaton, traces, seed, first=first, max_length=max_length)))


class JointWalk(NamedTuple):
    """For each step, the state of two automata and the symbol that came next."""

    first: Array
    second: Array  # NOWHERE for the rest of a trace that it finds impossible
    symbols: Array


def walk_both(
    first: Automaton, second: Automaton, steps: int, states: tuple[int, int] = (START, START)
) -> JointWalk:
    """Generate `steps` steps from `first` with a fixed seed, and follow them in `second`, on one alphabet."""
    taken = np.empty((steps, 3), np.int32)
    taken[0, :2] = states
    _walk_both(*_choices(first), second.router, taken)
    return JointWalk(*taken.T)
