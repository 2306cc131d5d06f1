"""Explain an outcome, on Spark. It takes the options of `pdfa-spark explain`, and `--config FILE`.

spark-submit jobs/explain.py events.parquet --reaches Reject --json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("explain")
