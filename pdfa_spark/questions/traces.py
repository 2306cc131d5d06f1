"""Traces as tables and files, which every command can read back with no input option."""

from typing import TYPE_CHECKING, Any
from typing import overload as variant  # under its own name, Jedi would not find the input options

import numpy as np
import pyarrow as pa

from pdfa_spark.core.files import PathLike
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.engines.results import deliver
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    given_options,
    warn_of_attributes,
)
from pdfa_spark.inputs.read import open_log
from pdfa_spark.questions.public import public
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.traces.batch import Batch, offsets_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

TRACES = pa.schema({"case": pa.string(), "events": pa.list_(pa.string())})
STEPS = pa.schema({"case": pa.string(), "event": pa.string(), "step": pa.int64()})


def trace_rows(batch: Batch) -> pa.RecordBatch:
    """A row for each trace."""
    assert batch.cases is not None
    return pa.record_batch(
        [batch.cases.cast(pa.string()), batch.events().cast(TRACES.types[1])], schema=TRACES
    )


def step_rows(batch: Batch) -> pa.RecordBatch:
    """A row for each event. An empty trace has one row, with no event and step 0."""
    assert batch.cases is not None
    counts = np.maximum(batch.lengths, 1)
    owners = np.repeat(np.arange(len(batch)), counts)
    empty = (batch.lengths == 0)[owners]
    codes = np.zeros(len(owners), np.int32)
    codes[~empty] = batch.codes
    steps = np.arange(len(owners)) - offsets_of(counts)[owners] + ~empty
    events = batch.names.cast(pa.string()).take(pa.array(codes, mask=empty))
    return pa.record_batch(
        [batch.cases.cast(pa.string()).take(owners), events, pa.array(steps)], schema=STEPS
    )


@variant
def read_traces(data: "DataFrame", **options: Unpack[InputOptions]) -> "DataFrame": ...
@variant
def read_traces(data: Any, **options: Unpack[InputOptions]) -> pa.Table: ...
@public
def read_traces(data: Any, **options: Unpack[InputOptions]) -> "pa.Table | DataFrame":
    """Read `data` as `learn` would, and give its traces in the columns `case` and `events`.

    The rows are a Spark DataFrame if `data` is one, or else an Arrow table.
    """
    warn_of_attributes(options)
    with open_log(data, **given_options(**options)) as log:
        return deliver(log.traces.map(trace_rows), TRACES, data)


def schema_for(path: PathLike | None) -> pa.Schema:
    return STEPS if str(path).lower().endswith(".csv") else TRACES


def write_traces(traces: Dataset[Batch], path: PathLike | None, inputs: Any = ()) -> None:
    """Write JSON lines, Parquet or CSV, by the end of `path`; with no path, JSON lines to standard output."""
    schema = schema_for(path)
    write_rows(traces.map(step_rows if schema is STEPS else trace_rows), schema, path, inputs=inputs)
