import random
from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.clocks import calendar_of
from pdfa_spark.questions.scoring import write_scores
from tests.inputs.helpers import reading_of, refusal
from tests.streaming.test_micro_batches import Topic

pytestmark = pytest.mark.slow_on_spark

DAYS_OFF = "sat,sun,DE"
EASTER = date(2026, 4, 3), date(2026, 4, 6)  # Good Friday and Easter Monday
STEPS = "open", "check", "approve", "pay"
HOUR = timedelta(hours=1)


def is_off(time):
    return time.weekday() >= 5 or time.date() in EASTER


def after_work(time, hours):
    """The time after so many hours on working days, found by walking."""
    while hours > 0 or is_off(time):
        step = min(hours, 1) or 1
        hours -= step * (not is_off(time))
        time += step * HOUR
    return time


def office(first, days, seed, a_day=40):
    """Claims that wait for about ten hours at each step, and rest on days off."""
    rng, rows = random.Random(seed), []
    for case in range(days * a_day):
        time = datetime.fromisoformat(first) + timedelta(days=rng.uniform(0, days))
        for event in () if is_off(time) else STEPS:
            rows.append({"case": f"{seed}-{case}", "event": event, "time": time})
            time = after_work(time, rng.lognormvariate(2.3, 0.3))
    return pa.Table.from_pylist(rows).sort_by("time")


def between(log, start, stop):
    start, stop = (datetime.fromisoformat(str(each)) for each in (start, stop))
    return log.filter((pc.field("time") >= start) & (pc.field("time") < stop))


def one_case(*times):
    return pa.table({"case": ["x"] * len(times), "event": STEPS[: len(times)], "time": times})


@pytest.fixture(scope="module")
def history():
    return office("2026-01-12", 70, 0)


@pytest.fixture(scope="module")
def model(history, tmp_path_factory):
    path = tmp_path_factory.mktemp("office") / "model"
    pdfa_spark.learn(history, days_off=DAYS_OFF).save(path)
    return pdfa_spark.load(path)


@pytest.fixture(scope="module")
def easter():
    return office("2026-03-25", 21, 1)


def test_working_time_is_what_a_walk_by_the_hour_finds():
    zone = ZoneInfo("America/New_York")
    calendar = calendar_of(("Sunday", "wed", "US-CA", "2026-03-12..2026-03-13", "2026-03-16"), zone.key)
    listed = {date(2026, 2, 16), date(2026, 3, 12), date(2026, 3, 13), date(2026, 3, 16), date(2026, 3, 31)}
    hours = [datetime(2026, 2, 16, tzinfo=timezone.utc) + at * HOUR for at in range(24 * 45)]
    days = [hour.astimezone(zone).date() for hour in hours]
    works = np.array([day.weekday() not in (2, 6) and day not in listed for day in days])
    instants = np.array([hour.timestamp() for hour in hours], np.int64) * 10**6
    working = calendar.working_times(instants)
    assert np.diff(working).tolist() == (works[:-1] * 3600 * 10**6).tolist()
    assert calendar.are_off(instants).tolist() == (~works).tolist()
    assert [calendar.working_time(calendar.instant(int(time))) for time in working] == working.tolist()


@pytest.mark.parametrize(
    ("days_off", "message"),
    [
        ("sat,sunn", "no weekday or country"),
        ("fr,sa", "three letters"),
        ("DE-XX", "BY"),
        ("2026-02-30", "no date"),
        ("2026-02-03..2026-02-01", "no range"),
        ("mon,tue,wed,thu,fri,sat,sun", "every day"),
    ],
)
def test_bad_days_off_are_refused(days_off, message):
    assert message in refusal(one_case("2026-01-01"), days_off=days_off)


def test_days_off_may_be_a_list():
    assert reading_of(one_case("2026-01-01"), days_off=["sat, sun", date(2026, 5, 1)]).days_off == (
        "sat",
        "sun",
        "2026-05-01",
    )


def test_a_long_weekend_raises_no_alarm(history, model, easter, caplog):
    assert sum(pdfa_spark.learn(history).score(easter)["anomaly"].to_pylist()) > 30
    assert sum(model.score(easter)["anomaly"].to_pylist()) <= 2
    assert sum(model.score(easter, days_off="none")["anomaly"].to_pylist()) > 100
    assert "learned with --days-off sat,sun,DE" in caplog.text


def test_rows_have_real_times_and_working_waits(model):
    times = "2026-04-02 20:00", "2026-04-07 06:00", "2026-04-10 06:00", "2026-04-10 16:00"
    rows = model.score(one_case(*times), rows="events", complete=True).to_pylist()[:4]
    assert [f"{row['time']:%F %H:%M}" for row in rows] == list(times)
    assert [row["waited"] for row in rows] == [None, 36_000, 3 * 86_400, 36_000]
    assert [row["reason"] for row in rows] == [None, None, "too slow", None]


