"""What the page is told of a judged log."""

import base64
import json
import zlib

import numpy as np
import pytest

from pdfa_spark.detectors.judge import Judge
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.inputs.read import open_log
from pdfa_spark.report import causes, digest, new_steps, run
from pdfa_spark.report.durations import Binned, Durations
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.tuning import Tuning
from pdfa_spark.report.views import Views
from pdfa_spark.scoring.summary import Summary
from pdfa_spark.storage.manifest import to_json


def digest_of(model, traces, engine="embedded", parts=1, named=True):
    with open_log(traces) as log:
        (batch,) = log.traces.gather()
    pieces = [batch.take(rows) for rows in np.array_split(np.arange(len(batch)), parts)]
    views = Views.of(TrainingLog.of(model))
    with open_engine(engine) as chosen:
        judged = run.JudgedRun.judging(views, chosen.distribute(pieces), Judge(model), is_dated=True)
        return run.pack_run(
            model, views, judged, judged.log.summary() if named else Summary(causes=[], slow_services=[])
        )


def column(packed):
    data = zlib.decompress(base64.b64decode(packed["data"]))
    return json.loads(data) if packed["type"] == "json" else np.frombuffer(data, packed["type"]).tolist()


def test_the_digest_is_the_same_on_each_engine_however_the_data_is_split(shop, faulty_orders, engine):
    assert to_json(digest_of(shop, faulty_orders, engine, parts=4)) == to_json(digest_of(shop, faulty_orders))


def test_a_spark_frame_gives_the_same_page_as_a_list(shop, faulty_orders, spark, tmp_path):
    traces = faulty_orders.events().to_pylist()
    frame = spark.createDataFrame(
        [(str(at + 1), trace) for at, trace in enumerate(traces)], "case string, events array<string>"
    )
    shop.report(tmp_path / "spark.html", frame, case="case", trace="events")
    shop.report(tmp_path / "list.html", traces)
    assert (tmp_path / "spark.html").read_bytes() == (tmp_path / "list.html").read_bytes()


def test_endless_causes_are_bounded_and_the_largest_kept(shop, monkeypatch):
    monkeypatch.setattr(causes, "TUNING", Tuning(max_cause_places=5))
    found = digest_of(shop, [[name] for at in range(100) for name in ("common", f"rare {at}")], parts=4)
    events, counts = column(found["causePlaces"]["cause"]), column(found["causePlaces"]["count"])
    assert (len(counts), events[0], counts[0], found["hasAllPlaces"]) == (5, "new event common", 100, False)


def test_new_steps_are_all_counted_or_none_is(shop, monkeypatch):
    traces = [["Order placed", f"rare {at % 6}"] for at in range(12)]
    assert column(digest_of(shop, traces, parts=4)["newSteps"]["events"]["count"]) == [2] * 6
    monkeypatch.setattr(new_steps, "TUNING", Tuning(max_new_steps=5))
    assert column(digest_of(shop, traces, parts=4)["newSteps"]["events"]["count"]) == []


def test_past_the_limit_the_worst_cases_are_held(shop, faulty_orders, monkeypatch):
    monkeypatch.setattr(digest, "TUNING", Tuning(max_flagged=7, near_misses=0))
    monkeypatch.setattr(run, "TUNING", Tuning(max_examples=0))
    held = digest_of(shop, faulty_orders, parts=3, named=False)["cases"]
    assert (
        sorted(column(held["deviation"])) == sorted(shop.score(faulty_orders)["deviation"].to_pylist())[-7:]
    )


def test_percentiles_of_durations_are_close():
    random = np.random.default_rng(0)
    places, seconds = random.integers(0, 3, 3000), random.lognormal(5, 2, 3000)
    seconds[places == 1] = 3600
    halves = [
        Durations.of(places[half], Binned.of(seconds[half])) for half in (slice(1000), slice(1000, None))
    ]
    found = halves[0].plus(halves[1]).by_place(4)
    for name, share in {"low": 0.1, "median": 0.5, "high": 0.9}.items():
        expected = [np.quantile(seconds[places == place], share) for place in range(3)]
        assert found[name][:3] == pytest.approx(expected, rel=0.04)
    assert found["median"][1] == 3600 and np.isnan(found["median"][3])
    assert found["total"][:3] == pytest.approx(np.bincount(places, seconds))


def test_the_median_of_an_even_count_lies_between_the_middle_two():
    found = Durations.of(np.array([0, 0, 1]), Binned.of(np.array([60.0, 6000, 5]))).by_place(2)
    assert found["median"].tolist() == [3030, 5] and found["number"].tolist() == [2, 1]
