"""Describe a model that only Spark's settings can reach. It takes the options of `pdfa-spark analyze`, and
`--config FILE`.

spark-submit jobs/analyze.py model --between submit pay --json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("analyze")
