"""A small part of the real-log bench, and the faults that real logs have shown."""

from datetime import datetime, timezone
from functools import cache

import pytest

import pdfa_spark
from benchmarks.real import checks
from benchmarks.real.logs import Period, RealLog

pytestmark = pytest.mark.slow

FILES = {
    "domestic": "BPI_2020_DomesticDeclarations.xes.gz",
    "permit": "BPI_2020_PermitLog.xes.gz",
    "bpic15": "BPIC15_1.xes.gz",
}


@pytest.fixture(scope="module")
def logs(shared):
    return cache(lambda name: RealLog.read(shared / "data/process" / FILES[name]))


def midnight(*date):
    return int(datetime(*date, tzinfo=timezone.utc).timestamp() * 1e6)


@pytest.mark.parametrize("with_state", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_a_stretch_teaches_about_what_its_whole_cases_would(logs, name, with_state):
    assert checks.bits_ratio(logs(name), logs(name).stretches[1], with_state) < 1.1


def test_fragments_are_flagged_at_about_the_rate(logs):
    for alarms in checks.fragment_alarms(logs("domestic"), logs("domestic").stretches[1], 20).values():
        assert alarms.cases > 300 and alarms.flagged <= 2 * alarms.expected + 1


def test_stray_rows_move_no_verdict(logs):
    moved = checks.moved_by_strays(logs("domestic"), logs("domestic").stretches[1], 0.05, most_pieces=3)
    assert moved.found == 0 and moved.tried > 5000


def test_nights_end_with_the_model_and_the_verdicts_of_one_run(logs):
    found = checks.nights(logs("domestic"), logs("domestic").stretches[1], runs=5)
    assert found.bits_ratio < 1.02 and found.other_verdicts.found == found.pages.found == 0


@pytest.mark.parametrize("name", ["permit", "bpic15"])
def test_a_cut_is_no_change_and_counts_are_plain(logs, name):
    log = logs(name)
    assert checks.changes_at_cuts(log, log.stretches[0]).found == 0
    for events in log.cut(log.stretches[0]), log.events:
        wrong = checks.wrong_counts(events)
        assert wrong.found == 0 and wrong.tried > 100


def test_a_few_late_resubmissions_do_not_make_every_case_doubtful(logs, tmp_path):
    log, period = logs("domestic"), Period(midnight(2018, 2, 1), midnight(2018, 11, 12))
    cases, began_within = (len(rows["case"].unique()) for rows in (log.cut(period), log.whole_cases(period)))
    for options in {}, {"state": tmp_path, "now": "2018-11-12"}:
        summary = pdfa_spark.learn(log.cut(period), **options).summary
        assert summary["traces"] == pytest.approx(began_within, rel=0.01)
    assert pdfa_spark.learn(log.cut(period)).summary["began_earlier"] == pytest.approx(
        cases - began_within, rel=0.1
    )


def test_planned_dates_past_the_end_of_an_export_are_no_change(logs):
    times = [change["time"] for change in pdfa_spark.changes(logs("permit").events)["changes"]]
    assert any(time.startswith(("2017-12", "2018-01")) for time in times) and max(times) < "2018-02"


def test_changes_searches_a_log_of_long_cases_whole_and_says_what_it_compared(run, shared):
    told = run("changes", shared / "data/process" / FILES["bpic15"], "--event", "activityNameEN").out
    assert "2011-12-05 23:00:00  OLO messaging active, after register submission date request: 0% to" in told
    assert "Left out 22 cases" in told and "Before: 157 cases" in told
