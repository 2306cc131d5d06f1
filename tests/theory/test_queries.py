from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark import InputError
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.theory.adversary import Adversary, learn_parity
from pdfa_spark.theory.conjunctions import learn_conjunction
from pdfa_spark.theory.exact_oracle import ExactOracle
from pdfa_spark.theory.families import conjunction, padded_parity, parity, perturbed_parity, reber
from pdfa_spark.theory.queries import EMPTY_WORD, HIT, PrefixSet
from pdfa_spark.theory.simulation import SimulatedOracle, simulation_calls
from pdfa_spark.traces.batch import Batch

bit_lists = st.lists(st.integers(0, 1), min_size=1, max_size=5)


def distribution(automaton, length):
    """The probability of every string of bits of one length, where it is not 0."""
    strings = ["".join(bits) for bits in product("01", repeat=length)]
    probs = np.exp(log_probs(automaton, Batch.from_lists([list(string) for string in strings])))
    return {string: prob for string, prob in zip(strings, probs, strict=True) if prob > 0}


def brute_l_inf(strings, a, b):
    sides = []
    for members in (a, b):
        side = Counter()
        for (string, prob), member in product(strings.items(), members):
            if string.startswith(member):
                side[string[len(member) :]] += prob
        sides.append(side)
    return max(
        abs(sides[0][x] / sides[0].total() - sides[1][x] / sides[1].total()) for x in {*sides[0], *sides[1]}
    )


def random_sets(random, bits):
    """Two disjoint prefix-free sets with members of several lengths."""
    leaves = ["0", "1"]
    for _ in range(2**bits):
        leaf = leaves[random.integers(len(leaves))]
        if len(leaf) < bits:
            leaves.remove(leaf)
            leaves += [leaf + "0", leaf + "1"]
    random.shuffle(leaves)
    return leaves[::2], leaves[1::2]


@given(bit_lists, st.integers(0, 3))
def test_a_padded_parity_is_zeros_then_fair_bits_then_their_parity(h, padding):
    expected = {
        "0" * padding + "".join(map(str, (*x, np.dot(h, x) % 2))): 2.0 ** -len(h)
        for x in product((0, 1), repeat=len(h))
    }
    assert distribution(padded_parity(h, padding), padding + len(h) + 1) == pytest.approx(expected)


@given(st.lists(st.integers(-1, 1), min_size=1, max_size=5))
def test_a_conjunction_labels_fair_bits(h):
    def label(x):
        return int(all(sign == 0 or bit == (sign > 0) for sign, bit in zip(h, x, strict=True)))

    expected = {"".join(map(str, (*x, label(x)))): 2.0 ** -len(h) for x in product((0, 1), repeat=len(h))}
    assert distribution(conjunction(h), len(h) + 1) == pytest.approx(expected)


def test_a_perturbed_parity_tilts_each_state_and_keeps_the_support():
    tilted = distribution(perturbed_parity([1, 1]), 3)
    assert tilted.keys() == distribution(parity([1, 1]), 3).keys()
    assert tilted["110"] == pytest.approx(1 / 2 * (1 / 2 + 2 / 8))


def test_a_set_that_is_not_prefix_free_is_refused():
    with pytest.raises(InputError, match="not prefix-free"):
        PrefixSet.of(["01", "0"])


def test_statistical_queries_reach_infinite_sets_and_are_counted():
    oracle = ExactOracle(reber())
    first_x_after_t = PrefixSet({(0, "T"): 1, (1, "S"): 1, (1, "X"): HIT})
    assert oracle.statistical(first_x_after_t, tolerance=0.1) == pytest.approx(0.5)
    assert oracle.statistical(first_x_after_t, ("S", None), tolerance=0.02) == pytest.approx(0.25)
    assert oracle.statistical(EMPTY_WORD, ("T", None), tolerance=0.1) == 0
    assert (oracle.statistical_calls, oracle.smallest_tolerance) == (3, 0.02)


