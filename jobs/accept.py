"""Accept causes of alarms in a model that only Spark's settings can reach. It takes the options of
`pdfa-spark accept`, and `--config FILE`.

spark-submit jobs/accept.py model skipped-pack-1a2b3c4d
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("accept")
