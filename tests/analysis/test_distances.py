from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pdfa_spark.model import distances, divergence
from pdfa_spark.model.automaton import NOWHERE, SAFE, Automaton
from pdfa_spark.model.distances import nearest_neighbours, prefix_distance, trace_distance
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.tuning import Tuning
from tests.analysis.brute_force import automata, backed_off, backed_off_pdfa, dense_kl, prefixes, seeds


def loop(stop):
    return Automaton.from_arcs([(0, "a", 1 - stop, 0), (0, None, stop, NOWHERE)])


def gaps(first, second, states, whole, floor):
    found = prefixes([first, second], states, floor)
    return {prefix: abs(values[whole][0] - values[whole][1]) for prefix, values in found.items()}, found


@given(automata, automata, seeds, st.booleans())
def test_the_largest_differences_are_those_of_brute_force(first, second, seed, whole):
    states = seed % first.size, seed // 7 % second.size
    differences, found = gaps(first, second, states, whole, 2e-3)
    expected = sorted((gap for gap in differences.values() if gap > 2e-3), reverse=True)[:4]
    result = (trace_distance if whole else prefix_distance)(first, second, states, top=4)
    assert [abs(p - q) for _, p, q in result.witnesses[: len(expected)]] == approx(expected)
    for events, *probs in result.witnesses[: len(expected)]:
        assert probs == approx(found[tuple(events)][whole])
    if expected:
        assert (result.value, result.error) == (approx(expected[0]), 0)


def test_an_automaton_is_at_no_distance_from_itself():
    automaton = backed_off_pdfa(3)
    assert prefix_distance(automaton, automaton, tolerance=1e-4) == (0, [], 1e-4)
    assert kl_divergence(automaton, automaton) == approx((0, 0, 0), abs=1e-12)


def test_a_witness_thousands_of_events_long_is_found():
    lengths = np.arange(50_000)
    differences = (1 - 1e-4) ** lengths - (1 - 2e-4) ** lengths
    result = prefix_distance(loop(1e-4), loop(2e-4))
    assert (result.value, len(result.witnesses[0].events)) == (
        approx(differences.max()),
        differences.argmax(),
    )


def test_a_search_out_of_room_states_an_error_that_covers_the_truth(monkeypatch):
    truth = prefix_distance(loop(1e-4), loop(2e-4)).value
    monkeypatch.setattr(distances, "TUNING", Tuning(max_prefixes=100))
    result = prefix_distance(loop(1e-4), loop(2e-4))
    assert result.value < truth < result.value + result.error


@given(automata, st.booleans())
def test_nearest_neighbours_are_those_of_comparing_all_pairs(automaton, whole):
    safe = np.flatnonzero(automaton.kinds == SAFE)
    neighbours = nearest_neighbours(automaton, whole=whole)
    assert list(neighbours) == (list(safe) if len(safe) > 1 else [])
    for state, neighbour in neighbours.items():
        apart = {q: gaps(automaton, automaton, (state, q), whole, 5e-3)[0] for q in safe if q != state}
        nearest = min(max(differences.values()) for differences in apart.values())
        if nearest > 5e-3:
            assert neighbour.exact and neighbour.distance == approx(nearest)
            assert apart[neighbour.state][tuple(neighbour.witness.events)] == approx(nearest)


def test_states_that_differ_only_in_long_unlikely_traces_are_told_apart():
    arcs = [(q, event, p, q + 2) for q in range(60) for event, p in [("a", 0.75), ("b", 0.25)]]
    twins = Automaton.from_arcs([*arcs, (60, None, 1, NOWHERE), (61, "c", 1, 60)])
    neighbour = nearest_neighbours(twins, [0], whole=True)[0]
    assert neighbour.exact and neighbour.distance == approx(0.75**30)


@given(automata, automata, seeds)
def test_kl_is_that_of_the_dense_product(first, second, seed):
    states = seed % first.size, seed // 7 % second.size
    assert kl_divergence(first, second, states).per_trace == approx(dense_kl(first, second, states))


@given(automata, backed_off)
def test_kl_to_a_smoothed_automaton_is_finite(first, second):
    assert kl_divergence(first, second).per_trace == approx(dense_kl(first, second, (0, 0)))
    assert np.isfinite(kl_divergence(first, second).per_trace)


def test_kl_is_the_sum_over_all_traces():
    first, second = (random_pdfa(3, 2, mean_length=0.4, seed=seed) for seed in (1, 2))
    ends = np.array([ends for _, ends in prefixes([first, second], (0, 0), 1e-8).values()])
    expected = ends[:, 0] @ np.log2(ends[:, 0] / ends[:, 1])
    assert kl_divergence(first, second).per_trace == approx(expected, rel=1e-2)


@pytest.mark.parametrize("limit", ["max_pairs", "max_entries"])
def test_a_product_too_large_is_simulated_to_its_stated_error(monkeypatch, limit):
    first, second = backed_off_pdfa(1), backed_off_pdfa(2, ("e3", "e1", "e0"))
    exact = kl_divergence(first, second, (1, 2))
    monkeypatch.setattr(divergence, "TUNING", Tuning(**{limit: 8}))
    simulated = kl_divergence(first, second, (1, 2))
    assert 0 < simulated.standard_error < 0.01 * exact.per_event
    assert simulated.per_event == approx(exact.per_event, abs=4 * simulated.standard_error)


def test_a_back_off_of_weight_zero_rules_out_what_it_would_give():
    first = backed_off_pdfa(1)
    second = replace(first, backoff_weights=np.zeros(first.size))
    assert kl_divergence(first, second).per_trace == np.inf
