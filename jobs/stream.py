"""Score a stream of events on Spark. It takes the options of `pdfa-spark stream`, and `--config FILE`.

spark-submit jobs/stream.py model kafka://broker:9092/orders --state state --checkpoint checkpoint -o scores
conf/submit conf/local.conf jobs/stream.py --config conf/stream.json
"""

from pdfa_spark.cli.job import run_job

if __name__ == "__main__":
    run_job("stream")
