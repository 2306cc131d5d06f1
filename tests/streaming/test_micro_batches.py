"""Single micro-batches, given as Spark would give them from Kafka."""

import logging
import shutil
import time
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.incremental.streams.collecting import Collected
from pdfa_spark.incremental.streams.message_lines import NUMBER, SENDER
from pdfa_spark.incremental.streams.position import MicroBatch, time_reached
from pdfa_spark.incremental.streams.scorer import Scorer, verdict_line
from pdfa_spark.inputs.options import Options
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.training.calibrating import judge_for
from tests.streaming.logs import STALLED, as_json, faulty_events, later, session_lines, written

EVENTS = faulty_events()


class Topic:
    def __init__(self, model, folders, lateness=0.0, keep=(), **options):
        self.offsets, self.number, self.output = Counter(), 0, folders["output"]
        how = {"output_format": "parquet", "sink": None, "timeout": None, "lateness": lateness}
        judge = judge_for(model, None, False)
        self.scorer = Scorer(
            model, judge, Layout(), Options(**options), list(keep), is_on_spark=False, **how, **folders
        )

    def send(self, *partitions, seconds=0, query="query"):
        """Run the next micro-batch on the messages of each partition; returns its rows and its summary."""
        rows = []
        for partition, messages in enumerate(partitions):
            for message in messages:
                value = as_json(message) if isinstance(message, dict) else message
                sender = f"partition {partition} of orders"
                rows.append({"value": value, SENDER: sender, NUMBER: self.offsets[partition]})
                self.offsets[partition] += 1
        table = pa.Table.from_pylist(
            rows[::-1], pa.schema({"value": "binary", SENDER: "utf8", NUMBER: "int64"})
        )
        summary = self.scorer.run(
            MicroBatch(self.number, query), Collected(table, seconds), EmbeddedEngine(), None
        )
        self.number += 1
        return written(self.output).get(f"batch-{self.number - 1:010}-{query}.parquet", []), summary


def test_a_partition_that_runs_ahead_makes_no_case_of_another_overdue(model, folders):
    ahead = [event for event in EVENTS if event["case"][-1] in "02468"]
    behind = [event for event in EVENTS if event["case"][-1] in "13579"]
    rows, summary = Topic(model, folders).send(ahead, behind[:500])
    assert summary["state"]["now"] == f"{behind[499]['time']:%Y-%m-%dT%H:%M:%S}Z"
    assert not [row for row in rows if row["reason"] in ("overdue", "stopped early")]


def test_messages_that_are_no_events_tell_how_far_a_partition_is(model, folders):
    topic, ping = Topic(model, folders, where="event <> 'ping'"), EVENTS[9] | {"event": "ping"}
    assert topic.send(EVENTS[:3000], [ping])[1]["state"]["now"] == f"{ping['time']:%Y-%m-%dT%H:%M:%S}Z"
    rows, _ = topic.send([later(ping, 20 * 86_400)])
    assert set(STALLED) <= {row["case"] for row in rows if row["new_alarm"]}


def test_the_verdict_tells_of_a_standstill(model, folders):
    topic = Topic(model, folders)
    assert "standstill" not in verdict_line(0, topic.send(EVENTS[:2000])[1], 1.0)
    assert "held cases at a standstill" in verdict_line(1, topic.send(seconds=43_200)[1], 1.0)


def test_only_cases_that_changed_get_a_row(model, folders):
    topic = Topic(model, folders, keep=["shop"])
    topic.send([event | {"shop": "north"} for event in EVENTS[:2000]])
    rows, summary = topic.send(EVENTS[2000:2001])
    assert summary["state"]["held"] > 500 and len(rows) < 5
    assert (EVENTS[2000]["case"], "partition 0 of orders") in [(row["case"], row["file"]) for row in rows]
    assert topic.send()[0] == []
    rows, _ = topic.send(seconds=20 * 86_400)
    assert set(STALLED) <= {row["case"] for row in rows if row["new_alarm"] and row["shop"] == "north"}


def test_visits_run_across_micro_batches(model, folders):
    topic = Topic(model, folders, gap="1h")
    pauses = [0, 60, 7200]
    rows = [topic.send([later(EVENTS[0], pause, case="a1")])[0][-1] for pause in pauses]
    assert [(row["case"], row["length"]) for row in rows] == [("a1#1", 1), ("a1#1", 2), ("a1#2", 1)]


