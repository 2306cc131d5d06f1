import random
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.zones import to_instants
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.reading import Reading
from pdfa_spark.questions.scoring import write_scores
from pdfa_spark.traces.batch import Batch
from tests.inputs.helpers import read, reading_of, refusal, save

BERLIN = {"time_zone": "Europe/Berlin"}
ENGINES = ["embedded", pytest.param("spark", marks=pytest.mark.spark)]


def micros(moment):
    return round(moment.timestamp() * 1e6)


def table(times):
    return pa.table({"case": ["a"] * len(times), "event": list("abcdefg"[: len(times)]), "time": times})


def instants(data, remembered=None, **options):
    """The times of the events as they are sorted, in UTC. None if they tell no date."""
    with open_log(data, remembered, **options) as log:
        times = Batch.concat(log.traces.gather()).times
        return times.astype("datetime64[us]").tolist() if log.is_dated else None


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_local_times_convert_as_zoneinfo_does(zone):
    days = [datetime(year, 3, 1) + timedelta(day) for year in (1995, 2025, 2051) for day in range(250)]
    local = [day + timedelta(minutes=minutes) for day in days for minutes in (0, 105, 120, 135, 180, 1410)]
    first, second = (
        np.array([micros(each.replace(tzinfo=ZoneInfo(zone), fold=fold)) for each in local])
        for fold in (0, 1)
    )
    found, repeats = to_instants(np.array(local, "datetime64[us]").astype(np.int64), zone)
    assert found.tolist() == first.tolist()
    assert repeats.tolist() == np.maximum(second - first, 0).tolist()


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ("2025-05-13 12:00:00", {}),
        ("13.05.2025 12:00", {}),
        (datetime(2025, 5, 13, 12), {}),
        ("2025.133 1200", {"time_format": "%Y.%j %H%M"}),
        ("45790.5", {}),
        ("45790,5", {}),
        (45790.5, {}),
        ("20250513120000", {}),
        (202505131200, {}),
        (20250513120000000, {}),
        # These name their own zone.
        ("2025-05-13T10:00:00Z", {}),
        ("13 May 2025 11:00 +0100", {}),
        ("2025.133 1100 +0100", {"time_format": "%Y.%j %H%M %z"}),
        (datetime(2025, 5, 13, 10, tzinfo=timezone.utc), {}),
        (1747130400, {}),
        ("2025-05-13 06:00:00.000 America/New_York", {}),
        ("2025-05-13T07:00:00[America/Argentina/Buenos_Aires]", {}),
        ("2025-05-13 05:00:00 Etc/GMT+5", {}),
        ("2025-05-13T06:00:00-04:00 America/New_York", {}),
    ],
)
def test_the_zone_applies_to_times_that_name_none(time, options):
    assert instants(table([time]), **BERLIN, **options) == [datetime(2025, 5, 13, 10)]


def test_a_model_remembers_the_zone_which_also_holds_for_now():
    data = table([date(2025, 5, 13)])
    remembered = reading_of(data, **BERLIN)
    assert instants(data, remembered) == [datetime(2025, 5, 12, 22)]
    assert instants(data, remembered, time_zone="none") == [datetime(2025, 5, 13)]
    for now in "2025-05-14 02:00", "2025-05-14T00:00Z":
        with open_log(data, remembered, now=now) as log:
            assert log.now == micros(datetime(2025, 5, 14, tzinfo=timezone.utc))


