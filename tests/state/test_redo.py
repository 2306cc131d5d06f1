"""Wrong times are refused, `--redo` replaces a run, and events that left are known if they come again."""

import json

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from benchmarks.cut_cases import as_table, days, orders
from benchmarks.state import moment
from pdfa_spark import InputError, api
from pdfa_spark.questions.scoring import write_scores
from tests.state.helpers import contents, held_events, manifest_of
from tests.storage.models import assert_same_automaton

pytestmark = pytest.mark.slow_on_spark


def cut_short(rows):
    return rows[: len(rows) // 2]


def misnamed(rows):
    return rows.set_column(1, "event", pc.utf8_upper(rows["event"]))


SPOILED = {"cut short": (cut_short, 2), "wrong names": (misnamed, 2), "wrong time": (lambda rows: rows, 20)}


@pytest.mark.parametrize("spoil, now", SPOILED.values(), ids=SPOILED)
def test_score_goes_on_as_if_the_redone_run_had_been_right(model, events, tmp_path, spoil, now):
    def night(day, state, rows=None, **options):
        rows = days(events, day, day + 1) if rows is None else rows
        return model.score(rows, state=tmp_path / state, **{"now": moment(day + 1)} | options)

    expected = [night(day, "calm") for day in range(3)]
    night(0, "mended")
    night(1, "mended", spoil(days(events, 1, 2)), now=moment(now))
    assert [night(1, "mended", redo=True), night(1, "mended", redo=True)] == [expected[1]] * 2
    assert night(2, "mended") == expected[2]


@pytest.mark.parametrize("spoil, now", SPOILED.values(), ids=SPOILED)
def test_learn_goes_on_likewise_though_its_model_was_replaced(run, events, tmp_path, spoil, now):
    def learn(name, rows, now, *options):
        pq.write_table(rows, path := tmp_path / f"{name}-{rows['time'][0].value}.parquet")
        model = tmp_path / name
        earlier = ["--from", model] if model.exists() else []
        return run(
            "learn", path, "-o", model, *earlier, "--state", f"{model}-state", "--now", moment(now), *options
        )

    for name in "calm", "mended":
        learn(name, days(events, -15, 1), 1)
    learn("calm", days(events, 1, 2), 2)
    assert learn("mended", spoil(days(events, 1, 2)), now).code == 0
    assert learn("mended", days(events, 1, 2), 2, "--redo").code == 0
    for name in "calm", "mended":
        assert learn(name, days(events, 2, 3), 3).code == 0
    calm, mended = (pdfa_spark.load(tmp_path / name) for name in ("calm", "mended"))
    assert_same_automaton(mended.automaton, calm.automaton)
    assert mended.summary["state"] == calm.summary["state"]
    assert len(list((tmp_path / "mended-state").glob("_model-*"))) == 1


def test_a_redo_that_is_killed_before_the_model_is_saved_can_be_retried(model, events, tmp_path, monkeypatch):
    options = {"state": tmp_path / "state", "output": tmp_path / "model"}
    pdfa_spark.learn(misnamed(days(events, 0, 8)), from_model=model, **options)
    options |= {"from_model": tmp_path / "model", "redo": True}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(api, "save_model", lambda *_: 1 / 0)
        pdfa_spark.learn(days(events, 0, 8), **options)
    expected = pdfa_spark.learn(days(events, 0, 8), from_model=model, state=tmp_path / "calm")
    assert_same_automaton(pdfa_spark.learn(days(events, 0, 8), **options).automaton, expected.automaton)


def test_a_first_model_is_redone_without_from(events, tmp_path):
    wrong = pdfa_spark.learn(misnamed(days(events, -15, 0)), state=tmp_path)
    with pytest.raises(InputError, match="leave --from out"):
        pdfa_spark.learn(days(events, -15, 0), from_model=wrong, state=tmp_path, redo=True)
    assert (
        "Packed"
        in pdfa_spark.learn(days(events, -15, 0), state=tmp_path, redo=True).automaton.alphabet.events
    )


def test_times_that_would_spoil_a_state_and_idle_redos_are_refused(model, events, tmp_path):
    with pytest.raises(InputError, match="has had none"):
        model.score(days(events, 0, 1), state=tmp_path, redo=True)
    model.score(days(events, 0, 1), state=tmp_path, now=moment(1))
    model.score(days(events, 1, 2), state=tmp_path, now=moment(20))
    before = contents(tmp_path)
    refused = [
        ("already reached .* --redo", 2, {"now": moment(3)}),
        ("more than --timeout after .* --redo", 2, {"now": moment(40)}),
        ("would count twice", 0, {"redo": True}),
        ("needs --state", 2, {"redo": True, "state": None}),
    ]
    for reason, day, options in refused:
        with pytest.raises(InputError, match=reason):
            model.score(days(events, day, day + 1), **{"state": tmp_path} | options)
    assert contents(tmp_path) == before


def test_a_redo_after_a_stale_input_does_not_drop_the_night_before(model, events, tmp_path):
    for day, now in [(0, 1), (1, 2), (1, 3)]:
        model.score(days(events, day, day + 1), state=tmp_path, now=moment(now))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="begins after it"):
        model.score(days(events, 2, 3), state=tmp_path, now=moment(3), redo=True)
    assert contents(tmp_path) == before


