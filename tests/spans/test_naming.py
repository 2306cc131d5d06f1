"""Judging trees of spans, and naming the service at fault."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.call_graphs import Call, Fault
from benchmarks.spans import with_repeats, without_some_parents
from pdfa_spark.detectors.spans.views import call_map, count_calls, waterfall
from pdfa_spark.questions.audit import write_audit
from pdfa_spark.traces import batch as batches
from tests.spans.shop import SHOP, named
from tests.spans.test_trees import read

HUNG = SHOP.spans(300, 2, Fault("database", "orders", 30_000), skew=1)


def test_a_hung_database_call_is_named_with_the_time_that_it_lost(model):
    summary = model.check(HUNG)
    assert summary.verdict == "abnormal" and summary.reasons == {"too slow": 300}
    assert named(summary) == [("orders", "own work")]
    assert [cause.text for cause in summary.causes] == ["slow orders|SELECT"]
    suspect = summary.slow_services[0]
    assert suspect.seconds == pytest.approx(300 * 30, rel=1e-3) and suspect.event == "orders|SELECT"
    slowest = HUNG.filter(pc.field("operation") == "SELECT").sort_by([("duration_us", "descending")])
    assert suspect.examples == slowest["trace_id"][:5].to_pylist()


@pytest.mark.parametrize(
    ("kind", "service", "fault"),
    [
        ("own work", "web", "own work"),
        ("own work", "cart", "own work"),
        ("stalls", "ads", "own work"),
        ("links in", "stock", "link"),
        ("links in", "pay", "link"),
        ("all links", "orders", "link"),
        ("all links", "web", "link"),
        ("errors", "stock", "errors"),
        ("no answer", "cart", "errors"),
        ("no answer", "pay", "errors"),
        ("early return", "orders", "calls"),
    ],
)
def test_a_planted_fault_names_its_service_and_no_other(model, kind, service, fault):
    share = 1.0 if kind == "stalls" else 0.5  # only a fifth of the requests that it strikes stall
    spans = SHOP.spans(150, 3, Fault(kind, service, 40, share), skew=1)
    assert named(model.check(spans)) == [(service, fault)]


def test_one_slow_link_is_named_as_such(model, run, tmp_path):
    model.save(tmp_path / "model")
    pq.write_table(SHOP.spans(100, 3, Fault("links in", "pay", 300)), tmp_path / "new.parquet")
    text = run("score", tmp_path / "model", tmp_path / "new.parquet").err
    assert "  pay: 30 seconds lost, on the link from orders to pay  (as in trace 3-" in text
    assert "100  slow link from orders to pay" in text


def test_two_faults_are_ranked_by_what_they_cost(model):
    runs = (
        SHOP.spans(100, 3, Fault("own work", "cart", 100)),
        SHOP.spans(100, 4, Fault("links in", "pay", 300)),
    )
    assert named(model.check(pa.concat_tables(runs))) == [("pay", "link"), ("cart", "own work")]


def test_an_error_is_blamed_on_the_span_where_it_began(model):
    rows = model.score(SHOP.spans(20, 3, Fault("errors", "pay")))
    assert set(zip(*rows.select(["reason", "event"]).to_pydict().values(), strict=True)) <= {
        ("failed", "pay|GET /pay/<*>"),
        ("too slow", "pay|GET /pay/<*>"),
    }


def test_a_service_whose_calls_time_out_is_named_without_its_spans(model):
    spans = SHOP.spans(100, 3, Fault("own work", "pay", 30_000))
    assert named(model.check(spans.filter(pc.field("service") != "pay"))) == [("pay", "link")]


@pytest.mark.parametrize("has_clients", [True, False])
def test_skew_repeats_and_lost_parents_raise_no_alarm(model, has_clients):
    system = replace(SHOP, has_clients=has_clients)
    model = model if has_clients else pdfa_spark.learn(system.spans(600, seed=1))
    fresh = system.spans(400, 5)

    def flagged(spans):
        summary, rows = model.check(spans), model.score(spans, only_anomalies=True)
        assert summary.verdict == "normal" and summary.slow_services == []
        assert summary.anomalies <= 2 * summary.expected_alarms
        return set(rows["case"].to_pylist())

    by_chance = flagged(fresh)
    assert flagged(with_repeats(fresh)) == by_chance
    assert flagged(without_some_parents(fresh)) <= by_chance
    assert flagged(fresh.filter(fresh["parent_span_id"].is_valid())) <= by_chance
    for skew in 1, 200:  # the same seed gives the same requests
        assert len(flagged(system.spans(400, 5, skew=skew)) - by_chance) <= (not has_clients)


def test_calls_in_another_order_are_flagged(model):
    web = SHOP.services["web"]
    swapped = replace(SHOP, services=SHOP.services | {"web": replace(web, stages=web.stages[::-1])})
    assert model.check(swapped.spans(50, 3)).anomalies >= 45


def test_a_small_delay_in_every_request_is_not_called_normal(model):
    summary = model.check(SHOP.spans(150, 3, Fault("own work", "pay", 9)))
    assert summary.verdict != "normal" and named(summary) == [("pay", "own work")]


def test_a_delay_in_a_service_that_is_seldom_called_is_named():
    web = SHOP.services["web"]
    seldom = replace(web, stages=((Call("cart"), Call("ads", 0.03)), *web.stages[1:]))
    system = replace(SHOP, services=SHOP.services | {"web": seldom})
    summary = pdfa_spark.learn(system.spans(150, 1)).check(
        system.spans(300, 2, Fault("links in", "ads", 500))
    )
    assert not summary.excess_alarms and named(summary) == [("ads", "link")] and summary.verdict == "abnormal"


def test_a_storm_of_errors_fails_the_gate_though_single_errors_are_usual(run, tmp_path):
    system = replace(SHOP, error_share=0.005)
    pdfa_spark.learn(system.spans(600, 1), output=tmp_path / "model")
    for share, fails in (0.0, False), (0.3, True):
        pq.write_table(system.spans(200, 2, Fault("errors", "stock", share=share)), tmp_path / "new.parquet")
        result = run("score", tmp_path / "model", tmp_path / "new.parquet", "--fail-on-excess")
        assert bool(result.code) == ("abnormal: the spans of stock are far worse" in result.err) == fails


def test_a_model_of_too_few_traces_does_not_call_a_hang_normal():
    summary = pdfa_spark.learn(SHOP.spans(10, seed=1)).check(HUNG)
    assert summary.verdict == "unsure" and "under 20 traces of spans" in summary.doubts[0]


def test_an_accepted_cause_names_no_service(model):
    own = model
    for fault in Fault("own work", "cart", 500), Fault("errors", "pay"):
        spans = SHOP.spans(60, 3, fault)
        own = own.accept(own.check(spans).causes[0].id)
        summary = own.check(spans)
        assert summary.accepted_anomalies >= 55 and summary.verdict == "normal" and not summary.slow_services


def test_an_audit_names_the_service_of_its_slow_traces(tmp_path):
    spans = SHOP.spans(400, 3, Fault("links in", "pay", 2000, share=0.02))
    slow = spans.filter((pc.field("duration_us") > 2e6) & pc.field("parent_span_id").is_null())
    summary = write_audit(spans, tmp_path / "rows.parquet")
    assert named(summary) == [("pay", "link")]
    assert summary.slow_services[0].seconds == pytest.approx(2 * len(slow), rel=0.01)


def test_an_update_learns_the_new_usual_times(model):
    slower = Fault("own work", "cart", 100)
    updated = pdfa_spark.learn(SHOP.spans(300, 7, slower), from_model=model, decay=0.01)
    assert named(model.check(SHOP.spans(100, 8, slower))) and not named(
        updated.check(SHOP.spans(100, 8, slower))
    )


def test_the_sums_do_not_depend_on_the_batches(model, monkeypatch):
    whole = model.check(HUNG).slow_services
    monkeypatch.setattr(batches.Batch.pieces, "__defaults__", (500,))
    assert model.check(HUNG).slow_services == whole


def test_spark_gives_the_same_model_and_summary(model, spark, tmp_path):
    normal = SHOP.spans(600, seed=1)
    for number in range(2):
        pq.write_table(normal.take(np.arange(number, len(normal), 2)), tmp_path / f"{number}.parquet")
    on_spark = pdfa_spark.learn(tmp_path, engine="spark")
    assert on_spark.check(spark.createDataFrame(HUNG.to_pandas()).repartition(3)) == model.check(HUNG)


def test_the_views_show_the_calls_and_where_a_trace_lost_its_time(model):
    batch = read(HUNG)
    links = {(link.caller, link.callee): link.calls for link in call_map(count_calls(batch)).links}
    assert links["web", "orders"] == links["orders", "pay"] == 300 and len(links) == 6
    slowest = max(rows := waterfall(model, batch, 0), key=lambda row: row.bits)
    assert (slowest.service, slowest.operation, slowest.depth) == ("orders", "SELECT", 3)
    assert (slowest.own_time, slowest.usual_own_time) == pytest.approx((30, 0.002), rel=0.1)
    assert all(0 <= row.start <= row.start + row.duration <= rows[0].duration for row in rows)


@pytest.mark.parametrize(
    ("file", "service"), [("22-0427", "cartservice"), ("23-1504", "productcatalogservice")]
)
def test_real_faults_are_named(shared, file, service):
    folder = shared / "data/span_trees/boutique"
    summary = pdfa_spark.learn(folder / "normal.csv.gz").check(folder / f"{file}.csv.gz")
    assert [each.service for each in summary.slow_services][0] == service
