"""The journeys that cases really made, as a tree of their commonest prefixes."""

from dataclasses import replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered, split_keys
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.distinct import trace_hashes


def commonest_journeys(traces: Traces) -> Array:
    """Pick a row of `traces` for each of the commonest whole traces. Among equals the shortest come first."""
    batch = replace(traces.batch, ended=None)
    rows = np.flatnonzero(batch.lengths <= TUNING.longest_journey)
    rows = rows[np.argsort(traces.are_partial[rows], kind="stable")]  # so that a journey's first row is whole
    _, firsts, journeys = np.unique(trace_hashes(batch)[rows], return_index=True, return_inverse=True)
    cases, rows = np.bincount(journeys, batch.weights[rows], len(firsts)), rows[firsts]
    rows = rows[np.lexsort((batch.lengths[rows], -cases))]
    return rows[~traces.are_partial[rows]][: TUNING.journeys]


def tree_of_beginnings(traces: Traces, whole_rows: Array) -> Automaton:
    """Build a prefix tree, as an automaton: of the commonest prefixes, and of all those of `whole_rows`."""
    batch, names = traces.batch, traces.automaton.alphabet.names
    is_whole = np.isin(np.arange(len(batch)), whole_rows)
    arcs: list[tuple[int, str | None, float, int]] = [(START, None, 1.0, NOWHERE)]
    # The case counts of the commonest prefixes so far, descending.
    largest: Array = np.zeros(TUNING.journey_prefixes)
    rows, states = np.arange(len(batch)), np.full(len(batch), START)
    for depth in range(TUNING.longest_journey):
        goes_on = (states != NOWHERE) & (batch.lengths[rows] > depth)
        rows, states = rows[goes_on], states[goes_on]
        if not len(rows):
            break
        keys, places = numbered(arc_keys(states, traces.steps.symbols[batch.offsets[rows] + depth]))
        cases = np.bincount(places, batch.weights[rows])
        commonest = np.argsort(-cases, kind="stable")[: TUNING.journey_prefixes]
        kept = np.union1d(commonest[cases[commonest] > largest[-1]], places[is_whole[rows]])
        largest = -np.sort(-np.append(largest, cases[commonest]))[: TUNING.journey_prefixes]

        children = np.full(len(keys), NOWHERE)
        children[kept] = len(arcs) + np.arange(len(kept))
        parents, symbols = split_keys(keys[kept])
        events = names.take(symbols).to_pylist()
        arcs += zip(parents.tolist(), events, [1.0] * len(kept), children[kept].tolist(), strict=True)
        states = children[places]
    return Automaton.from_arcs(arcs)
