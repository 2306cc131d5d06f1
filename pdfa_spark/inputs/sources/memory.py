"""Lists, and Arrow, pandas and Polars tables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_list
from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs.columns.values import flattened, spell
from pdfa_spark.inputs.columns.where import parse_where
from pdfa_spark.inputs.formats.file import reading
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import CHUNK_ROWS, HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.sources.source import Scan, Source
from pdfa_spark.inputs.tuning import TUNING

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}")
_MIXED = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


@dataclass(frozen=True, kw_only=True, eq=False)
class MemorySource(Source):
    table: pa.Table

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        table = self.table.select(columns)
        arrays = [column for column in table.columns if is_list(column.type)]
        size = len(table) + sum(pc.sum(pc.list_value_length(column)).as_py() or 0 for column in arrays)
        step = max(1, CHUNK_ROWS * len(table) // size)
        blocks = []
        for start in range(0, len(table), step):
            block = table.slice(start, step)
            if not engine.runs_in_process:  # a pickled slice would carry the whole table
                block = pa.ipc.open_stream(_serialized(block)).read_all()
            blocks.append(Rows.starting(block, Origin(self.name), start + 1).at(start))
        return Scan(engine.distribute(blocks), size)


def open_memory(data: Any, options: Options) -> MemorySource:
    name = "the data"
    with reading(name):
        table = flattened(_as_table(data))
    if not len(table):
        raise EmptyInput("The data is empty: it holds no events.")
    return MemorySource(
        name=name, head=table.slice(0, HEAD_ROWS), conditions=parse_where(options.where), table=table
    )


def _serialized(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _as_table(data: Any) -> pa.Table:
    library = type(data).__module__.partition(".")[0]
    if library == "polars":
        data = (data.collect() if hasattr(data, "collect") else data).to_arrow()
    elif library == "pandas" and hasattr(data, "columns"):
        levels = {name: data.index.get_level_values(name) for name in data.index.names if name is not None}
        if data.index.dtype.kind == "M" and not levels:
            levels = {"index": data.index}
        return pa.table({str(name): _column(values) for name, values in [*levels.items(), *data.items()]})
    elif (
        library == "pandas"
        and hasattr(data, "to_frame")
        and (data.index.name or data.index.dtype.kind == "O")
    ):
        return _traces(_column(data)).append_column("case", _column(data.index.to_flat_index().astype(str)))
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _traces(data)
    if hasattr(data, "__arrow_c_stream__") and library != "pandas":
        return pa.table(data)
    if isinstance(data, Mapping):
        columns = {str(name): _column(values) for name, values in data.items()}
        if len({len(column) for column in columns.values()}) > 1:
            raise InputError(
                "A dict is read as a table, but its columns differ in length. Give each a value for every "
                "row."
            )
        return pa.table(columns)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(
            f"Cannot read data of type {type(data).__name__}. Give a path, a list of lists or a table."
        )
    items = list(data)
    if items and all(isinstance(item, Mapping) for item in items):
        names = dict.fromkeys(name for item in items[:HEAD_ROWS] for name in item)
        return _as_table({name: [item.get(name) for item in items] for name in names})
    if any(isinstance(item, str) for item in items):
        raise InputError("Each trace must be a list of events, such as ['open', 'pay'], and one is a text.")
    if any(isinstance(item, Set) for item in items):
        raise InputError("Each trace must be a list of events, and one is a set, which has no order.")
    items = [list(item) if isinstance(item, Iterator | range) else item for item in items]
    if sign := _sign_of_rows(items[:HEAD_ROWS]):
        raise InputError(
            f"Each item of a list is read as one trace, but these look like the rows of a table: {sign}. "
            'Name the columns, as in [dict(zip(("case", "event", "time"), row)) for row in rows]. '
            'If they are traces, give {"events": traces}.'
        )
    return _traces(_column(items))


def _sign_of_rows(items: list[Any]) -> str | None:
    """Tell what marks `items` as rows of a table, such as a cursor gives. None if they may be traces."""
    if not all(isinstance(item, Sequence | np.ndarray) for item in items) or len(set(map(len, items))) != 1:
        return None
    columns = [[value for value in column if value is not None] for column in zip(*items, strict=True)]
    if len(columns) < 2:
        return None
    distinct = [set(map(str, column)) for column in columns]
    for at, own in enumerate(distinct):
        if 2 * sum(bool(_DATE.match(value)) for value in own) > len(own):
            return f"value {at + 1} of each is a time"
        if len(own) >= TUNING.enough_to_tell_ids and sum(not own.isdisjoint(each) for each in distinct) == 1:
            return f"value {at + 1} of each is an id"
    kinds = [{isinstance(value, str) for value in column} for column in columns]
    if len(items) > 1 and not isinstance(items[0], list) and {True} in kinds and {False} in kinds:
        return "each has text and a number in the same places"
    return None


def _traces(events: pa.Array) -> pa.Table:
    if len(events) and not is_list(events.type):
        raise InputError(f"Each trace must be a list of events, and these are of type {events.type}.")
    return pa.table({"events": events})


def _column(values: Any) -> pa.Array:
    """Convert Python values to a column of their own type, or of text if their types are mixed."""
    try:
        column = pa.array(values, from_pandas=not isinstance(values, list))
    except _MIXED:
        return _text_column(list(values))
    return _text_column(list(values)) if _took_bools_for_floats(values, column) else column


def _took_bools_for_floats(values: Any, column: pa.Array) -> bool:
    """Whether Arrow took True for 1.0, as it does after a float. It refuses other mixtures."""
    has_lists = is_list(column.type)
    holds_objects = getattr(values, "dtype", np.dtype(object)) == np.dtype(object)
    if not (holds_objects and pa.types.is_floating(column.type.value_type if has_lists else column.type)):
        return False
    items = chain.from_iterable(v for v in values if isinstance(v, list | tuple)) if has_lists else values
    return not {bool, np.bool_}.isdisjoint(map(type, items))


def _text_column(values: list[Any]) -> pa.Array:
    """Convert values to text. If some are lists, the column has lists, and the other values are null."""
    lists = [value if isinstance(value, list | tuple | np.ndarray) else None for value in values]
    if all(items is None for items in lists):
        return pa.array(spell(values), TEXT)
    texts = iter(spell([item for items in lists if items is not None for item in items]))
    return pa.array(
        [None if items is None else list(islice(texts, len(items))) for items in lists], pa.list_(TEXT)
    )
