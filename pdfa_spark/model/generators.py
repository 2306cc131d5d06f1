"""Random PDFAs, as targets whose truth is known."""

import numpy as np

from pdfa_spark.model.automaton import NOWHERE, Automaton


def random_pdfa(
    states: int, symbols: int = 10, *, branching: int = 4, mean_length: float = 10.0, seed: int = 0
) -> Automaton:
    """A strongly connected PDFA in which each state emits `branching` of the events e0, e1, ...

    Traces have about `mean_length` events.
    """
    random = np.random.default_rng(seed)
    branching = min(branching, symbols)
    arcs: list[tuple[int, str | None, float, int]] = []
    for state in range(states):
        stop = min(0.9, random.uniform(0.2, 1.8) / (1 + mean_length))
        shares = (1 - stop) * random.dirichlet(np.full(branching, 2.0))
        events = random.choice(symbols, branching, replace=False)
        targets = [(state + 1) % states, *random.integers(states, size=branching - 1)]
        arcs.append((state, None, stop, NOWHERE))
        arcs += [(state, f"e{e}", p, int(t)) for e, p, t in zip(events, shares, targets, strict=True)]
    return Automaton.from_arcs(arcs)
