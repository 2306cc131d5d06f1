"""Walking traces through an automaton. Scoring, prediction and evaluation all start from it."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.model.automaton import (
    NOWHERE,
    START,
    Automaton,
    Router,
    once_per_automaton,
    prefetch_step,
    step,
)
from pdfa_spark.traces.alphabet import END, UNKNOWN
from pdfa_spark.traces.batch import Batch

# An automaton with at most this many pairs of state and symbol gets a table of all its steps, which is
# several times quicker than following back-offs and still fits the processor's cache.
MAX_TABULATED = 1 << 16
_STEP = np.dtype([("log_prob", np.float64), ("target", np.int64)])
LANES = 64  # traces that walk through a larger automaton at once
_LANE = np.dtype([*((name, np.int64) for name in ("trace", "at", "state", "symbol")), ("total", np.float64)])


class Walk(NamedTuple):
    """The steps of a batch's traces. One of n events takes n + 1 steps, of which the last is its end."""

    symbols: Array  # one for each event, laid out like the batch's codes
    offsets: Array  # the steps of trace i are those from `offsets[i]` up to `offsets[i + 1]`
    states: Array  # for each step, the state before it; NOWHERE after an impossible event
    log_probs: Array  # for each step, the natural logarithm of its probability
    prefix_log_probs: Array  # for each trace, their sum without the end

    @property
    def ends(self) -> Array:
        """The last step of each trace."""
        return self.offsets[1:] - 1

    @property
    def last_states(self) -> Array:
        """The state that the events of each trace lead to."""
        return self.states[self.ends]

    @property
    def trace_log_probs(self) -> Array:
        """The natural logarithm of each trace's probability, its end included."""
        return self.prefix_log_probs + self.log_probs[self.ends]

    def new_events(self) -> Array:
        """For each trace, how many of its events are of kinds that the automaton never saw."""
        stops = self.ends - np.arange(len(self.ends))
        owners = np.searchsorted(stops, np.flatnonzero(self.symbols == UNKNOWN), side="right")
        return np.bincount(owners, minlength=len(stops))

    def step_symbols(self) -> Array:
        """The symbol of each step."""
        return np.insert(self.symbols, self.ends - np.arange(len(self.ends)), END)


@kernel
def _tabulate(router: Router, table: Array) -> None:
    for state in range(table.shape[0]):
        for symbol in range(table.shape[1]):
            entry = table[state, symbol]
            entry.log_prob, entry.target = step(router, int64(state), int64(symbol))


@once_per_automaton
def _step_table(automaton: Automaton) -> Array:
    """Tabulate `step` for every state and symbol. The last row is that of NOWHERE."""
    table = np.empty((automaton.size + 1, automaton.alphabet.size), _STEP)
    table[NOWHERE] = -np.inf, NOWHERE
    _tabulate(automaton.router, table[:NOWHERE])
    return table


@helper
def _symbol(out: Walk, trace: int, at: int) -> int:
    return int64(out.symbols[at - trace]) if at < out.offsets[trace + 1] - 1 else int64(END)


@kernel
def _walk_by_table(table: Array, origins: Array, out: Walk) -> None:
    for trace in range(len(origins)):
        state, total = int64(origins[trace]), 0.0
        for at in range(out.offsets[trace], out.offsets[trace + 1]):
            entry = table[state, _symbol(out, trace, at)]
            out.states[at], out.log_probs[at], out.prefix_log_probs[trace] = state, entry.log_prob, total
            state, total = entry.target, total + entry.log_prob


@kernel
def _walk_side_by_side(router: Router, origins: Array, lanes: Array, out: Walk) -> None:
    """Walk one trace in each lane, a step at a time, so that their cache misses overlap."""
    busy, next_trace = 0, 0
    while busy or next_trace < len(origins):
        while busy < len(lanes) and next_trace < len(origins):
            lane = lanes[busy]
            lane.trace, lane.at, lane.state = next_trace, out.offsets[next_trace], origins[next_trace]
            lane.total, busy, next_trace = 0.0, busy + 1, next_trace + 1
        for lane in lanes[:busy]:
            lane.symbol = _symbol(out, lane.trace, lane.at)
            prefetch_step(router, lane.state, lane.symbol)
        for lane in lanes[:busy]:
            prefetch_step(router, int64(router.backoffs[lane.state]), lane.symbol)
        for number in range(busy - 1, -1, -1):
            lane = lanes[number]
            log_prob, target = step(router, lane.state, lane.symbol)
            out.states[lane.at], out.log_probs[lane.at] = lane.state, log_prob
            if lane.at + 1 < out.offsets[lane.trace + 1]:
                lane.at, lane.state, lane.total = lane.at + 1, target, lane.total + log_prob
            else:
                out.prefix_log_probs[lane.trace] = lane.total
                busy -= 1
                lanes[number] = lanes[busy]


def walk(automaton: Automaton, batch: Batch, origins: Array | int = START) -> Walk:
    """Follow each trace from its origin: one state for all of them, or one for each."""
    traces, steps = len(batch), len(batch.codes) + len(batch)
    out = Walk(
        batch.symbols(automaton.alphabet),
        batch.offsets + np.arange(traces + 1),
        np.empty(steps, np.int32),
        np.empty(steps),
        np.empty(traces),
    )
    origins = np.full(traces, origins, np.int32)
    if automaton.size * automaton.alphabet.size <= MAX_TABULATED:
        _walk_by_table(_step_table(automaton), origins, out)
    else:
        _walk_side_by_side(automaton.router, origins, np.empty(LANES, _LANE), out)
    return out
