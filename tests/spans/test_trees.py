"""Reading spans as trees."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.messages.operations import templated
from pdfa_spark.inputs.read import open_log
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import FAILED, STRAY
from tests.inputs.test_spans import EXPORTS, saved
from tests.spans.shop import SHOP

START = 1_767_225_600_000  # milliseconds


def table(*spans):
    """One trace, from each span's id, parent, service, name, start and duration, in milliseconds."""
    ids, parents, services, names, starts, durations = zip(*spans, strict=True)
    return pa.table(
        {
            "trace_id": ["t"] * len(ids),
            "span_id": ids,
            "parent_span_id": pa.array(parents, pa.array(ids).type),
            "service": services,
            "operation": names,
            "start_time": pa.array([START + each for each in starts], pa.timestamp("ms")),
            "duration_ms": durations,
        }
    )


def read(data, reading=None, **options):
    with open_log(data, reading, **options) as log:
        return Batch.concat(log.traces.gather())


def own_times(batch):
    """Each event with its own time in milliseconds."""
    return list(zip(batch.events()[0].as_py(), (batch.spans.own_times / 1000).tolist(), strict=True))


CALL = table(("b", "a", "db", "query", 10, 30), ("a", None, "web", "home", 0, 100))
CALL_TIMES = [("web|home", 70), ("db|query", 30)]


def test_spans_come_depth_first_and_parallel_ones_by_name():
    spans = table(
        ("z", "r", "web", "zebra", 10, 40),
        ("y", "r", "web", "yak", 12, 60),
        ("late", "z", "db", "query", 20, 10),
        ("a", "r", "web", "ant", 80, 10),
        ("r", None, "web", "home", 0, 100),
    )
    assert own_times(read(spans)) == [
        *[("web|home", 28), ("web|yak", 60), ("web|zebra", 30), ("db|query", 10), ("web|ant", 10)]
    ]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6))
def test_own_time_is_the_duration_less_the_union_of_the_children(children):
    rows = [(f"c{at}", "r", "web", "child", *child) for at, child in enumerate(children)]
    is_covered = np.zeros(100, bool)
    for start, duration in children:
        is_covered[start : start + duration] = True
    batch = read(table(("r", None, "web", "home", 5, 50), *rows))
    assert own_times(batch)[0] == ("web|home", 50 - is_covered[5:55].sum())


@pytest.mark.parametrize("skew", [-500, -3, 0, 3, 500])
def test_another_clock_changes_no_own_time(skew):
    calls = ("b", "a", "cart", "get", 1, 20), ("c", "a", "pay", "charge", 22 + skew, 20)
    assert dict(own_times(read(table(("a", None, "web", "home", 0, 50), *calls))))["web|home"] == 10


def test_a_span_that_only_waits_for_its_sibling_has_little_own_time():
    spans = (
        ("w", "r", "gate", "filter", 1, 903),
        ("c", "r", "gate", "GET", 3, 900),
        ("s", "c", "db", "q", 4, 898),
    )
    assert dict(own_times(read(table(("r", None, "gate", "all", 0, 905), *spans))))["gate|filter"] == 3


def test_a_repeated_span_counts_once_and_a_shared_id_is_a_call():
    assert own_times(read(pa.concat_tables([CALL] * 3))) == CALL_TIMES
    assert (
        own_times(read(table(("a", None, "db", "query", 10, 30), ("a", None, "web", "home", 0, 100))))
        == CALL_TIMES
    )


@given(st.lists(st.integers(0, 9), min_size=1, max_size=8).filter(any))
def test_any_parents_give_a_forest_with_every_span_once(parents):
    batch = read(table(*((at + 1, parent, "web", chr(97 + at), at, 1) for at, parent in enumerate(parents))))
    numbers = [ord(name[-1]) - 96 for name in batch.events()[0].as_py()]
    assert sorted(numbers) == list(range(1, len(parents) + 1))
    for at in np.flatnonzero(batch.spans.ups):
        assert numbers[at - batch.spans.ups[at]] == parents[numbers[at] - 1]


