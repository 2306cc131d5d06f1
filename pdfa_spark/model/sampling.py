"""Seeded traces from an automaton."""

import numpy as np

from pdfa_spark.compiled import Array, helper, int64, kernel
from pdfa_spark.hashing import mix, mixed
from pdfa_spark.model.automaton import NOWHERE, START, Automaton, Router, step
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN
from pdfa_spark.traces.batch import Batch

MAX_LENGTH = 100_000_000


@kernel
def _own_shares(router: Router, sources: Array, symbols: Array, probs: Array, running: Array) -> None:
    """Within each state, the running sum of what its arcs add to the back-off's probabilities."""
    for arc in range(len(sources)):
        state = sources[arc]
        inherited = np.exp(
            router.log_backoff_weights[state] + step(router, router.backoffs[state], symbols[arc])[0]
        )
        before = running[arc - 1] if arc > 0 and sources[arc - 1] == state else 0.0
        running[arc] = before + max(0.0, probs[arc] - inherited)


@helper
def _draw(starts: Array, symbols: Array, running: Array, backoffs: Array, state: int, seed: np.uint64) -> int:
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


def sample_batch(
    automaton: Automaton, traces: int, seed: int = 0, *, first: int = 0, max_length: int = MAX_LENGTH
) -> Batch:
    """Traces number `first` onwards of the endless sample that `seed` names, cut at `max_length` events."""
    running = np.empty(len(automaton.probs))
    _own_shares(automaton.router, automaton.sources, automaton.symbols, automaton.probs, running)
    seeds = mixed(np.arange(first, first + traces), seed % 2**64)
    names = automaton.alphabet.names[FIRST_EVENT:]
    parts, done, room = [], 0, 16 * traces + 1024
    while done < traces:
        codes, offsets = np.empty(room, np.int32), np.zeros(traces - done + 1, np.int64)
        arcs = automaton.starts, automaton.symbols, running
        made = _walk(automaton.router, *arcs, seeds[done:], max_length, codes, offsets[1:])
        parts.append(Batch(names, codes[: offsets[made]], offsets[: made + 1], np.ones(made, np.int64)))
        done, room = done + made, 2 * room
    return Batch.concat(parts)
