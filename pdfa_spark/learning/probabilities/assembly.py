"""Assembling the automaton from a graph and its probabilities, without the contexts that change nothing."""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.probabilities.estimation import STATE_LEVEL, Estimate
from pdfa_spark.learning.tuning import Tuning
from pdfa_spark.model.automaton import CONTEXT, GROUND, NOWHERE, SAFE, START, Automaton

UNSET = -2
TINY = 1e-300  # in place of a weight of 0, which has no logarithm


def state_numbers(graph: Graph, earlier: Array) -> Array:
    """Number the graph's states. A number in `earlier` is kept, and new safe states go before ground ones."""
    numbers = np.append(earlier, np.full(graph.states - len(earlier), NOWHERE, earlier.dtype))
    new = np.flatnonzero(numbers == NOWHERE)
    safe_first = new[np.argsort(graph.is_ground(new), kind="stable")]
    numbers[safe_first] = np.arange(graph.states - len(new), graph.states)
    return numbers


def assemble(graph: Graph, levels: Array, estimate: Estimate, numbers: Array, tuning: Tuning) -> Automaton:
    """Build the automaton. The graph's states get `numbers`, and the contexts are numbered after them."""
    nodes, symbols = split_keys(estimate.keys)
    targets = _targets(graph, estimate)
    kinds, counts = _kinds_and_counts(graph, estimate, nodes, tuning.decisions.fewest_traces)
    is_kept = _needed_nodes(graph, levels, estimate, counts, targets, tuning.contexts.least_effect)
    homes, stand_ins = _homes_and_stand_ins(graph, levels, kinds, is_kept)

    numbers = np.append(numbers, np.cumsum(is_kept)[graph.states :] - 1)
    number_of = np.append(numbers[stand_ins], NOWHERE).astype(np.int32)  # the last entry is for NOWHERE
    states = np.flatnonzero(is_kept)[np.argsort(numbers[is_kept])]
    arcs = np.flatnonzero(is_kept[nodes])
    arcs = arcs[np.argsort(arc_keys(number_of[nodes[arcs]], symbols[arcs]), kind="stable")]
    return Automaton(
        graph.alphabet,
        sources=number_of[nodes[arcs]],
        symbols=symbols[arcs],
        targets=number_of[targets[arcs]],
        probs=estimate.probs[arcs],
        counts=counts[arcs],
        backoffs=number_of[graph.fallbacks[states]],
        backoff_weights=estimate.backoff_weights[states],
        kinds=kinds[states],
        homes=number_of[homes[states]],
    )


def _targets(graph: Graph, estimate: Estimate) -> Array:
    """Where each arc of the estimate leads: as in the graph, or else as the same arc of the fallback does."""
    targets = np.full(len(estimate.keys), UNSET, np.int32)
    targets[np.searchsorted(estimate.keys, graph.keys)] = graph.targets
    for arcs in estimate.by_level[1:]:
        unset = arcs[targets[arcs] == UNSET]
        targets[unset] = targets[estimate.parents[unset]]
    return targets


def _kinds_and_counts(
    graph: Graph, estimate: Estimate, nodes: Array, fewest_traces: float
) -> tuple[Array, Array]:
    """The kind of each node, and each arc's count with those of the contexts that fall back on it."""
    counts = estimate.counts.copy()
    for arcs in reversed(estimate.by_level[STATE_LEVEL + 1 :]):
        counts += np.bincount(estimate.parents[arcs], counts[arcs], len(counts))

    every_node = np.arange(len(graph.fallbacks))
    visits = np.bincount(nodes, counts, len(every_node))
    kinds = np.where(graph.is_ground(every_node), GROUND, CONTEXT).astype(np.uint8)
    # A state that only windows reached is no part of the process. It stays as a context of a ground state.
    kinds[graph.is_safe(every_node) & (visits >= fewest_traces)] = SAFE
    kinds[START] = SAFE

    arcs = estimate.by_level[STATE_LEVEL]
    arcs = arcs[kinds[nodes[arcs]] == CONTEXT]
    counts += np.bincount(estimate.parents[arcs], counts[arcs], len(counts))
    return kinds, counts


def _needed_nodes(
    graph: Graph, levels: Array, estimate: Estimate, counts: Array, targets: Array, least_effect: float
) -> Array:
    """Whether to keep each node: the states, the contexts that have an effect, and those they need."""
    nodes, probs, size = split_keys(estimate.keys)[0], estimate.probs, len(levels)
    # The Kullback-Leibler divergence from the fallback: over the node's arcs, then over the other symbols.
    divergence = np.bincount(nodes, probs * np.log(probs / probs[estimate.parents]), size)
    divergence += (1 - np.bincount(nodes, probs, size)) * np.log(np.maximum(estimate.backoff_weights, TINY))
    is_kept = (levels <= STATE_LEVEL) | (divergence * np.bincount(nodes, counts, size) > least_effect)

    # A context needs the one that it falls back on, and the one whose arc leads to it.
    for level in range(levels.max(), STATE_LEVEL + 1, -1):
        kept_here = is_kept & (levels == level)
        is_kept[graph.fallbacks[kept_here]] = True
        arcs = estimate.by_level[level - 1]
        enters_kept = np.append(kept_here, False)[targets[arcs]]  # the last entry is for NOWHERE
        is_kept[nodes[arcs[enters_kept]]] = True
    return is_kept


def _homes_and_stand_ins(graph: Graph, levels: Array, kinds: Array, is_kept: Array) -> tuple[Array, Array]:
    """From each node itself, follow fallbacks to the first that is no context, and to the first kept one."""
    homes, stand_ins = np.arange(len(levels)), np.arange(len(levels))
    for level in range(STATE_LEVEL, levels.max() + 1):
        contexts = np.flatnonzero((levels == level) & (kinds == CONTEXT))
        fallbacks = graph.fallbacks[contexts]
        homes[contexts] = homes[fallbacks]
        stand_ins[contexts] = np.where(is_kept[contexts], contexts, stand_ins[fallbacks])
    return homes, stand_ins