ORDERS = {"A1": ["open", "check", "pay", "ship"], "B2": ["open", "check", "cancel"]}
VISITS = {"A1#1": ["open", "check", "pay"], "A1#2": ["ship"], "B2#1": ["open", "check"], "B2#2": ["cancel"]}
JOBS = {case: ["job <*> queued", "job <*> started", "job <*> finished"] for case in "123"}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "options", "traces"),
    [
        ("zone_names.csv", {}, ORDERS),
        ("compact_date_clock.csv", {"case": "OBJECTID", "event": "TCODE"}, ORDERS),
        ("compact_stamp.csv", {"gap": "30m"}, VISITS),
        ("clocks_go_back.log", {"case": r"job (\d+)", **BERLIN}, JOBS),
    ],
)
def test_dumps_give_their_traces(name, options, traces, engine, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    assert read(Path(__file__).parent / "samples" / name, engine=engine, **options) == traces


def test_unknown_zones_are_refused():
    assert "Did you mean Europe/Berlin?" in refusal(table(["2025-05-13"]), time_zone="berlin")
    assert "Did you mean" not in refusal(table(["2025-05-13"]), time_zone="CEST")
    assert "no time zone" in refusal(table(["2025-05-13"]), time_zone="../passwd")
    assert "no readable time" in refusal(
        table(["2025-05-13 10:00 Europe/Paris", "2025-05-13 10:00 Mars/Base"])
    )


@pytest.mark.parametrize(
    ("clocks", "events", "minutes_waited"),
    [
        ("02:59 02:01 02:02", "abc", [2, 1]),
        ("02:20 02:10", "ab", [50]),
        ("02:05 02:50", "ab", [45]),
        ("01:58 02:01", "ab", [3]),
        ("02:58 03:01", "ab", [3]),
        ("00:10 02:58 03:01", "abc", [228, 3]),
        ("01:58 02:01 07:01", "abc", [3, 360]),
        ("02:02 02:01 02:59 02:58", "dcba", [1, 2, 1]),
        ("02:30 02:20 02:10", "cba", [10, 10]),
    ],
)
def test_the_hour_that_occurs_twice(clocks, events, minutes_waited):
    data = table([f"2025-10-26 {clock}" for clock in clocks.split()])
    assert read(data, **BERLIN) == {"a": list(events)}
    assert (np.diff(instants(data, **BERLIN)) // timedelta(minutes=1)).tolist() == minutes_waited


def test_the_hour_that_is_skipped_is_read_by_the_clock_before():
    data = table(["2025-03-30 01:59", "2025-03-30 02:30", "2025-03-30 03:31"])
    assert np.diff(instants(data, **BERLIN)).tolist() == [timedelta(minutes=31), timedelta(minutes=1)]


def local_jobs(day, seed, cases=1000):
    """Jobs of a few minutes over one day, as a server in Berlin logs them."""
    rng, rows = random.Random(seed), []
    for case in range(cases):
        time = datetime.fromisoformat(f"{day}T00:00+00:00") + timedelta(hours=24 * case / cases - 6)
        for event in "queued", "started", "checked", "finished":
            rows.append((time, f"{seed}-{case},{event},{time.astimezone(ZoneInfo('Europe/Berlin')):%F %T}\n"))
            time += timedelta(seconds=rng.uniform(200, 400))
    return "case,event,time\n" + "".join(row for _, row in sorted(rows))


@pytest.fixture(scope="module")
def jobs_model(tmp_path_factory):
    return pdfa_spark.learn(
        save(tmp_path_factory.mktemp("jobs") / "log.csv", local_jobs("2025-02-02", 0, 3000))
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
def test_the_day_on_which_the_clocks_change_scores_as_any_other(jobs_model, tmp_path, day, engine, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    ordinary = jobs_model.score(save(tmp_path / "ordinary.csv", local_jobs("2025-06-01", 1)))
    header, *lines = local_jobs(day, 1).splitlines(keepends=True)
    for part in range(40):  # some end within the hour that occurs twice
        save(tmp_path / "log" / f"{part}.csv", header + "".join(lines[100 * part : 100 * part + 100]))
    rows = jobs_model.score(tmp_path / "log", engine=engine, **BERLIN)
    assert rows.select(["case", "p_value"]).to_pylist() == ordinary.select(["case", "p_value"]).to_pylist()


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
def test_without_a_zone_the_summary_names_the_change(jobs_model, tmp_path, day):
    log, output = save(tmp_path / "log.csv", local_jobs(day, 1)), tmp_path / "scores.csv"
    (warning,) = write_scores(jobs_model, log, output)["warnings"]
    assert day in warning and "--time-zone" in warning
    assert not write_scores(jobs_model, log, output, **BERLIN)["warnings"]
    save(
        log,
        local_jobs(day, 1)
        .replace(day, day[:-2] + "20")
        .replace(f"{day[:-2]}{int(day[-2:]) - 1}", day[:-2] + "19"),
    )
    a_week_earlier = write_scores(jobs_model, log, output)
    assert a_week_earlier["anomalies"] > 5 and not a_week_earlier["warnings"]


def test_a_state_keeps_to_its_zone(jobs_model, tmp_path):
    first, second = (save(tmp_path / f"{day}.csv", local_jobs(f"2025-06-0{day}", day, 50)) for day in (1, 2))
    jobs_model.score(first, state=tmp_path / "state", **BERLIN)
    with pytest.raises(InputError, match="made with --time-zone Europe/Berlin"):
        jobs_model.score(second, state=tmp_path / "state")
    assert len(jobs_model.score(second, state=tmp_path / "state", **BERLIN)) >= 50


@pytest.mark.spark
def test_a_data_frame_needs_no_order_for_the_hour_that_occurs_twice(spark):
    rows = [line.split(",") for line in local_jobs("2025-10-26", 1).splitlines()[1:]]
    random.Random(0).shuffle(rows)
    traces = read(
        spark.createDataFrame(rows, "case string, event string, time string").repartition(3), **BERLIN
    )
    assert set(map(tuple, traces.values())) == {("queued", "started", "checked", "finished")}


@pytest.mark.parametrize(
    "clocks", [["100004", "000005", "095917"], [100004, 5, 95917], ["10:00:04", "0:00:05", "9:59:17"]]
)
def test_a_day_and_a_clock_in_digits_are_found(clocks):
    data = pa.table({"case": ["a"] * 3, "event": list("cab"), "ERDAT": [20250513] * 3, "ERZET": clocks})
    day = datetime(2025, 5, 13)
    assert instants(data) == [day + timedelta(seconds=seconds) for seconds in (5, 35957, 36004)]


def test_serial_days_are_judged_as_their_dates(jobs_model):
    rows = [line.split(",") for line in local_jobs("2025-06-01", 1, 100).splitlines()[1:]]
    cases, events, times = zip(*rows, strict=True)
    times = [datetime.fromisoformat(time) for time in times]
    times[-1] += timedelta(hours=1)
    serial = [(time - datetime(1899, 12, 30)) / timedelta(days=1) for time in times]
    as_dates, as_serial = (
        jobs_model.score(pa.table({"case": cases, "event": events, "time": each})).to_pylist()
        for each in (times, serial)
    )
    assert as_serial == as_dates and as_serial[-1]["reason"] == "too slow"


def test_numbers_stay_plain_unless_they_look_like_dates():
    for times in [46023, 46024], [1.5, 46023.5, 2.5], [20251301, 20251302]:
        assert instants(table(times)) is None
    serial = table([46023.25, 46024.0])
    assert instants(serial) == [datetime(2026, 1, 1, 6), datetime(2026, 1, 2)]
    assert instants(serial, time_format="numbers") is None
    assert read(serial, gap="0.5") == {"a#1": ["a"], "a#2": ["b"]}
    assert instants(table([46023]), time_format="serial") == [datetime(2026, 1, 1)]
    assert "no readable time" in refusal(table([20250227120000, 20250228120000, 20250229120000]))


def test_a_released_model_reads_numbers_as_it_did():
    released = Reading.from_json({"case": ["case"], "event": ["event"]})
    assert instants(table([46023.25, 46024.0]), released) is None
    data = pa.table(
        {"case": ["a"] * 2, "event": list("ba"), "UDATE": [20250513] * 2, "UTIME": ["100004", "095917"]}
    )
    assert (read(data, released), read(data)) == ({"a": ["b", "a"]}, {"a": ["a", "b"]})


def test_a_shuffled_file_needs_no_order_for_the_hour_that_occurs_twice(tmp_path):
    header, *lines = local_jobs("2025-10-26", 1).splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    traces = read(save(tmp_path / "log.csv", header + "".join(lines)), **BERLIN)
    assert set(map(tuple, traces.values())) == {("queued", "started", "checked", "finished")}
