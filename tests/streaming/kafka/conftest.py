"""A broker, and a Spark that has its connector."""

import os
from pathlib import Path

import pytest

from tests.streaming.kafka.broker import running_broker

FETCHED = Path(os.environ["PDFA_KAFKA"])


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(FETCHED.glob("broker/*.jar"), tmp_path_factory.mktemp("broker")) as address:
        yield address


@pytest.fixture(scope="session")
def connector():
    return ",".join(map(str, FETCHED.glob("connector/*.jar")))


@pytest.fixture(scope="session")
def spark(broker, connector):
    from pyspark.sql import SparkSession

    settings = {
        "spark.jars": connector,
        "spark.driver.maxResultSize": "48m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