def test_an_old_day_that_came_by_mistake_is_redone(model, events, tmp_path):
    calm, mended = tmp_path / "calm", tmp_path / "mended"
    for state in calm, mended:
        model.score(days(events, 0, 1), state=state, now=moment(1))
    model.score(days(events, -5, -4), state=mended, now=moment(2))
    right = days(events, 1, 2)
    expected = model.score(right, state=calm, now=moment(2))
    assert model.score(right, state=mended, now=moment(2), redo=True) == expected


def test_a_redo_does_not_drop_a_later_update(model, events, tmp_path):
    nightly = pdfa_spark.learn(days(events, 0, 8), from_model=model, state=tmp_path)
    updated = pdfa_spark.learn(as_table(orders(-90, -85, seed=3)), from_model=nightly, complete=True)
    with pytest.raises(InputError, match="updated without --state"):
        pdfa_spark.learn(days(events, 0, 8), from_model=updated, state=tmp_path, redo=True)


def some_that_left(events, state):
    """All the events of 20 cases that are over by day 0, and that a state no longer holds."""
    others = {case for case, _ in held_events(state)} | set(days(events, 0, 99)["case"].to_pylist())
    cases = sorted(set(events["case"].to_pylist()) - others)[:20]
    return events.filter(pc.is_in(events["case"], pa.array(cases, events["case"].type)))


def test_a_case_that_has_left_is_known_by_hashes_until_the_timeout(model, events, tmp_path, engine):
    def night(state, rows, day):
        options = {"state": tmp_path / state, "now": moment(day), "engine": engine, "allow_empty": True}
        return write_scores(model, rows, tmp_path / "scores.csv", **options)

    for state in "calm", "again":
        model.score(days(events, -15, 0), state=tmp_path / state, now=moment(0))
    again = some_that_left(events, tmp_path / "again")
    found, calm = (
        night("again", pa.concat_tables([again, days(events, 0, 1)]), 1),
        night("calm", days(events, 0, 1), 1),
    )
    assert found["state"]["repeated_events"] == len(again) > 60
    assert [found[key] for key in ("traces", "anomalies")] == [calm[key] for key in ("traces", "anomalies")]

    parts = json.loads(manifest_of(tmp_path / "again").read_text())["current"]["left"][0][0]
    assert pq.read_schema(tmp_path / "again" / parts[0]).names == ["hash"]
    for day in 40, 80, 81:
        model.score([], state=tmp_path / "again", now=moment(day), allow_empty=True)
    assert not list((tmp_path / "again").glob("_left-*"))


def test_learn_takes_a_case_that_has_left_only_once(events, tmp_path):
    def nights(state, extra):
        first = pdfa_spark.learn(days(events, -15, 0), state=state, now=moment(0))
        rows = pa.concat_tables([extra(state), days(events, 0, 1)])
        return pdfa_spark.learn(rows, from_model=first, state=state, now=moment(1))

    calm = nights(tmp_path / "calm", lambda state: events[:0])
    again = nights(tmp_path / "again", lambda state: some_that_left(events, state))
    assert_same_automaton(again.automaton, calm.automaton)


def test_a_rare_way_to_go_on_after_a_likely_end_is_not_forgotten(tmp_path):
    """3 cases in 100 are refunded two days after they seem to end, so each is first learned as ended."""
    rows = [
        {"case": case, "event": event, "time": moment(case / 100 + delay)}
        for case in range(3000)
        for event, delay in [("buy", 0), ("pay", 0.1), ("refund", 2.1)][: 2 + (case % 33 == 0)]
    ]
    events = pa.Table.from_pylist(rows)
    model = pdfa_spark.learn(days(events, 0, 10), state=tmp_path)
    for day in range(10, 34, 2):
        model = pdfa_spark.learn(
            days(events, day, day + 2), from_model=model, state=tmp_path, allow_empty=True
        )
    journeys = model.analyze()["journeys"]
    assert [(row["events"], row["cases"]) for row in journeys] == [
        (["buy", "pay"], 2909),
        (["buy", "pay", "refund"], 91),
    ]
