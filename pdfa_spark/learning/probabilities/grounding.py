"""Completing a graph, so that every trace has a path: down to the ground states, and back up from them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.graph import Counts, Graph, heaviest, look_up, numbered_arcs
from pdfa_spark.learning.routing import Steps
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import Tuning
from pdfa_spark.model.automaton import NOWHERE, START
from pdfa_spark.traces.alphabet import END, UNKNOWN

ROOT = UNKNOWN  # the ground state of unknown events is also the last back-off of every state


class _Arcs(NamedTuple):
    keys: Array
    targets: Array


def grounded(graph: Graph, counts: Counts) -> Graph:
    """Add fallbacks to `graph`, so that every state has a next state for every symbol.

    A safe state falls back on the ground state of the symbol that most often enters it, and a ground state on
    ROOT. ROOT's arc on each symbol leads to that symbol's ground state.
    """
    sources = split_keys(graph.keys)[0]
    # Arcs between ground states are not needed, since ROOT's arcs lead to the same places.
    graph = graph.only(~(graph.is_ground(sources) & graph.is_ground(graph.targets)))
    entering = graph.is_safe(graph.targets) & (graph.targets != START)
    keys = graph.keys[entering]
    ways_in = arc_keys(graph.targets[entering], split_keys(keys)[1])
    states, commonest_symbols, _ = heaviest(ways_in, counts.at(keys) + 1)
    fallbacks = np.full(graph.states, ROOT, np.int32)
    fallbacks[states], fallbacks[ROOT] = commonest_symbols, NOWHERE

    symbols = np.arange(graph.alphabet.size)
    root_keys = arc_keys(np.full_like(symbols, ROOT), symbols)
    return replace(graph, fallbacks=fallbacks).extended(root_keys, np.where(symbols == END, NOWHERE, symbols))


def with_way_back(graph: Graph, sample: Segments, tuning: Tuning) -> Graph:
    """Add arcs from the ground to the safe states, wherever the last few events tell which one a trace is in.

    Until they do, the trace passes through new nodes that remember those events. Each distinct trace
    counts once, because it is the rare ones that come this way.
    """
    steps = Steps.of(graph, sample.first(tuning.way_back.events))
    by_depth, node_count = _ways_back(graph, steps, tuning)

    # Keep only the new nodes from which a safe state can be reached.
    is_kept = np.arange(node_count) < graph.states
    for keys, targets in reversed(by_depth):
        is_kept[split_keys(keys)[0][is_kept[targets]]] = True
    keys, targets = map(np.concatenate, zip(*by_depth, strict=True))
    keys, targets = keys[is_kept[targets]], targets[is_kept[targets]]

    sources, symbols = split_keys(keys)
    numbers = np.cumsum(is_kept) - 1
    fallbacks = symbols[targets >= graph.states]  # a new node falls back on its last event's ground state
    return graph.extended(arc_keys(numbers[sources], symbols), numbers[targets], fallbacks)


def _ways_back(graph: Graph, steps: Steps, tuning: Tuning) -> tuple[list[_Arcs], int]:
    """Follow the sample from every step, as if the trace had just fallen to the ground there.

    Returns the new arcs at each depth below the ground states, and the number of nodes with the new ones.
    """
    limits, continues = tuning.way_back, steps.continues
    uses_for_a_node = max(tuning.decisions.fewest_traces, limits.least_share * len(steps.nodes))
    places = np.flatnonzero(steps.follows & continues)
    nodes = steps.symbols[places - 1]  # the ground state of the event before
    by_depth, node_count = [], len(graph.fallbacks)
    for _ in range(limits.depth):
        keys, arcs = numbered_arcs(nodes, steps.symbols[places])
        uses = np.bincount(arcs, minlength=len(keys))
        _, likeliest, shares = heaviest(arc_keys(arcs, steps.nodes[places + 1]), np.ones(len(places)))

        is_new = look_up(graph.keys, graph.keys, keys, -1) < 0
        is_certain = (shares >= limits.certainty) & (uses >= limits.fewest_uses)
        leads_back = is_new & is_certain & graph.is_safe(likeliest)
        gets_node = is_new & ~leads_back & (uses >= uses_for_a_node)
        targets = np.where(gets_node, node_count + np.cumsum(gets_node) - 1, likeliest)
        by_depth.append(_Arcs(keys[leads_back | gets_node], targets[leads_back | gets_node]))
        node_count += gets_node.sum()

        goes_deeper = gets_node[arcs] & continues[places + 1]
        nodes, places = targets[arcs[goes_deeper]], places[goes_deeper] + 1
    return by_depth, node_count
