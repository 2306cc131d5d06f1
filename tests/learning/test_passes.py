"""How often `learn` goes through a log, counted beside its own count."""

import numpy as np
import pyarrow as pa
import pytest

import pdfa_spark
from benchmarks.logs import event_rows
from pdfa_spark.engines.embedded import LocalDataset
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch

BUDGET = 40_000  # far below the distinct events, so the learner needs passes of its own


@pytest.fixture(scope="module")
def events():
    rows = event_rows(sample_batch(random_pdfa(12, 6, mean_length=10, seed=0), 30_000, 1))
    return rows.append_column("user", pa.array(np.arange(len(rows)) % 7))


@pytest.mark.parametrize("options", [{}, {"attributes": "user"}])
def test_a_first_timed_learn_makes_eight_passes_and_says_so(events, monkeypatch, options):
    traversals, traverse = [], LocalDataset._collect
    monkeypatch.setattr(
        LocalDataset, "_collect", lambda self: traversals.append(self.engine) or traverse(self)
    )
    model = pdfa_spark.learn(events, budget=BUDGET, **options)
    assert model.summary["judges_time"]
    assert model.summary["passes"] == len(traversals) == 8


@pytest.mark.spark
def test_spark_makes_as_many(events, spark):
    assert pdfa_spark.learn(events, budget=BUDGET, engine="spark").summary["passes"] == 8
