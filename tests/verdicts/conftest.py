import pytest

import pdfa_spark
from tests.verdicts.orders import orders


@pytest.fixture(scope="session")
def model():
    return pdfa_spark.learn(orders(6000, seed=1), attributes="user")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"
