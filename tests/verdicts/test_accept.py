import json
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark import InputError, api
from pdfa_spark.detectors.causes import cause_id
from pdfa_spark.questions import accepting
from tests.verdicts.orders import (
    STEPS,
    days,
    large_causes,
    midnight,
    orders,
    refund,
    repeat,
    skip,
    slow,
    stranger,
)
from tests.verdicts.test_summary import CAUSES

SKIPPED = cause_id("skipped pack")


def late_refund(steps):
    return [*steps[:-1], {"event": "refund", "hours": 1, "user": "close"}, steps[-1]]


@pytest.mark.parametrize(("fault", "text"), CAUSES.items())
def test_an_accepted_cause_shows_but_does_not_count(model, fault, text):
    log, accepted = orders(500, 2, fault), model.accept(cause_id(text))
    summary, rows = accepted.check(log, complete=True), accepted.score(log, complete=True)
    assert summary.verdict == "normal" and summary.anomalies < 4 and summary.accepted_anomalies == 50
    assert large_causes(summary, accepted=True)[text].cases == 50
    assert rows.drop_columns("cause_accepted").equals(
        model.score(log, complete=True).drop_columns("cause_accepted")
    )
    assert rows.filter(rows["cause_accepted"])["cause_id"].to_pylist() == [cause_id(text)] * 50


@pytest.mark.parametrize(("first", "second"), [*permutations([skip, refund, repeat, slow, stranger], 2)])
def test_a_second_fault_in_the_same_case_counts_until_it_is_accepted_too(model, first, second):
    log, accepted = orders(200, 2, first, second), model.accept(cause_id(CAUSES[first]))
    summary = accepted.check(log, complete=True)
    assert summary.verdict == "abnormal" and summary.anomalies >= 20
    assert CAUSES[first] not in large_causes(summary)
    assert accepted.accept(cause_id(CAUSES[second])).check(log, complete=True).verdict == "normal"


def test_a_new_event_may_come_any_number_of_times(model):
    traces = [[*STEPS[:2], *["poll"] * count, *STEPS[2:]] for count in range(1, 60)]
    accepted = model.accept(cause_id("new event poll"))
    assert accepted.check(traces, attributes="none").verdict == "normal"
    assert accepted.check([trace[:-2] for trace in traces], attributes="none").anomalies == 59


@pytest.mark.parametrize("seed", range(3))
def test_cases_with_any_accepted_faults_are_normal_and_one_more_fault_is_named(seed):
    random, steps = np.random.default_rng(seed), [f"s{number}" for number in range(30)]
    faults = {  # by the index of the step that each replaces
        3: ("skipped s3", []),
        8: ("repeated s8", ["s8", "s8"]),
        13: ("new event x", ["x", "s13"]),
        18: ("new event y", ["y"]),
        24: ("skipped s24", []),
    }
    chosen = random.random((100, 30)) < 0.5
    traces = [
        [
            name
            for at, step in enumerate(steps)
            for name in (faults[at][1] if at in faults and has[at] else [step])
        ]
        for has in chosen
    ]
    left = random.choice([3, 8, 13, 24])
    model = pdfa_spark.learn([steps] * 3000)
    model = model.accept(*(cause_id(text) for at, (text, _) in faults.items() if at != left))
    counted = [row for row in model.score(traces).to_pylist() if row["anomaly"] and not row["cause_accepted"]]
    assert [int(row["case"]) - 1 for row in counted] == np.flatnonzero(chosen[:, left]).tolist()
    assert {row["cause_id"] for row in counted} == {cause_id(faults[left][0])}


def test_the_command_accepts_lists_and_removes(saved, run, tmp_path, engine):
    pq.write_table(orders(200, 2, skip), log := tmp_path / "log.parquet")
    score = "score", saved, log, "--complete", "--engine", engine, "--fail-on-excess", "--json"
    assert run("accept", saved).out == "No cause is accepted.\n"
    cause = json.loads(run(*score).out)["causes"][0]["id"]
    assert (
        run("accept", saved, cause).out
        == run("accept", saved).out
        == f"{cause}  accepted for 30 more updates\n"
    )
    calm = run(*score, "--fail-on-anomaly", "--false-alarm-rate", 0.0001)
    assert calm.code == 0 and "Accepted cause" in calm.err
    assert run("accept", saved, cause, "--remove").code == 0 and run(*score).code == 3


