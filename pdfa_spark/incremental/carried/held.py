"""The rows that a state holds, and how they are joined with the new events of the same cases.

There is a row for each event of an open case. A row with no event is a note, which outlives the events: it
tells how many visits a case has had, or that it has raised its alarm.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT, is_text, whole
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.columns.spans import NO_IDS, hash_ids
from pdfa_spark.inputs.columns.times import TimeParser, Times
from pdfa_spark.inputs.columns.values import NO_EVENT, Coded, encode
from pdfa_spark.inputs.grouping.by_case import CaseGrouper, count_buckets
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.events import Events
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.spans import UNKNOWN_DURATION, Spans

NAMES = pa.dictionary(pa.int32(), pa.string())
EVENT = pa.schema({"case": pa.string(), "event": NAMES, "time": pa.timestamp("us", "UTC")})
MARKS = pa.schema(
    {
        "visit": pa.int32(),  # from 1; 0 marks an event that is new in this run
        "alarmed": pa.bool_(),
        "heard": pa.int64(),  # the time from which the timeout counts
    }
)
# In the state of `learn`, whether the model has learned an event, and the end of its case with it.
LEARNED = pa.field("learned", pa.int8())
NOT_LEARNED, LEARNED_OPEN, LEARNED_ENDED = range(3)
# Of an event that is a span: the fields of `Spans` from which its tree is built again.
SPAN = pa.schema(
    {"durations": pa.int64(), "flags": pa.uint8(), "ids": pa.uint64(), "parent_ids": pa.uint64()}
)
KEPT_PREFIX, ATTRIBUTE_PREFIX = "kept ", "attribute "
_BEFORE_ALL = np.iinfo(np.int64).min  # a note sorts first in its case


def origin_schema(kept: pa.Schema) -> pa.Schema:
    """The file, the line and the kept columns of an event, as `InputRows.table` has them."""
    columns = {KEPT_PREFIX + each.name: TEXT if is_text(each.type) else each.type for each in kept}
    return pa.schema({"file": NAMES, "line": pa.int64(), **columns})


def held_schema(kept: pa.Schema, reading: Reading) -> pa.Schema:
    values = [pa.field(ATTRIBUTE_PREFIX + name, TEXT) for name in reading.attributes]
    return pa.schema(
        [*EVENT, *MARKS, LEARNED, *origin_schema(kept), *values, *(SPAN if reading.spans else ())]
    )


def kept_in(held: pa.Schema) -> pa.Schema:
    """The kept columns of held rows, as `Log.kept` has them."""
    return pa.schema(
        (each.name.removeprefix(KEPT_PREFIX), pa.string() if is_text(each.type) else each.type)
        for each in held
        if each.name.startswith(KEPT_PREFIX)
    )


def joined_cases(
    held: Dataset[pa.Table], new: Dataset[Batch], size: int, kept: pa.Schema, reading: Reading
) -> Dataset[Batch]:
    """Group `held` and `new` events by case, in order of time. In a tie the held one is first.

    `size` is about the number of events. The table of each batch's `input_rows` starts with the `MARKS` and
    `LEARNED`. The row of a case is its note, if it has one.
    """
    carried = pa.schema([*MARKS, LEARNED, *origin_schema(kept)])
    events = held.map(partial(_from_rows, carried, reading.attributes, bool(reading.spans))).union(
        new.flat_map(partial(_from_batch, carried))
    )
    return CaseGrouper(count_buckets(size), Cutting(), False, "", None, TimeParser("dates")).traces(events)


def _from_rows(carried: pa.Schema, attributes: Sequence[str], are_spans: bool, rows: pa.Table) -> Events:
    kinds = encode(rows["event"]).renamed(lambda names: names.fill_null(NO_EVENT))
    times = np.asarray(whole(rows["time"]).view(pa.int64()).fill_null(_BEFORE_ALL))
    cells = _fitted(rows, pa.schema({ATTRIBUTE_PREFIX + name: TEXT for name in attributes}))
    values = {name: Values.of(whole(cells[ATTRIBUTE_PREFIX + name])) for name in attributes}
    spans = _spans_in(_fitted(rows, SPAN)) if are_spans else None
    return Events(encode(rows["case"]), kinds, Times(times), None, _fitted(rows, carried), values, spans)


def _spans_in(cells: pa.Table) -> Spans:
    """A row that was held as a plain event becomes a span of which nothing is known."""
    no_id = hash_ids(NO_IDS)[0]
    blanks = UNKNOWN_DURATION, 0, no_id, no_id
    return Spans(
        *(np.array(column.fill_null(blank)) for column, blank in zip(cells.columns, blanks, strict=True))
    )


def _from_batch(carried: pa.Schema, batch: Batch) -> Iterator[Events]:
    assert batch.cases is not None
    if not len(batch.codes):
        return
    if not batch.lengths.all():
        batch = batch.take(np.flatnonzero(batch.lengths))
    rows = pa.table({each.name: pa.repeat(pa.scalar(0).cast(each.type), len(batch.codes)) for each in MARKS})
    if batch.input_rows is not None:
        origins = batch.input_rows.table.take(batch.input_rows.of_events)
        rows = pa.table([*rows.columns, *origins.columns], [*rows.column_names, *origins.column_names])
    cases = Coded(batch.cases, np.repeat(np.arange(len(batch), dtype=np.int32), batch.lengths))
    kinds, times = Coded(batch.names, batch.codes), Times(times_of(in_real_time(batch)))
    spans = batch.spans and batch.spans._replace(ups=None, own_times=None)
    yield Events(cases, kinds, times, None, _fitted(rows, carried), batch.attributes, spans)


def _fitted(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Select and cast the columns of `schema`. One that was not kept in an earlier run is empty."""
    columns = []
    for name, kind in zip(schema.names, schema.types, strict=True):
        cells = rows[name] if name in rows.column_names else pa.nulls(len(rows))
        try:
            columns.append(pa.nulls(len(rows), kind) if pa.types.is_null(cells.type) else cells.cast(kind))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(
                f'The column "{name.removeprefix(KEPT_PREFIX)}" holds {cells.type} in the state, and {kind} '
                "in the input. Leave it out of --keep for one run."
            ) from error
    return pa.table(columns, schema)
