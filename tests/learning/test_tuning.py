"""Every tuning constant reaches the learner."""

from functools import cache

import numpy as np
import pytest

from benchmarks.ablations import ABLATIONS, changed
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.learning.adact import decisions, rewiring
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.tuning import Tuning
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch

MIXTURE = Batch.concat([sample_batch(random_pdfa(8, 6, seed=seed), 1500) for seed in (1, 2)])
NOISE = Batch.from_lists(np.random.default_rng(0).integers(900, size=(3000, 3)).astype(str).tolist())
LOGS = {
    "mixture": (MIXTURE, {}),
    "staged": (MIXTURE, {"budget": 5000}),
    "outliers": (MIXTURE, {"outliers": 0.005}),
    "few states": (MIXTURE, {"max_states": 3}),
    "long": (sample_batch(random_pdfa(20, mean_length=1e12), 2, max_length=3000), {}),
    "many long": (sample_batch(random_pdfa(8, mean_length=100), 150), {}),
    "sparse": (sample_batch(random_pdfa(60, 100, branching=2), 1000), {}),
    "noise": (NOISE, {}),
}

# For each group, logs with the constants that matter on them, and another value for each.
CHANGES = {
    "evidence": {
        "mixture": {
            "profile_nodes": 2, "profile_depth": 1, "prior_strength": 40.0, "prior_events": 50,
            "difference_prior": 1e-9, "distinct_above": 0.0,
        },
        "sparse": {"unigram_weight": 50.0, "pseudo_count": 1e5},
        "outliers": {"outlier_slack": 5.0},
    },
    "ranking": {"mixture": {"root_reach": 1, "root_shortlist": 1, "inner_reach": 1, "inner_shortlist": 1}},
    "decisions": {
        "mixture": {"fewest_traces": 20.0, "merge_margin": 0.0, "round_span": 10.0},
        "long": {"forced_traces": 1.0},
        "noise": {"small_alphabet": 1000.0, "scattered_below": 0.0, "scattered_repeats": -9.0},
    },
    "stages": {
        "staged": {
            "max_stages": 1, "decide_one_in": 2, "sampled_traces": 1000, "counted_traces": 10**6,
            "probed_copies": 20.0,
        },
    },
    "windows": {
        "long": {"length": 5, "shortest_head": 500, "longest_head": 5},
        "many long": {"traces_per_head_event": 1},
    },
    "rewiring": {
        "long": {
            "head_share": 0.0, "rounds": 1, "patience": 0, "events": 500, "states": 1, "arcs": 1, "uses": 1,
            "lookahead": 1, "popularity": 50.0, "arc_cost": -100.0, "hopeless": 0.0,
        },
    },
    "way_back": {
        "mixture": {"certainty": 0.5, "fewest_uses": 50, "events": 500, "depth": 1, "least_share": 0.1},
    },
    "contexts": {
        "few states": {
            "max_depth": 1, "max_arcs": 10, "fewest_uses": 20, "least_gain": 1e9, "least_gain_per_event": 1.0,
            "least_effect": 5.0,
        },
    },
    "smoothing": {
        "few states": {
            "strengths": (1.0, 1e9), "discounts": (0.8,), "first_sweep_exponent": 0.9, "sweeps": 1,
            "pseudo_count": 2.0, "fitted_arcs": 1, "small_discount": 0.0, "em_rounds": 1, "em_floor": 1.0,
            "fitted_rows": 1, "size_ratio": 100.0, "pooled_rows": 100.0, "table_exponent": 0.9,
            "large_strength": 0.0,
        },
    },
    "directions": {"few states": {"symbols": 2, "prior_rows": 30.0, "scale": 2.0, "least_weight": 0.5}},
}  # fmt: skip
CASES = [
    (group, name, value, log)
    for group, logs in CHANGES.items()
    for log, changes in logs.items()
    for name, value in changes.items()
]


@cache
def learned(log, tuning):
    traces, options = LOGS[log]
    learner = StagedAdaCT(**options, tuning=tuning)
    corpus = Corpus.read(EmbeddedEngine().distribute([traces]), 0, learner.budget)
    return learner.learn(corpus, Past()).automaton.probs.tobytes()


def test_every_constant_has_a_case():
    """But those of the hidden model, which ends in the same graph by many ways."""
    groups = {group: values for group, values in Tuning()._asdict().items() if group != "hidden"}
    constants = {(group, name) for group, values in groups.items() for name in values._fields}
    assert {(group, name) for group, name, _, _ in CASES} == constants


@pytest.mark.parametrize(("group", "name", "value", "log"), CASES)
def test_a_changed_constant_changes_the_model(group, name, value, log):
    assert learned(log, changed(**{group: {name: value}})) != learned(log, Tuning())


def test_every_ablation_differs_from_the_default_and_from_the_others():
    assert len({Tuning(), *ABLATIONS.values()}) == 1 + len(ABLATIONS)


def test_a_changed_constant_needs_no_compiling():
    kernels = decisions._decide_round, rewiring._move_targets
    learned("long", Tuning())
    before = [len(kernel.signatures) for kernel in kernels]
    learned("long", changed(evidence={"prior_strength": 3.0}))
    learned("long", changed(rewiring={"lookahead": 3}))
    assert [len(kernel.signatures) for kernel in kernels] == before
