"""The example for Airflow, on stand-ins for the few classes that it imports."""

import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from tests.verdicts.orders import days, orders, refund, skip

EXAMPLE = Path(__file__).parents[2] / "examples/airflow_dag.py"


class Retried(Exception):
    """AirflowException"""


class Final(Retried):
    """AirflowFailException"""


@pytest.fixture
def tasks(tmp_path, monkeypatch, run):
    """The names of the example, which lives in `tmp_path`. The context of a task is a day in January."""

    class SparkSubmitOperator(SimpleNamespace):
        def __rshift__(self, other):
            return other

        def execute(self, day):
            arguments = [
                each.replace("{{ ds }}", f"2026-01-{day:02}").replace(
                    "{{ macros.ds_add(ds, 1) }}", f"2026-01-{day + 1:02}"
                )
                for each in self.application_args
            ]
            if code := run(Path(self.application).stem, *arguments).code:
                raise Retried(f"Cannot execute: spark-submit. Error code is: {code}.")

    modules = {
        "providers.apache.spark.operators.spark_submit": {"SparkSubmitOperator": SparkSubmitOperator},
        "sdk": {"DAG": lambda *name, **settings: nullcontext(), "Context": int},
        "sdk.exceptions": {"AirflowException": Retried, "AirflowFailException": Final},
        "timetables.interval": {"CronDataIntervalTimetable": lambda *cron, **zone: None},
    }
    for name, contents in modules.items():
        monkeypatch.setitem(sys.modules, f"airflow.{name}", SimpleNamespace(**contents))
    (tmp_path / "environment").symlink_to(sys.prefix)
    source = EXAMPLE.read_text().replace("/opt/pdfa-spark", str(tmp_path))
    exec(source.replace("s3a://example-bucket", str(tmp_path)), names := {})
    return SimpleNamespace(**names)


def test_an_abnormal_night_fails_with_its_causes(tasks, tmp_path, run):
    with pytest.raises(Retried, match="Error code is: 2"):  # it has no model yet
        tasks.score.execute(1)

    model = pdfa_spark.learn(orders(2000, seed=1))
    model.save(tasks.MODEL)
    events = pa.concat_tables([orders(400, 2, skip), orders(400, 3, refund, every=7)])
    (folder := tmp_path / "events/day=2026-01-02").mkdir(parents=True)
    pq.write_table(days(events, 0, 2), folder / "0.parquet")
    causes = model.check(folder, now="2026-01-03").causes
    with pytest.raises(Final, match="The night is abnormal") as failure:
        tasks.score.execute(2)
    lines = [f"{each.text}: {each.cases} cases (id {each.id})" for each in causes]
    assert str(failure.value).splitlines()[1:] == lines[:5] and len(lines) > 1

    run("accept", tasks.MODEL, *(each.id for each in causes))
    tasks.score.execute(2)
