import os

import pytest

import pdfa_spark
from benchmarks.cut_cases import as_table, orders

# The tests in `kafka` need what `make kafka` fetches, and a Spark of their own.
collect_ignore = [] if os.environ.get("PDFA_KAFKA") else ["kafka"]


@pytest.fixture(scope="session")
def model():
    return pdfa_spark.learn(as_table(orders(0, 8)), complete=True)


@pytest.fixture
def folders(tmp_path):
    return {name: tmp_path / name for name in ("state", "checkpoint", "output")}
