import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch


@pytest.fixture(scope="session")
def source():
    return random_pdfa(20, 10, seed=3)


@pytest.fixture(scope="session")
def learned(source):
    return pdfa_spark.learn(sample_batch(source, 10_000, seed=1))


@pytest.fixture(scope="session")
def orders():
    """An order is paid, or now and then cancelled."""
    paid, cancelled = ["open", "pay", "pack", "ship"], ["open", "cancel"]
    return pdfa_spark.learn([paid] * 1500 + [cancelled] * 500)


@pytest.fixture(scope="session")
def orders_path(orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("orders") / "model"
    orders.save(path)
    return path


@pytest.fixture(scope="session")
def shuffled_jobs():
    """Jobs whose tasks send and acknowledge in any order, as often as each other."""

    def jobs(count, seed):
        random = np.random.default_rng(seed)
        tasks = random.integers(4, 9, count)
        return [
            ["start", *random.permutation(["send", "ack"] * n + ["poll"] * 6).tolist(), "done"] for n in tasks
        ]

    return jobs


@pytest.fixture(scope="session")
def counting(shuffled_jobs):
    return pdfa_spark.learn(shuffled_jobs(4000, 0), counts=True)
