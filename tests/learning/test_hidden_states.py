"""The model with hidden states: its expected counts, and when it is tried."""

from itertools import product

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.learning.adact import hidden_states
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch


@pytest.mark.parametrize("seed", range(3))
def test_expected_uses_are_those_of_summing_over_all_paths(seed):
    random = np.random.default_rng(seed)
    arcs, stream = random.random((2, 3, 3), np.float32), random.integers(2, size=5, dtype=np.int32)
    expected, total = np.zeros(arcs.shape), 0.0
    for path in product(range(3), repeat=len(stream) + 1):
        chance = np.prod(arcs[stream, path[:-1], path[1:]])
        np.add.at(expected, (stream, path[:-1], path[1:]), chance)
        total += chance
    beliefs = np.full((len(stream) + 1, 3), 1 / 3, np.float32)
    assert hidden_states._expected_uses(arcs, stream, beliefs, 0.0) == pytest.approx(
        expected / total, rel=1e-4
    )


@pytest.mark.parametrize(("states", "branching"), [(20, 4), (2, 10)])
def test_it_is_not_fitted_where_the_stages_found_the_source(monkeypatch, states, branching):
    fitted = []
    monkeypatch.setattr(hidden_states, "_fitted_flows", lambda *arguments: fitted.append(arguments))
    source = random_pdfa(states, branching=branching, mean_length=1e12)
    pdfa_spark.learn(sample_batch(source, 1, max_length=200_000))
    assert not fitted
