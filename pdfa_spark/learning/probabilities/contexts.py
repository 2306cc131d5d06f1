"""Context states: a state together with the last few arcs that led to it.

Real sources are seldom exactly a small PDFA, so what follows a state still depends a little on how it was
reached. A context of depth k + 1 is an arc out of a context of depth k. Depths are added while they help.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.graph import Counts, Graph, numbered_arcs
from pdfa_spark.learning.probabilities.estimation import STATE_LEVEL, base_levels, estimate
from pdfa_spark.learning.probabilities.smoothing import Level, smooth
from pdfa_spark.learning.routing import Steps
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import Tuning


class _Layer(NamedTuple):
    """The arcs out of the contexts of one depth. At depth 0 the contexts are the states themselves."""

    keys: Array
    probs: Array
    probs_left_out: Array
    places: Array  # the indices of the sample's steps that have a context of this depth
    arcs: Array  # the arc that each of those steps takes
    gain: float  # nats by which it predicts them better than the layer before


def with_contexts(graph: Graph, sample: Segments, tuning: Tuning) -> tuple[Graph, Array]:
    """Add the contexts that help to predict `sample`. Returns the graph, and the level of each node."""
    limits = tuning.contexts
    steps, levels = Steps.of(graph, sample), base_levels(graph)
    least_gain = max(limits.least_gain, limits.least_gain_per_event * steps.weights.sum())
    layer = _state_layer(graph, levels, steps, tuning)
    for depth in range(1, limits.max_depth + 1):
        deeper = _deepened(graph, layer, steps, tuning)
        if deeper is None or deeper[1].gain <= least_gain:
            break
        graph, layer = deeper
        levels = np.append(levels, np.full(len(graph.fallbacks) - len(levels), STATE_LEVEL + depth))
    return graph, levels


def _state_layer(graph: Graph, levels: Array, steps: Steps, tuning: Tuning) -> _Layer:
    keys, arcs = numbered_arcs(steps.nodes, steps.symbols)
    counts = Counts(keys, np.bincount(arcs, steps.weights, len(keys)))
    fitted = estimate(graph, levels, counts, tuning.smoothing._replace(sweeps=1))
    taken = np.searchsorted(fitted.keys, keys)
    return _Layer(
        keys,
        fitted.probs[taken],
        fitted.probs_left_out[taken],
        np.arange(len(arcs), dtype=np.int32),
        arcs,
        0.0,
    )


def _deepened(graph: Graph, layer: _Layer, steps: Steps, tuning: Tuning) -> tuple[Graph, _Layer] | None:
    """Add a context behind each repeated arc of `layer`. Returns the graph, and the new contexts' layer.

    None if no arc repeats, or if the graph would grow too large.
    """
    continues = steps.continues[layer.places]
    uses = np.bincount(layer.arcs[continues], steps.weights[layer.places[continues]], len(layer.keys))
    gets_context = uses >= tuning.contexts.fewest_uses

    # The steps that enter a new context. The step after each is the next in the layer too, because its
    # shorter context is at least as frequent. So the layer's last step enters none.
    entering = np.flatnonzero((continues & gets_context[layer.arcs])[:-1])
    context_of_step = (np.cumsum(gets_context, dtype=np.int32) - 1)[layer.arcs[entering]]
    places = layer.places[entering] + 1
    keys, arcs = numbered_arcs(context_of_step, steps.symbols[places])
    if not len(keys) or len(graph.keys) + len(keys) > tuning.contexts.max_arcs:
        return None

    contexts, symbols = split_keys(keys)
    parents = np.empty(len(keys), np.int64)  # the same arc out of the shorter context
    parents[arcs] = layer.arcs[entering + 1]
    counts = np.bincount(arcs, steps.weights[places], len(keys))
    rows = Level(contexts.astype(np.int64), counts, layer.probs[parents], layer.probs_left_out[parents])
    fit = smooth(rows, tuning.smoothing)

    first_node = len(graph.fallbacks)
    fallbacks = np.empty(gets_context.sum(), np.int32)
    fallbacks[contexts] = split_keys(layer.keys[parents])[0]
    graph = graph.extended(layer.keys[gets_context], first_node + np.arange(len(fallbacks)), fallbacks)
    keys = arc_keys(first_node + contexts, symbols)
    return graph, _Layer(keys, fit.probs, fit.probs_left_out, places, arcs, fit.gain)
