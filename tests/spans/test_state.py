"""Spans that come in several runs, children first."""

import json

import numpy as np
import pyarrow.compute as pc
import pytest

import pdfa_spark
from benchmarks.call_graphs import Fault
from tests.spans.shop import SHOP, named
from tests.streaming.test_micro_batches import Topic


def deliveries(spans, count):
    """Cut the spans by when they are sent: as they end, but those of `stock` three seconds late."""
    ends = np.asarray(spans["start_time"].cast("int64")) + np.asarray(spans["duration_us"])
    sent = ends + 3_000_000 * np.asarray(pc.equal(spans["service"], "stock"))
    return [spans.take(rows) for rows in np.array_split(np.argsort(sent), count)]


def run_all(model, parts, state):
    summaries = [model.check(part, state=state) for part in parts[:-1]]
    return [*summaries, model.check(parts[-1], state=state, complete=True)]


def test_normal_spans_raise_the_alarms_of_one_whole_run(model, tmp_path):
    spans = SHOP.spans(300, 5, skew=1)
    summaries = run_all(model, deliveries(spans, 6), tmp_path / "state")
    assert sum(each.anomalies for each in summaries) == model.check(spans).anomalies
    assert not any(each.slow_services or each.state["standstill"] for each in summaries)
    assert 0 < summaries[-2].state["held"] < 150 and summaries[-1].state["held"] == 0


@pytest.mark.parametrize(("kind", "service"), [("database", "orders"), ("own work", "cart")])
def test_lost_time_counts_once_over_all_runs(model, tmp_path, kind, service):
    spans = SHOP.spans(300, 2, Fault(kind, service, 30_000), skew=1, per_second=3)
    summaries = run_all(model, deliveries(spans, 5), tmp_path / "state")
    suspects = [each for summary in summaries for each in summary.slow_services]
    assert {each.service for each in suspects} == {service}
    assert sum(each.seconds for each in suspects) == pytest.approx(300 * 30, rel=1e-3)
    assert sum(each.anomalies for each in summaries) == 300


def test_a_slow_child_is_flagged_before_its_root_arrives(model, tmp_path):
    spans = SHOP.spans(50, 2, Fault("database", "orders", 30_000))
    summary = model.check(spans.filter(pc.field("service") != "web"), state=tmp_path / "state")
    assert summary.anomalies == summary.state["held"] == 50 and named(summary) == [("orders", "own work")]


def test_a_model_learned_in_several_runs_knows_whole_trees(tmp_path):
    model = None
    for part in deliveries(SHOP.spans(600, 1, per_second=2), 3):
        model = pdfa_spark.learn(part, from_model=model, state=tmp_path / "state")
    assert 570 <= model.summary["traces"] <= 600
    assert model.check(SHOP.spans(300, 5)).verdict == "normal"
    assert named(model.check(SHOP.spans(100, 3, Fault("links in", "pay")))) == [("pay", "link")]


def test_a_stream_of_messages_raises_each_alarm_once(model, tmp_path):
    topic = Topic(model, {name: tmp_path / name for name in ("state", "checkpoint", "output")})
    spans = SHOP.spans(60, 2, Fault("links in", "pay", 2000, share=0.5), skew=1, per_second=2)
    results = [
        topic.send([json.dumps(row, default=str) for row in part.to_pylist()])
        for part in deliveries(spans, 4)
    ]
    results.append(topic.send(seconds=60))
    alarms = [row["case"] for rows, _ in results for row in rows if row["new_alarm"]]
    assert sorted(alarms) == sorted(model.score(spans, only_anomalies=True)["case"].to_pylist())
    assert {each.service for _, summary in results for each in summary["slow_services"]} == {"pay"}
    assert results[-1][1]["state"]["held"] == 0
