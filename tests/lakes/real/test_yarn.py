"""Jobs on YARN, with HDFS as the default file system."""

import sysconfig
import tarfile
import venv

import pytest

import pdfa_spark
from pdfa_spark.core import files
from tests.cluster.processes import ROOT, call, environment
from tests.lakes.checks import EVENTS, TRACES, as_csv
from tests.lakes.real.servers import SPARK_JARS, start_yarn, write_site_file
from tests.storage.models import assert_same_model

CLIENT_MODE = ("--deploy-mode", "client", "--conf", "spark.pyspark.driver.python=python")


def pack_environment(folder):
    """An environment that borrows this Python's libraries, for speed."""
    venv.create(home := folder / "packed", symlinks=True)
    [packages] = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(f"{sysconfig.get_path('purelib')}\n{ROOT}")
    with tarfile.open(folder / "environment.tar.gz", "w:gz") as packed:
        packed.add(home, ".")


@pytest.fixture(scope="module")
def submit(hadoop_jvm, hdfs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("yarn")
    write_site_file(folder / "core-site.xml", {"fs.defaultFS": hdfs})
    write_site_file(folder / "yarn-site.xml", start_yarn(hadoop_jvm, hdfs))
    pack_environment(folder)
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    settings = {
        "spark.yarn.jars": f"local:{SPARK_JARS}/*",
        "spark.executor.instances": 1,
        "spark.executor.cores": 1,
        "spark.executor.memory": "1g",
        "spark.executor.memoryOverhead": "1g",
        "spark.ui.enabled": "false",
    }
    for name, value in variables.items():
        settings |= {f"spark.yarn.appMasterEnv.{name}": value, f"spark.executorEnv.{name}": value}
    command = [ROOT / "conf/submit", ROOT / "conf/yarn.conf"]
    command += ["--archives", "environment.tar.gz#environment"]
    command += [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]

    def submit_job(mode, job, *arguments, code=0):
        options = {"env": environment(HADOOP_CONF_DIR=str(folder)), "cwd": folder, "code": code}
        return call(
            *command, *(CLIENT_MODE if mode == "client" else ()), ROOT / "jobs" / job, *arguments, **options
        )

    return submit_job


def test_paths_with_no_host_are_on_hdfs_in_both_modes(submit, hdfs, spark):
    files.write_atomically(f"{hdfs}/yarn/events.csv", as_csv(EVENTS))
    submit("cluster", "learn.py", "/yarn/events.csv", "-o", "hdfs:/yarn/model")
    expected = pdfa_spark.learn(f"{hdfs}/yarn/events.csv", engine="embedded")
    assert_same_model(pdfa_spark.load(f"{hdfs}/yarn/model"), expected)

    submit("client", "score.py", "/yarn/model", "hdfs:///yarn/events.csv", "-o", "/yarn/scores.parquet")
    assert {row["case"] for row in spark.read.parquet(f"{hdfs}/yarn/scores.parquet").collect()} == set(TRACES)


def test_cluster_mode_turns_every_failure_into_exit_code_1(submit):
    assert "status 2" in submit("cluster", "learn.py", "/missing.csv", "-o", "/model", code=1).stderr
