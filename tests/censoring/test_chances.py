"""The two chances, against the truth of generated logs."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import DAY, DAY_ZERO, as_table, days, orders
from benchmarks.time_left import excerpt
from benchmarks.timing import timed_cases
from pdfa_spark import InputError
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.survey import survey
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, start_times


def assert_calibrated(chances, truths):
    for low, high in (0, 0.05), (0.05, 0.5), (0.5, 0.95), (0.95, 1.01):
        own = (chances >= low) & (chances < high)
        assert truths[own].sum() == pytest.approx(chances[own].sum(), rel=0.25, abs=15)


@pytest.mark.parametrize("by_model", [False, True])
def test_the_chances_are_calibrated_where_any_event_may_begin_or_end_a_case(by_model):
    whole = timed_cases(30_000, 1, 1, days=10)
    start, stop = (np.quantile(whole.times, share) for share in (0.4, 0.7))
    inside = np.add.reduceat((whole.times >= start) & (whole.times < stop), whole.offsets[:-1]) > 0
    model = pdfa_spark.learn(timed_cases(10_000, 1, 0), complete=True)
    fragments = excerpt(whole, start, stop)
    edges = survey(fragments, ModelledProcess(model.automaton, model.part(Waits)) if by_model else None).edges
    assert_calibrated(edges.starts(fragments).chances, start_times(whole)[inside] < start)
    assert_calibrated(edges.ends(fragments).chances.cut, end_times(whole)[inside] >= stop)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("days_of_starts", [0.01, 0.5, 10])
def test_whole_cases_are_never_cut_however_they_overlap(seed, days_of_starts):
    assert not survey(timed_cases(2000, 1, seed, days=days_of_starts), None).is_cut


@pytest.mark.parametrize("first, stop", [(30, 31), (30, 37), (10, 50)])
@pytest.mark.parametrize("kind", ["Order placed", "Packed"])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_twentieth_of_stray_rows_changes_no_other_verdict(events, month, first, stop, kind, side):
    rows, random = days(events, first, stop), np.random.default_rng(0)
    count, length = len(rows) // 20, stop - first
    moments = (first if side < 0 else stop) + side * random.uniform(0, length, count)
    strays = {"case": [f"stray {n}" for n in range(count)], "event": [kind] * count}
    strays = pa.table(strays | {"time": (DAY_ZERO + moments * DAY).astype(np.int64)}).cast(rows.schema)
    plain, found = (
        month.score(each).sort_by("case")["anomaly"].to_pylist()
        for each in (rows, pa.concat_tables([rows, strays]))
    )
    assert found[: len(plain)] == plain


def test_one_stray_row_fools_neither_learn_audit_nor_diff(events, month):
    week = days(events, 30, 40)
    for stray in days(events, 20, 21)[:1], days(events, 50, 51)[:1]:
        rows = pa.concat_tables([week, stray])
        assert pdfa_spark.learn(rows, from_model=month).summary["began_earlier"] > 1600
        assert np.mean(pdfa_spark.audit(rows)["anomaly"]) < 0.003
        assert not month.diff(rows)["changed"]


def test_rows_say_which_cases_began_earlier_and_predictions_follow_them(events, month):
    day = days(events, 30, 31)
    rows, predicted = month.score(day), month.predict(day)
    earlier, later = (set(days(events, *period)["case"].to_pylist()) for period in ((-99, 30), (31, 99)))
    cases = rows["case"].to_pylist()
    assert np.mean(rows["began_earlier"].to_numpy() == [case in earlier for case in cases]) > 0.999
    is_finished = np.array([case in earlier and case not in later for case in cases])
    assert is_finished.sum() > 300 and np.median(predicted["events_left"].to_numpy()[is_finished]) < 0.3


def test_a_lone_event_is_no_stall(month):
    moment = pa.array([DAY_ZERO], pa.timestamp("us", "UTC"))
    [row] = month.score(pa.table({"case": ["a"], "event": ["Order placed"], "time": moment})).to_pylist()
    assert (row["open"], row["anomaly"]) == (True, False)


@pytest.mark.parametrize("length", [0.5, 1])
def test_an_input_shorter_than_its_waits_is_too_short_to_tell(run, events, length, tmp_path):
    pq.write_table(days(events, 30, 30 + length), log := tmp_path / "log.parquet")
    for state in [], ["--state", tmp_path / "state"]:
        refused = run("learn", log, "-o", tmp_path / "model", *state)
        assert refused.code == 2 and "too short to tell" in refused.err
    assert run("learn", log, "-o", tmp_path / "model", "--complete").code == 0
    audited = run("audit", log, "--fail-on-anomaly")
    assert audited.code == 0 and "The log is too short to tell" in audited.err


def test_a_first_model_needs_a_tenth_of_the_cases_and_says_if_it_lacks_a_third(caplog):
    random, steps = np.random.default_rng(0), 60
    batch = Batch.from_lists([[f"step {n}" for n in range(steps)]] * 3000)
    hours = random.uniform(0, 200, (3000, 1)) + np.cumsum(random.uniform(0.5, 1.5, (3000, steps)), axis=1)
    whole = replace(batch, times=(hours.ravel() * DAY / 24).astype(np.int64))
    with pytest.raises(InputError, match="too short to tell how cases go"):
        pdfa_spark.learn(excerpt(whole, 100 * DAY / 24, 105 * DAY / 24))
    summary = pdfa_spark.learn(excerpt(whole, 100 * DAY / 24, 140 * DAY / 24)).summary
    assert (
        f"Only {summary['traces']} of the {summary['traces'] + summary['began_earlier']:,} cases"
        in caplog.text
    )


def test_hidden_steps_are_no_change_in_a_large_short_input():
    def shop(*seeds):
        return pa.concat_tables(as_table(orders(-10, 6, seed=seed)) for seed in seeds)

    model = pdfa_spark.learn(shop(1, 2, 3, 4), complete=True)
    assert not model.diff(days(shop(*range(5, 25)), 0, 6))["changed"]
