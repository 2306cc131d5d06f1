"""Shared directions of contexts, against the normal model written out with matrices."""

import numpy as np
import pytest

from benchmarks.ablations import Problem, changed
from benchmarks.hidden_sources import random_source
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.learning.graph import Counts, Graph
from pdfa_spark.learning.probabilities.directions import Directions
from pdfa_spark.learning.probabilities.smoothing import Level, Smoothed
from pdfa_spark.learning.tuning import Tuning
from pdfa_spark.model.likelihood import bits_per_event
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch

SYMBOLS, ROWS, STRENGTH = 5, 12, 100.0


def posterior_rows(counts, base, homes):
    """Each row's posterior mean, for contexts of states that share one ground state."""
    totals = counts.sum(axis=1, keepdims=True)
    deviations = (counts / totals - base) / np.sqrt(base)
    standardised = deviations / np.sqrt(1 / STRENGTH + 1 / totals)
    for row, total in enumerate(totals[:, 0]):
        covariance, others = np.eye(SYMBOLS), np.arange(ROWS) != row
        for group in (others, others, others & (homes == homes[row])):
            weights = group[:, None] * totals / (totals + STRENGTH)
            covariance = ((weights * standardised).T @ standardised + 3 * covariance) / (weights.sum() + 3)
        covariance *= 1.25
        noise = STRENGTH / total * np.eye(SYMBOLS)
        probs = base + np.sqrt(base) * (covariance @ np.linalg.solve(covariance + noise, deviations[row]))
        yield probs / probs.sum()


@pytest.mark.parametrize("seed", range(4))
def test_a_row_is_its_posterior_mean(seed):
    random, base = np.random.default_rng(seed), np.full(SYMBOLS, 1 / SYMBOLS)
    sources = random.dirichlet(STRENGTH * base, ROWS)
    counts = np.array([random.multinomial(random.integers(200, 900), probs) for probs in sources], float)
    homes, contexts = SYMBOLS + np.arange(ROWS) % 2, SYMBOLS + 2 + np.arange(ROWS)
    states = Graph.of(Alphabet(tuple("abc")), SYMBOLS + 2, np.empty(0, np.int64), np.empty(0))
    graph = states.extended(states.keys, states.targets, homes)

    rows, symbols = np.indices(counts.shape).reshape(2, -1)
    masses = counts.sum(axis=1) + STRENGTH
    plain = ((counts + STRENGTH * base) / masses[:, None]).ravel()
    fit = Smoothed(plain, plain, STRENGTH / masses, 0.0, STRENGTH * base[symbols], 0.0)
    counted = Counts(arc_keys(contexts[rows], symbols), counts.ravel())
    directions = Directions.empty(graph, graph.fallbacks >= 0, counted, Tuning().directions)
    refined = directions.refined(
        Level(rows, counts.ravel(), base[symbols], base[symbols]), fit, contexts, symbols
    )
    assert refined.probs == pytest.approx(np.concatenate(list(posterior_rows(counts, base, homes))))


def test_a_hidden_markov_source_is_predicted_better_by_rows_that_still_are_distributions():
    random = np.random.default_rng([0, 1])
    source = random_source("HMM", random)
    unseen = Batch.from_lists(source.sample(5000, random))
    problem = Problem.of(source.sample(5000, random), lambda model: bits_per_event(model, unseen))
    model = problem.learn(Tuning())
    assert problem.measure(model) < problem.measure(problem.learn(changed(directions={"symbols": 0})))
    for state in np.flatnonzero(model.backoffs >= 0)[::10]:
        probs, backed_off = model.row(state)[0], model.row(model.backoffs[state])[0]
        assert probs.sum() == pytest.approx(1)
        assert np.all(probs >= model.backoff_weights[state] * backed_off * (1 - 1e-12))
