from itertools import combinations, product
from math import e, log, log2

import numpy as np
import pytest

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.theory.families import conjunction, padded_parity, parity, perturbed_parity, reber
from pdfa_spark.theory.measures import (
    distinguishability,
    l1_distance,
    largest_expected_length,
    prefix_distinguishability,
    smallest_stopping_probability,
)
from pdfa_spark.theory.table import Table


def words(automaton, state):
    """The probability of every prefix of an acyclic automaton, and of every string, which ends in 0."""
    found = {(): 1.0}
    probs, targets = automaton.row(state)
    for symbol in np.flatnonzero(probs):
        rest = words(automaton, targets[symbol]) if symbol else {(): 1.0}
        found |= {(symbol, *word): probs[symbol] * prob for word, prob in rest.items()}
    return found


# Its last two states differ more on a whole string than on any prefix.
STOPPING = Automaton.from_arcs([
    (0, "a", 0.9, 1), (0, "b", 0.1, 2), (3, None, 1.0, -1),
    (1, None, 0.6, -1), (1, "a", 0.2, 3), (1, "b", 0.2, 3),
    (2, None, 0.4, -1), (2, "a", 0.3, 3), (2, "b", 0.3, 3),
])  # fmt: skip


@pytest.mark.parametrize("target", [perturbed_parity([1, 1, 0, 1]), conjunction([1, 0, -1]), STOPPING])
def test_distinguishabilities_agree_with_brute_force(target):
    gaps = [
        {word: abs(p.get(word, 0) - q.get(word, 0)) for word in {*p, *q} if word}
        for p, q in combinations([words(target, state) for state in range(target.size)], 2)
    ]
    whole = [max(gap for word, gap in pair.items() if word[-1] == 0) for pair in gaps]
    assert distinguishability(target) == pytest.approx(min(whole))
    assert prefix_distinguishability(target) == pytest.approx(min(max(pair.values()) for pair in gaps))


def test_parities_have_the_distinguishability_that_the_paper_states():
    h = [1, 0, 1, 1, 0, 1]
    assert distinguishability(parity(h)) == prefix_distinguishability(parity(h)) == pytest.approx(2 / 2**6)
    assert distinguishability(padded_parity(h, 3)) == pytest.approx(2**-6)


def test_lengths_and_stops():
    assert largest_expected_length(parity([1, 1, 0])) == pytest.approx(4)
    assert smallest_stopping_probability(STOPPING) == pytest.approx(0.4)
    assert smallest_stopping_probability(reber()) == 1


def test_l1_is_within_its_stated_error():
    for first, second in product([parity([1, 1, 0]), perturbed_parity([1, 0, 1])], repeat=2):
        p, q = words(first, 0), words(second, 0)
        exact = sum(abs(p.get(word, 0) - q.get(word, 0)) for word in {*p, *q} if word[-1:] == (0,))
        assert l1_distance(first, second, 0.02) == (pytest.approx(exact, abs=0.02), 0.02)


def test_table_1_is_as_published():
    n, a, length, mu, eps, delta = 6, 5, 8.0, 0.2, 0.1, 0.05
    table = Table(n, a, length, mu, eps, delta)
    bits = log2(4 * 9 * 6 / eps)
    e1, e2, e5 = eps**2 / (16 * 6 * 81), eps / (4 * 6 * 7 * 8 * 9 * bits), eps / (4 * 5 * 7 * 8 * 9 * bits)
    e0, d0 = e2 * e5 / (30 * 9), delta / 216
    assert (
        table.epsilon_0,
        table.epsilon_1,
        table.epsilon_2,
        table.epsilon_5,
        table.delta_0,
    ) == pytest.approx((e0, e1, e2, e5, d0), rel=1e-9, abs=0)
    assert table.n_0 == pytest.approx(16 * e / (e0 * mu**2) * (log(16 / (e0 * mu**2)) + log(256 / d0**2)))
    assert (table.n_1, table.n_2) == pytest.approx((72 / e2 * log(1 / d0), 72 / (e2 * e5) * log(1 / d0)))
    assert table.sample_size == table.n_3 == pytest.approx(log(12 / d0) / (e0 * e1**2))
    enough = [
        m >= 8 / mu**2 * log(16 * 2 * m * length / d0**2) for m in (table.test_size - 1, table.test_size)
    ]
    assert enough == [False, True]
