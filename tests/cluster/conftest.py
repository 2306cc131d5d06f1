from types import SimpleNamespace

import pytest

import pdfa_spark
from tests.cluster.logs import BUDGET, write_log


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """A log, with the model and the scores that the embedded engine gives when nothing goes wrong."""
    log = write_log(tmp_path_factory.mktemp("log"))
    model = pdfa_spark.learn(log, budget=BUDGET, engine="embedded")
    return SimpleNamespace(log=log, model=model, scores=model.score(log, engine="embedded").sort_by("case"))
