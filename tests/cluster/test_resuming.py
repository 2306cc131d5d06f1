"""A driver that is killed between stages, and run again."""

import sys

import pytest

import pdfa_spark
from pdfa_spark.storage.store import save_model
from tests.cluster.logs import BUDGET, write_log
from tests.cluster.processes import COMMAND, call
from tests.storage.models import assert_same_model, model_number

DOOMED = """
import os, signal
from pdfa_spark.cli.main import main
from pdfa_spark.core.progress import logger

logger.addFilter(lambda record: record.msg != "Stage 2" or os.kill(os.getpid(), signal.SIGKILL))
main()
"""


def killed(*arguments):
    return call(sys.executable, "-c", DOOMED, *arguments, code=-9)


@pytest.mark.parametrize(
    "engine_options",
    [[], pytest.param(["--master", "local[2]"], marks=[pytest.mark.slow, pytest.mark.spark])],
)
def test_a_rerun_resumes_and_gives_the_same_model(undisturbed, tmp_path, engine_options):
    save_model(model_number(1), tmp_path)
    learn = "learn", undisturbed.log, "-o", tmp_path, "--budget", BUDGET, *engine_options
    assert "Stage 1\n" in killed(*learn).stderr
    assert_same_model(pdfa_spark.load(tmp_path), model_number(1))
    rerun = call(*COMMAND, *learn).stderr
    assert "Stage 1\n" not in rerun
    assert "Stage 2\n" in rerun
    assert_same_model(pdfa_spark.load(tmp_path), undisturbed.model)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("seed", "budget"), [(1, BUDGET), (0, 2 * BUDGET)], ids=["input", "settings"])
def test_a_rerun_after_a_change_starts_afresh(tmp_path, run, seed, budget):
    learn = "learn", write_log(tmp_path / "log"), "-o", tmp_path / "model", "--budget"
    killed(*learn, BUDGET)
    if seed:
        write_log(tmp_path / "log", seed=seed)
    assert "Stage 1\n" in run(*learn, budget).err
    assert_same_model(pdfa_spark.load(tmp_path / "model"), pdfa_spark.learn(tmp_path / "log", budget=budget))
