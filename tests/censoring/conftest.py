import pytest

import pdfa_spark
from benchmarks.cut_cases import as_table, days, orders


@pytest.fixture(scope="session")
def events():
    """A shop that has been open for long, with orders that take about four days."""
    return as_table(orders(-30, 60))


@pytest.fixture(scope="session")
def month(events):
    return pdfa_spark.learn(days(events, 0, 30))
