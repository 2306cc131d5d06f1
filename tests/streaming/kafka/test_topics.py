"""Topics as they really are: with transactions, frames, large messages, and partitions out of step."""

import json
from contextlib import contextmanager

import pytest
from pyspark.sql import functions as F

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.spark.engine import SparkEngine
from pdfa_spark.incremental.streams.sources import open_stream
from tests.state.helpers import held_events, manifest_of
from tests.streaming.logs import as_json, faulty_events, framed, otlp_message, written

EVENTS = faulty_events()


@pytest.fixture
def topic(tmp_path):
    return tmp_path.name


@pytest.fixture
def produce(spark, broker, topic):
    def write(messages):
        """Write a DataFrame, or pairs of a partition and a value."""
        if isinstance(messages, list):
            messages = spark.createDataFrame(messages, "partition int, value binary").coalesce(1)
        messages.write.format("kafka").option("kafka.bootstrap.servers", broker).option("topic", topic).save()

    return write


@pytest.fixture
def bare(spark, broker, topic):
    """The source as a user opens it in Python."""
    settings = {"kafka.bootstrap.servers": broker, "subscribe": topic, "startingOffsets": "earliest"}
    return spark.readStream.format("kafka").options(**settings).load()


def score(model, stream, folders, **options):
    """Score what has arrived. Returns all rows so far."""
    model.score_stream(stream, available_now=True, **folders, **options).awaitTermination()
    return [row for rows in written(folders["output"]).values() for row in rows]


def parsed(stream, *kept):
    record = F.from_json(F.col("value").cast("string"), "case string, event string, time string")
    return stream.select(record.alias("record"), *kept).select("record.*", *kept)


@contextmanager
def transactional_producer(spark, broker, topic):
    """Gives Kafka's own producer, and a function that begins a transaction with some events."""
    kafka = spark._jvm.org.apache.kafka
    settings = {"bootstrap.servers": broker, "transactional.id": topic}
    text = kafka.common.serialization.StringSerializer()
    producer = kafka.clients.producer.KafkaProducer(settings, text, text)

    def begin(events):
        producer.beginTransaction()
        for event in events:
            producer.send(kafka.clients.producer.ProducerRecord(topic, event["case"], as_json(event)))
        producer.flush()

    try:
        producer.initTransactions()
        yield producer, begin
    finally:
        producer.close()


@pytest.mark.parametrize("by_job", [True, False])
def test_only_committed_transactions_are_scored(spark, broker, topic, bare, model, folders, by_job):
    def held():
        stream = open_stream(spark, f"kafka://{broker}/{topic}", None, {}) if by_job else parsed(bare)
        score(model, stream, folders)
        return json.loads(manifest_of(folders["state"]).read_text())["current"]["rows"]

    with transactional_producer(spark, broker, topic) as (producer, begin):
        for events, end in [
            (EVENTS[:40], producer.abortTransaction),  # and then sent again
            (EVENTS[:40], producer.commitTransaction),
            (
                [event | {"case": f"aborted {event['case']}"} for event in EVENTS[:40]],
                producer.abortTransaction,
            ),
        ]:
            begin(events)
            end()
        begin(EVENTS[40:60])
        assert held() == 40
        producer.commitTransaction()
        begin([])  # waits until the commit has reached the partitions
        producer.abortTransaction()
        assert held() == 60
    assert {case for case, _ in held_events(folders["state"])} == {event["case"] for event in EVENTS[:60]}


def test_the_options_of_the_source_come_before_the_defaults(spark, broker, topic, model, folders):
    with transactional_producer(spark, broker, topic) as (producer, begin):
        begin(EVENTS[:2])
        producer.abortTransaction()
    own = {"kafka.isolation.level": "read_uncommitted"}
    rows = score(model, open_stream(spark, f"kafka://{broker}/{topic}", None, own), folders)
    assert {row["case"] for row in rows} == {event["case"] for event in EVENTS[:2]}


SHAPES = {
    "columns": parsed,
    "text": lambda stream: stream.selectExpr("CAST(value AS STRING) AS value"),
    "shuffled": lambda stream: parsed(stream, "topic", "partition", "offset").repartition(3),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_slowest_partition_sets_the_clock(bare, produce, model, folders, shape):
    ahead = [event for event in EVENTS if event["case"][-1] in "02468"]
    behind = [event for event in EVENTS if event["case"][-1] in "13579"][:500]
    produce(
        [(side, as_json(event).encode()) for side, events in enumerate([ahead, behind]) for event in events]
    )
    rows = score(model, SHAPES[shape](bare), folders)
    assert len(rows) > 500 and not [row for row in rows if row["reason"] in ("overdue", "stopped early")]
    now = json.loads(manifest_of(folders["state"]).read_text())["current"]["now"]
    assert now == max(
        round(time.timestamp() * 1e6) for case, time in held_events(folders["state"]) if case[-1] in "13579"
    )


@pytest.mark.parametrize("mix", [lambda rows: rows.dropDuplicates(), lambda rows: rows.coalesce(1)])
def test_a_stream_that_has_lost_its_partitions_is_refused(bare, model, folders, mix):
    with pytest.raises(InputError, match="Keep the columns topic, partition and offset"):
        score(model, mix(parsed(bare)), folders)


def test_framed_spans_are_read(bare, produce, folders, tmp_path):
    (tmp_path / "history.json").write_text("\n".join(map(otlp_message, range(300))))
    model = pdfa_spark.learn(tmp_path / "history.json", complete=True)
    faulty = framed(otlp_message(301, ("GET /cart", "charge")), 200)
    later = otlp_message(400).encode()  # by when the others wait for no more spans
    produce([(0, otlp_message(300).encode()), (0, faulty), (0, later)])
    rows = score(model, bare, folders)
    assert sorted((row["line"], row["length"], row["anomaly"]) for row in rows) == [
        (0, 3, False),
        (1, 2, True),
        (2, 3, False),
    ]


@pytest.mark.parametrize("has_shared_folder", [True, False])
def test_a_backlog_beyond_the_drivers_result_limit(
    spark, bare, produce, model, folders, monkeypatch, has_shared_folder
):
    """This Spark's limit is 48 MiB, and the messages have 62."""
    if not has_shared_folder:  # as on a cluster
        monkeypatch.setattr(SparkEngine, "shared_folder", lambda engine: None)
    fields = {
        "case": F.col("id"),
        "note": F.lit("x" * 1000),
        "event": F.lit(EVENTS[0]["event"]),
        "time": F.lit("2024-01-01 10:00:00"),
    }
    record = F.to_json(F.struct(*(column.alias(name) for name, column in fields.items())))
    produce(spark.range(60_000).select(record.alias("value")))
    rows = score(model, bare, folders)
    assert len(written(folders["output"])) == 1
    assert sorted(int(row["case"]) for row in rows) == list(range(60_000))
