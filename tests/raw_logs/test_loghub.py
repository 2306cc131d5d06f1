"""The eight samples of Loghub, from their raw lines."""

from collections import Counter

import pytest

import pdfa_spark
from benchmarks.raw_logs import OUTCOMES, events_of, grouping_accuracy, labels_of, with_changed_outcome
from pdfa_spark.inputs.read import open_input, open_log

pytestmark = pytest.mark.slow


def sample(shared, name):
    return shared / f"data/rawlogs/{name}_2k.log"


def test_grouping_accuracy_counts_the_lines_of_exact_groups():
    assert grouping_accuracy("aabbc", "xxyzz") == 2 / 5


def test_grouping_accuracy(shared):
    logs = [sample(shared, name) for name in OUTCOMES]
    found = [grouping_accuracy(events_of(log)[0], [row["EventId"] for row in labels_of(log)]) for log in logs]
    assert min(found) > 0.8 and sum(found) / len(found) > 0.95


@pytest.mark.parametrize("name", OUTCOMES)
def test_time_and_level_are_found(name, shared):
    with open_input(sample(shared, name), case="none") as opened:
        head = opened.source.head.to_pylist()
    for row, label in zip(head, labels_of(sample(shared, name)), strict=False):
        assert label["Time"] in row["time"]
        assert name == "Linux" or row.get("level") == label.get("Level")  # Linux's `Level` is its host
    with open_log(sample(shared, name), case="none") as log:
        assert log.is_timed and len(log.traces.gather()[0].times) == 2000


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_changed_outcome_is_named_in_the_summary_and_found_at_its_line(name, shared, run, tmp_path):
    model = pdfa_spark.learn(sample(shared, name), window=10, untimed=True)
    changed, line = with_changed_outcome(sample(shared, name), name, tmp_path)
    (row,) = [row for row in model.score(changed).to_pylist() if row["new_events"]]
    assert (row["case"], row["line"]) == (str(line // 10 + 1), line + 1)
    # A new event is less of a surprise in a log whose ordinary windows bring some too.
    assert row["anomaly"] or name in ("HealthApp", "Linux", "OpenSSH", "OpenStack")
    assert row["p_value"] < {"HealthApp": 0.1, "Linux": 0.1}.get(name, 0.05)
    assert OUTCOMES[name][1] in row["event"]
    model.save(tmp_path / "model")
    summary = run("score", tmp_path / "model", changed, "-o", tmp_path / "scores.csv")
    assert row["event"][:40] in summary.out + summary.err
    assert [(each.event, each.cases) for each in model.check(changed).new_events] == [(row["event"], 1)]


def without_one_off_messages(log, folder):
    """A copy of the sample that lacks each window of ten lines with an event that no other window has."""
    events, lines = events_of(log)[0], log.read_text().splitlines(keepends=True)
    windows = {start: set(events[start : start + 10]) for start in range(0, len(lines), 10)}
    holders = Counter(event for window in windows.values() for event in window)
    kept = [start for start, window in windows.items() if min(holders[event] for event in window) > 1]
    (folder / "usual.log").write_text("".join(line for start in kept for line in lines[start : start + 10]))
    return folder / "usual.log"


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_changed_outcome_is_an_alarm_where_no_message_was_a_one_off(name, shared, tmp_path):
    log = sample(shared, name)
    model = pdfa_spark.learn(without_one_off_messages(log, tmp_path), window=10, untimed=True)
    changed, line = with_changed_outcome(log, name, tmp_path)
    assert [model.score(each)["anomaly"][line // 10].as_py() for each in (log, changed)] == [False, True]
