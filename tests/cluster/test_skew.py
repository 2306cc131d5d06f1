"""Lopsided logs, on Spark with the JVM's default heap of 1 GiB."""

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import bits_per_event
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from tests.cluster.logs import TARGET, write_events

ENDLESS = random_pdfa(12, mean_length=1e12, seed=3)  # TARGET, less its ends


@pytest.mark.slow
def test_one_case_of_five_million_events(spark, tmp_path):
    giant = sample_batch(ENDLESS, 1, max_length=5_000_000)
    model = pdfa_spark.learn(write_events(giant, tmp_path / "alone"), engine="spark")
    unseen = sample_batch(ENDLESS, 1, seed=1, max_length=100_000)
    assert bits_per_event(model.automaton, unseen) < 1.02 * bits_per_event(ENDLESS, unseen)

    log = write_events(Batch.concat([giant, sample_batch(TARGET, 5000)]), tmp_path / "among others")
    model = pdfa_spark.learn(log, engine="spark")
    assert model.summary["events"] == pq.read_table(log).num_rows - 5_000_000  # there it is a runaway case
    assert pc.max(model.score(log, engine="spark")["length"]).as_py() == 5_000_000


@pytest.mark.parametrize("traces", [100_000, pytest.param(2_000_000, marks=pytest.mark.slow)])
def test_one_trace_that_is_99_percent_of_the_log(spark, tmp_path, traces):
    varied = sample_batch(TARGET, traces // 100)
    rows = np.append(np.arange(len(varied)), np.full(traces - len(varied), np.argmax(varied.lengths == 5)))
    log = write_events(varied.take(rows), tmp_path)
    model = pdfa_spark.learn(log, engine="spark")
    assert model.summary["events"] == pq.read_table(log).num_rows
    assert np.exp(model.log_prob(varied.take(rows[-1:]).events().to_pylist()[0])) == pytest.approx(
        0.99, abs=0.005
    )
