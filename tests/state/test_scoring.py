"""`score --state` against the whole log, which is scored with no state."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks import state as benchmark
from benchmarks.cut_cases import DAY, DAY_ZERO, as_table, days, orders
from benchmarks.state import moment
from tests.state.helpers import held_events, rows_of

VERDICT = ("length", "anomaly", "reason", "position", "p_value", "open", "repair")


def with_faults(events, random):
    """Some events are lost, and some come hours or days after their time. Adds `arrives`, in days."""
    events = events.filter(random.random(len(events)) > 0.01)
    moments = (events["time"].cast(pa.int64()).to_numpy() - DAY_ZERO) / DAY
    is_late = (random.random(len(events)) < 0.02) & (moments > 1)
    return events.append_column("arrives", [moments + is_late * random.uniform(0, 2, len(events))])


@pytest.mark.parametrize("seed", range(6))
def test_the_last_verdict_is_that_of_the_whole_log_however_it_is_cut(model, by_visit, events, tmp_path, seed):
    random = np.random.default_rng(seed)
    model, gap = (by_visit, 2 * 86_400) if seed % 2 else (model, np.inf)
    log = with_faults(days(events, 0, 12) if seed < 4 else as_table(orders(0, 5)), random)
    cuts = np.sort(random.uniform(0.2, 12, 6))
    cuts = [0, *np.sort(np.append(cuts, cuts[2] + 1e-9)), 14]  # one period is empty
    arrives, last, alarms, spoiled, gone = log["arrives"].to_numpy(), {}, Counter(), set(), {}

    def key(row):  # a late event can open a visit that is earlier than its number
        return (row["case"].partition("#")[0], row["start"])

    for first, stop in pairwise(cuts):
        period = log.filter((first <= arrives) & (arrives < stop))
        rows = model.score(period, state=tmp_path, now=moment(stop), allow_empty=True).to_pylist()
        whole = model.score(log.filter(arrives < stop), now=moment(stop)).to_pylist()
        whole = {key(row): row for row in whole}

        for case, time in zip(period["case"].to_pylist(), period["time"].to_pylist(), strict=True):
            if case in gone and (time - gone[case]).total_seconds() <= gap:
                spoiled.add(case)
        held = held_events(tmp_path)
        for row in rows:
            last[row["case"]] = row, whole.get(key(row))
            alarms[row["case"]] += row["new_alarm"]
            if key(row) not in held:
                gone[key(row)[0]] = max(row["end"], gone.get(key(row)[0], row["end"]))

    compared = [pair for name, pair in last.items() if name.partition("#")[0] not in spoiled]
    assert len(compared) > 0.85 * len(last) and sum(row["anomaly"] for row, _ in compared) > 20
    for row, expected in compared:
        assert [row[name] for name in VERDICT] == [expected[name] for name in VERDICT], row["case"]
    assert {key(row)[0] for row, _ in last.values()} == {case for case, _ in whole}
    assert all(alarms[name] <= 1 and alarms[name] >= row["anomaly"] for name, (row, _) in last.items())


def test_an_order_across_nights_on_both_engines(model, events, tmp_path, engine):
    """The engines take turns on one state, and give what one of them gives alone."""
    for day, mixed in enumerate([engine, "embedded", engine]):
        night = days(events, day, day + 1)
        found = model.score(night, state=tmp_path / "mixed", engine=mixed, keep="event")
        assert found.equals(model.score(night, state=tmp_path / "alone", keep="event"))
    assert found.column_names[-3:] == ["cause_accepted", "new_alarm", "input_event"]
    assert pc.sum(found["length"]).as_py() > len(night)


def test_faults_across_days_are_found_and_false_alarms_keep_the_rate(model, tmp_path):
    batch, faulty = benchmark.with_faults(orders(0, 8))
    events, alarms = as_table(batch), Counter()
    for first, stop in pairwise([*range(14), 18, 30]):
        rows = model.score(days(events, first, stop), state=tmp_path, now=moment(stop), allow_empty=True)
        alarms.update(rows.filter(rows["new_alarm"])["case"].to_pylist())
    assert set(alarms.values()) == {1}
    for cases in faulty.values():
        assert len(cases) > 20 and len(cases & alarms.keys()) >= 0.95 * len(cases)
    # With those that were later withdrawn. At a rate of 0.001, more than 10 has a chance of 1 in 2,000.
    assert len(set(alarms).difference(*faulty.values())) <= 10


@pytest.fixture(scope="module")
def order():
    """The events of a usual order."""
    return Counter(map(tuple, orders(0, 1).events().to_pylist())).most_common(1)[0][0]


def test_a_stalled_case_is_open_then_overdue_once_and_stays_until_the_timeout(model, order, tmp_path):
    def night(data, day):
        return model.score(data, state=tmp_path, now=moment(day), timeout="40d", allow_empty=True).to_pylist()

    [row] = night(rows_of(("a", order[0], 0)), 0.5)
    assert (row["open"], row["anomaly"]) == (True, False)
    nights = [row for day in (6, 10, 20, 39, 41) for row in night([], day)]
    assert len(nights) == 5 and nights[-1]["anomaly"] and sum(row["new_alarm"] for row in nights) == 1
    assert night([], 42) == []


def test_old_news_does_not_make_a_night_abnormal(run, saved, events, tmp_path):
    strange = rows_of(*((f"strange {n}", name, 0.9) for n in range(50) for name in ("Odd", "Order placed")))
    first = pa.concat_tables([days(events, 0, 1), strange.cast(events.schema)])
    codes = []
    for night, rows in enumerate([first, days(events, 1, 1.01)]):
        pq.write_table(rows, path := tmp_path / f"{night}.parquet")
        result = run(
            "score", saved, path, "--state", tmp_path / "state", "--fail-on-excess", "--fail-on-anomaly"
        )
        codes.append(result.code)
    assert (
        codes == [3, 0] and "Still flagged from earlier runs" in result.err and "no new events" in result.err
    )


def test_a_case_that_has_left_raises_no_second_alarm(model, order, tmp_path):
    steps = [("a", event, at / 2) for at, event in enumerate(order)]
    late = steps.pop(2)
    [first] = model.score(rows_of(*steps), state=tmp_path, now=moment(25)).to_pylist()
    [again] = model.score(rows_of(late), state=tmp_path).to_pylist()
    assert (first["new_alarm"], again["anomaly"], again["new_alarm"]) == (True, True, False)


def test_visits_run_across_midnight_and_their_numbers_go_on(model, tmp_path):
    def night(*moments):
        rows = model.score(rows_of(*(("u", "x", day) for day in moments)), state=tmp_path, gap="1h")
        return dict(zip(rows["case"].to_pylist(), rows["length"].to_pylist(), strict=True))

    assert night(0.1, 0.99) == {"u#1": 1, "u#2": 1}
    assert night(1.01, 1.5) == {"u#2": 2, "u#3": 1}
    assert night(1.2, 9) == {"u#4": 1, "u#3": 1, "u#5": 1}  # a late visit takes no name that has been shown
    model.score([], state=tmp_path, now=moment(20), allow_empty=True)
    assert night(21) == {"u#6": 1}
    model.score([], state=tmp_path, now=moment(60), allow_empty=True)
    assert night(61) == {"u#1": 1}
    with pytest.raises(pdfa_spark.InputError, match="made with --gap 3600s"):
        model.score(rows_of(("u", "x", 62)), state=tmp_path)


@pytest.mark.parametrize("is_alone", [False, True])
def test_a_row_dated_2099_neither_moves_the_time_nor_stays_for_ever(model, events, order, tmp_path, is_alone):
    stray = rows_of(("stray", order[0], 27_500)).cast(events.schema)
    nights = [days(events, day, day + 1) for day in range(3)]
    with_stray = (
        [nights[0], stray, nights[1]] if is_alone else [nights[0], pa.concat_tables([nights[1], stray])]
    )
    results = {}
    for name, inputs in {"plain": nights[:2], "stray": with_stray}.items():
        for night in [*inputs, nights[2]]:
            results[name] = model.score(night, state=tmp_path / name).sort_by("case")
    assert results["stray"].filter(pc.field("case") != "stray").equals(results["plain"])
    assert len(results["stray"]) == len(results["plain"]) + 1
    model.score([], state=tmp_path / "stray", now=moment(40), allow_empty=True)
    assert held_events(tmp_path / "stray") == set()


def test_a_model_with_no_waits_judges_an_end_at_the_timeout(order, tmp_path):
    model = pdfa_spark.learn(as_table(orders(0, 5)), untimed=True)
    options = {"state": tmp_path, "timeout": timedelta(days=5), "allow_empty": True}
    model.score(rows_of(("whole", order[0], 0), ("stalled", order[0], 0)), **options)
    rest = rows_of(*(("whole", event, 1 + at / 10) for at, event in enumerate(order[1:])))
    assert model.score(rest, **options)["anomaly"].to_pylist() == [False, False]
    rows = model.score([], now=moment(5.5), **options)
    assert rows.filter(rows["anomaly"]).select(["case", "reason"]).to_pylist() == [
        {"case": "stalled", "reason": "stopped early"}
    ]


def test_a_held_event_still_leads_back_to_its_row(model, order, tmp_path):
    header = "case,event,time,host\n"
    (tmp_path / "1.csv").write_text(f"{header}a,{order[0]},2024-01-01 10:00,h1\na,Odd,2024-01-01 23:00,h2\n")
    (tmp_path / "2.csv").write_text(f"{header}a,{order[1]},2024-01-02 10:00,h3\n")
    model.score(tmp_path / "1.csv", state=tmp_path / "state", keep="host")
    rows = model.score(
        tmp_path / "2.csv", state=tmp_path / "state", keep="host", rows="events", top=1, complete=True
    )
    found = [(Path(row["file"]).name, row["line"], row["host"]) for row in rows.to_pylist()]
    assert found[:3] == [("1.csv", 2, "h1"), ("1.csv", 3, "h2"), ("2.csv", 2, "h3")]
    assert held_events(tmp_path / "state") == set()
