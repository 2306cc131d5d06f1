"""Find when a process changed, on Spark. It takes the options of `pdfa-spark changes`, and `--config FILE`.

spark-submit jobs/changes.py events.parquet -o changes.json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("changes")