def test_work_on_a_day_off_raises_no_alarm(model):
    for times in (
        ("2026-03-06 23:59", "2026-03-07 10:00", "2026-03-08 14:00", "2026-03-09 00:01"),
        ("2026-03-07 09:00", "2026-03-07 09:10", "2026-03-07 09:20", "2026-03-08 19:00"),
    ):
        assert model.score(one_case(*times), complete=True)["anomaly"].to_pylist() == [False]


def test_work_on_days_off_changes_no_wait(model):
    weekends = office("2026-01-12", 70, 2, a_day=10)
    saturday = pc.add(pc.floor_temporal(weekends["time"], unit="week"), pa.scalar(timedelta(days=5)))
    steps = pc.multiply(pc.index_in(weekends["event"], pa.array(STEPS)).cast(pa.int64()), pa.scalar(HOUR))
    starts = weekends.set_column(2, "time", saturday).group_by("case").aggregate([("time", "min")])
    times = pc.add(starts["time_min"].take(pc.index_in(weekends["case"], starts["case"])), steps)
    log = pa.concat_tables([office("2026-01-12", 70, 3, a_day=15), weekends.set_column(2, "time", times)])
    assert not model.diff(log).changed
    slower = one_case("2026-03-03 09:00", "2026-03-03 09:01", "2026-03-03 19:00", "2026-03-04 05:00")
    assert pdfa_spark.learn(log, days_off=DAYS_OFF).score(slower, complete=True)["reason"].to_pylist() == [
        "too fast"
    ]


@pytest.mark.parametrize(("start", "stop"), [("2026-03-28", "2026-04-06"), ("2026-04-04", "2026-04-10")])
def test_cases_that_an_edge_cuts_on_a_day_off_are_found(model, easter, start, stop):
    rows = model.score(between(easter, start, stop), now=stop).to_pylist()
    spans = easter.group_by("case").aggregate([("time", "min"), ("time", "max")]).to_pylist()
    is_open = {span["case"]: str(span["time_max"]) >= stop for span in spans}
    assert [row["open"] for row in rows] == [is_open[row["case"]] for row in rows]
    assert sum(row["anomaly"] for row in rows) <= 1


def test_the_time_left_is_real_time(history, model):
    running, now = one_case("2026-03-02 09:00", "2026-03-02 19:00"), "2026-03-02 22:00"
    (with_days_off,), (without,) = (
        each.predict(running, now=now).to_pylist() for each in (model, pdfa_spark.learn(history))
    )
    for column in "time_left", "time_left_high":
        assert with_days_off[column] == pytest.approx(without[column], rel=0.05)
    assert with_days_off["time_left_high"] > 2 * 86_400  # as for the cases that span a weekend


def test_audit_and_changes_see_no_holiday():
    log = office("2026-02-02", 84, 4, a_day=20)
    assert not any(pdfa_spark.audit(log, days_off=DAYS_OFF)["anomaly"].to_pylist())
    assert not pdfa_spark.changes(log, days_off=DAYS_OFF).changed
    is_late = pc.and_(pc.equal(log["event"], "pay"), pc.greater(log["time"], datetime(2026, 3, 18)))
    late = pc.if_else(is_late, pc.add(log["time"], pa.scalar(timedelta(days=7))), log["time"])
    change = pdfa_spark.changes(log.set_column(2, "time", late), days_off=DAYS_OFF).changes[0]
    assert "2026-03-13" < change.time < "2026-03-19"


@pytest.mark.parametrize("engine", ["embedded", pytest.param("spark", marks=pytest.mark.spark)])
def test_a_state_stands_still_only_on_a_working_day(model, easter, tmp_path, engine, request):
    if engine == "spark":
        request.getfixturevalue("spark")

    def night(start, stop, **options):
        data = between(easter, start, stop)
        options |= {"state": tmp_path / "state", "now": stop, "allow_empty": True, "timeout": "3d"}
        summary = write_scores(model, data, tmp_path / "rows.csv", engine=engine, **options)
        return summary["anomalies"], summary["state"]

    night("2026-03-25", "2026-04-03")
    alarms, state = night("2026-04-03", "2026-04-07")
    assert (alarms, state["standstill"], state["timed_out"], state["now"]) == (
        0,
        False,
        0,
        "2026-04-07T00:00:00Z",
    )
    alarms, state = night("2026-04-07", "2026-04-08")
    assert alarms <= 1 and state["moved"] == pytest.approx(state["expected_to_move"], rel=0.1)
    assert night("2026-04-08", "2026-04-08")[1]["now"] == "2026-04-08T00:00:00Z"
    alarms, state = night("2026-04-09", "2026-04-09", days_off=f"{DAYS_OFF},2026-04-08")
    assert (alarms, state["standstill"]) == (0, False)
    alarms, state = night("2026-04-10", "2026-04-10", days_off=f"{DAYS_OFF},2026-04-08")
    assert alarms > 5 and state["standstill"]


