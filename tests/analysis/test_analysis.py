import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import pdfa_spark
from pdfa_spark import InputError
from pdfa_spark.model import chain
from pdfa_spark.model.analysis import analyze_automaton, expected_lengths, visits
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.model.tuning import Tuning
from pdfa_spark.model.walk import walk
from pdfa_spark.model.ways import likeliest_traces, shortest_ways
from pdfa_spark.questions.analysis import analyze
from pdfa_spark.storage.store import save_model
from pdfa_spark.traces.batch import Batch
from tests.analysis.brute_force import (
    automata,
    backed_off_pdfa,
    fundamental_matrix,
    move,
    plain,
    prefixes,
    seeds,
)

RETRY = Automaton.from_arcs(
    [(0, "open", 1, 1), (1, "retry", 0.25, 1), (1, "close", 0.75, 2), (2, None, 1, NOWHERE)]
)


def assert_matches_the_dense_inverse(automaton):
    dense = fundamental_matrix(automaton)
    assert expected_lengths(automaton) == approx(dense.sum(axis=1) - 1)
    assert visits(automaton) == approx(
        np.bincount(automaton.homes, dense[0], automaton.size), abs=1e-6, rel=1e-6
    )


@given(automata)
def test_lengths_and_visits_match_the_dense_inverse(automaton):
    assert_matches_the_dense_inverse(automaton)


@pytest.mark.parametrize(
    "automaton",
    [
        random_pdfa(300, mean_length=1e6),
        random_pdfa(300, branching=1, mean_length=1e6),
        backed_off_pdfa(1, [f"e{n}" for n in range(50)], safe=100, contexts=200, stop=1e-5, arcs=4),
    ],
    ids=["mixed", "one long cycle", "backed off"],
)
def test_the_iterative_solver_copes_with_traces_that_hardly_end(monkeypatch, automaton):
    monkeypatch.setattr(chain, "TUNING", Tuning(always_direct=0, max_direct=0))
    assert_matches_the_dense_inverse(automaton)
    assert expected_lengths(automaton)[0] > 1e5


def test_a_graph_too_deep_to_iterate_on_is_solved_directly():
    arcs = [(q, f"e{n}", 1 / 3, q // 3 * 3 + 3 + n) for q in range(4500) for n in range(3)]
    layers = Automaton.from_arcs([*arcs, *((4500 + n, None, 1, NOWHERE) for n in range(3))])
    assert (expected_lengths(layers)[0], visits(layers).sum()) == approx((1500, 1501))


def test_an_automaton_that_cannot_end_is_refused():
    with pytest.raises(InputError, match="No trace ever ends from state 1"):
        expected_lengths(Automaton.from_arcs([(0, None, 0.5, NOWHERE), (0, "a", 0.5, 1), (1, "a", 1, 1)]))


@given(automata, seeds)
def test_the_likeliest_traces_are_those_of_brute_force(automaton, seed):
    state = seed % automaton.size
    found = likeliest_traces(automaton, 5, state)
    every = {
        prefix: ends[0] for prefix, (_, ends) in prefixes([automaton], [state], found[-1][1] / 2).items()
    }
    assert [trace.probability for trace in found] == approx(sorted(every.values(), reverse=True)[:5])
    assert [trace.probability for trace in found] == approx([every[tuple(trace.events)] for trace in found])
    assert len({tuple(trace.events) for trace in found}) == 5


@given(plain)
def test_a_shortest_way_is_the_likeliest_of_the_shortest(automaton):
    best, level = {}, [([], 1.0, 0)]
    for _ in range(automaton.size):
        for events, _, state in sorted(level, key=lambda way: -way[1]):
            best.setdefault(state, events)
        level = [
            ([*events, event], mass * prob, target)
            for events, mass, state in level
            for event in automaton.alphabet.events
            for prob, target in [move(automaton, state, event)]
            if prob > 0
        ]
    ways = shortest_ways(automaton)
    assert {state: ways.to(state) for state in range(automaton.size)} == best


def test_analyze_describes_a_process_worked_out_by_hand():
    result = analyze(Model(RETRY), top=2, states=1)
    assert result["expected_length"] == approx(7 / 3)
    assert result["likeliest_traces"] == [
        {"events": ["open", "close"], "probability": approx(0.75)},
        {"events": ["open", "retry", "close"], "probability": approx(0.1875)},
    ]
    [state] = result["states"]
    assert (state["state"], state["shortest_way"], state["end_probability"]) == (1, ["open"], 0)
    assert (state["visits"], state["expected_remaining"]) == approx((4 / 3, 4 / 3))
    assert state["nearest"].pop("prefix") == ["close"]
    assert state["nearest"] == approx({"state": 2, "distance": 0.75, "here": 0.75, "there": 0, "exact": True})


def test_the_command_tells_the_same_in_words_and_in_json(run, tmp_path):
    save_model(Model(RETRY), tmp_path / "model")
    assert json.loads(run("analyze", tmp_path / "model", "--json").out) == analyze(Model(RETRY))
    words = run("analyze", tmp_path / "model").out
    assert "2.33 events" in words and "75%  open -> close" in words and "Reached by: open" in words


def test_each_way_leads_to_its_state_in_a_learned_automaton():
    automaton = pdfa_spark.learn(sample_batch(random_pdfa(40), 500)).automaton
    states = analyze_automaton(automaton)["states"]
    reached = walk(automaton, Batch.from_lists([state["shortest_way"] for state in states])).last_states
    assert automaton.homes[reached].tolist() == [state["state"] for state in states]
    assert_matches_the_dense_inverse(automaton)


@pytest.mark.parametrize("budget, tolerance", [(2_000_000, 1e-9), (10_000, 0.03)])
def test_journeys_and_endings_are_those_of_the_log(budget, tolerance):
    log = sample_batch(random_pdfa(8, 5, branching=3, seed=2), 10_000).events().to_pylist()
    result = pdfa_spark.learn(log, budget=budget).analyze(top=3, states=0)
    journeys, endings = Counter(map(tuple, log)), Counter(trace[-1] if trace else None for trace in log)
    assert [(tuple(row["events"]), row["cases"]) for row in result["journeys"]] == journeys.most_common(3)
    for row in result["journeys"]:
        assert row["share"] == approx(row["cases"] / len(log), abs=tolerance)
    assert result["endings"][0]["event"] == endings.most_common(1)[0][0]
    for row in result["endings"]:
        assert row["share"] == approx(endings[row["event"]] / len(log), abs=tolerance)
