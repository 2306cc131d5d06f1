"""The tests of shares in three views, allowing for the steps beyond an edge and the cases not drawn."""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import START
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.g_test import ShareTests, log_likelihood_ratios
from pdfa_spark.questions.comparing.pooled import PooledGraph, PooledSteps
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.alphabet import END


def compare_shares(
    first: Cohort, second: Cohort, pooled: PooledGraph
) -> tuple[PooledSteps, list[ShareTests]]:
    """Test each next symbol in each state, after each event, and overall. Also gives the steps tested."""
    cut = _cut_alike(first, second)
    steps = PooledSteps([cohort.traces for cohort in cut], pooled)
    in_states, after_events, overall = steps.tests()
    in_states = _with_hidden_steps(in_states, cut, pooled)
    if first.full_counts is not None and second.full_counts is not None:
        overall = _with_full_counts(overall, np.array([first.full_counts, second.full_counts]))

    open_shares = np.array([cohort.open_share for cohort in cut])
    if second.fragments is not None:
        after_events, overall = _gains_in_fragments(first.traces, Segments.whole(second.fragments), pooled)
    elif np.ptp(open_shares) > TUNING.like_open_shares:
        # Open cases lack their late steps. That shifts the shares of events and pairs, but adds no new one.
        fuller = open_shares.argmin()
        after_events, overall = (tests.only(tests.hits[fuller] == 0) for tests in (after_events, overall))
    return steps, [in_states, after_events, overall]


def _cut_alike(first: Cohort, second: Cohort) -> tuple[Cohort, Cohort]:
    """Cut the traces of both cohorts at the length beyond which either shows nothing.

    A sample keeps only the start of a trace that exceeds its budget. What the other one shows beyond that
    length, such as the end, would look new.
    """
    limits = [
        traces.batch.lengths.max()
        for traces in (first.traces, second.traces)
        if len(traces) and not traces.ended[traces.batch.lengths == traces.batch.lengths.max()].any()
    ]
    if not limits:
        return first, second

    def cut(traces: Segments) -> Segments:
        starts = traces.batch.offsets[:-1].copy()
        stops = starts + np.minimum(traces.batch.lengths, min(limits))
        return traces.cut(np.arange(len(traces)), starts, stops, traces.origins)

    return first._replace(traces=cut(first.traces)), second._replace(traces=cut(second.traces))


def _with_hidden_steps(tests: ShareTests, cohorts: tuple[Cohort, Cohort], pooled: PooledGraph) -> ShareTests:
    """Count every doubt that an edge raises against a change in the states.

    Each open case hides a step in its last state. That may be any event which the other cohort has there.
    A doubtful start may be there, or be missing, by mistake.
    """
    hidden = np.array([_open_by_state(cohort.traces, pooled)[tests.situations] for cohort in cohorts])
    doubtful = np.outer([cohort.doubtful_starts for cohort in cohorts], tests.situations == START)
    most_hidden = hidden * ((tests.symbols != END) & (tests.hits[::-1] > 0))

    totals = tests.totals + hidden
    lacking = (tests.hits / totals.clip(1e-300))[::-1] * totals - tests.hits  # to reach the other's share
    nats = log_likelihood_ratios(tests.hits + lacking.clip(-doubtful, doubtful + most_hidden), totals)
    return tests._replace(evidence=np.minimum(tests.evidence, nats / tests.design_effects))


def _open_by_state(traces: Segments, pooled: PooledGraph) -> Array:
    """Count the traces that stop in each state without an end."""
    unended = traces.take(np.flatnonzero(~traces.ended))
    return np.bincount(pooled.last_states(unended), unended.batch.weights, len(pooled.homes))


def _gains_in_fragments(traces: Segments, fragments: Segments, pooled: PooledGraph) -> list[ShareTests]:
    """Test for pairs that are commoner in `fragments` than in `traces`, and for events that are new.

    An edge hides steps and never adds one. So the share of an event's occurrences that another is seen to
    follow is a lower bound on the true share, and a gain is real however the input was cut.
    """
    _, pairs, overall = PooledSteps([traces, fragments], pooled).tests()
    is_inner = (pairs.situations != END) & (pairs.symbols != END)
    return [pairs.only(is_inner & (pairs.shares[1] > pairs.shares[0])), overall.only(overall.hits[0] == 0)]


def _with_full_counts(sampled: ShareTests, hits: Array) -> ShareTests:
    """Judge an event that one cohort never had by the full counts too, since a sample may miss it.

    How such an event clusters is unknown, so each trace with it is taken to be full of it.
    """
    symbols = np.arange(hits.shape[1])
    totals = np.broadcast_to(hits.sum(axis=1, keepdims=True), hits.shape)
    steps_per_trace = hits.sum() / hits[:, END].sum()
    effects = np.full(len(symbols), min(TUNING.shortest_cluster, steps_per_trace))
    effects[sampled.symbols] = np.maximum(effects[sampled.symbols], sampled.design_effects)

    on_one_side = np.count_nonzero(hits, axis=0) == 1
    evidence = np.where(on_one_side, log_likelihood_ratios(hits, totals) / effects, 0)
    evidence[sampled.symbols] = np.maximum(evidence[sampled.symbols], sampled.evidence)
    return ShareTests(np.zeros_like(symbols), symbols, hits, totals, effects, evidence)
