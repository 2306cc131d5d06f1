"""Messages in frames, messages of spans, and large ones."""

import json

import pyarrow as pa
import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.incremental.streams import message_lines
from pdfa_spark.incremental.streams.messages import open_messages
from pdfa_spark.inputs.options import Options
from tests.streaming.logs import as_json, framed, otlp_message
from tests.streaming.test_micro_batches import EVENTS, Topic


def topics(model, tmp_path, count, **options):
    folders = [
        {name: tmp_path / f"{name}{at}" for name in ("state", "checkpoint", "output")} for at in range(count)
    ]
    return [Topic(model, each, **options) for each in folders]


def test_confluents_frame_changes_nothing(model, tmp_path):
    plain, mixed = topics(model, tmp_path, 2)
    schemas = [None, 1, 10, 32, 123, 200, 2**31 - 1]  # some are white space, a brace or no UTF-8
    messages = [framed(as_json(event), schemas[at % 7]) for at, event in enumerate(EVENTS[:300])]
    assert mixed.send(messages)[0] == plain.send(EVENTS[:300])[0] != []


@pytest.mark.parametrize(
    ("message", "reason"),
    [(b"\0\0\0\0\7\x06a-1\x0cPacked", "Avro or Protobuf in it"), (b"\n\xb1\2\n", "is not text")],
)
def test_a_topic_in_another_encoding_gets_no_plain_advice_to_skip_it(model, folders, message, reason):
    with pytest.raises(InputError, match=f"{reason}.*would discard them all.*into columns"):
        Topic(model, folders).send([message] * 3)


def test_otlp_messages_are_scored_as_their_file_is(folders, tmp_path):
    (tmp_path / "history.json").write_text("\n".join(map(otlp_message, range(300))))
    model = pdfa_spark.learn(tmp_path / "history.json", complete=True)
    messages = [
        otlp_message(300),
        otlp_message(301, ("GET /cart", "drop table", "charge")),
        otlp_message(302),
    ]
    (tmp_path / "new.json").write_text("\n".join(messages))
    whole = model.score(tmp_path / "new.json").to_pylist()

    topic = Topic(model, folders, keep=["attributes.user"])
    assert topic.send([json.dumps({"resourceMetrics": []}), "{}"])[0] == []
    rows, summary = topic.send(messages)
    verdicts = [
        {row["case"]: (row["length"], row["anomaly"], row["event"]) for row in each} for each in (rows, whole)
    ]
    assert verdicts[0] == verdicts[1] and summary["events"] == 9
    assert [(row["line"], row["reason"]) for row in rows if row["anomaly"]] == [(3, "new event")]
    assert [each.event for each in summary.new_events] == ["shop|drop table"]
    with pytest.raises(InputError, match="message 5 of partition 0 of orders is not a record of OTLP"):
        topic.send(["{"])


def test_large_messages_are_parsed_in_pieces_and_only_for_their_columns(model, tmp_path, monkeypatch):
    at_once, in_pieces = topics(model, tmp_path, 2)
    large = [as_json(event | {"note": "x" * 1000}) for event in EVENTS[:600]]
    expected = at_once.send(large[:400], large[400:])[0]
    monkeypatch.setattr(message_lines, "PIECE_BYTES", 50_000)
    assert in_pieces.send(large[:400], large[400:])[0] == expected != []

    messages = pa.table({"value": pa.array(large, pa.binary()), message_lines.SENDER: ["one"] * 600})
    source = open_messages(messages, Options(), model.reading, [])
    assert max(block().nbytes for block in source.blocks) < 55_000
    blocks = source.read(EmbeddedEngine(), ["case", "event", "time"], []).rows.gather()
    assert [number for rows in blocks for number in rows.numbers] == list(range(1, 601))
    assert sum(rows.nbytes for rows in blocks) < messages.nbytes / 10
