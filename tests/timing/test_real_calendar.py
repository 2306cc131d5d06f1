"""The domestic declarations: Dutch office work, which is paid out on Mondays and Thursdays."""

from datetime import date, timedelta

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import DAY
from benchmarks.real.logs import RealLog

DUTCH = {"days_off": "sat,sun,NL", "time_zone": "Europe/Amsterdam"}


@pytest.fixture(scope="module")
def log(shared):
    return RealLog.read(shared / "data/process/BPI_2020_DomesticDeclarations.xes.gz")


def events_of(log, start, stop):
    days = pc.field("time").cast("date32")
    return log.events.filter((days >= start) & (days < stop))


def test_audit_finds_the_longest_waits_and_not_christmas(log):
    slow = pdfa_spark.audit(log.events, **DUTCH).filter(pc.match_substring(pc.field("flagged_by"), "time"))
    order = np.argsort(log.case_numbers, kind="stable")
    is_long = (np.diff(log.times[order]) > 280 * DAY) & (np.diff(log.case_numbers[order]) == 0)
    longest = log.events["case"].take(order[1:][is_long]).to_pylist()
    assert len(longest) == 5 and set(longest) <= set(slow["case"].to_pylist())
    after_christmas = [time for time in slow["time"].to_pylist() if time.month == 1 and time.day <= 15]
    assert len(after_christmas) <= 20 and len(slow) < 100  # 108 of 173 with no days off


def test_only_a_working_day_without_work_is_a_standstill(log, run, tmp_path):
    first, day = date(2018, 6, 5), timedelta(days=1)
    pdfa_spark.learn(events_of(log, date.min, first), now=str(first), **DUTCH).save(tmp_path / "model")

    def exit_code(events, now):
        pq.write_table(events, path := tmp_path / f"{now}.parquet")
        state = "--state", tmp_path / "state", "--now", now, "--allow-empty"
        return run("score", tmp_path / "model", path, *state, "--fail-on-standstill").code

    assert exit_code(events_of(log, first - 60 * day, first), first) == 0
    for start in (first + days * day for days in range(9)):  # a weekend, and two Wednesdays with no payments
        assert exit_code(events_of(log, start, start + day), start + day) == 0, start
    assert exit_code(log.events[:0], first + 10 * day) == 3
