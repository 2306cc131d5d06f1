"""A log with faults to stream, and the comparison with `score` on all of it."""

import json
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
from chispa import assert_df_equality
from pyspark.sql import Window
from pyspark.sql import functions as F

from benchmarks.cut_cases import as_table, days, orders

STALLED, SKIPPED = ["1-3", "1-4"], ["1-5", "1-6"]
# A case gets no further row when its silence turns from the one reason into the other.
VERDICT = [
    "case",
    "length",
    "anomaly",
    "replace(reason, 'stopped early', 'overdue') AS reason",
    "start",
    "end",
]


def faulty_events():
    """Sixteen days of orders, in order of time. Two stall at once, and two skip their second step."""
    seen, records = {}, []
    for record in days(as_table(orders(0, 2, seed=1)), 0, 16).to_pylist():
        case = record["case"]
        seen[case] = step = seen.get(case, 0) + 1
        if not (case in STALLED and step > 1 or case in SKIPPED and step == 2):
            records.append(record)
    return records


def session_lines(number):
    """Three lines of a raw log. The last two have the same time."""
    stamp = f"2024-03-01 {number // 60:02}:{number % 60:02}"
    steps = [(1, f"opened from 10.0.0.{number % 250}"), (2, f"sent {1000 + number} bytes"), (2, "closed")]
    return [f"{stamp}:{second:02} INFO session s{number} was {text}" for second, text in steps]


def as_json(record):
    return json.dumps(record | {"time": record["time"].isoformat()})


def framed(text, schema):
    """As Confluent's serialisers send it, or bare with no `schema`."""
    return (b"" if schema is None else b"\0" + schema.to_bytes(4, "big")) + text.encode()


def otlp_message(number, names=("GET /cart", "read cart", "charge")):
    """One trace, as the collector's Kafka exporter sends it with `encoding: otlp_json`."""
    start = (1_700_000_000 + number) * 10**9
    spans = [
        {
            "traceId": f"{number + 1:032x}",
            "spanId": f"{step + 1:016x}",
            "parentSpanId": f"{1:016x}" if step else "",
            "name": name,
            "startTimeUnixNano": str(start + step * 10**7),
            "endTimeUnixNano": str(start + (step * 10 + 5 if step else 50) * 10**6),
        }
        for step, name in enumerate(names)
    ]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans[::-1]}]}]})


def later(record, seconds, **changes):
    return record | {"time": record["time"] + timedelta(seconds=seconds)} | changes


def written(output):
    """The rows of each file of the output, by its name."""
    return {file.name: pq.read_table(file).to_pylist() for file in sorted(output.glob("*.parquet"))}


def assert_as_whole_log(spark, model, records, output, now):
    """The last row of each case is that of `score` on the whole log, and each alarm was new just once."""
    whole = output.with_name("whole.parquet")
    pq.write_table(model.score(pa.Table.from_pylist(records), now=now), whole)
    streamed = spark.read.parquet(str(output))
    latest_first = Window.partitionBy("case").orderBy(F.desc("batch"))
    ranked = streamed.withColumn("batch", F.input_file_name()).withColumn("rank", F.rank().over(latest_first))
    expected = spark.read.parquet(str(whole)).selectExpr(VERDICT)
    assert_df_equality(ranked.where("rank = 1").selectExpr(VERDICT), expected, ignore_row_order=True)
    alarms = [row["case"] for rows in written(output).values() for row in rows if row["new_alarm"]]
    assert len(alarms) == len(set(alarms))
    assert {*STALLED, *SKIPPED} <= set(alarms) and len(alarms) < 12