@pytest.mark.parametrize("is_cycle", [False, True])
def test_a_very_deep_trace_is_read_and_judged(model, is_cycle):
    size = 50_000
    spans = table(*((at + 1, at or size * is_cycle, "web", "HTTP GET", at, size - at) for at in range(size)))
    batch = read(spans)
    assert batch.spans.ups.tolist() == [0] + [1] * (size - 1)
    assert bool(batch.spans.flags[0] & STRAY) == is_cycle
    assert model.check(spans).traces == 1


@pytest.mark.parametrize("tool", EXPORTS)
def test_every_export_gives_the_same_tree(tool, tmp_path):
    batch = read(saved(tmp_path / "a.json", EXPORTS[tool]))
    assert own_times(batch) == [("shop|GET /cb?token=<*>", 3), ("stock|query", 2)]
    assert (batch.spans.flags & FAILED).tolist() == [0, FAILED]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("duration_ns", [30_000_000, 100_000_000]),
        ("DurationMicros", ["30000", "100000"]),
        ("latency_s", [0.03, 0.1]),
        ("duration", [timedelta(milliseconds=30), timedelta(milliseconds=100)]),
        ("end_time", pa.array([START + 40, START + 100], pa.timestamp("ms"))),
    ],
)
def test_the_unit_comes_from_the_type_the_name_or_the_end(name, values):
    assert (
        own_times(read(CALL.drop_columns("duration_ms").append_column(name, pa.array(values)))) == CALL_TIMES
    )


def test_the_table_of_clickhouse_is_known(tmp_path):
    (path := tmp_path / "otel_traces.csv").write_text(
        "Timestamp,TraceId,SpanId,ParentSpanId,SpanName,SpanKind,ServiceName,Duration,StatusCode\n"
        "2026-01-01 00:00:00.010000000,t,00e1,0001,query,Client,db,30000000,Error\n"
        "2026-01-01 00:00:00.000000000,t,0001,,home,Server,web,100000000,Unset\n"
    )
    batch = read(path)
    assert own_times(batch) == CALL_TIMES and (batch.spans.flags & FAILED).tolist() == [0, FAILED]


def test_an_unclear_unit_is_told(model, caplog):
    unclear = CALL.rename_columns({"duration_ms": "duration"})
    assert read(unclear).spans is None and "the unit of its durations is unclear" in caplog.text
    with pytest.raises(InputError, match="learned from trees of spans.*unit of its durations is unclear"):
        model.check(unclear)


def test_a_column_of_no_parents_is_told(caplog):
    assert read(CALL.set_column(2, "parent_span_id", pa.array(["", ""]))).spans is None
    assert 'its column "parent_span_id" is empty' in caplog.text


def test_an_unreadable_duration_is_a_bad_row():
    spans = CALL.set_column(6, "duration_ms", pa.array(["soon", "100"]))
    with pytest.raises(InputError, match="no readable duration"):
        read(spans)
    assert own_times(read(spans, skip_bad_rows=True)) == [("web|home", 100)]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("GET /orders/1042", "GET /orders/<*>"),
        ("GET /api/v1/users/7/carts/550e8400-e29b-41d4-a716-446655440000", "GET /api/v1/users/<*>/carts/<*>"),
        ("GET /find?q=shoes&page=2", "GET /find?q=<*>&page=<*>"),
        ("SELECT * FROM t WHERE id IN (1, 2, 3)", "SELECT * FROM t WHERE id IN (<*>)"),
        ("oauth2.Token/Refresh", "oauth2.Token/Refresh"),
        ("/orders/{orderId}", "/orders/{orderId}"),
    ],
)
def test_ids_in_names_become_templates(name, template):
    assert templated(encode(pa.array([name]))).texts().to_pylist() == [template]


def test_a_model_of_flat_spans_goes_on_reading_them_flat_and_says_so(tmp_path, caplog):
    spans = SHOP.spans(30, seed=1)
    pdfa_spark.learn(spans.drop_columns("parent_span_id"), event="service", output=tmp_path / "model")
    assert read(spans, pdfa_spark.load(tmp_path / "model").reading).spans is None
    assert "Learn a new model to read them as trees" in caplog.text


def test_a_lost_column_of_statuses_is_told(model):
    (warning,) = model.check(SHOP.spans(30, seed=2).drop_columns("status_code")).warnings
    assert warning == 'No errors are seen in the data: it has no column such as "status_code".'
