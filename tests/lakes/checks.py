"""What must hold on every store. Each check takes the URL of an empty folder there."""

import gzip
import json

import pyarrow as pa
import pyarrow.csv as pacsv
import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from pdfa_spark.core import files
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.storage.swap import Conflict, Manifest
from tests.inputs.helpers import read
from tests.storage.models import assert_same_model

JOURNEYS = (["open", "pay", "ship"], ["open", "cancel"], ["open", "pay", "pay", "ship"])
TRACES = {f"c{number}": JOURNEYS[number % 7 % 3] for number in range(600)}
EVENTS = pa.Table.from_pylist(
    [
        {"case": case, "event": event, "time": step}
        for case, trace in TRACES.items()
        for step, event in enumerate(trace)
    ]
)
ODD_NAME = "a b é%3A[12]"


def as_parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def as_csv(table):
    sink = pa.BufferOutputStream()
    pacsv.write_csv(table, sink)
    return sink.getvalue().to_pybytes()


def as_xes(traces):
    name = '<string key="concept:name" value="{}"/>'.format
    events = {case: "".join(f"<event>{name(event)}</event>" for event in traces[case]) for case in traces}
    return f"<log>{''.join(f'<trace>{name(case)}{events[case]}</trace>' for case in traces)}</log>".encode()


FORMATS = {
    "events.parquet": lambda: as_parquet(EVENTS, row_group_size=500),
    "events.csv": lambda: as_csv(EVENTS),
    "events.csv.gz": lambda: gzip.compress(as_csv(EVENTS)),
    "events.jsonl": lambda: "".join(f"{json.dumps(row)}\n" for row in EVENTS.to_pylist()).encode(),
    "events.xes": lambda: as_xes(TRACES),
}


def names_in(url):
    """Without empty folders, which SeaweedFS lists for a while after they were removed."""
    system, folder = files.locate(url)
    below = system.get_file_info(pafs.FileSelector(folder, recursive=True, allow_not_found=True))
    return sorted({info.path[len(folder) + 1 :].split("/")[0] for info in below if info.is_file})


def check_formats(folder, engine):
    for name in FORMATS:
        files.write_atomically(f"{folder}/{ODD_NAME}/{name}", FORMATS[name]())
        assert read(f"{folder}/{ODD_NAME}/{name}", engine=engine) == TRACES, name


def check_learning_and_scoring(folder, run, spark):
    """Spark writes the input and reads the result, so both sides mean the same place by a path."""
    spark.createDataFrame(EVENTS.to_pylist()).repartition(2).write.parquet(f"{folder}/events")
    learned = run("learn", f"{folder}/events", "-o", f"{folder}/model", "--engine", "spark")
    assert learned.code == 0, learned.err
    expected = pdfa_spark.learn(EVENTS, engine="embedded")
    assert_same_model(pdfa_spark.load(f"{folder}/model"), expected)
    assert [name[:6] for name in names_in(f"{folder}/model")] == ["model.", "tables"]

    output = f"{folder}/scores.parquet"
    scored = run("score", f"{folder}/model", f"{folder}/events", "-o", output, "--engine", "spark")
    assert scored.code == 0, scored.err
    scores = expected.score(EVENTS, engine="embedded").select(["case", "log_prob"]).to_pylist()
    found = {row["case"]: row["log_prob"] for row in spark.read.parquet(output).collect()}
    assert found == pytest.approx({row["case"]: row["log_prob"] for row in scores})
    assert names_in(folder) == ["events", "model", "scores.parquet"]


def check_replacing(folder, engine, monkeypatch):
    """A file is replaced by a file, by parts and by a file again; a swap succeeds once."""
    system, path = files.locate(url := f"{folder}/out.parquet")
    with open_engine(engine) as chosen:
        for number, joined_bytes in enumerate([1 << 20, 0, 1 << 20]):
            monkeypatch.setattr("pdfa_spark.storage.parquet.JOINED_BYTES", joined_bytes)
            rows = pa.record_batch({"case": [number]})
            write_rows(chosen.distribute([rows, rows]), rows.schema, url)
            assert pq.read_table(path, filesystem=system).to_pydict() == {"case": [number] * 2}
    for name, numbered in ("pointer", False), ("log", True):
        manifest = Manifest(*files.locate(f"{folder}/{name}"), numbered)
        manifest.commit(b"[1]", expected=b"")
        manifest.commit(b"[2]", expected=b"[1]")
        with pytest.raises(Conflict):
            manifest.commit(b"[3]", expected=b"[1]")
        assert manifest.read().text == b"[2]"
    assert names_in(folder) == ["log.0000000002", "out.parquet", "pointer"]


def check_work_folder(folder, monkeypatch):
    monkeypatch.setenv("PDFA_SPARK_WORK_DIR", folder)
    with open_engine("spark") as engine:
        kept = engine.distribute([1, 2, 3]).keep()
        assert len(names_in(folder)) == 1
        assert list(kept.collect()) == [1, 2, 3]
    assert names_in(folder) == []
