"""Score traces on Spark. It takes the options of `pdfa-spark score`, and `--config FILE`.

spark-submit jobs/score.py model events.parquet -o scores.parquet
conf/submit conf/local.conf jobs/score.py --config conf/score.json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("score")
