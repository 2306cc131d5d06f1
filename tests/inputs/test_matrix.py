"""The same traces and the same model from a path, a DataFrame and a catalog table, in any partitioning.

A run on Spark takes seconds, so the cells form a Latin square: each kind of input meets each route and each
number of partitions, and each route meets each number. The embedded engine reads every path as well.
"""

import random
from datetime import datetime, timedelta, timezone
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pdfa_spark
from tests.inputs.helpers import read

ROUTES, PARTITIONS = ("path", "frame", "table"), (1, 3, 16)
_rng = random.Random(0)
TRACES = {
    f"c{case}": ["open", *_rng.choices(["pay", "hold"], k=_rng.randrange(4)), "ship"] for case in range(60)
}
EVENTS = [(case, step, event) for case, trace in TRACES.items() for step, event in enumerate(trace)]
LINES = {
    "open": "Opened by user {}",
    "pay": "Took {} euros",
    "hold": "Waiting {} s",
    "ship": "Parcel {} left",
}


def moment(case, step):
    return datetime(2024, 3, 1, tzinfo=timezone.utc) + timedelta(hours=int(case[1:]), minutes=step)


# The rows, the options, and the traces that they stand for.
KINDS = {
    "timestamps": ([{"case": c, "event": e, "time": moment(c, s)} for c, s, e in EVENTS], {}, TRACES),
    "steps and structs": (
        [{"user": {"id": c}, "event": e, "step": s} for c, s, e in EVENTS],
        {},
        TRACES,
    ),
    "whole traces": ([{"case": c, "events": trace} for c, trace in TRACES.items()], {}, TRACES),
    "messages": (
        [{"case": c, "message": LINES[e].format(s), "time": str(moment(c, s))} for c, s, e in EVENTS],
        {},
        {case: [LINES[event].format("<*>") for event in trace] for case, trace in TRACES.items()},
    ),
    "visits": (
        [{"case": "u", "event": e, "time": int(moment(c, s).timestamp())} for c, s, e in EVENTS],
        {"gap": "30m"},
        {f"u#{number}": trace for number, trace in enumerate(TRACES.values(), 1)},
    ),
    "chosen rows in windows": (
        [{"case": c, "event": e, "step": s} for c, s, e in EVENTS * 2],
        {"where": "event <> 'hold'", "cases_where": "event = 'pay'", "distinct": "step", "window": 3},
        {
            f"{case}#{start // 3 + 1}": kept[start : start + 3]
            for case, trace in TRACES.items()
            if "pay" in (kept := [event for event in trace if event != "hold"])
            for start in range(0, len(kept), 3)
        },
    ),
}
CELLS = [
    (kind, route, PARTITIONS[(row + column) % 3])
    for row, kind in enumerate(KINDS)
    for column, route in enumerate(ROUTES)
]


def tables_of(model):
    """All that was learned. Only the record of where it was read differs."""
    automaton = model.automaton
    tables = {name: table.to_pylist() for name, table in model.parts.tables.items() if name != "inputs"}
    arcs = {name: getattr(automaton, name).tolist() for name in ("sources", "symbols", "targets", "counts")}
    return tables | arcs | {"events": automaton.alphabet.events}


@cache
def expected_model(kind):
    rows, options, _ = KINDS[kind]
    return tables_of(pdfa_spark.learn(pa.Table.from_pylist(rows), engine="embedded", **options))


@pytest.mark.parametrize(("kind", "route", "partitions"), CELLS)
@pytest.mark.slow
def test_same_traces_and_model(kind, route, partitions, spark, tmp_path):
    rows, options, traces = KINDS[kind]
    shuffled = random.Random(partitions).sample(rows, len(rows))
    for part in range(partitions):
        pq.write_table(pa.Table.from_pylist(shuffled[part::partitions]), tmp_path / f"{part}.parquet")
    assert read(tmp_path, engine="embedded", **options) == traces

    data, options = str(tmp_path), options | {"engine": "spark"}
    if route == "frame":
        data = spark.read.parquet(data).repartition(partitions)
    elif route == "table":
        spark.catalog.createTable(tmp_path.name, data, "parquet")
        data, options = tmp_path.name, options | {"format": "table"}
    # A model holds a digest of its traces with their ids and times, so those are compared too.
    assert tables_of(pdfa_spark.learn(data, **options)) == expected_model(kind)
