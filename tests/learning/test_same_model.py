"""The model depends on the traces alone: not on the engine, the partitions or their order."""

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.shuffle import PART_EVENTS
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train
from tests.storage.models import assert_same_automaton

# Two sources together are not deterministic, so that ties and near ties decide much of the graph.
TRACES = Batch.concat([sample_batch(random_pdfa(8, 6, seed=seed), 3000) for seed in (1, 2)])


@pytest.mark.parametrize("budget", [2_000_000, 20_000])
@pytest.mark.parametrize("partitions", [1, 3, 16])
def test_shuffled_traces_in_any_partitions(engine, partitions, budget):
    expected = pdfa_spark.learn(TRACES, budget=budget)
    assert expected.info()["passes"] >= 9 or budget > 20_000
    shuffled = np.array_split(np.random.default_rng(partitions).permutation(len(TRACES)), partitions)
    with open_engine(engine) as chosen:
        traces = chosen.distribute([TRACES.take(rows) for rows in shuffled])
        # The size only sets into how many parts equal traces are merged.
        log = Log(chosen, traces, (min(partitions, 4) - 1) * PART_EVENTS)
        model = train(log, Pipeline(StagedAdaCT(budget)))
    assert_same_automaton(model.automaton, expected.automaton)
    assert model.parts.tables["held_out"].equals(expected.parts.tables["held_out"])
    assert model.summary["passes"] == expected.summary["passes"] - 1  # `learn` first profiles its input
