"""Shuffles of any size: their plans, their cost in pieces, and that no plan changes a result."""

from collections import Counter
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pdfa_spark.engines import shuffle
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.inputs.columns.values import Coded, numerals
from pdfa_spark.inputs.grouping import by_case
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.events import Events
from pdfa_spark.inputs.rows import RowCounts
from pdfa_spark.inputs.sources.splits import share_out
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.distinct import distinct_parts
from tests.inputs.helpers import read, refusal


def grouping(buckets):
    return by_case.CaseGrouper(buckets, Cutting(), False, "empty", None)


def chunk_of(cases):
    codes = np.arange(cases, dtype=np.int32)
    return Events(
        Coded(numerals(codes), codes), Coded(numerals(np.arange(1)), 0 * codes), None, RowCounts(cases)
    )


def use_small_parts(monkeypatch, cores, most_pieces):
    monkeypatch.setattr(by_case, "BUCKET_EVENTS", 20)
    monkeypatch.setattr(shuffle, "LEAST_TASK_EVENTS", 20)
    monkeypatch.setattr(shuffle, "MOST_PIECES", most_pieces)
    monkeypatch.setattr(shuffle, "_JOINED_BYTES", 4000)
    monkeypatch.setattr(EmbeddedEngine, "count_cores", lambda _: cores)
    monkeypatch.setattr("pdfa_spark.engines.spark.engine.SparkEngine.count_cores", lambda _: cores)


def test_100_million_events_give_each_of_200_cores_a_task(monkeypatch):
    monkeypatch.setattr(EmbeddedEngine, "count_cores", lambda _: 200)
    assert len(share_out(range(1000), [10**5] * 1000, EmbeddedEngine())) == 200
    assert grouping(by_case.count_buckets(10**8)).count_parts(cores=200) == 200
    assert shuffle.count_tasks(10**8, cores=200) == 200


@pytest.mark.parametrize("cores", [1, 2, 200, 5000])
@pytest.mark.parametrize("events", [0, 10**5, 10**7, 10**9, 10**12])
def test_no_task_is_too_large_or_needlessly_small(events, cores):
    tasks = shuffle.count_tasks(events, cores)
    assert min(events, shuffle.LEAST_TASK_EVENTS) <= events / tasks <= shuffle.PART_EVENTS


@pytest.mark.parametrize("parts", [100, 1000, 100_000])
def test_a_chunk_makes_few_pieces_however_many_the_parts(parts):
    width = shuffle.first_width(parts, cores=2)
    events = list(grouping(16 * parts).split(chunk_of(50_000), width, parts))
    traces = list(distinct_parts(sample_batch(random_pdfa(8), 5000), width, parts))
    assert len(events) == len(traces) == ceil(parts / width) <= 160
    assert width <= 4 * 160  # the pieces of the second level, whose items are four times as large


def test_only_the_tally_is_sent_without_events():
    pieces = list(grouping(500).split(chunk_of(3), 1, 500))
    assert [(len(piece), piece.tally) for _, piece in pieces] == [(0, RowCounts(3)), *[(1, None)] * 3]


def write_log(folder):
    """Files in which all times tie, so that only the order of the input orders a case. Returns the traces."""
    random, traces = np.random.default_rng(0), {}
    for number in range(8):
        rows = [(f"c{case}", f"e{event}", 1) for case, event in random.integers(150, size=(300, 2))]
        rows.insert(0, (f"empty{number}", None, 0))
        for case, event, _ in rows:
            traces.setdefault(case, []).extend([event] if event else [])
        table = pa.table(list(zip(*rows, strict=True)), ["case", "event", "step"])
        pq.write_table(table, folder / f"{number}.parquet")
    return traces


def test_traces_come_in_one_order_on_any_cores_and_in_two_levels(tmp_path, monkeypatch, engine):
    traces = write_log(tmp_path)
    use_small_parts(monkeypatch, cores=1, most_pieces=512)
    whole, windows = read(tmp_path), read(tmp_path, window=5)
    assert whole == traces
    for cores, most_pieces in [(3, 512), (7, 4), (50, 8)] if engine == "embedded" else [(4, 3)]:
        use_small_parts(monkeypatch, cores, most_pieces)
        assert list(read(tmp_path, engine=engine).items()) == list(whole.items())
        assert list(read(tmp_path, window=5, engine=engine).items()) == list(windows.items())


def test_bad_rows_and_no_rows_are_refused_in_two_levels(tmp_path, monkeypatch):
    write_log(tmp_path)
    use_small_parts(monkeypatch, cores=7, most_pieces=4)
    assert "No row" in refusal(tmp_path, where="step > 5")
    for name in ("3b", "6b"):
        pq.write_table(pa.table({"case": [""], "event": ["e"], "step": [1]}), tmp_path / f"{name}.parquet")
    assert f"2 rows cannot be used. The first: row 1 of {tmp_path}/3b" in refusal(tmp_path)


def test_equal_traces_are_merged_in_two_levels(monkeypatch, engine):
    use_small_parts(monkeypatch, cores=4, most_pieces=3)
    batches = [sample_batch(random_pdfa(4, 3, mean_length=3), 500, seed) for seed in range(3)]
    with open_engine(engine) as chosen:
        merged = Corpus.read(chosen.distribute(batches), 1000).batches.gather()
    found = [pair for batch in merged for pair in zip(batch.events().to_pylist(), batch.weights, strict=True)]
    counts = Counter(tuple(trace) for batch in batches for trace in batch.events().to_pylist())
    assert sorted(found) == sorted((list(trace), count) for trace, count in counts.items())
