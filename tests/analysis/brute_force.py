"""Small automata, and the slow, dense answers that the sparse code must match."""

import numpy as np
from hypothesis import strategies as st

from pdfa_spark.model.automaton import CONTEXT, GROUND, NOWHERE, SAFE, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN, Alphabet


def backed_off_pdfa(seed, events=("e0", "e1", "e2"), safe=3, contexts=2, stop=1.0, arcs=2):
    """As if learned: contexts back off to safe states, those to ground states, and those to one root."""
    random = np.random.default_rng(seed)
    alphabet, root = Alphabet(tuple(events)), safe + contexts + 2
    homes = np.arange(root + 1)
    homes[safe : safe + contexts] = random.integers(safe, size=contexts)
    backoffs = np.r_[
        random.integers(root - 2, root, safe), homes[safe : safe + contexts], root, root, NOWHERE
    ]
    weights = np.r_[random.uniform(0.05, 0.6, root), 0.0]
    rows = {}

    def inherited(state, symbol):
        if state == NOWHERE:
            return 0.0
        own = rows[state].get(symbol)
        return own[0] if own else weights[state] * inherited(backoffs[state], symbol)

    for state in [root, root - 1, root - 2, *range(safe + contexts)]:
        own = np.arange(alphabet.size)
        if state != root:
            own = np.unique(random.integers(UNKNOWN, alphabet.size, arcs))
            own[own == UNKNOWN] = END
        shares = random.uniform(0.1, 1, len(own)) * np.select([own == END, own == UNKNOWN], [stop, 0.05], 1)
        if len(own) == 1 and own[0] == END and stop < 1:
            own[0] = FIRST_EVENT
        rows[state] = {
            symbol: (
                (1 - weights[state]) * share + weights[state] * inherited(backoffs[state], symbol),
                NOWHERE if symbol == END else random.integers(root + 1),
            )
            for symbol, share in zip(own, shares / shares.sum(), strict=True)
        }
    listed = [(state, symbol, *arc) for state in sorted(rows) for symbol, arc in sorted(rows[state].items())]
    sources, symbols, probs, targets = map(np.array, zip(*listed, strict=True))
    whole = [part.astype(np.int32) for part in (sources, symbols, targets, backoffs, homes)]
    kinds = np.array([SAFE] * safe + [CONTEXT] * contexts + [GROUND] * 3, np.uint8)
    return Automaton(alphabet, *whole[:3], probs, np.zeros(len(probs)), whole[3], weights, kinds, whole[4])


seeds = st.integers(0, 10**6)
plain = st.builds(
    lambda states, symbols, seed: random_pdfa(states, symbols, branching=2, mean_length=2, seed=seed),
    st.integers(1, 5),
    st.integers(2, 3),
    seeds,
)
backed_off = st.builds(backed_off_pdfa, seeds, st.sampled_from([("e0", "e1", "e2"), ("e3", "e1", "e0")]))
automata = plain | backed_off


def move(automaton, state, event):
    """The probability and next state of an event by name; None is the end."""
    if state == NOWHERE:
        return 0.0, NOWHERE
    events = automaton.alphabet.events
    symbol = END if event is None else FIRST_EVENT + events.index(event) if event in events else UNKNOWN
    probs, targets = automaton.row(state)
    return probs[symbol], targets[symbol]


def prefixes(automata, states, floor):
    """Every prefix that some automaton puts above `floor`: its probabilities as a prefix and as a trace."""
    events = sorted({event for automaton in automata for event in automaton.alphabet.events})
    moves = [
        {
            (q, event): move(automaton, q, event)
            for q in range(-1, automaton.size)
            for event in [None, *events]
        }
        for automaton in automata
    ]
    found, waiting = {}, [((), [(1.0, state) for state in states])]
    while waiting:
        prefix, sides = waiting.pop()
        ends = [mass * table[state, None][0] for table, (mass, state) in zip(moves, sides, strict=True)]
        found[prefix] = [mass for mass, _ in sides], ends
        for event in events:
            after = [
                (mass * table[state, event][0], table[state, event][1])
                for table, (mass, state) in zip(moves, sides, strict=True)
            ]
            if max(mass for mass, _ in after) > floor:
                waiting.append(((*prefix, event), after))
    return found


def fundamental_matrix(automaton):
    """The expected visits to each state from each state."""
    moves = np.zeros((automaton.size, automaton.size + 1))
    for state in range(automaton.size):
        probs, targets = automaton.row(state)
        np.add.at(moves[state], targets, probs)
    return np.linalg.inv(np.eye(automaton.size) - moves[:, :-1])


def dense_kl(first, second, states):
    """KL in bits over the full product. Events that an automaton lacks share its UNKNOWN."""
    events = [None, "never seen", *sorted({*first.alphabet.events, *second.alphabet.events})]

    def shared_move(automaton, state, event):
        lacking = [name for name in events[1:] if name not in automaton.alphabet.events]
        prob, target = move(automaton, state, event)
        return prob / len(lacking) if event in lacking else prob, target

    pairs, costs, steps = [tuple(states)], [], []
    for at, (here, there) in enumerate(pairs):
        costs.append(0.0)
        for event in events:
            (p, target), (q, beside) = shared_move(first, here, event), shared_move(second, there, event)
            if p > 0 and q == 0:
                return np.inf
            if p > 0:
                costs[at] += p * np.log2(p / q)
            if p > 0 and event is not None:
                if (target, beside) not in pairs:
                    pairs.append((target, beside))
                steps.append((at, pairs.index((target, beside)), p))
    matrix = np.eye(len(pairs))
    for source, target, prob in steps:
        matrix[source, target] -= prob
    return np.linalg.solve(matrix, costs)[0]
