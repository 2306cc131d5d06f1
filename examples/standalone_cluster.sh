#!/usr/bin/env bash
# A Spark standalone cluster on 127.0.0.1, from pyspark's own programs: a master and two workers.
# Usage: examples/standalone_cluster.sh WORK_FOLDER [PORT]. It runs until it is interrupted.
set -euo pipefail

mkdir -p "${1:?Name a folder for logs and work files.}"
cd "$1"
port=${2:-7077}
SPARK_HOME=${SPARK_HOME:-$(python -c 'import pyspark; print(pyspark.__path__[0])')}
export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_DAEMON_MEMORY=256m
export SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false

start() {
    local log=$1 class=$2
    shift 2
    "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$class" --host 127.0.0.1 --webui-port 0 "$@" >"$log" 2>&1 &
}

await() {
    for _ in $(seq 600); do
        grep -qs "$2" "$1" && return
        sleep 0.2
    done
    cat "$1" >&2
    exit 1
}

trap 'kill $(jobs -p); wait' EXIT
start master.log master.Master --port "$port"
await master.log "I have been elected leader"
for worker in 1 2; do
    start "worker$worker.log" worker.Worker --cores 1 --memory 2g --work-dir "$PWD/worker$worker" "spark://127.0.0.1:$port"
done
await worker1.log "Successfully registered"
await worker2.log "Successfully registered"
echo "spark://127.0.0.1:$port"
wait
