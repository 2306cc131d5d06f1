"""What counts as ordinary after a repair: in one step, and in the trace around it."""

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.detectors.order.repair.edits import NONE, Repairs, added_count, added_symbol
from pdfa_spark.detectors.order.tuning import TUNING
from pdfa_spark.detectors.surprise import training_entropy
from pdfa_spark.model.automaton import NOWHERE, Automaton, Router, step
from pdfa_spark.model.likeliest import once_per_automaton
from pdfa_spark.traces.alphabet import END


@helper
def read(router: Router, state: int, symbol: int) -> tuple[float, int]:
    """The surprise of a step and the next state. The end and an impossible event leave the state as it is."""
    log_prob, following = step(router, state, symbol)
    return min(-log_prob, TUNING.impossible_nats), state if following == NOWHERE else int64(following)


@helper
def symbol_at(symbols: Array, at: int) -> int:
    """What a step of a trace reads: an event, or else the end."""
    return int64(symbols[at]) if at < len(symbols) else int64(END)


@once_per_automaton
def odd_nats(automaton: Automaton) -> float:
    """The surprise above which a step is odd. In an exact automaton, only an impossible step is."""
    entropy = training_entropy(automaton)
    return TUNING.impossible_nats - 1 if entropy is None else 2 * entropy + TUNING.odd_nats


@once_per_automaton
def _allowed_nats(automaton: Automaton) -> Array:
    """The surprise that each symbol may have on average: a little less than by its frequency alone."""
    counts = np.bincount(automaton.symbols, automaton.counts, automaton.alphabet.size) + 1
    unordered = -np.log(counts / counts.sum())
    entropy = training_entropy(automaton)
    usual_lead = 0.0 if entropy is None else 1 - entropy / np.average(unordered, weights=counts)
    return unordered * (1 - TUNING.order_share * usual_lead)


@kernel
def _order_gains(
    router: Router,
    allowed: Array,
    symbols: Array,
    offsets: Array,
    origins: Array,
    stops: Array,
    repairs: Repairs,
    out: Array,
) -> None:
    for trace in range(len(out)):
        if repairs.kinds[trace] == NONE:
            continue
        events, start = symbols[offsets[trace] : offsets[trace + 1]], repairs.starts[trace]
        added = added_count(repairs, trace)
        growth = added - repairs.lengths[trace]
        state, steps = int64(origins[trace]), stops[trace] + growth
        for at in range(steps):
            if start <= at < start + added:
                symbol = added_symbol(repairs, trace, events, at - start)
            else:
                symbol = symbol_at(events, at if at < start else at - growth)
            surprise, state = read(router, state, symbol)
            if at >= steps - TUNING.order_steps:
                out[trace] += max(allowed[symbol] - surprise, -TUNING.max_loss_nats)
            if surprise == TUNING.impossible_nats and at >= start:
                break  # an exact automaton cannot say what should follow a second slip


def restores_order(
    automaton: Automaton, symbols: Array, offsets: Array, origins: Array, stops: Array, repairs: Repairs
) -> Array:
    """Whether the automaton explains each repaired trace, up to `stops`, better than frequencies alone do.

    It does if a second slip is left. It does not if the trace is shuffled, where some edit always helps a
    little, and naming that edit would mislead.
    """
    gains = np.zeros(len(stops))
    _order_gains(automaton.router, _allowed_nats(automaton), symbols, offsets, origins, stops, repairs, gains)
    return gains > -TUNING.slack_nats
