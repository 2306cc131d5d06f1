"""From counts to probabilities: each node's row is smoothed toward its fallback's, level by level."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.graph import Counts, Graph, distinct_keys, look_up
from pdfa_spark.learning.probabilities.directions import Directions
from pdfa_spark.learning.probabilities.grounding import ROOT
from pdfa_spark.learning.probabilities.smoothing import Level, Smoothed, smooth
from pdfa_spark.learning.tuning import SmoothingTuning

STATE_LEVEL = 2  # ROOT is level 0, the other ground states are 1, and contexts follow the states


def base_levels(graph: Graph) -> Array:
    """The level of each node of a graph without contexts."""
    nodes = np.arange(len(graph.fallbacks))
    return np.where(graph.is_ground(nodes), nodes != ROOT, STATE_LEVEL)


class Estimate(NamedTuple):
    """Probabilities by arc key: of every arc that is counted or in the graph, and of its fallbacks' arcs."""

    keys: Array
    parents: Array  # the arc on the same symbol in the node's fallback
    by_level: list[Array]  # the arcs of each level
    counts: Array  # events counted at the node itself
    probs: Array
    probs_left_out: Array  # the leave-one-out estimate: without one of the arc's events
    backoff_weights: Array  # for each node


def estimate(
    graph: Graph, levels: Array, counts: Counts, tuning: SmoothingTuning, directions: Directions | None = None
) -> Estimate:
    """Estimate every arc's probability. Each sweep passes counts up, and then probabilities down.

    The last sweep refines the contexts' rows with the `directions`, if there are any.
    """
    keys = _with_fallback_arcs(graph, distinct_keys(graph.keys, counts.keys))
    nodes, symbols = split_keys(keys)
    result = Estimate(
        keys=keys,
        parents=np.searchsorted(keys, arc_keys(graph.fallbacks[nodes], symbols)),
        by_level=[np.flatnonzero(levels[nodes] == level) for level in range(levels.max() + 1)],
        counts=np.zeros(len(keys)),
        probs=np.empty(len(keys)),
        probs_left_out=np.empty(len(keys)),
        backoff_weights=np.ones(len(levels)),
    )
    result.counts[np.searchsorted(keys, counts.keys)] = counts.values
    result.backoff_weights[ROOT] = 0.0
    fits: dict[int, Smoothed] = {}
    for sweep in range(1, tuning.sweeps + 1):
        seen, influence = _pass_counts_up(result, fits, tuning)
        fits = _fill_probabilities(
            result, seen, influence, tuning, directions if sweep == tuning.sweeps else None
        )
    return result


def _with_fallback_arcs(graph: Graph, keys: Array) -> Array:
    """Add to the sorted `keys` the arcs on the same symbols along each node's chain of fallbacks."""
    added = keys
    while len(added):
        nodes, symbols = split_keys(added)
        above = distinct_keys(arc_keys(graph.fallbacks[nodes], symbols)[nodes != ROOT])
        added = above[look_up(keys, keys, above, -1) < 0]
        keys = np.sort(np.concatenate([keys, added]), kind="stable")
    return keys


def _pass_counts_up(
    table: Estimate, fits: dict[int, Smoothed], tuning: SmoothingTuning
) -> tuple[Array, Array]:
    """Add to each fallback the events that its rows do not explain themselves, as Kneser-Ney does.

    Returns each arc's count with what it was passed, and how much its last event adds to its parent's count.
    """

    def passed_up(level: int, counts: Array) -> Array:
        if level in fits:
            return fits[level].expected_tables(counts)
        return np.minimum(counts, counts**tuning.first_sweep_exponent) if level <= STATE_LEVEL else counts

    seen, influence = table.counts.copy(), np.empty(len(table.keys))
    for level in range(len(table.by_level) - 1, 0, -1):
        arcs = table.by_level[level]
        passed = passed_up(level, seen[arcs])
        influence[arcs] = passed - passed_up(level, np.maximum(seen[arcs] - 1, 0))
        seen += np.bincount(table.parents[arcs], passed, len(seen))
    return seen, influence


def _fill_probabilities(
    table: Estimate, seen: Array, influence: Array, tuning: SmoothingTuning, directions: Directions | None
) -> dict[int, Smoothed]:
    """Write the table's probabilities and back-off weights, from ROOT down. Returns each level's fit."""
    probs, probs_left_out = table.probs, table.probs_left_out
    arcs, extra = table.by_level[0], tuning.pseudo_count
    total = np.sum(seen[arcs] + extra)
    probs[arcs] = (seen[arcs] + extra) / total
    probs_left_out[arcs] = np.maximum(seen[arcs] - (1 - extra), extra) / total

    fits = {}
    for level, arcs in enumerate(table.by_level):
        if level == 0 or not len(arcs):
            continue
        nodes, symbols = split_keys(table.keys[arcs])
        starts_row = np.diff(nodes, prepend=-1) > 0
        owners, parents = nodes[starts_row], table.parents[arcs]
        base = probs[parents]
        # A weighted mean, since a difference would round a tiny probability to 0.
        base_left_out = (1 - influence[arcs]) * base + influence[arcs] * probs_left_out[parents]
        rows = Level(np.cumsum(starts_row) - 1, seen[arcs], base, base_left_out)
        fit = fits[level] = smooth(rows, tuning)
        if directions and level > STATE_LEVEL:
            fit = directions.refined(rows, fit, owners, symbols)
        probs[arcs], probs_left_out[arcs] = fit.probs, fit.probs_left_out
        table.backoff_weights[owners] = fit.backoff_weights
    return fits