def test_an_empty_first_micro_batch_does_no_harm(model, folders):
    topic = Topic(model, folders, where="event <> 'ping'")
    assert topic.send(seconds=5)[0] == topic.send([None, b" "])[0] == []
    assert topic.send([later(EVENTS[0], 0, event="ping")])[0] == []
    assert len(topic.send(EVENTS[:1])[0]) == 1


def test_the_time_is_held_back_by_lateness_and_not_moved_by_a_stray(model, folders):
    topic = Topic(model, folders, lateness=3600)
    now = topic.send(EVENTS[:300])[1]["state"]["now"]
    assert now == f"{later(EVENTS[299], -3600)['time']:%Y-%m-%dT%H:%M:%S}Z"
    rows, summary = topic.send([later(EVENTS[0], 75 * 365 * 86_400, case="stray")])
    assert summary["state"]["now"] == now and [row["case"] for row in rows] == ["stray"]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"{", "is not a JSON record"),
        (b"\xff\xfe", "is not text"),
        (b'{"case": "a", "event": "Packed"}', "has no readable time"),
        (b'{"case": "a", "event": "Packed", "time": 7}', "has no readable time"),
        (b'{"user": "a", "event": "Packed", "time": "2024-01-01"}', "has no case"),
    ],
)
def test_a_lone_bad_message_stops_the_stream_or_is_reported(model, folders, caplog, message, reason):
    with pytest.raises(InputError, match=f"message 0 of partition 0 of orders {reason}.*--skip-bad-rows"):
        Topic(model, folders).send([message])
    topic = Topic(model, folders, skip_bad_rows=True)
    with caplog.at_level(logging.WARNING):
        assert topic.send([message])[0] == []
    assert f"Skipped 1 bad message: message 0 of partition 0 of orders {reason}" in caplog.text
    assert [row["line"] for row in topic.send([message, EVENTS[0]])[0]] == [2]


@pytest.mark.parametrize(
    ("number", "query", "reason"),
    [
        (0, "other", "another checkpoint"),
        (0, "query", "gone on from there"),
        (3, "query", "only those up to 1"),
    ],
)
def test_a_micro_batch_that_does_not_follow_the_state_is_refused(model, folders, number, query, reason):
    topic = Topic(model, folders)
    topic.send(EVENTS[:1])
    topic.send()
    topic.number = number
    with pytest.raises(InputError, match=reason):
        topic.send(EVENTS[1:2], query=query)
    shutil.rmtree(folders["state"])
    topic.number = 2
    with pytest.raises(InputError, match="has taken none"):
        topic.send()


def test_a_stream_takes_over_from_nightly_runs(model, folders):
    model.score(EVENTS[:2000], state=folders["state"])
    case = EVENTS[2000]["case"]
    rows, _ = Topic(model, folders).send(EVENTS[2000:2001])
    lengths = {row["case"]: row["length"] for row in rows}
    assert lengths[case] == sum(event["case"] == case for event in EVENTS[:2001]) > 1


def test_raw_lines_get_the_templates_of_the_model(folders, tmp_path):
    (tmp_path / "app.log").write_text("\n".join(line for n in range(400) for line in session_lines(n)))
    model = pdfa_spark.learn(tmp_path / "app.log", case=r"session (s\d+)", complete=True)
    good, bad = session_lines(400), session_lines(401)[::2]
    topic = Topic(model, folders)
    topic.send([f"{good[0]}\n  at a.b(C.java:1)", bad[0]])
    assert topic.send(["\tat a.b(C.java:2)"])[0] == []
    rows, _ = topic.send([*good[1:], bad[1]])

    (tmp_path / "new.log").write_text("\n".join([*good, *bad]))
    whole = model.score(tmp_path / "new.log", complete=True).to_pylist()
    assert [(row["length"], row["log_prob"], row["new_events"]) for row in rows] == [
        (row["length"], row["log_prob"], 0) for row in whole
    ]
    assert not rows[0]["anomaly"] and rows[1]["anomaly"] and rows[1]["event"] == "session <*> was closed"


def test_an_event_of_next_week_does_not_move_the_time():
    now, week = int(time.time() * 1e6), 7 * 86_400 * 10**6
    assert time_reached([np.array([now, now + week])], now) == now