def test_a_stream_stands_still_only_on_a_working_day(model, easter, tmp_path):
    topic = Topic(model, {name: tmp_path / name for name in ("state", "checkpoint", "output")})
    topic.send(between(easter, "2026-03-25", "2026-04-03").to_pylist())
    rows, summary = topic.send(seconds=4 * 86_400)
    assert not any(row["new_alarm"] for row in rows) and not summary["state"]["standstill"]
    rows, summary = topic.send(seconds=86_400)
    assert "overdue" in {row["reason"] for row in rows} and summary["state"]["standstill"]


@pytest.mark.spark
@pytest.mark.slow
def test_a_pipeline_takes_a_calendar(spark, history, model, easter):
    from pdfa_spark.ml import PdfaEstimator

    def frame(log):
        rows = [(row["case"], row["event"], str(row["time"])) for row in log.to_pylist()]
        return spark.createDataFrame(rows, "case string, event string, time string")

    fitted = PdfaEstimator(daysOff=DAYS_OFF, timeZone="UTC").fit(frame(history))
    assert (fitted.pdfa.reading.days_off, fitted.pdfa.reading.time_zone) == (("sat", "sun", "DE"), "UTC")
    expected = model.score(easter).filter(pc.field("anomaly"))["case"].to_pylist()
    assert sorted(row.case for row in fitted.transform(frame(easter)).where("anomaly").collect()) == sorted(
        expected
    )
    assert fitted.setParams(daysOff="none").transform(frame(easter)).where("anomaly").count() > 100


def test_audit_finds_a_very_long_wait_at_an_erratic_step():
    waits = np.random.default_rng(0).lognormal(0, 2, 1000).clip(max=50)
    waits[7] = 500
    starts = [datetime(2026, 1, 1) + case * 8 * HOUR for case in range(len(waits))]
    ends = [start + wait * HOUR for start, wait in zip(starts, waits.tolist(), strict=True)]
    log = pa.table(
        {"case": [*range(1000)] * 2, "event": ["ask"] * 1000 + ["answer"] * 1000, "time": starts + ends}
    )
    assert pdfa_spark.audit(log).filter(pc.field("anomaly"))["case"].to_pylist() == ["7"]


def test_an_update_with_a_further_day_off_knows_its_input(history, model, easter):
    more = f"{DAYS_OFF},2026-02-03"
    with pytest.raises(InputError, match="already"):
        pdfa_spark.learn(
            pa.concat_tables([between(history, "2026-03-01", "2027-01-01"), easter]),
            from_model=model,
            days_off=more,
        )
    updated = pdfa_spark.learn(easter, from_model=model, days_off=more)
    assert updated.reading.days_off == tuple(more.split(","))
    assert sum(updated.score(office("2026-03-25", 21, 5))["anomaly"].to_pylist()) <= 2


def test_an_update_cannot_change_the_days_of_the_week(model, easter):
    with pytest.raises(InputError, match="cannot change which days of the week"):
        pdfa_spark.learn(easter, from_model=model, days_off="sun")


def test_a_holiday_makes_no_case_look_stalled_to_predict(model):
    (after_easter,), (after_a_weekend,) = (
        model.predict(one_case(f"{day} 20:00"), now=now, deadline="3d").to_pylist()
        for day, now in (("2026-04-02", "2026-04-06 23:00"), ("2026-03-06", "2026-03-08 23:00"))
    )
    assert after_easter["time_left"] == after_a_weekend["time_left"] < 2 * 86_400
    assert after_easter["late"] == 1  # a deadline counts the holidays


def test_models_with_other_days_off_are_compared_in_real_time():
    waits = np.random.default_rng(0).lognormal(4, 0.3, (300, 4)).cumsum(axis=1) + 8 * np.arange(300)[:, None]
    times = np.datetime64("2026-01-01", "s") + (3600 * waits.ravel()).astype(int)
    log = pa.table({"case": np.arange(300).repeat(4), "event": STEPS * 300, "time": times})
    assert not pdfa_spark.learn(log, days_off="sat,sun").diff(pdfa_spark.learn(log)).changed
