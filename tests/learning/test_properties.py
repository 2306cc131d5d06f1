"""What must hold for any log, checked against plain Python."""

from collections import Counter
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from pdfa_spark.core.hashing import split_keys
from pdfa_spark.learning.adact.forest_building import build_forest, probe_graph
from pdfa_spark.learning.graph import NO_COUNTS, Graph
from pdfa_spark.learning.routing import route
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import CONTEXT, START
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import distinct
from pdfa_spark.traces.sampling import PrioritySample
from tests.learning.helpers import as_lists

ALPHABET = Alphabet(tuple("abcd"))
trace = st.lists(st.sampled_from(ALPHABET.events), max_size=10)
logs = st.lists(st.tuples(trace, st.integers(1, 30)), min_size=1, max_size=30).map(
    lambda pairs: [events for events, copies in pairs for _ in range(copies)]
)


def merged(log):
    return Segments.whole(Batch.concat(list(distinct([Batch.from_lists(log)]))))


@given(logs)
def test_equal_traces_are_counted(log):
    batch = merged(log).batch
    assert dict(zip(map(tuple, as_lists(batch)), batch.weights, strict=True)) == Counter(map(tuple, log))


@given(logs, st.lists(st.sampled_from("abcdxyz"), max_size=20))
def test_every_state_is_a_distribution_and_every_trace_is_possible(log, other):
    model = pdfa_spark.learn(log)
    for state in range(model.automaton.size):
        probs, targets = model.automaton.row(state)
        assert probs.sum() == pytest.approx(1) and probs.min() > 0
        assert targets[END] == -1 and targets[1:].min() >= 0
    assert -np.inf < model.log_prob(other) < 0


@given(logs)
def test_counts_are_those_of_walking_the_finished_automaton(log):
    automaton, walked = pdfa_spark.learn(log).automaton, Counter()
    for events, copies in Counter(map(tuple, log)).items():
        state = START
        for symbol in [*automaton.alphabet.encode(events), END]:
            walked[automaton.homes[state], symbol] += copies
            state = automaton.row(state)[1][symbol]
    arcs = zip(automaton.sources, automaton.symbols, automaton.counts, strict=True)
    assert walked == {(q, a): count for q, a, count in arcs if count and automaton.kinds[q] != CONTEXT}


@given(logs)
def test_a_probe_counts_prefixes_exactly(log):
    initial, segments = Graph.initial(ALPHABET), merged(log)
    probe = probe_graph(build_forest(initial, NO_COUNTS, segments, grow_from=1), initial)
    counts, prefixes = route(probe, segments).counts(), {START: ()}
    for node, symbol, target in zip(*split_keys(probe.keys), probe.targets, strict=True):
        prefixes[target] = (*prefixes[node], symbol)
    found = {
        (*prefixes[node], a): n for node, a, n in zip(*split_keys(counts.keys), counts.values, strict=True)
    }
    coded = [(*ALPHABET.encode(events), END) for events in log]
    assert found == Counter(events[: length + 1] for events in coded for length in range(len(events)))


priorities = st.sampled_from([0.0, 1.0, 1.001, 1.002, 2.0]) | st.floats(1, 1e18)


@given(st.lists(st.tuples(priorities, st.integers(0, 9)), min_size=1), priorities, st.integers(0, 60))
def test_a_threshold_rises_no_higher_than_the_budget_needs(items, threshold, budget):
    def fits(limit):
        return sum(size for priority, size in items if priority > limit) <= budget

    limits = [threshold, *(priority for priority, _ in items if priority > threshold)]
    given_priorities, sizes = map(np.array, zip(*items, strict=True))
    empty = Batch.from_lists([[]] * len(sizes))
    assert PrioritySample(empty, given_priorities, sizes, budget, threshold).fitted().threshold == min(
        filter(fits, limits)
    )


@given(logs, st.integers(5, 100), st.integers(1, 5))
def test_a_sample_does_not_depend_on_how_the_traces_are_split(log, budget, parts):
    segments = merged(log)
    whole = Sample.draw(segments, budget, 3)
    pieces = [
        Sample.draw(segments.take(np.arange(part, len(segments), parts)), budget, 3) for part in range(parts)
    ]
    joined = reduce(Sample.merge, pieces)
    assert as_lists(joined.segments.batch) == as_lists(whole.segments.batch)
    assert joined.threshold == whole.threshold
    assert joined.segments.ended.tolist() == whole.segments.ended.tolist()
    assert (0 if whole.complete else budget / 2) <= (whole.segments.batch.lengths + 1).sum() <= budget


@given(st.lists(st.integers(0, 400), min_size=1, max_size=5))
def test_windows_cover_each_trace_once(lengths):
    log = [[ALPHABET.events[at * at % 7 % 4] for at in range(length)] for length in lengths]
    windows = Segments.whole(Batch.from_lists(log)).windows(100, 24, ALPHABET)
    rebuilt = [[]]
    for events, origin, ended in zip(as_lists(windows.batch), windows.origins, windows.ended, strict=True):
        assert origin == (ALPHABET.encode(rebuilt[-1][-1:])[0] if rebuilt[-1] else START)
        assert len(events) <= (24 if rebuilt[-1] else 100)
        rebuilt[-1] += events
        rebuilt += [[]] * int(ended)
    assert rebuilt[:-1] == log
