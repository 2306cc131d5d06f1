import pytest

import pdfa_spark
from tests.spans.shop import SHOP


@pytest.fixture(scope="session")
def model():
    return pdfa_spark.learn(SHOP.spans(600, seed=1))
