"""Inputs that overlap an earlier one, or only look like it, and the ledger that tells them apart."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.ledger import ledger
from pdfa_spark.incremental.ledger.comparison import Arrival
from pdfa_spark.incremental.ledger.content import Content, LeastKeys
from pdfa_spark.incremental.ledger.entry import FileRecord
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.model.parts import Parts
from pdfa_spark.questions.scoring import write_scores
from pdfa_spark.storage.migrations import migrated
from pdfa_spark.traces.identity import Digests
from tests.inputs.helpers import is_learned, save, sources_of


def cases(first, last, id_shift=0):
    """Case n starts at minute n, and has three events."""
    start = datetime(2024, 3, 1)
    return pa.Table.from_pylist(
        [
            {
                "case": f"c{case + id_shift}",
                "event": event,
                "time": start + timedelta(minutes=case, seconds=step),
            }
            for case in range(first, last + 1)
            for step, event in enumerate(["open", "pay" if case % 2 else "hold", "ship"])
        ]
    )


def csv(table, path):
    pacsv.write_csv(table, path)
    return path


def traces_after(model, data, **options):
    return pdfa_spark.learn(data, from_model=model, **options).info()["traces"]


@pytest.mark.parametrize("options", [{}, {"untimed": True}, {"gap": "10m"}], ids=str)
def test_overlapping_exports_are_refused(options, tmp_path):
    model = pdfa_spark.learn(csv(cases(1, 700), tmp_path / "first.csv"), **options)
    for first, last in ((101, 800), (700, 800), (-100, 1), (300, 320)):
        for data in (cases(first, last), csv(cases(first, last), tmp_path / "second.csv")):
            with pytest.raises(InputError, match="first.csv. They would count twice"):
                traces_after(model, data)
    assert traces_after(model, cases(101, 800), where="time >= '2024-03-01 11:41'") == 800
    assert traces_after(model, cases(1, 700)) == 700


def test_an_overlap_of_one_case_at_either_end_of_a_large_input_is_refused():
    model = pdfa_spark.learn(cases(1, 20_000))
    for first, last in (20_000, 20_100), (-100, 1):
        with pytest.raises(InputError, match="count twice"):
            traces_after(model, cases(first, last))


def test_an_export_whose_ties_are_in_another_order_is_the_same(tmp_path):
    events = cases(1, 100)
    events = events.set_column(2, "time", pc.floor_temporal(events["time"], unit="minute"))
    pdfa_spark.learn(events, complete=True, output=tmp_path / "model")
    assert traces_after(tmp_path / "model", events.sort_by("event"), complete=True) == 100


def test_late_events_are_new():
    day = cases(1, 700)
    is_late = np.arange(len(day)) % 30 == 29
    model = pdfa_spark.learn(day.filter(~is_late), complete=True)
    assert traces_after(model, pa.concat_tables([day.filter(is_late), cases(701, 800)]), complete=True) == 870


def test_equal_events_on_both_sides_of_a_cut_are_new():
    model = pdfa_spark.learn(cases(1, 50), complete=True)
    assert traces_after(model, cases(50, 100).slice(2), complete=True) == 101


@pytest.mark.parametrize(
    "today", [cases(101, 200), cases(1, 100, 100), cases(101, 200, -100)], ids=["both", "ids", "times"]
)
def test_the_same_traces_with_new_ids_or_times_are_new(today, tmp_path):
    model = pdfa_spark.learn(cases(1, 100))
    assert not write_scores(model, today, tmp_path / "scores.csv")["is_training_log"]
    assert write_scores(model, cases(1, 100), tmp_path / "scores.csv")["is_training_log"]
    assert traces_after(model, today) == 200


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_a_file_of_the_same_size_that_changed_in_the_middle(name, tmp_path):
    path, copy = tmp_path / name, tmp_path / f"copy of {name}"

    def write(middle):
        events = ["x"] * 30_000 + [middle] + ["z"] * 30_000
        table = pa.table({"case": np.arange(len(events)) // 3, "event": events})
        plain = {"compression": "none", "use_dictionary": False, "row_group_size": 20_000}
        csv(table, path) if name == "log.csv" else pq.write_table(
            table, path, write_statistics=False, **plain
        )
        return path.read_bytes()

    before, seen = write("x"), sources_of(path)
    copy.write_bytes(before)
    assert is_learned(copy, seen)
    after = write("y")
    assert (len(after), after[: 1 << 17], after[-1 << 17 :]) == (
        len(before),
        before[: 1 << 17],
        before[-1 << 17 :],
    )
    assert not is_learned(path, seen)


def test_a_large_file_that_grew(tmp_path):
    text = "case,event\n" + "".join(f"{at},x\n" for at in range(50_000))
    model = pdfa_spark.learn(path := save(tmp_path / "log.csv", text))
    for added in (1, 2):
        model = pdfa_spark.learn(save(path, text := f"{text}new{added},y\n"), from_model=model)
    assert traces_after(model, path) == 50_002


def test_an_entry_does_not_depend_on_the_batches(monkeypatch):
    whole = sources_of(cases(1, 3000)).entry
    monkeypatch.setattr("pdfa_spark.inputs.grouping.by_case.BUCKET_EVENTS", 64)
    monkeypatch.setattr("pdfa_spark.engines.shuffle.LEAST_TASK_EVENTS", 64)
    assert sources_of(cases(1, 3000)).entry == whole


def test_the_ledger_is_bounded_and_keeps_the_files_that_are_still_given(monkeypatch):
    bounds = {"most_entries": 20, "most_files": 30, "detailed_entries": 3}
    monkeypatch.setattr(ledger, "TUNING", ledger.TUNING._replace(**bounds))
    known, sizes, hashes = Ledger(), [], tuple(range(100))
    content = Content(Digests(1, 1), 100, 1, (LeastKeys(np.array(hashes), np.array(hashes), 100),))
    for night in range(100):
        files = tuple(FileRecord(f"{night:03}/{at}", "", row_hashes=hashes) for at in range(5))
        still_there = {old: "" for old in known.files if old.address == "000/0"}
        known = known.extended(Arrival(content, files, left_out=still_there))
        sizes.append(sum(table.nbytes for table in known.to_tables().values()))
    assert sizes[-1] == sizes[30]
    assert {"000/0", "099/4"} <= {old.address for old in known.files}


FORMAT_1_LOG = "case,event,time\na,x,2024-03-01 10:00:00\na,y,2024-03-01 10:00:01\nb,x,2024-03-01 10:00:02\n"
FORMAT_1_INPUT = {
    "source": "/logs/log.csv",
    "fingerprint": "2661c54737d5d3eb85e3bc4aae0caf73",
    "filter": "",
    "table": "",
    "opening": "e971109c37a379d54c79a6b3b6a59066",
    "digest": "46a268f1f8f82356",
    "size": 88,
    "partition": [],
    "columns": ["case", "event", "time"],
    "witnesses": [2042424398751266647, 14191997246980211524, 5494415047225097912],
}


def test_the_ledger_of_format_1_still_protects(tmp_path):
    """`FORMAT_1_INPUT` is what version 0.1.0 recorded of that log."""
    model = pdfa_spark.learn(log := save(tmp_path / "log.csv", FORMAT_1_LOG))
    inputs = pa.Table.from_pylist(
        [FORMAT_1_INPUT | {"witnesses": np.array(FORMAT_1_INPUT["witnesses"], np.uint64)}]
    )
    model = replace(model, parts=Parts({**model.parts.tables, **migrated({"inputs": inputs}, 1)}))
    assert traces_after(model, log) == traces_after(model, save(log, FORMAT_1_LOG.replace(",", ";"))) == 2
    model = pdfa_spark.learn(
        save(log, FORMAT_1_LOG.replace("03-01", "03-02")), from_model=model, complete=True
    )
    assert model.info()["traces"] == 4
    with pytest.raises(InputError, match="count twice"):
        traces_after(model, save(log, FORMAT_1_LOG.replace("b,x", "c,x")))


@pytest.mark.parametrize(("distinct", "most"), [(3, 4), (500, 4), (10**9, 4), (500, 200), (10**9, 200)])
def test_the_least_keys_against_sorting(distinct, most):
    rng = np.random.default_rng(0)
    keys, hashes = rng.integers(distinct, size=30_000), rng.integers(10**6, size=30_000)
    expected = sorted(dict(sorted(zip(keys, hashes, strict=True), reverse=True)).items())[:most]
    least = LeastKeys.of(keys, hashes, most)
    assert list(zip(least.keys, least.hashes, strict=True)) == expected
