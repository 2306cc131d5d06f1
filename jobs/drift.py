"""Test new traces for change on Spark. It takes the options of `pdfa-spark diff`, and `--config FILE`.

spark-submit jobs/drift.py model today.parquet --fail-on-change -o drift.json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("diff")
