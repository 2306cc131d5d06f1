import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from pdfa_spark import InputError
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.inputs.read import open_log
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.theory import multisets
from pdfa_spark.theory.adact import AdaCT
from pdfa_spark.theory.families import reber
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.paper import learn_paper
from pdfa_spark.theory.similarity import Bootstrap, PaperTest
from pdfa_spark.theory.table import confidence_per_test
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, Alphabet
from pdfa_spark.traces.batch import Batch
from tests.theory import naive

pytestmark = pytest.mark.slow_on_spark


def strings(target, count, seed=0):
    return sample_batch(target, count, seed).events().to_pylist()


def learned(data, engine="embedded", **options):
    with open_log(data, engine=engine) as log:
        return learn_paper(log, **options)


def run_stages(sample, n, parts=1, test=PaperTest):
    """The stages of the learner on a sample that is split into so many partitions."""
    alphabet = Alphabet().extended(event for x in sample for event in x)
    with open_engine("embedded") as engine:
        traces = engine.distribute(
            [Segments.whole(Batch.from_lists(sample[at::parts])) for at in range(parts)]
        )
        data = Multisets(traces, alphabet, len(sample), sum(map(len, sample)))
        learner = AdaCT(data, n, test(confidence_per_test(n, max(1, len(alphabet.events)), 0.05)))
        stages = [(s.source, alphabet.events[s.symbol - FIRST_EVENT], *s[2:]) for s in learner.stages()]
    return stages, learner, data


@pytest.mark.parametrize("seed, n, parts", [(0, 6, 1), (1, 6, 3), (2, 2, 1), (3, 8, 5), (4, 1, 2)])
def test_it_equals_the_naive_version_stage_by_stage(seed, n, parts, monkeypatch):
    monkeypatch.setattr(multisets, "EVENTS_PER_REDUCER", 5_000)
    sample = strings(random_pdfa(6, 4, branching=2, mean_length=3, seed=seed), 4_000, seed)
    expected, safe = naive.adact(sample, n, 0.05)
    assert len(safe) > 1
    assert run_stages(sample, n, parts)[0] == expected


@given(
    st.lists(st.tuples(st.text("abc", max_size=4), st.integers(1, 150)), min_size=1, max_size=6),
    st.integers(1, 3),
)
def test_it_equals_the_naive_version_on_any_sample(copies, parts):
    sample = [list(x) for x, count in copies for _ in range(count)]
    assert run_stages(sample, 3, parts)[0] == naive.adact(sample, 3, 0.05)[0]


def passes_for(stages):
    """A map-reduce takes two. Beside the stages, one reads the log, and one finds no more candidates."""
    return 2 * (len(stages) + 2)


def test_a_test_that_hangs_on_one_string_is_settled_exactly():
    outcomes, extra_passes = set(), 0
    for tipping in range(197, 213):  # the distance passes the threshold within this range
        sample = (
            [["a", "x"]] * tipping + [["a", "y"]] * (1000 - tipping) + [["b", "x"]] * 20 + [["b", "y"]] * 1980
        )
        stages, learner, data = run_stages(sample, 4)
        assert stages == naive.adact(sample, 4, 0.05)[0]
        outcomes.add(len(learner.safe))
        extra_passes += data.passes - passes_for(stages)
    assert len(outcomes) == 2
    assert extra_passes > 0


def test_a_stage_is_one_map_reduce_and_the_driver_holds_only_heavy_prefixes():
    stages, learner, data = run_stages(strings(reber(), 20_000), 6, parts=4)
    assert len(stages) == 10 and data.passes == passes_for(stages)
    for node in learner.safe:
        assert node.prefixes.rows["count"].min() > node.prefixes.strings**0.5 / 2 - 1


def test_the_bootstrap_does_not_depend_on_the_partitions():
    sample = strings(random_pdfa(6, 4, branching=2, mean_length=3), 2_000)
    assert run_stages(sample, 6, 1, Bootstrap)[0] == run_stages(sample[::-1], 6, 5, Bootstrap)[0]


