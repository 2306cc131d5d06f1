"""ImportantToCorrect (Lemma 18): from a hypothesis graph to a PDFA."""

from collections.abc import Mapping, Sequence

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import GROUND, NOWHERE, SAFE, Automaton
from pdfa_spark.traces.alphabet import END, UNKNOWN, Alphabet

# The paper knows the alphabet. The ground node gives other events this probability, to avoid 0.
UNKNOWN_SHARE = 1e-12


def important_to_correct(
    alphabet: Alphabet,
    arcs: Mapping[tuple[int, int], int],
    frequencies: Sequence[Array],
    length: float,
    epsilon: float,
    traffic: Array | None = None,
) -> Automaton:
    """Send every missing transition to one uniform ground node, and smooth the frequencies.

    `arcs` maps (node, symbol) to a node. `frequencies[v][σ]` is S_v(σ)/|S_v|, and `length` is L.
    `traffic[v][σ]`, with the ground node last, becomes the counts that a report shows.
    """
    ground, outcomes = len(frequencies), len(alphabet.events) + 1
    smallest = epsilon / (4 * (length + 1) * outcomes)  # γmin
    uniform = np.full(alphabet.size, (1 - UNKNOWN_SHARE) / outcomes)
    uniform[UNKNOWN] = UNKNOWN_SHARE
    smoothing = outcomes * smallest

    observed = np.array([*frequencies, uniform])
    counts = np.zeros(observed.shape) if traffic is None else traffic.astype(float)
    targets = np.full(observed.shape, ground, np.int32)
    targets[:, END] = NOWHERE
    listed = (observed > 0) | (counts > 0)
    for arc, target in arcs.items():
        targets[arc], listed[arc] = target, True
    sources, symbols = (places.astype(np.int32) for places in np.nonzero(listed))
    return Automaton(
        alphabet,
        sources,
        symbols,
        targets[listed],
        observed[listed] * (1 - smoothing) + smoothing * uniform[symbols],
        counts[listed],
        np.array([ground] * ground + [NOWHERE], np.int32),
        np.array([smoothing] * ground + [0.0]),
        np.array([SAFE] * ground + [GROUND], np.uint8),
        np.arange(ground + 1, dtype=np.int32),
    )
