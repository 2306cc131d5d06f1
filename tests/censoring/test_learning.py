import numpy as np
import pytest

import pdfa_spark
from benchmarks.cut_cases import DAY, DAY_ZERO, as_table, days, orders
from pdfa_spark.censoring.estimated import EstimatedProcess
from pdfa_spark.model.automaton import START
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.span import Span
from tests.storage.models import assert_same_automaton, assert_same_model

pytestmark = pytest.mark.slow_on_spark

SHIPPED = ["Packed", "Shipped", "Delivered"]
BY_CARD = ["Order placed", "Card entered", "Card charged", *SHIPPED]
ON_CREDIT = ["Order placed", "Credit checked", "Credit approved", *SHIPPED]


def assert_true_start_and_ends(model):
    assert model.predict([])["next"][0] == {
        "event": "Order placed",
        "probability": pytest.approx(1, abs=0.01),
    }
    assert model.predict(BY_CARD)["end_probability"] == pytest.approx(0.91, abs=0.02)
    for prefix in (ON_CREDIT, *(BY_CARD[:length] for length in range(1, 6))):
        assert model.predict(prefix)["end_probability"] < 0.002


def test_an_extract_teaches_no_false_start_and_no_false_end(month):
    assert_true_start_and_ends(month)
    whole = orders(-30, 60)
    firsts, lasts = whole.times[whole.offsets[:-1]], whole.times[whole.offsets[1:] - 1]
    began_earlier = np.sum((firsts < DAY_ZERO) & (lasts >= DAY_ZERO))
    still_open = np.sum(
        (firsts >= DAY_ZERO) & (firsts < DAY_ZERO + 30 * DAY) & (lasts >= DAY_ZERO + 30 * DAY)
    )
    assert month.summary["began_earlier"] == pytest.approx(began_earlier, rel=0.02)
    assert month.summary["open"] == pytest.approx(still_open, rel=0.1)  # a delivered order looks finished


def test_complete_takes_every_fragment_for_a_whole_case(events):
    model = pdfa_spark.learn(days(events, 0, 30), complete=True)
    assert model.automaton.row(START)[0].max() < 0.9
    assert model.summary["open"] == model.summary["began_earlier"] == 0


def test_an_export_of_finished_cases_is_learned_whole():
    finished = orders(0, 10)
    as_traces = finished.events().to_pylist()
    assert_same_automaton(
        pdfa_spark.learn(as_table(finished)).automaton, pdfa_spark.learn(as_traces).automaton
    )


def test_cases_that_all_start_at_one_time_are_whole():
    traces = [["a", "b", "a"]] * 60 + [["b", "a", "a", "b"]] * 40
    rows = [
        {"case": case, "event": event, "time": f"2024-01-01 00:00:0{step}"}
        for case, trace in enumerate(traces)
        for step, event in enumerate(trace)
    ]
    assert_same_automaton(pdfa_spark.learn(rows).automaton, pdfa_spark.learn(traces).automaton)


def test_updates_from_single_days_do_no_harm_and_count_no_day_twice(events, month, caplog):
    model, later = month, orders(0, 10, seed=5)
    for day in range(30, 36):
        model = pdfa_spark.learn(days(events, day, day + 1), from_model=model)
    assert_true_start_and_ends(model)
    assert model.evaluate(later)["bits_per_event"] <= 1.002 * month.evaluate(later)["bits_per_event"]
    assert "--state" in caplog.text
    assert pdfa_spark.learn(days(events, 35, 36), from_model=model).automaton is model.automaton


@pytest.mark.parametrize("partitions", [1, 3])
def test_both_engines_learn_the_same_from_an_extract(spark, events, partitions):
    extract = days(events, 0, 12)
    frame = spark.createDataFrame(extract.to_pandas()).repartition(partitions)
    assert_same_model(pdfa_spark.learn(frame, counts=True), pdfa_spark.learn(extract, counts=True))


def test_the_estimate_from_the_input_finds_the_true_chance_of_an_end():
    cases = orders(0, 30)
    stop, starts = DAY_ZERO + 30 * DAY, cases.offsets[:-1]
    seen = cases.stretches(
        np.arange(len(cases)), starts, starts + np.add.reduceat(cases.times < stop, starts)
    )
    process = EstimatedProcess.of(seen, Span(DAY_ZERO, stop))
    is_last = np.isin(np.arange(len(cases.codes)), cases.offsets[1:] - 1)
    for code in range(len(cases.names)):
        truth = is_last[cases.codes == code].mean()
        [kind] = process.last_kinds(Batch.from_lists([[cases.names[code].as_py()]]), np.zeros(1))
        assert process.forward.none[kind] == pytest.approx(truth, abs=0.02)


def test_the_open_cases_of_bpi_2012_are_about_those_with_no_outcome(shared):
    path, outcomes = shared / "data/process/bpic2012.xes.gz", {"A_ACTIVATED", "A_DECLINED", "A_CANCELLED"}
    undecided = sum(map(outcomes.isdisjoint, pdfa_spark.read_traces(path)["events"].to_pylist()))
    summary = pdfa_spark.learn(path).summary
    assert (summary["traces"], summary["began_earlier"]) == (13_087, 0)
    assert summary["open"] == pytest.approx(undecided, rel=0.1)
