import json

import pdfa_spark
from pdfa_spark.incremental.carried import journal
from tests.verdicts.orders import days, midnight, orders, skip


def test_a_state_keeps_a_line_for_each_run(model, run, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "TUNING", journal.TUNING._replace(state_entries=3))
    clean, faulty, state = orders(1000, 2), orders(1000, 2, skip), tmp_path / "state"

    def night(model, log, day):
        return model.check(days(log, day, day + 1), state=state, now=midnight(day + 1))

    def runs():
        return json.loads(run("info", state, "--json").out)["runs"]

    summaries = [night(model, faulty if day == 3 else clean, day) for day in range(4)]
    assert [(each["cases"], each["alarms"], each["verdict"]) for each in runs()] == [
        (each.traces, each.anomalies, each.verdict) for each in summaries[1:]
    ]
    cause = summaries[-1].causes[0]
    assert runs()[-1]["causes"][0] == {key: cause[key] for key in ("id", "text", "cases", "accepted")}
    assert f"abnormal  skipped pack ({cause.cases})" in run("info", state).out.splitlines()[-1]

    night(model.accept(*(each.id for each in summaries[-1].causes)), faulty, 3)  # a rerun replaces its line
    assert [each["verdict"] for each in runs()] == ["normal"] * 3 and runs()[-1]["now"].startswith(
        "2026-01-05"
    )


def test_the_state_of_learn_has_a_history_too(run, tmp_path):
    model = pdfa_spark.learn(orders(600, 1), state=tmp_path / "state")
    [line] = json.loads(run("info", tmp_path / "state", "--json").out)["runs"]
    assert line["learned"] == model.summary["traces"] and "Learned" in run("info", tmp_path / "state").out
    assert "not a model" in run("info", tmp_path).err
