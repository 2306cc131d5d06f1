import numpy as np
import pytest

from pdfa_spark import InputError
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import sizes
from pdfa_spark.theory.clark_thollard import clark_thollard
from pdfa_spark.theory.exact_oracle import ExactOracle
from pdfa_spark.theory.families import parity, reber
from pdfa_spark.theory.measures import distinguishability, largest_expected_length
from pdfa_spark.theory.simulation import SimulatedOracle

TARGETS = {
    "reber": reber(),
    "parity": parity([1, 0, 1, 1]),
    "random": random_pdfa(8, 4, branching=3, mean_length=4),
}


def learned_from(oracle, target, **options):
    mu, length = distinguishability(target), largest_expected_length(target)
    return clark_thollard(oracle, target.size, mu, length, 0.1, **options)


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("name", TARGETS)
def test_it_recovers_its_target_within_the_promised_queries(name, seed):
    target = TARGETS[name]
    oracle = ExactOracle(target, seed=seed)
    learned = learned_from(oracle, target)
    n, symbols = target.size, len(oracle.events)
    assert sizes(learned)["states"] == n
    assert kl_divergence(target, learned).per_trace <= 0.1
    assert oracle.l_inf_calls <= 2 * n**2 * symbols
    assert oracle.statistical_calls == n * (symbols + 1)


def test_it_learns_from_statistical_queries_alone():
    source = ExactOracle(reber(), seed=0)
    learned = learned_from(SimulatedOracle(source), reber())
    assert sizes(learned)["states"] == 6
    assert kl_divergence(reber(), learned).per_trace <= 0.1
    assert source.l_inf_calls == 0


def test_a_state_that_is_frequent_only_through_many_rare_ways_is_found():
    oracle = ExactOracle(Automaton.from_arcs([(0, "a", 0.1, 1), (0, "b", 0.9, 0), (1, None, 1.0, -1)]))
    assert sizes(clark_thollard(oracle, 2, 0.5, 10, threshold=0.2))["states"] == 2


def test_it_learns_under_outliers_that_the_tolerance_pays_for():
    noisy = ExactOracle(reber(), random_pdfa(3, 3), eta=1e-5, seed=0)
    options = {"threshold": 0.04, "precision": 0.03}
    learned = learned_from(SimulatedOracle(noisy, outliers=1e-5), reber(), **options)
    assert sizes(learned)["states"] == 6
    assert kl_divergence(reber(), learned).per_trace <= 0.1
    with pytest.raises(InputError, match="noise alone"):
        learned_from(SimulatedOracle(noisy, outliers=0.01), reber(), **options)


def test_every_state_of_the_result_is_a_distribution():
    learned = learned_from(ExactOracle(reber()), reber())
    assert np.array([learned.row(state)[0].sum() for state in range(learned.size)]) == pytest.approx(1)
