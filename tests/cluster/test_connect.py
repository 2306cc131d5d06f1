"""Spark Connect. The clients are processes of their own, since a process has one kind of session."""

import sys

import pyarrow.parquet as pq
import pytest

import pdfa_spark
from tests.cluster.logs import BUDGET
from tests.cluster.processes import (
    COMMAND,
    call,
    discard_output,
    environment,
    free_port,
    read_until,
    running,
    spark_program,
)
from tests.storage.models import assert_same_model

pytestmark = [pytest.mark.spark, pytest.mark.slow]

SERVERLESS = """
import sys
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
import pdfa_spark

def refuse(*arguments):
    raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported")

url, log, budget = sys.argv[1:]
events = SparkSession.builder.remote(url).getOrCreate().read.parquet(log)
type(events).cache = type(events).persist = refuse
model = pdfa_spark.learn(events, budget=int(budget))
model.save("model")
pq.write_table(model.score(events).toArrow(), "scores.parquet")
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port = free_port()
    settings = {
        "connect.grpc.binding.address": "127.0.0.1",
        "connect.grpc.binding.port": port,
        "ui.enabled": "false",
    }
    start = [
        spark_program("spark-submit"),
        "--master",
        "local[2]",
        *(f"--conf=spark.{k}={v}" for k, v in settings.items()),
    ]
    program = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with running(*start, *program, cwd=tmp_path_factory.mktemp("connect")) as process:
        read_until(process, "Spark Connect server started")
        discard_output(process)
        yield f"sc://127.0.0.1:{port}"


def test_the_command_learns_through_connect(server, undisturbed, tmp_path):
    call(*COMMAND, "learn", undisturbed.log, "-o", tmp_path, "--budget", BUDGET, "--master", server)
    assert_same_model(pdfa_spark.load(tmp_path), undisturbed.model)


@pytest.mark.parametrize("work", ["", "work"], ids=["recomputing", "work folder"])
def test_a_service_that_refuses_to_cache(server, undisturbed, tmp_path, work):
    client = sys.executable, "-c", SERVERLESS, server, undisturbed.log, BUDGET
    done = call(*client, cwd=tmp_path, env=environment(PDFA_SPARK_WORK_DIR=work))
    assert ("refuses to cache" in done.stderr) == (not work)
    assert_same_model(pdfa_spark.load(tmp_path / "model"), undisturbed.model)
    scores = pq.read_table(tmp_path / "scores.parquet").sort_by("case")  # of a DataFrame, which names no file
    assert scores.drop_columns("file").to_pydict() == undisturbed.scores.drop_columns("file").to_pydict()
    assert not list(tmp_path.glob("work/*"))
