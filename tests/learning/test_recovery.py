"""The default method against sources whose truth is known."""

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from tests.learning.helpers import as_lists, excess


@pytest.mark.parametrize("states", [12, 40, 120])
@pytest.mark.parametrize("budget", [None, 60_000])
def test_finds_the_states_of_a_random_target(states, budget):
    source = random_pdfa(states, seed=states)
    model = pdfa_spark.learn(sample_batch(source, 60_000), budget=budget)
    assert model.info()["states"] == pytest.approx(states, rel=0.05)
    assert excess(model, source, sample_batch(source, 10_000, seed=1)) < 0.002
    assert (model.info()["passes"] > 3) == (budget is not None)


@pytest.mark.parametrize(("traces", "branching"), [(2000, 4), (100, 4), (1, 4), (1, 7)])
def test_few_long_traces_teach_as_much_as_many_short_ones(traces, branching):
    source = random_pdfa(40, branching=branching, mean_length=3e6 / traces if traces > 1 else 1e12)
    model = pdfa_spark.learn(sample_batch(source, traces, max_length=3_000_000))
    assert excess(model, source, sample_batch(source, 1 + traces // 10, seed=1, max_length=300_000)) < 0.02


@pytest.mark.parametrize("traces", [1, 200])
def test_long_traces_in_which_any_event_can_follow_in_any_state(traces):
    source = random_pdfa(20, branching=10, mean_length=3e5 / traces if traces > 1 else 1e12)
    first, second, unseen = (sample_batch(source, traces, seed=seed, max_length=300_000) for seed in range(3))
    model = pdfa_spark.learn(first)
    assert model.info()["states"] in (20, 21)  # the start may be a state of its own
    assert excess(model, source, unseen) < 0.005
    if traces > 1:
        assert excess(pdfa_spark.learn(second, from_model=model, budget=200_000), source, unseen) < 0.005


@pytest.mark.parametrize("traces", [20, 40, 1000])
def test_a_loop_is_not_unrolled(traces):
    rounds = np.random.default_rng(0).geometric(0.25, traces)
    assert pdfa_spark.learn([["a", *["b", "c", "d"] * count, "e"] for count in rounds]).info()["states"] <= 7


def test_a_long_trace_finds_its_way_back_after_an_odd_event():
    source = random_pdfa(40)
    model = pdfa_spark.learn(sample_batch(source, 50_000))
    traces = [trace for trace in as_lists(sample_batch(source, 50_000, seed=1)) if len(trace) > 50]
    clean = log_probs(model.automaton, Batch.from_lists(traces))
    odd = log_probs(model.automaton, Batch.from_lists([[*trace[:3], "odd", *trace[3:]] for trace in traces]))
    # The event itself costs about 20 nats. Staying among the ground states would cost 40 more.
    assert np.median(clean - odd) < 35


def test_contexts_capture_what_the_graph_misses():
    """A mixture of two sources is no small PDFA."""
    sources = [random_pdfa(6, 4, seed=seed) for seed in (1, 2)]
    model = pdfa_spark.learn(Batch.concat([sample_batch(source, 20_000) for source in sources]), max_states=3)
    unseen = Batch.concat([sample_batch(source, 5000, seed=1) for source in sources])
    truth = np.logaddexp(*(log_probs(source, unseen) for source in sources)) - np.log(2)
    assert model.info()["states"] <= 3 < model.info()["context_states"]
    assert log_probs(model.automaton, unseen).sum() / truth.sum() < 1.06


def test_noise_over_many_symbols_makes_few_states():
    noise = np.random.default_rng(0).integers(5000, size=(30_000, 10)).astype(str)
    lengths = np.random.default_rng(1).geometric(0.3, len(noise))
    traces = [trace[:length].tolist() for trace, length in zip(noise, lengths, strict=True)]
    assert pdfa_spark.learn(traces).info()["states"] < 20


def test_a_few_more_kinds_of_event_change_the_states_little():
    random = np.random.default_rng(0)
    noise = [random.integers(195, size=random.geometric(0.3)).astype(str).tolist() for _ in range(5000)]
    rare = [[f"rare {number}"] for number in range(10)]
    states = [pdfa_spark.learn(log).info()["states"] for log in (noise, noise + rare)]
    assert states[1] == pytest.approx(states[0], rel=0.2)


def test_outliers_make_no_states():
    source = random_pdfa(12)
    data = Batch.concat([sample_batch(source, 50_000), sample_batch(random_pdfa(30, seed=5), 250)])
    assert pdfa_spark.learn(data).info()["states"] > 20
    assert pdfa_spark.learn(data, outliers=0.005).info()["states"] in (11, 12)