def test_probabilities_are_the_smoothed_frequencies_of_the_frozen_multisets():
    sample = strings(random_pdfa(6, 4, branching=2, mean_length=3, seed=2), 3_000)
    stages, safe = naive.adact(sample, 2, 0.05)
    automaton = learned(sample, max_states=2, epsilon=0.3).automaton
    events, ground = [None, *automaton.alphabet.events], len(safe)
    smallest = 0.3 / (4 * (max(np.mean([len(x) for x in held]) for held in safe) + 1) * len(events))
    arcs = {(node, event): target for node, event, target, _ in stages}
    symbols = automaton.alphabet.encode(events)
    for node, held in enumerate(safe):
        firsts = Counter(x[0] if x else None for x in held)
        probs, targets = automaton.row(node)
        expected = [firsts[event] / len(held) * (1 - len(events) * smallest) + smallest for event in events]
        assert probs[symbols] == pytest.approx(expected)
        assert list(targets[symbols[1:]]) == [arcs.get((node, event), ground) for event in events[1:]]
    assert automaton.row(ground)[0][symbols] == pytest.approx(1 / len(events))
    assert automaton.counts[automaton.symbols == END].sum() == len(sample)
    assert automaton.counts.sum() == sum(len(x) + 1 for x in sample)
    assert np.isfinite(log_probs(automaton, Batch.from_lists([["never seen", "e0"]]))).all()


def test_it_finds_the_reber_grammar_on_either_engine(engine):
    sample = sample_batch(reber(), 20_000)
    model = learned(sample, engine, max_states=6)
    assert (model.summary["states"], model.summary["transitions"], model.summary["traces"]) == (6, 10, 20_000)
    assert kl_divergence(reber(), model.automaton).per_trace < 0.1
    assert np.array_equal(model.automaton.probs, learned(sample, max_states=6).automaton.probs)


@pytest.mark.parametrize("test", ["uniform", "bootstrap", "sketch"])
def test_each_similarity_test_can_drive_it(test):
    model = learned(sample_batch(reber(), 60_000), max_states=6, test=test, mu=0.4)
    assert (model.summary["states"], model.summary["transitions"]) == (6, 10)
    assert kl_divergence(reber(), model.automaton).per_trace < 0.1


def test_it_finds_the_12_states_of_pautomac_7(shared, run, tmp_path):
    train, model = shared / "data/pautomac/7.pautomac.train", tmp_path / "model"
    options = ["--format", "pautomac", "--method", "paper", "--max-states", 12, "--delta", 0.05]
    assert run("learn", train, "-o", model, *options).code == 0
    assert json.loads(run("info", model, "--json").out)["states"] == 12


def test_outliers_make_no_state_once_they_are_allowed_for():
    coin = Automaton.from_arcs([(0, "a", 0.4, 0), (0, "b", 0.3, 0), (0, None, 0.3, -1)])
    sample = strings(coin, 19_400) + [list("zyx")] * 600
    assert learned(sample, max_states=5).summary["states"] > 1
    assert learned(sample, max_states=5, outliers=0.03).summary["states"] == 1


def test_a_paper_model_flags_an_impossible_event():
    model = pdfa_spark.learn(sample_batch(reber(), 20_000), method="paper", max_states=6)
    assert model.score([list("TSXS"), list("TSVS")])["anomaly"].to_pylist() == [False, True]


def test_empty_traces_alone_give_one_state():
    model = learned([[], []])
    assert model.summary["states"] == 1
    assert np.exp(log_probs(model.automaton, Batch.from_lists([[]]))) == pytest.approx(1)


@pytest.mark.parametrize(
    "options, named",
    [
        ({"max_states": 0}, "--max-states"),
        ({"delta": 1}, "--delta"),
        ({"epsilon": float("nan")}, "--epsilon"),
        ({"outliers": -0.1}, "--outliers"),
        ({"test": "chi"}, "bootstrap"),
        ({"test": "sketch", "mu": 0}, "--mu"),
        ({"mu": 0.1}, "--test"),
    ],
)
def test_a_wrong_option_is_named(options, named):
    with pytest.raises(InputError, match=named):
        learned([["a"]], **options)