def test_a_mistyped_id_is_refused(model):
    for wrong in SKIPPED[:-1], SKIPPED.replace("pack", "pick"), "skipped pack":
        with pytest.raises(InputError, match="not the id of a cause"):
            model.accept(wrong)
    with pytest.raises(InputError, match="is not accepted"):
        model.accept(SKIPPED, remove=True)


def test_until_goes_by_the_time_of_the_events_or_else_by_the_clock(model):
    log = orders(2000, 2, skip)
    rows = model.accept(SKIPPED, until=midnight(5)).score(log, complete=True).to_pylist()
    skipped = [row for row in rows if row["cause_id"] == SKIPPED]
    assert len(skipped) == 200 and all(row["cause_accepted"] == (row["time"].day <= 5) for row in skipped)
    traces = [[name for name in STEPS if name != "pack"]] * 20
    for until, verdict in ("2020-01-01", "abnormal"), ("2200-01-01", "normal"):
        assert model.accept(SKIPPED, until=until).check(traces, attributes="none").verdict == verdict


def test_an_acceptance_lapses_after_30_updates():
    model = pdfa_spark.learn([STEPS] * 5).accept(SKIPPED).accept(cause_id("extra pay"), until="2030-01-01")
    assert pdfa_spark.learn([STEPS] * 5, from_model=model).accepted == model.accepted  # nothing was new
    for update in range(30):
        assert model.accepted[0].updates_left == 30 - update
        model = pdfa_spark.learn([STEPS] * (6 + update), from_model=model)
    assert [each.id for each in model.accepted] == [cause_id("extra pay")]


@pytest.mark.parametrize("fault", [skip, refund])
def test_clean_learns_an_accepted_cause_and_no_other(fault):
    model = pdfa_spark.learn(orders(3000, 1), clean=True, untimed=True)
    night = pa.concat_tables([orders(1000, 2, fault), orders(500, 3, repeat), orders(500, 4, fault, repeat)])
    updated = pdfa_spark.learn(night, from_model=model.accept(cause_id(CAUSES[fault])))
    assert updated.summary["deviant_cases"] == 100
    plain = updated.accept(cause_id(CAUSES[fault]), remove=True)
    assert plain.check(orders(500, 5, fault)).anomalies == 0
    assert plain.check(orders(500, 5, repeat)).anomalies == 50


@pytest.mark.parametrize("name", ["model", "model.json"])
def test_an_acceptance_and_an_update_at_once_are_both_kept(run, tmp_path, monkeypatch, name):
    path, save = tmp_path / name, api.save_model
    pdfa_spark.learn([STEPS] * 10, output=path)

    def save_after(module, other):
        def saving(*arguments):
            monkeypatch.setattr(module, "save_model", save)
            other()
            save(*arguments)

        monkeypatch.setattr(module, "save_model", saving)

    save_after(api, lambda: run("accept", path, SKIPPED))
    pdfa_spark.learn([STEPS] * 100, from_model=path, output=path)
    save_after(accepting, lambda: pdfa_spark.learn([STEPS] * 1000, from_model=path, output=path))
    assert run("accept", path, cause_id("extra pay")).code == 0
    model = pdfa_spark.load(path)
    assert model.summary["traces"] == 1110 and [each.updates_left for each in model.accepted] == [28, 30]


def test_a_redo_keeps_what_was_accepted_since(tmp_path):
    log, state = orders(2000, 1), {"state": tmp_path / "state"}
    model = pdfa_spark.learn(days(log, 0, 8), now=midnight(8), **state)
    model = pdfa_spark.learn(days(log, 8, 9).slice(50), from_model=model, now=midnight(9), **state)
    redone = pdfa_spark.learn(
        days(log, 8, 9), from_model=model.accept(SKIPPED), now=midnight(9), redo=True, **state
    )
    assert redone.accepted == model.accept(SKIPPED).accepted


def test_a_held_case_whose_alarm_was_accepted_alarms_again_for_a_second_fault(model, tmp_path):
    log, state = orders(1000, 2, repeat, late_refund, every=4), tmp_path / "state"
    first = model.check(days(log, 0, 1), state=state, now=midnight(1))
    assert large_causes(first)["repeated open"].cases > 20
    second = model.accept(cause_id("repeated open")).check(days(log, 1, 2), state=state, now=midnight(2))
    refunded = days(log, 1, 2)["event"].to_pylist().count("refund")
    assert second.reasons["new event"] == refunded > 20
