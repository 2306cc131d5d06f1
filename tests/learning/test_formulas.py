"""The learner's kernels against the formulas in plain Python, on seeded random cases."""

import math
from collections import Counter

import numpy as np
import pytest

from pdfa_spark.core.compiled import kernel
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.adact.evidence import Prior, Profile, fill_profile, gain, is_distinct
from pdfa_spark.learning.adact.forest import child_of, find_edge, merge, promote
from pdfa_spark.learning.adact.forest_building import build_forest, decided_graph
from pdfa_spark.learning.adact.ranking import Ranking, rank_states
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.probabilities.smoothing import Level, smooth
from pdfa_spark.learning.routing import route
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import Tuning
from pdfa_spark.model.automaton import START
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.alphabet import END
from tests.learning import formulas
from tests.learning.helpers import as_lists

TUNING = Tuning()
SEEDS = range(8)
STRENGTHS = [0.25, 1, 4, 16, 64, 256, 1024, 4096, 16384, 1e9]
DISCOUNTS = [0, 0.3, 0.6, 0.75, 0.9]


@kernel
def _rank(forest, prior, profile, ranking, state, symbol):
    size = fill_profile(forest, prior, profile, find_edge(forest, state, symbol))
    return size, rank_states(forest, profile, size, ranking)


@kernel
def _compare(forest, profile, size, state):
    return gain(forest, profile, 0, state), is_distinct(forest, profile, size, state, 0.0)


@kernel
def _promote(forest, state, symbol):
    node = child_of(forest, find_edge(forest, state, symbol))
    promote(forest, node)
    return node


@kernel
def _merge(forest, state, symbol, target):
    merge(forest, find_edge(forest, state, symbol), target)


