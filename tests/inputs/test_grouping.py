from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import parquet
from pdfa_spark.inputs.grouping import events
from pdfa_spark.inputs.read import open_log
from tests.inputs.helpers import read, refusal

ROWS = st.lists(
    st.tuples(st.sampled_from("abc"), st.sampled_from("wxyz"), st.integers(0, 30)), min_size=1, max_size=60
)


def table(rows):
    return dict(zip(("case", "event", "time"), map(list, zip(*rows, strict=True)), strict=True))


def by_case(rows):
    cases = {}
    for case, event, time in sorted(rows, key=lambda row: row[2]):
        cases.setdefault(str(case), []).append((event, time))
    return cases


@given(ROWS)
def test_rows_are_grouped_and_stably_sorted(rows):
    assert read(table(rows)) == {case: [event for event, _ in trace] for case, trace in by_case(rows).items()}


@given(ROWS, st.integers(1, 8))
def test_gap_cuts_at_longer_pauses(rows, gap):
    expected = {}
    for case, trace in by_case(rows).items():
        number = 0
        for at, (event, time) in enumerate(trace):
            number += at == 0 or time - trace[at - 1][1] > gap
            expected.setdefault(f"{case}#{number}", []).append(event)
    seconds = [(case, event, 1_700_000_000 + 60 * time) for case, event, time in rows]
    assert read(table(seconds), gap=f"{gap}m") == read(table(rows), gap=gap) == expected


@given(ROWS, st.integers(1, 4), st.integers(0, 5), st.sampled_from(["", "s"]))
def test_windows_slide_until_every_event_is_in_one(rows, stride, overlap, unit):
    expected = {}
    for case, trace in by_case(rows).items():
        places = [time - trace[0][1] for _, time in trace] if unit else range(len(trace))
        numbers, covered = count(1), -1
        for start in range(0, places[-1] + 1, stride):
            inside = [at for at, place in enumerate(places) if start <= place < start + stride + overlap]
            if inside and inside[-1] > covered:
                expected[f"{case}#{next(numbers)}"], covered = [trace[at][0] for at in inside], inside[-1]
    assert (
        read(table(rows), window=f"{stride + overlap}{unit}", stride=f"{stride}{unit}", time_format="s")
        == expected
    )


def test_a_batch_of_windows_carries_only_the_rows_of_its_own_events(monkeypatch):
    monkeypatch.setattr("pdfa_spark.inputs.grouping.cutting.BATCH_EVENTS", 100)
    rows = pa.table({"event": list("abcd") * 50, "note": [f"note {row}" for row in range(200)]})
    with open_log(rows, case="none", event="event", window=10, stride=1, carried=["note"]) as log:
        batches = log.traces.gather()
    assert len(batches) == 20 and max(len(batch.input_rows.table) for batch in batches) == 20
    notes = [batch.input_rows.kept[0].take(batch.input_rows.of_events).to_pylist() for batch in batches]
    assert sum(notes, []) == [f"note {start + at}" for start in range(191) for at in range(10)]


def test_windows_of_a_log_with_no_case():
    assert read({"event": list("abcde")}, window=3, stride=2) == {"1": list("abc"), "2": list("cde")}
    assert "--window" in refusal({"event": list("abcde")})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gap": "soon"}, "30m"),
        ({"gap": "30m"}, "--time-format"),
        ({"gap": "30m", "time": "none"}, "--time"),
        ({"window": 2, "stride": 3}, "no event is left out"),
        ({"stride": 3}, "--window"),
        ({"cse": "a"}, 'Did you mean "case"'),
    ],
)
def test_wrong_options(options, cause):
    assert cause in refusal(table([("a", "x", 1)]), **options)


def test_many_files_chunks_and_buckets_give_one_answer(tmp_path, monkeypatch, engine):
    monkeypatch.setattr("pdfa_spark.inputs.grouping.by_case.BUCKET_EVENTS", 300)
    monkeypatch.setattr("pdfa_spark.engines.shuffle.LEAST_TASK_EVENTS", 3000)
    for module in (events, parquet):
        monkeypatch.setattr(module, "CHUNK_ROWS", 5000)
    random = np.random.default_rng(0)
    cases = np.where(random.random(12_000) < 0.3, 0, random.integers(400, size=12_000))
    rows = list(
        zip(
            cases.tolist(),
            random.choice(list("wxyz"), 12_000).tolist(),
            random.integers(20, size=12_000).tolist(),
            strict=True,
        )
    )
    for number in range(12):
        part = pa.table(table(rows[1000 * number : 1000 * number + 1000]))
        if number % 2:
            part = pa.table(
                {"Time": part["time"], "Event": part["event"], "Case": part["case"].cast(pa.string())}
            )
        pq.write_table(part, tmp_path / f"part-{number}.parquet", row_group_size=300)
    found = read(tmp_path, engine=engine)
    assert found == {case: [event for event, _ in trace] for case, trace in by_case(rows).items()}
    assert list(found) == list(read(tmp_path))
    for number in (3, 11):
        pq.write_table(pa.table(table([(1, "x", 1), (1, None, 2)])), tmp_path / f"part-{number}.parquet")
    assert f"2 rows cannot be used. The first: row 2 of {tmp_path}/part-3" in refusal(tmp_path, engine=engine)


def test_several_columns_never_collide():
    rows = {
        "u": ["a|b", "a", "a"],
        "v": ["c", "b|c", "b|c"],
        "verb": ["get", "get", "put"],
        "code": [200, 404, None],
    }
    assert read(rows, case="u,v", event=["verb", "code"]) == {
        r"a\|b|c": ["get|200"],
        r"a|b\|c": ["get|404", "put|"],
    }


def test_event_column_of_ids_is_refused_unless_a_model_reads_it():
    rows = {"case": ["a"] * 300, "event": [f"e{at}" for at in range(300)]}
    assert "looks like an id: 300 of 300" in refusal(rows)
    assert len(read(rows, {})["a"]) == 300


@pytest.mark.parametrize("data", [{"case": ["a"] * 4, "event": list("wxyz")}, [list("wxyz")]])
@pytest.mark.parametrize("limit", ["MAX_TRACE_EVENTS", "MAX_ALPHABET"])
def test_limits(data, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    assert "limit" in refusal(data)
