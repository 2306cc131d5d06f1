"""The Kullback-Leibler divergence between two automata.

It is the sum, over pairs of states, of the expected visits times the divergence of their two rows. The pairs
back off as their states do, one state at a time, which keeps the product as sparse as the automata.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.core.hashing import EMPTY, arc_key, empty_table, find_slot
from pdfa_spark.model.alignment import aligned
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import NOWHERE, START, Automaton, Router, step
from pdfa_spark.model.chain import Chain, follow
from pdfa_spark.model.prefix_search import Side, side_of
from pdfa_spark.model.sampling import walk_both
from pdfa_spark.model.tuning import TUNING

BITS = 1 / np.log(2)


class Divergence(NamedTuple):
    per_trace: float  # bits; infinite if the second automaton rules out a trace of the first
    per_event: float  # the end counts as an event
    standard_error: float  # of `per_event`; 0 unless it was simulated


class _Product(NamedTuple):
    """The pairs of states, one of each automaton, that traces reach."""

    table: Array  # a hash table of their keys
    numbers: Array  # the number of the pair in each slot of the table
    found: Array  # one entry: how many pairs there are so far
    pairs: Array  # the two states of each
    costs: Array  # for each pair: the nats that its arcs add, and the probability that the second rules out


@helper
def _number(product: _Product, here: int, there: int) -> int:
    """Give the number of a pair of states, which is added to the product if it is new."""
    if here == NOWHERE or there == NOWHERE:
        return NOWHERE
    slot = find_slot(product.table, arc_key(here, there))
    if product.table[slot] == EMPTY:
        number = product.found[0]
        product.table[slot], product.numbers[slot] = arc_key(here, there), number
        product.pairs[number, 0], product.pairs[number, 1] = here, there
        product.found[0] += 1
    return int64(product.numbers[slot])


@helper
def _depth(router: Router, state: int) -> int:
    """Count the back-offs from `state` to the end of its chain."""
    depth = 0
    while router.backoffs[state] != NOWHERE and router.log_backoff_weights[state] > -np.inf:
        state, depth = router.backoffs[state], depth + 1
    return depth


@kernel
def _explore(first: Side, second: Side, start: int, other: int, product: _Product, chain: Chain) -> int:
    """Fill in the product and its chain; returns the number of entries, or -1 if there is no room."""
    pair = entries = _number(product, int64(start), int64(other))
    while pair < product.found[0]:
        here, there = int64(product.pairs[pair, 0]), int64(product.pairs[pair, 1])
        if _depth(second.router, there) > _depth(first.router, here):
            own, state, below = second, there, (here, int64(second.router.backoffs[there]))
            log_weights = 0.0, second.router.log_backoff_weights[there]
        else:
            own, state, below = first, here, (int64(first.router.backoffs[here]), there)
            log_weights = first.router.log_backoff_weights[here], 0.0
        if below[0] != NOWHERE and log_weights[0] > -np.inf:
            chain.backoffs[pair] = _number(product, below[0], below[1])
            chain.backoff_weights[pair] = np.exp(log_weights[0])
        shift = log_weights[0] - log_weights[1] if chain.backoff_weights[pair] else 0.0
        product.costs[pair, 0] = chain.backoff_weights[pair] * shift
        for arc in range(2 * own.starts[state], 2 * own.starts[state + 1]):
            if entries == len(chain.probs) or product.found[0] + 2 >= len(product.pairs):
                return -1
            hidden = arc % 2  # each arc twice: add its own probability, then subtract that of backing off
            log_p, target = step(first.router, below[0] if hidden else here, own.symbols[arc // 2])
            log_q, beside = step(second.router, below[1] if hidden else there, own.symbols[arc // 2])
            prob = np.exp(log_p) * (-chain.backoff_weights[pair] if hidden else 1.0)
            if prob != 0:
                product.costs[pair, 0] += prob * (
                    log_p - (log_q if log_q > -np.inf else 0.0) + hidden * shift
                )
                product.costs[pair, 1] += prob * (log_q == -np.inf)
                chain.sources[entries], chain.probs[entries] = pair, prob
                chain.targets[entries] = _number(product, int64(target), int64(beside))
                entries += 1
        pair += 1
        if product.found[0] + 2 >= len(product.pairs):
            return -1
    return entries


def kl_divergence(
    first: Automaton, second: Automaton, states: tuple[int, int] = (START, START)
) -> Divergence:
    """Work out KL(first ‖ second), from `states` on.

    It is exact unless the product of the two automata is too large. Then it is simulated, with a fixed seed.
    """
    steps = 1 + float(expected_lengths(first)[states[0]])
    first, second = aligned(first, second, split=True)
    max_pairs, max_entries = TUNING.max_pairs, TUNING.max_entries
    table = empty_table(max_pairs)
    pairs, costs = np.empty((max_pairs, 2), np.int32), np.zeros((max_pairs, 2))
    product = _Product(table, np.empty(len(table), np.int32), np.zeros(1, np.int64), pairs, costs)
    room = np.empty(max_entries, np.int32), np.empty(max_entries, np.int32), np.empty(max_entries)
    chain = Chain(*room, np.full(max_pairs, NOWHERE, np.int32), np.zeros(max_pairs))
    entries = _explore(side_of(first), side_of(second), int(states[0]), int(states[1]), product, chain)
    if entries < 0:
        per_event, error = _simulated(first, second, states)
        return Divergence(per_event * steps, per_event, error)
    found = product.found[0]
    chain = Chain(*(part[:entries] for part in chain[:3]), *(part[:found] for part in chain[3:]))
    nats, ruled_out = chain.consultations(0) @ costs[:found]
    bits = float(np.inf if ruled_out > 1e-14 else max(0.0, nats * BITS))
    return Divergence(bits, bits / steps, 0.0)


def _simulated(first: Automaton, second: Automaton, states: tuple[int, int]) -> tuple[float, float]:
    """Estimate the bits per event by simulation. The standard error is from 50 batch means."""
    walk = walk_both(first, second, TUNING.simulated_steps, states)
    own, other = follow(first, walk.first, walk.symbols)[0], follow(second, walk.second, walk.symbols)[0]
    if not other.all():
        return np.inf, 0.0
    means = np.log2(own / other).reshape(50, -1).mean(axis=1)
    return max(0.0, float(means.mean())), float(means.std(ddof=1) / np.sqrt(len(means)))
