"""Learn a model on Spark. It takes the options of `pdfa-spark learn`, and `--config FILE`.

spark-submit jobs/learn.py events.parquet -o model
conf/submit conf/local.conf jobs/learn.py --config conf/learn.json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("learn")
