"""Rows as CSV or JSON lines."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from pdfa_spark.inputs.columns.values import as_text

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_ROWS = 1 << 16  # at a time, which bounds the text in memory


def header(schema: pa.Schema, format: str) -> bytes:
    if format != "csv":
        return b""
    line = io.StringIO()
    csv.writer(line).writerow(_cells(pa.array(schema.names)).to_pylist())
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def lines(batches: Iterator[pa.RecordBatch], format: str) -> Iterator[pa.Buffer]:
    """Format the rows of each batch, with no header."""
    for batch in batches:
        for start in range(0, len(batch), _ROWS):
            columns = [_spelled(column) for column in batch.slice(start, _ROWS).columns]
            rows = pa.record_batch(columns, batch.schema.names)
            yield _csv(rows) if format == "csv" else _json_lines(rows)


def _spelled(column: pa.Array) -> pa.Array:
    """Turn timestamps into ISO 8601, in UTC if they have a zone, and bytes into text."""
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_timestamp(kind):
        texts = pc.binary_replace_slice(column.view(pa.timestamp(kind.unit)).cast(pa.string()), 10, 11, "T")
        return pc.binary_join_element_wise(texts, "Z", "") if kind.tz else texts
    is_bytes = kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    return as_text(column) if is_bytes else column


def _csv(rows: pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    cells = pa.table([_cells(column) for column in rows.columns], rows.schema.names)
    pacsv.write_csv(cells, sink, pacsv.WriteOptions(include_header=False))
    return sink.getvalue()


def _cells(column: pa.Array) -> pa.Array:
    """Nested values become JSON, and text that a spreadsheet would run gets an apostrophe before it."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type):
        return _json(column)
    if column.type not in (pa.string(), pa.large_string()):
        return column
    formulas = pc.match_substring_regex(column, _FORMULA)
    if not formulas.true_count:
        return column
    formulas = pc.and_not(formulas, pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(formulas, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _json_lines(rows: pa.RecordBatch) -> pa.Buffer:
    columns = [  # JSON has no infinity
        pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column
        for column in rows.columns
    ]
    texts = _json(pa.StructArray.from_arrays(columns, rows.schema.names), "\n")
    whole = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    return pc.binary_join(whole, pa.scalar("", texts.type))[0].as_buffer()


def _json(values: pa.Array, end: str = "") -> pa.Array:
    with _database().cursor() as database:
        texts = database.from_arrow(pa.table({"value": values})).select(f"to_json(value)::varchar || '{end}'")
        return pa.table(texts).column(0).combine_chunks()


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(config={"threads": 1, "arrow_large_buffer_size": True})