class Case:
    """Traces of a random source of 4 states, with a graph that has some of its states and arcs."""

    def __init__(self, seed, traces=150):
        source = random_pdfa(4, 3, branching=3, mean_length=4, seed=seed)
        alphabet, batch = source.alphabet, sample_batch(source, traces, seed=seed)
        self.random = np.random.default_rng(seed)
        numbers = [START, alphabet.size, alphabet.size + 1]
        self.arcs, entered = {}, {0}
        for q, a, r in zip(source.sources, source.symbols, source.targets, strict=True):
            if a != END and max(q, r) < 3 and (r not in entered or self.random.random() < 0.5):
                self.arcs[numbers[q], int(a)] = numbers[r]
                entered.add(r)
        self.traces = [tuple(alphabet.encode(events).tolist()) for events in as_lists(batch)]
        self.expected = formulas.Formulas(self.traces, self.arcs, alphabet.size)

        keys, targets = list(self.arcs), np.array(list(self.arcs.values()))
        self.graph = Graph.of(alphabet, alphabet.size + 2, arc_keys(*np.array(keys).T), targets)
        segments = Segments.whole(batch)
        routed = route(self.graph, segments)
        self.forest = build_forest(self.graph, routed.hits, routed.residual())
        self.prior = Prior.of(segments, alphabet, TUNING.evidence)
        self.profile = Profile.empty(alphabet, TUNING.evidence)

    def rank(self, candidate):
        """The places that describe a candidate, and the score of each state. None is a new state."""
        state, (symbol,) = candidate
        ranking = Ranking.of(self.forest, self.graph, TUNING.ranking)
        size, (listed, new) = _rank(self.forest, self.prior, self.profile, ranking, state, symbol)
        described = [candidate]
        for node in self.profile.nodes[1:size]:
            described.append((state, (*described[node["parent"]][1], int(node["symbol"]))))
        return described, {int(row["state"]): row["score"] for row in ranking.shortlist[:listed]} | {
            None: new
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_a_candidate_is_described_by_its_heaviest_nodes(seed):
    case = Case(seed)
    for candidate in case.expected.candidates:
        trie = {
            (state, path): sum(counts.values())
            for (state, path), counts in case.expected.counts.items()
            if (state, path[:1]) == candidate and len(path) <= 1 + 8
        }
        described, _ = case.rank(candidate)
        assert [trie[place] for place in described] == sorted(trie.values(), reverse=True)[:32]


@pytest.mark.parametrize("seed", SEEDS)
def test_ranking(seed):
    case = Case(seed)
    for candidate in case.expected.candidates:
        described, scores = case.rank(candidate)
        assert scores == pytest.approx(case.expected.scores(candidate, described))


def test_gain_and_distinctness():
    verdicts = Counter()
    for case in (Case(seed, traces=400) for seed in SEEDS):
        for candidate in case.expected.candidates:
            described, _ = case.rank(candidate)
            for state in case.expected.states:
                nats, distinct = _compare(case.forest, case.profile, len(described), state)
                assert nats == pytest.approx(case.expected.gain(candidate, (state, ())))
                assert distinct == (case.expected.difference(described, state) > 8)
                verdicts[distinct] += 1
    assert min(verdicts[True], verdicts[False]) > 10


@pytest.mark.parametrize("seed", SEEDS)
def test_merged_tries_count_what_walking_the_new_graph_would(seed):
    case = Case(seed)
    arcs, states = dict(case.arcs), list(case.expected.states)
    nodes = {state: state for state in states}  # the forest's node for each state
    next_state = case.graph.states
    while candidates := [place for place in formulas.walk(case.traces, arcs) if len(place[1]) == 1]:
        state, (symbol,) = candidates[case.random.integers(len(candidates))]
        if len(states) < 8 and case.random.random() < 0.4:
            nodes[next_state] = _promote(case.forest, nodes[state], symbol)
            arcs[state, symbol] = next_state
            states.append(next_state)
            next_state += 1
        else:
            if (state, symbol) not in case.arcs and state in case.expected.states:
                case.rank((state, (symbol,)))  # builds part of its trie, while the rest still waits
            arcs[state, symbol] = states[case.random.integers(len(states))]
            _merge(case.forest, nodes[state], symbol, nodes[arcs[state, symbol]])
        counts = decided_graph(case.forest, case.graph)[1]
        found = {(q, a): n for q, a, n in zip(*split_keys(counts.keys), counts.values, strict=True) if n}
        walked = formulas.walk(case.traces, arcs)
        assert found == {(q, a): n for (q, path), row in walked.items() if not path for a, n in row.items()}


def smoothed(rows, bases):
    numbers = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    base = np.concatenate(bases)
    return smooth(Level(numbers, np.concatenate(rows).astype(float), base, base), TUNING.smoothing)


@pytest.mark.parametrize("seed", SEEDS)
def test_heavy_tailed_rows_get_the_discount_that_predicts_best(seed):
    random = np.random.default_rng(seed)
    rows = [np.minimum(random.zipf(2.5, 15), 300).tolist() for _ in range(12)]
    bases = [random.uniform(1e-4, 1e-3, 15) for _ in rows]

    def nats(settings):
        return sum(
            count * math.log(prob / share)
            for row, base in zip(rows, bases, strict=True)
            for count, prob, share in zip(row, formulas.left_out(row, base, *settings), base, strict=True)
        )

    best = max(((strength, discount) for strength in STRENGTHS for discount in DISCOUNTS), key=nats)
    fit, pairs = smoothed(rows, bases), list(zip(rows, bases, strict=True))
    assert best[1] > 0.5
    assert (fit.discount, fit.gain) == pytest.approx((best[1], nats(best)))
    assert fit.probs == pytest.approx(np.ravel([formulas.pitman_yor(*pair, *best) for pair in pairs]))
    assert fit.probs_left_out == pytest.approx(np.ravel([formulas.left_out(*pair, *best) for pair in pairs]))
    unlisted = fit.backoff_weights * (1 - np.sum(bases, axis=1))
    assert fit.probs.reshape(len(rows), -1).sum(axis=1) + unlisted == pytest.approx(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_near_their_back_off_get_a_strength_of_their_own(seed):
    random = np.random.default_rng(seed)
    bases = random.dirichlet(np.full(4, 9.0), 30)
    rows = [
        (1 + random.multinomial(random.integers(60), random.dirichlet(300 * base))).tolist() for base in bases
    ]
    strengths = formulas.own_strengths(rows, bases, STRENGTHS)
    expected = [formulas.pitman_yor(*each, 0) for each in zip(rows, bases, strengths, strict=True)]
    fit = smoothed(rows, bases)
    assert fit.discount == 0
    assert fit.probs == pytest.approx(np.ravel(expected), rel=1e-4)
