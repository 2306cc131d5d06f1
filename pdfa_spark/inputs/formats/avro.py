"""Avro container files. fastavro gives Python objects, and the file's schema gives each column its type."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice
from typing import Any

import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.values import flattened, spell
from pdfa_spark.inputs.formats.file import File, library
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows

_BLOCK_RECORDS = 1 << 14
_RECORD_BYTES = 30  # roughly
# By Avro's logical type, or else its plain one. Any other value becomes text.
_TYPES = {
    "boolean": pa.bool_(), "int": pa.int64(), "long": pa.int64(), "float": pa.float32(),
    "double": pa.float64(), "string": TEXT, "bytes": pa.large_binary(), "fixed": pa.large_binary(),
    "date": pa.date32(), "time-millis": pa.time64("us"), "time-micros": pa.time64("us"),
    "timestamp-millis": pa.timestamp("us", "UTC"), "local-timestamp-millis": pa.timestamp("us"),
    "timestamp-micros": pa.timestamp("us", "UTC"), "local-timestamp-micros": pa.timestamp("us"),
    "timestamp-nanos": pa.timestamp("ns", "UTC"), "local-timestamp-nanos": pa.timestamp("ns"),
    "decimal": None, "uuid": None,
}  # fmt: skip


def head(file: File, options: Options) -> pa.Table:
    return next(_tables(FilePart(file, 0), HEAD_ROWS))


def parts(file: File, options: Options) -> list[FilePart]:
    return [FilePart.whole(file, _RECORD_BYTES)]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    for at, table in enumerate(_tables(part, _BLOCK_RECORDS)):
        yield Rows.starting(table, Origin(part.file.name, "record"), 1 + at * _BLOCK_RECORDS)


def _tables(part: FilePart, size: int) -> Iterator[pa.Table]:
    """Read the records in tables of `size`. There is at least one."""
    with library("avro", f"the Avro file {part.file.name}"), part.open() as stream:
        import fastavro

        reader, named = fastavro.reader(stream), dict[str, Any]()
        schema: Any = fastavro.parse_schema(reader.writer_schema, named)
        for records in chain([list(islice(reader, size))], iter(lambda: list(islice(reader, size)), [])):
            rows = _column(records, schema, named)
            if not pa.types.is_struct(rows.type):
                raise InputError(
                    f"{part.file.name} holds single values, and no records with columns. Write a record "
                    "for each event."
                )
            yield flattened(pa.Table.from_arrays(rows.flatten(), [field.name for field in rows.type]))


def _column(values: list[Any], schema: Any, named: Mapping[str, Any]) -> pa.Array:
    """Convert the `values` of one Avro type. `named` has the types that it may refer to by name."""
    if isinstance(schema, list):  # a union
        branches = [branch for branch in schema if branch != "null"]
        return _column(values, branches[0], named) if len(branches) == 1 else _texts(values)
    if isinstance(schema, str):
        schema = named.get(schema, {"type": schema})
    kind = schema["type"]
    if kind == "record" and schema["fields"]:
        others = {name: each for name, each in named.items() if name != schema["name"]}  # it may hold itself
        fields = {
            field["name"]: _column([each and each[field["name"]] for each in values], field["type"], others)
            for field in schema["fields"]
        }
        return pa.StructArray.from_arrays(fields.values(), list(fields), mask=_nulls(values))
    if kind == "array":
        offsets = pa.array(accumulate((len(each or ()) for each in values), initial=0), pa.int32())
        items = _column([item for each in values for item in each or ()], schema["items"], named)
        return pa.ListArray.from_arrays(offsets, items, mask=_nulls(values))
    own_type = _TYPES.get(schema.get("logicalType"), _TYPES.get(kind))
    return _texts(values) if own_type is None else pa.array(values, own_type)


def _nulls(values: list[Any]) -> pa.Array:
    return pa.array([each is None for each in values], pa.bool_())


def _texts(values: list[Any]) -> pa.Array:
    """Spell values as text. Those with parts, such as maps, become JSON."""
    plain = [json.dumps(each, default=str) if isinstance(each, dict | list) else each for each in values]
    return pa.array(spell(plain), TEXT)
