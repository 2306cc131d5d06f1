from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

import pdfa_spark
from benchmarks import timing
from benchmarks.timing import DAY, found_at_event, stretched, timed_cases, with_waits
from benchmarks.verdicts import flagged
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.waits.detector import WaitDetector
from pdfa_spark.detectors.waits.time_lost import blamed_services
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import waits_of

CASES, FRESH = timed_cases(10_000, 0.4, 0), timed_cases(40_000, 0.4, 1)
SOME = FRESH.take(np.arange(1000))
MICROSECOND_DAY = DAY * 10**6


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn(CASES)


def orders(count, seed=0):
    """Each is paid after about a minute, and shipped after about an hour."""
    random, batch = np.random.default_rng(seed), Batch.from_lists([["open", "pay", "ship"]] * count)
    waits = np.tile([0, 60, 3600], count) * random.lognormal(0, 0.3, 3 * count)
    return with_waits(batch, 1.7e9 + random.uniform(0, 30 * DAY, count), waits)


def one_case(events, waits):
    return with_waits(Batch.from_lists([events.split()]), np.array([1.7e9]), np.array(waits, float))


def as_table(batch):
    cases = pa.array(np.repeat(np.arange(len(batch)), batch.lengths)).cast(pa.string())
    events = batch.names.take(batch.codes).cast(pa.string())
    return pa.table(
        {"case": cases, "event": events, "time": pa.array(batch.times, pa.timestamp("us", "UTC"))}
    )


def test_odd_waits_are_flagged_at_their_event(model):
    assert found_at_event(model, SOME, 20) >= 0.95
    assert found_at_event(model, SOME, 1 / 20) >= 0.9


@pytest.mark.parametrize("has_times", [True, False])
def test_false_alarms_keep_the_one_rate(model, has_times):
    rows = model.score(FRESH if has_times else replace(FRESH, times=None), false_alarm_rate=0.01)
    alarms = rows["anomaly"].to_numpy()
    assert 0.003 < alarms.mean() < 0.012
    assert alarms[FRESH.lengths >= np.quantile(FRESH.lengths, 0.98)].mean() < 0.03
    np.testing.assert_array_equal(alarms, rows["p_value"].to_numpy() <= 0.01)
    assert rows["deviation"].to_numpy()[alarms].min() > rows["deviation"].to_numpy()[~alarms].max()
    by_time = rows["flagged_by"].to_pylist().count("time") / len(rows)
    assert by_time == pytest.approx(has_times * 0.01 / 3, rel=0.4)


def test_the_evidence_never_falls_as_a_case_grows(model):
    faulty = stretched(SOME, 10, 0)[0]
    for case in np.argsort(faulty.lengths)[-5:]:
        rows, lengths = np.full(faulty.lengths[case], case), np.arange(faulty.lengths[case]) + 1
        prefixes = faulty.stretches(rows, faulty.offsets[rows], faulty.offsets[rows] + lengths)
        [bits] = model.part(WaitDetector).measure(Traces.of(model.automaton, prefixes, running=True))
        assert (np.diff(bits) >= 0).all() and bits[-1] > bits[0]


def test_rows_tell_the_wait_and_the_usual_one():
    model, late = pdfa_spark.learn(orders(500)), one_case("open pay ship", [0, 9000, 7.5])
    [case] = model.score(late).to_pylist()
    assert (case["flagged_by"], case["anomaly"]) == ("time", True)
    events = model.score(late, rows="events").to_pydict()
    assert events["reason"] == [None, "too slow", "too fast"]
    assert events["waited"] == [None, 9000, 7.5]
    assert events["usual_wait"] == [None, pytest.approx(60, rel=0.05), pytest.approx(3600, rel=0.05)]
    assert case["usual_wait"] == events["usual_wait"][case["position"] - 1]
    assert model.score(one_case("open pay", [0, 9000]))["flagged_by"].to_pylist() == ["order+time"]


def in_whole_days(batch):
    return replace(batch, times=batch.times // MICROSECOND_DAY * MICROSECOND_DAY)


def in_office_hours(batch):
    """The clock stops outside 9 to 17 o'clock, and for two days of each week."""
    days, rest = np.divmod(batch.times - batch.times.min(), MICROSECOND_DAY // 3)
    return replace(batch, times=(days + days // 5 * 2) * MICROSECOND_DAY + MICROSECOND_DAY * 3 // 8 + rest)


def with_ties(batch):
    waits = np.nan_to_num(waits_of(batch)) * (np.random.default_rng(0).random(len(batch.codes)) > 0.3)
    return with_waits(batch, timing.starts_of(batch), waits)


@pytest.mark.parametrize(
    ("clock", "in_training_too"),
    [
        (in_whole_days, True),
        (in_whole_days, False),
        (in_office_hours, True),
        (with_ties, True),
        (with_ties, False),
    ],
)
def test_coarse_clocks_and_closed_offices_raise_no_flood(model, clock, in_training_too):
    learned = pdfa_spark.learn(clock(CASES)) if in_training_too else model
    assert flagged(learned, clock(FRESH), 0.01).mean() < 0.013


def test_a_few_cases_give_waits_but_no_time_detector():
    model = pdfa_spark.learn(orders(10))
    assert not model.summary["judges_time"]
    assert not flagged(model, one_case("open pay ship", [0, 9000, 3600]))


def test_the_summary_ranks_the_steps_that_lost_time(run, tmp_path):
    late = [one_case("open pay ship", waits) for waits in ([0, 3660, 3600], [0, 3660, 3600], [0, 60, 90_000])]
    pq.write_table(as_table(Batch.concat([orders(5, 1), *late])), tmp_path / "new.parquet")
    pdfa_spark.learn(as_table(orders(500)), output=tmp_path / "model")
    summary = run("score", tmp_path / "model", tmp_path / "new.parquet", "--fail-on-anomaly").err
    assert "  1 day in 1 wait: pay -> ship\n  2 hours in 2 waits: open -> pay\n" in summary


def test_a_wait_for_a_reply_is_blamed_on_the_service_that_was_called():
    services = ["web", "web", "cart", "db", "web", "db", "web", "pay\\|v2"]
    spans = Batch.from_lists([[f"GET|{service}|x" for service in services]] * 2)
    blamed = ["web", "web", "cart", "db", "cart", "db", "db", "pay\\|v2"]
    assert blamed_services(spans, 1).to_pylist() == blamed * 2


def test_a_delayed_service_stands_out_among_real_spans_with_no_parents(shared):
    model = pdfa_spark.learn(shared / "data/spans/normal.csv.gz", event="service,operation")
    assert model.check(shared / "data/spans/30-1215.csv.gz").slow_services[0].service == "ts-basic-service"


def test_time_leaves_the_order_detector_its_power_on_a_real_log(shared):
    cases = timing.read_cases(shared / "data/process/receipt.parquet")
    _, false_alarms, backwards, shuffled, _ = np.mean(
        [timing.random_split(cases, seed) for seed in range(3)], axis=0
    )
    assert false_alarms < 0.01 and backwards > 0.95 and shuffled > 0.85


def test_spark_gives_the_same_verdicts_on_time(spark, model):
    table, columns = (
        as_table(stretched(SOME, 20, 0)[0]),
        ["case", "p_value", "reason", "position", "usual_wait"],
    )
    found = model.score(spark.createDataFrame(table).repartition(3)).select(columns)
    expected = spark.createDataFrame(model.score(table).select(columns))
    assert_df_equality(found, expected, ignore_row_order=True, ignore_nullable=True)
