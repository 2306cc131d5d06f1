"""The settings in `conf/` add to those of the cluster."""

import json

import pytest

from tests.cluster.processes import ROOT, call, environment

PRINT_SETTINGS = """
import json
from pyspark import SparkConf, SparkContext

SparkContext._ensure_initialized()
print(json.dumps(dict(SparkConf().getAll())))
"""


@pytest.mark.spark
def test_the_clusters_own_settings_stay(tmp_path):
    (tmp_path / "spark-defaults.conf").write_text(
        "spark.driver.extraClassPath /emr/*\nspark.driver.memory 1g\n"
    )
    edited = f"{(ROOT / 'conf/local.conf').read_text()}\nspark.one=a b\nspark.two   -Dc=d e"
    (tmp_path / "job.conf").write_bytes(edited.replace("\n", "\r\n").encode())
    (tmp_path / "job.py").write_text(PRINT_SETTINGS)
    command = [ROOT / "conf/submit", "job.conf", "--conf", "spark.driver.host=localhost", "job.py"]
    output = call(*command, cwd=tmp_path, env=environment(SPARK_CONF_DIR=str(tmp_path))).stdout
    expected = {
        "spark.driver.extraClassPath": "/emr/*",
        "spark.master": "local[*]",
        "spark.driver.memory": "4g",
        "spark.driver.host": "localhost",
        "spark.one": "a b",
        "spark.two": "-Dc=d e",
    }
    assert json.loads(output[output.index("{") :].splitlines()[0]).items() >= expected.items()
