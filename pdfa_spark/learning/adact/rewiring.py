"""Correcting a graph learned from windows, by moving arcs to the state that best explains what follows them.

A window begins in an unknown state, so the stages see mixtures of states and merge some of them wrongly. Once
most arcs are right, whole traces stay in step with the source, and the wrong arcs stand out.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.core.hashing import split_keys
from pdfa_spark.learning.graph import Counts, Graph, numbered_arcs
from pdfa_spark.learning.probabilities.assembly import assemble
from pdfa_spark.learning.probabilities.estimation import base_levels, estimate
from pdfa_spark.learning.probabilities.grounding import grounded
from pdfa_spark.learning.routing import Steps
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import RewiringTuning, Tuning
from pdfa_spark.model.automaton import NOWHERE, Router, step
from pdfa_spark.traces.alphabet import END


class Rewired(NamedTuple):
    graph: Graph
    counts: Counts  # of the arcs that the sample takes in it
    score: float  # the log-likelihood of the sample, less a cost for each arc


def rewired(graph: Graph, counts: Counts, sample: Segments, tuning: Tuning) -> Rewired:
    """Move arcs round after round, and return the graph that fitted `sample` best."""
    sample = shortened(sample, tuning.rewiring.events)
    best, rounds_without_gain = Rewired(graph, counts, -np.inf), 0
    for _ in range(tuning.rewiring.rounds):
        complete = grounded(graph, counts)
        steps, levels = Steps.of(complete, sample), base_levels(complete)
        keys, arc_of_step = numbered_arcs(steps.nodes, steps.symbols)
        counts = Counts(keys, np.bincount(arc_of_step).astype(np.float64))
        fitted = estimate(complete, levels, counts, tuning.smoothing._replace(sweeps=1))

        score = np.sum(fitted.counts * np.log(fitted.probs)) - tuning.rewiring.arc_cost * len(keys)
        if score > best.score:
            best, rounds_without_gain = Rewired(graph, counts, score), 0
        else:
            rounds_without_gain += 1
        if rounds_without_gain == tuning.rewiring.patience:
            break

        automaton = assemble(complete, levels, fitted, np.arange(graph.states), tuning)
        targets = automaton.targets[np.searchsorted(fitted.keys, keys)]
        graph = _with_moved_arcs(graph, automaton.router, steps, keys, targets, arc_of_step, tuning.rewiring)
    return best


def shortened(sample: Segments, events: int) -> Segments:
    """Cut every segment to one length, so that about `events` events are left at most."""
    starts = sample.batch.offsets[:-1].copy()
    stops = np.minimum(sample.batch.offsets[1:], starts + 1 + events // len(sample))
    return sample.cut(np.arange(len(sample)), starts, stops, sample.origins)


def _with_moved_arcs(
    graph: Graph,
    router: Router,
    steps: Steps,
    keys: Array,
    targets: Array,
    arc_of_step: Array,
    tuning: RewiringTuning,
) -> Graph:
    """Give the busiest arcs their best targets. `keys` and `targets` are of the arcs that `steps` took."""
    visits = np.bincount(steps.nodes, minlength=graph.states) * graph.is_safe(np.arange(graph.states))
    busiest_states = np.argsort(-visits, kind="stable")[: min(tuning.states, np.count_nonzero(visits))]

    sources, symbols = split_keys(keys)
    use_counts = np.bincount(arc_of_step)
    arcs = np.argsort(-use_counts, kind="stable")[: tuning.arcs]
    arcs = arcs[(symbols[arcs] != END) & graph.is_safe(sources[arcs])]
    uses = np.argsort(arc_of_step, kind="stable")
    spans = np.column_stack([np.cumsum(use_counts) - use_counts, use_counts])[arcs]

    targets, bonuses = targets[arcs], tuning.popularity * np.log1p(visits)
    present_fits = np.empty(tuning.uses)
    _move_targets(router, steps.symbols, uses, spans, busiest_states, bonuses, targets, present_fits, tuning)
    return graph.extended(keys[arcs], targets)


@kernel
def _move_targets(
    router: Router,
    symbols: Array,
    uses: Array,
    spans: Array,
    states: Array,
    bonuses: Array,
    targets: Array,
    present_fits: Array,
    tuning: RewiringTuning,
) -> None:
    """Replace each arc's target with the best of `states`, where one beats it, bonus included.

    `uses` are places in `symbols`, grouped by arc. `spans` has each arc's first use and their number.
    """
    for arc in range(len(targets)):
        first, count = spans[arc, 0], min(spans[arc, 1], len(present_fits))
        for use in range(count):
            present_fits[use] = _fit(
                router, symbols, uses[first + use], int64(targets[arc]), tuning.lookahead
            )
        best_score = bonuses[targets[arc]]
        for state in states:
            gain = 0.0
            for use in range(count):
                fit = _fit(router, symbols, uses[first + use], int64(state), tuning.lookahead)
                gain += fit - present_fits[use]
                if gain < -tuning.hopeless:
                    break
            if gain >= -tuning.hopeless and gain + bonuses[state] > best_score:
                best_score, targets[arc] = gain + bonuses[state], state


@helper
def _fit(router: Router, symbols: Array, use: int, state: int, lookahead: int) -> float:
    """The log-probability of the events after a use of an arc, if the arc led to `state`."""
    total = 0.0
    for at in range(use + 1, min(use + 1 + lookahead, len(symbols))):
        if state != NOWHERE:
            log_prob, state = step(router, state, int64(symbols[at]))
            total += log_prob
    return total
