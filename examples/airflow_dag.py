"""Each night: score yesterday's events, and then learn from the cases that ended. See docs/guide/nightly.md.

Either task can run again: a repeated night gives the same result, and is not counted twice.
"""

import json
import subprocess
from datetime import datetime, timedelta, timezone

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from airflow.timetables.interval import CronDataIntervalTimetable

HOME = "/opt/pdfa-spark"  # holds jobs/, and the environment both as a folder and packed
LAKE = "s3a://example-bucket"
MODEL = LAKE + "/models/orders"
EVENTS = LAKE + "/events/day={{ ds }}"
SCORES = LAKE + "/scores/{{ ds }}.parquet"
MIDNIGHT = "{{ macros.ds_add(ds, 1) }}"  # so that time also passes on a day with no events
# These add to the cluster's spark-defaults.conf, which `properties_file` would switch off.
SETTINGS = {
    "spark.pyspark.python": "./environment/bin/python",
    "spark.pyspark.driver.python": f"{HOME}/environment/bin/python",
    "spark.executor.cores": "4",
    "spark.executor.memory": "4g",
    "spark.executor.memoryOverhead": "5g",
    "spark.driver.memory": "2g",
}


def last_verdict(state: str) -> str:
    """Word the last run of a state, with its largest causes that are not accepted."""
    command = [f"{HOME}/environment/bin/pdfa-spark", "info", state, "--json"]
    run = json.loads(subprocess.check_output(command))["runs"][-1]
    lines = [
        "The night is {verdict}: {alarms:,} new alarms, where chance gives {expected_alarms:,.1f}.".format(
            **run
        )
    ]
    lines += ["{text}: {cases:,} cases (id {id})".format(**c) for c in run["causes"] if not c["accepted"]]
    return "\n".join(lines)


class Job(SparkSubmitOperator):
    """A job that fails at once, and with the causes, if its gate does. Any other failure is tried again."""

    def execute(self, context: Context) -> None:
        try:
            super().execute(context)
        except AirflowException as error:
            if "Error code is: 3." not in str(error):
                raise
            raise AirflowFailException(last_verdict(f"{LAKE}/state/score")) from None


def job(name: str, *arguments: str) -> Job:
    return Job(
        task_id=name,
        name=f"pdfa-spark-{name}",
        application=f"{HOME}/jobs/{name}.py",
        application_args=[*arguments, "--state", f"{LAKE}/state/{name}", "--now", MIDNIGHT, "--allow-empty"],
        conn_id="spark_default",  # its host is the master: yarn, or spark://HOST:PORT
        deploy_mode="client",  # in cluster mode, the job's exit code is lost
        conf=SETTINGS,
        archives=f"{HOME}/environment.tar.gz#environment",
    )


with DAG(
    "pdfa_spark_daily",
    # With this timetable, `ds` is the day that has just ended.
    schedule=CronDataIntervalTimetable("0 2 * * *", timezone="UTC"),
    start_date=datetime(2026, 1, 1, tzinfo=timezone.utc),  # the day after the first model's last
    # Every night is taken, in order. One that failed holds back the next.
    catchup=True,
    max_active_runs=1,
    default_args={"depends_on_past": True, "retries": 1, "retry_delay": timedelta(minutes=5)},
) as dag:
    score = job("score", MODEL, EVENTS, "-o", SCORES, "--fail-on-excess")
    learn = job("learn", EVENTS, "--from", MODEL, "-o", MODEL)
    score >> learn
