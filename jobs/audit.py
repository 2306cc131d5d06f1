"""Audit one log, on Spark. It takes the options of `pdfa-spark audit`, and `--config FILE`.

spark-submit jobs/audit.py events.parquet -o audit.parquet
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("audit")
