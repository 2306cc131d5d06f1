"""The least likely event of each trace, with every event judged in its context."""

import math
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.model.automaton import NOWHERE, Automaton, Router, once_per_automaton, step
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.model.walk import Walk
from pdfa_spark.traces.alphabet import END


class Surprises(NamedTuple):
    """The least likely step of each trace."""

    bits: Array
    places: Array  # its index from 0: the length for the end, and -1 if there was nothing to judge


@helper
def _fit(
    router: Router, symbols: Array, first: int, last: int, ends: bool, state: int, floor: float
) -> float:
    """The log-probability of the next few events from `state`. It stops early once that is below `floor`."""
    total = 0.0
    for at in range(first, min(last + ends, first + TUNING.lookahead)):
        log_prob, state = step(router, state, symbols[at] if at < last else int64(END))
        total += log_prob
        if total < floor:
            break
    return total


@helper
def _recover(
    router: Router, likeliest: Array, symbols: Array, at: int, last: int, ends: bool, state: int
) -> int:
    """The state that best explains what follows an odd event.

    The event may be just what it seems, or be extra, or stand in for a likely one, or follow a lost one.
    """
    best = step(router, state, symbols[at])[1]
    best_fit = _fit(router, symbols, at + 1, last, ends, best, -np.inf) + TUNING.margin_nats
    for guess in range(1 + 2 * likeliest.shape[1]):
        other = state
        if guess > 0:
            usual = likeliest[state, (guess - 1) // 2]
            if usual <= END:
                continue
            other = step(router, state, usual)[1]
            if guess % 2 == 0:
                other = step(router, other, symbols[at])[1]
        fit = _fit(router, symbols, at + 1, last, ends, other, best_fit)
        if fit > best_fit:
            best, best_fit = other, fit
    return best


@kernel
def _walk_again(router: Router, likeliest: Array, running: Array, odd: float, steps: Walk) -> None:
    for trace in range(len(running)):
        first, last = steps.offsets[trace] - trace, steps.offsets[trace + 1] - trace - 1
        state, recoveries, ends = int64(steps.states[first + trace]), 0, not running[trace]
        for at in range(first, last + 1):
            log_prob, following = step(router, state, steps.symbols[at] if at < last else int64(END))
            steps.states[at + trace], steps.log_probs[at + trace] = state, log_prob
            if log_prob < odd and following != NOWHERE and recoveries < TUNING.max_recoveries:
                following = _recover(router, likeliest, steps.symbols, at, last, ends, state)
                recoveries += 1
            state = following


@kernel
def _find_least_likely(steps: Walk, running: Array, out: Surprises) -> None:
    for trace in range(len(running)):
        first, worst, place = steps.offsets[trace], -1.0, -1
        for at in range(first, steps.offsets[trace + 1] - running[trace]):
            if -steps.log_probs[at] > worst:
                worst, place = -steps.log_probs[at], at - first
        out.bits[trace], out.places[trace] = max(worst, 0.0) / math.log(2), place


@once_per_automaton
def training_entropy(automaton: Automaton) -> float | None:
    """The mean surprise of a training step in nats, or None for an exact automaton, which had no training."""
    seen = automaton.counts > 0
    if not seen.any():
        return None
    return float(-np.average(np.log(automaton.probs[seen]), weights=automaton.counts[seen]))


def odd_log_prob(automaton: Automaton) -> float:
    """A step is odd if its log-probability is below this."""
    entropy = training_entropy(automaton)
    return -np.inf if entropy is None else -2 * entropy - TUNING.odd_nats


def recovered(automaton: Automaton, steps: Walk, running: Array) -> Walk:
    """Walk again, and after each odd event go on from the state that best explains what follows.

    One odd event can send an automaton to the wrong state, where ordinary events look odd too. That is
    fair evidence that something is wrong, but it would put the blame in the wrong place.
    """
    again = steps._replace(states=steps.states.copy(), log_probs=steps.log_probs.copy())
    _walk_again(automaton.router, likeliest_symbols(automaton), running, odd_log_prob(automaton), again)
    return again


def least_likely(steps: Walk, running: Array) -> Surprises:
    """Find the least likely step of each trace. The end is a step, unless the trace is `running`."""
    out = Surprises(np.empty(len(running)), np.empty(len(running), np.int64))
    _find_least_likely(steps, running, out)
    return out
