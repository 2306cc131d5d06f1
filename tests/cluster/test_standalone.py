"""A master and two workers, whose executors have nothing but the environment that `--archives` ships."""

import json
import shutil
import sys
import time
import venv
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from tests.cluster.logs import BUDGET
from tests.cluster.processes import (
    ROOT,
    call,
    environment,
    free_port,
    read_until,
    running,
)
from tests.storage.models import assert_same_model

pytestmark = [pytest.mark.spark, pytest.mark.slow]

PROBE = """
import json, sys
from pdfa_spark.engines.choice import open_engine

def look(_):
    from pdfa_spark.traces import batch
    return {"file": batch.__file__, "path": sys.path, "cache": batch._copy_runs.stats.cache_path}

with open_engine() as engine:
    print("seen", json.dumps(engine.distribute([0]).map(look).gather()[0]))
"""


def pack_environment(folder):
    """Pack it as the docs say."""
    home, archive = folder / "environment", folder / "environment.tar.gz"
    venv.create(home, symlinks=True, with_pip=True)
    [packages] = home.glob("lib/*/site-packages")
    call(home / "bin/python", "-m", "pip", "install", ROOT, "pandas")
    for module in (packages / "pdfa_spark").rglob("__init__.py"):  # as a file, it stops even root
        shutil.rmtree(module.with_name("__pycache__"), ignore_errors=True)
        module.with_name("__pycache__").touch()
    call(Path(sys.executable).with_name("venv-pack"), "-p", home, "-o", archive, "--compress-level", 1)
    shutil.rmtree(home)


class Cluster:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        self.master = read_until(process, "spark://").split()[-1]

    def submission(self, *arguments):
        small = ["--executor-cores", 1, "--executor-memory", "1g", "--conf", "spark.ui.enabled=false"]
        both = ["--conf", "spark.cores.max=2", "--conf", "spark.scheduler.minRegisteredResourcesRatio=1"]
        settings = [ROOT / "conf/cluster.conf", "--master", self.master, *small, *both]
        return [ROOT / "conf/submit", *settings, *arguments]

    def executors(self):
        family = psutil.Process(self.process.pid).children(recursive=True)
        return [child for child in family if "--executor-id" in (child.as_dict(["cmdline"])["cmdline"] or [])]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pack_environment(folder := tmp_path_factory.mktemp("cluster"))
    homeless = environment(HOME="/dev/null", XDG_CACHE_HOME="/dev/null", NUMBA_CACHE_DIR="", PYTHONPATH="")
    with running(ROOT / "examples/standalone_cluster.sh", folder, free_port(), env=homeless) as process:
        yield Cluster(folder, process)


def test_executors_killed_in_mid_pass_change_nothing(cluster, undisturbed, tmp_path):
    job = cluster.submission(ROOT / "jobs/learn.py", undisturbed.log, "-o", tmp_path, "--budget", BUDGET)
    with running(*job, cwd=cluster.folder) as driver:
        read_until(driver, "Stage 2")
        executors = cluster.executors()
        family = [child for executor in executors for child in executor.children(recursive=True)]
        pythons = [child for child in family if child.status() != psutil.STATUS_ZOMBIE]
        for python in pythons:  # frozen first, so that a task is under way however short the pass
            python.suspend()
        time.sleep(4)
        for victim in executors + pythons:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        rest = driver.stdout.read()
        assert driver.wait() == 0, rest
    assert "ExecutorLostFailure" in rest
    assert_same_model(pdfa_spark.load(tmp_path), undisturbed.model)


def test_executors_write_the_scores(cluster, undisturbed, tmp_path):
    undisturbed.model.save(tmp_path / "model")
    job = ROOT / "jobs/score.py", tmp_path / "model", undisturbed.log, "-o", tmp_path / "scores.parquet"
    call(*cluster.submission(*job), cwd=cluster.folder)
    assert pq.read_table(tmp_path / "scores.parquet").sort_by("case") == undisturbed.scores


def test_executors_see_no_checkout_and_keep_no_kernels(cluster, tmp_path):
    (tmp_path / "probe.py").write_text(PROBE)
    said = call(*cluster.submission(tmp_path / "probe.py"), cwd=cluster.folder).stdout
    seen = json.loads(said.split("seen ")[1].splitlines()[0])
    assert seen["file"].startswith(str(cluster.folder / "worker"))
    assert str(ROOT) not in seen["path"]
    assert seen["cache"] is None