@given(bit_lists, st.integers(0, 999))
def test_exact_and_simulated_l_inf_queries_agree_with_brute_force(h, seed):
    target = perturbed_parity(h)
    a, b = random_sets(np.random.default_rng(seed), len(h))
    truth = brute_l_inf(distribution(target, len(h) + 1), a, b)
    sets = PrefixSet.of(a), PrefixSet.of(b)
    assert ExactOracle(target).l_inf(*sets, 0.05, 1e-4) == pytest.approx(truth)
    simulated = SimulatedOracle(ExactOracle(target, seed=seed), max_length=len(h) + 1)
    assert simulated.l_inf(*sets, 0.05, 1e-4) == pytest.approx(truth, abs=0.05)
    assert simulated.source.statistical_calls <= simulation_calls(2, len(h), 0.05)
    assert simulated.source.l_inf_calls == 0
    assert simulated.source.smallest_tolerance == pytest.approx(0.05 * 1e-4 / 9)


@pytest.mark.parametrize("wrap", [lambda oracle: oracle, SimulatedOracle])
def test_a_rare_set_gets_no_answer(wrap):
    oracle = wrap(ExactOracle(reber()))
    rare, common = PrefixSet.of(["TXSS", "PVV"]), PrefixSet.of(["T"])  # 0.075 and 0.5
    assert oracle.l_inf(rare, common, 0.1, 0.08) is None
    assert oracle.l_inf(rare, common, 0.1, 0.02) == pytest.approx(1)


@pytest.mark.parametrize("option, reserve", [("outliers", 0.02), ("near", 0.01)])
def test_noise_is_paid_for_with_tolerance(option, reserve):
    noisy = ExactOracle(reber(), random_pdfa(3), eta=0.005, seed=1)  # 0.01 from the grammar in L1
    oracle = SimulatedOracle(noisy, **{option: 0.01})
    answers = oracle.statisticals(EMPTY_WORD, [("T",)] * 20, tolerance=0.03)
    assert np.abs(answers - 0.5).max() <= 0.03
    assert noisy.smallest_tolerance == pytest.approx(0.03 - reserve)
    with pytest.raises(InputError, match="noise alone"):
        oracle.statistical(EMPTY_WORD, tolerance=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_adversary_keeps_the_parities_that_fit_its_answer(seed):
    a, b = random_sets(np.random.default_rng(seed), 4)
    adversary = Adversary(4, padding=2)
    answer = adversary.l_inf(*(PrefixSet.of("00" + x for x in side) for side in (a, b)), 0.051, 0.01)
    truths = np.array([brute_l_inf(distribution(parity(h), 5), a, b) for h in product((0, 1), repeat=4)])
    assert adversary.consistent.any()
    assert list(adversary.consistent) == list(np.abs(truths - answer) <= 0.051)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=7), st.integers(0, 2))
def test_the_parity_learner_finds_its_target_from_unhelpful_answers(h, padding):
    oracle = ExactOracle(padded_parity(h, padding), seed=0)
    assert learn_parity(oracle, len(h), 0.1, 0.05, padding) == tuple(h)


def test_the_adversary_holds_out_until_one_parity_is_left():
    adversary = Adversary(10)
    h = learn_parity(adversary, 10, 0.1, 0.05)
    assert list(np.flatnonzero(adversary.consistent)) == [int("".join(map(str, h)), 2)]
    assert adversary.l_inf_calls >= 2**10 / 32


def test_conjunctions_take_two_queries_a_bit():
    h = (1, 0, -1, 1, *[0] * 36)
    oracle = ExactOracle(conjunction(h), seed=0)
    assert learn_conjunction(oracle, 40).h == h
    assert (oracle.statistical_calls, oracle.smallest_tolerance) == (80, 0.1 / 160)


def test_a_conjunction_that_hardly_ever_holds_is_learned_as_false():
    learned = learn_conjunction(ExactOracle(conjunction([1] * 10)), 10)
    assert learned.h is None
    assert sum(p for x, p in distribution(learned.automaton, 11).items() if x[-1] == "0") == pytest.approx(
        0.95
    )
