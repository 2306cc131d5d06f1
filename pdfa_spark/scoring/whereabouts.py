"""The columns that lead from a step of a trace back to the input: its time, row and wait.

A step is given by its trace (`owners`) and its place in it from 0. The end of a trace takes the time and the
row of its last event.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import is_text, mask, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.scoring.layout import CASE_SCHEMA, TIME
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.span import MICROSECONDS

NO_INDEX = -1


def times_at(batch: Batch, owners: Array, places: Array, is_dated: bool) -> pa.Array:
    """The time of each step, if the input tells dates."""
    if batch.times is None or not is_dated:
        return pa.nulls(len(owners), TIME)
    events = _event_indices(batch, owners, places)
    times = pa.array(batch.real_times).take(pa.array(events, mask=events == NO_INDEX))
    if batch.spans is not None and len(batch.codes):  # a tree ends with the last of its spans to end
        ends = batch.spans.latest_ends(batch.offsets, batch.real_times)[owners]
        times = pc.if_else((places == batch.lengths[owners]) & (events != NO_INDEX), ends, times)
    return times.view(TIME)


def step_columns(
    judge: BaseJudge, verdicts: Verdicts, owners: Array, places: Array, is_dated: bool
) -> dict[str, pa.Array]:
    """The columns of a step in both kinds of rows: where it is in the input, and the detectors' own."""
    traces, batch = verdicts.traces, verdicts.traces.batch
    columns = {"time": times_at(batch, owners, places, is_dated)}
    if batch.times is not None:
        (has_wait, is_silent), waits = traces.waits_at(owners, places), np.zeros(len(owners))
        events = (batch.offsets[owners] + places)[has_wait]
        waits[has_wait] = (batch.times[events] - batch.times[events - 1]) / MICROSECONDS
        if traces.ends:  # the end of an open case has waited since its last event
            waits[is_silent] = traces.ends.silences[owners[is_silent]]
        columns["waited"] = pa.array(waits, mask=~(has_wait | is_silent))
    if batch.input_rows is not None:
        rows = _input_rows(batch, owners, places)
        for name in ("file", "line"):
            columns[name] = whole(batch.input_rows.table[name]).take(rows).cast(CASE_SCHEMA.field(name).type)
    return columns | judge.describe(verdicts, owners, places)


def kept_at(batch: Batch, owners: Array, places: Array) -> list[pa.Array]:
    """The kept columns at these steps."""
    if batch.input_rows is None or not batch.input_rows.kept:
        return []
    rows = _input_rows(batch, owners, places)
    return [cells.take(rows) for cells in batch.input_rows.kept]


def kept_for_traces(batch: Batch, places: Array) -> list[pa.Array]:
    """Each trace's value at its place, or where that is empty, its first value that is not."""
    columns = kept_at(batch, np.arange(len(batch)), places)
    carried = batch.input_rows
    if carried is None or carried.of_events is None:  # a trace has but one row
        return columns
    for number, (values, cells) in enumerate(zip(columns, carried.kept, strict=True)):
        if (is_empty := _is_empty(values)).any():
            filled = np.flatnonzero(~_is_empty(cells.take(carried.of_events)))
            firsts = np.append(filled, len(batch.codes))[np.searchsorted(filled, batch.offsets[:-1])]
            has_other = is_empty & (firsts < batch.offsets[1:])
            chosen = np.where(has_other, firsts - batch.offsets[:-1], places)
            columns[number] = cells.take(_input_rows(batch, np.arange(len(batch)), chosen))
    return columns


def _input_rows(batch: Batch, owners: Array, places: Array) -> Array:
    """The row of each step in the batch's `input_rows`."""
    assert batch.input_rows is not None
    rows = batch.input_rows.of_traces[owners]
    if batch.input_rows.of_events is not None:
        events = _event_indices(batch, owners, places)
        has_event = events != NO_INDEX
        rows[has_event] = batch.input_rows.of_events[events[has_event]]
    return rows


def _event_indices(batch: Batch, owners: Array, places: Array) -> Array:
    """Where the event of each step is in `batch.codes`; NO_INDEX in a trace with no events."""
    starts, stops = batch.offsets[owners], batch.offsets[owners + 1]
    return np.where(starts < stops, np.minimum(starts + places, stops - 1), NO_INDEX)


def _is_empty(values: pa.Array) -> Array:
    if is_text(values.type):
        return mask(pc.equal(pc.binary_length(values), 0), null=True)
    return mask(values.is_null(nan_is_null=True))
