"""Delta tables. `deltalake` tells which files and rows are live, and the Parquet reader reads them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pdfa_spark.core.arrow import mask
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import escaped_url, locate, shown
from pdfa_spark.inputs.columns.values import flattened
from pdfa_spark.inputs.columns.where import parse_where
from pdfa_spark.inputs.formats import parquet
from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import CHUNK_ROWS, HEAD_ROWS, Rows
from pdfa_spark.inputs.sources.lakes.table import LakeSource, first_rows, library
from pdfa_spark.inputs.sources.source import digest
from pdfa_spark.inputs.sources.splits import prune
from pdfa_spark.model.reading import Reading


class Stored(NamedTuple):
    """The name and id of a column in the data files. A renamed column keeps its first name there."""

    name: str
    id: int | None  # given only where the id decides


@dataclass(frozen=True)
class DeltaFile:
    file: File
    events: int
    schema: pa.Schema
    stored_as: dict[str, Stored]
    partition: dict[str, Any]
    deleted: bytes  # a bit for each row, up to the last that is deleted

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def fingerprint(self) -> str:
        return digest(os.path.basename(self.name), self.partition, self.file.size, self.deleted)

    def read(self, columns: Sequence[str] | None) -> Iterator[Rows]:
        names, size = (columns, CHUNK_ROWS) if columns else (self.schema.names, HEAD_ROWS)
        deleted = np.flatnonzero(np.unpackbits(np.frombuffer(self.deleted, np.uint8))) + 1
        with reading(self.file.name):
            stored = self._names_in_file(names)
            for rows in parquet.read_blocks(FilePart(self.file, 0), list(stored.values()), size):
                columns_read = {name: self._column(name, stored.get(name), rows) for name in names}
                rows = replace(rows, table=pa.table(columns_read))
                yield rows.only(~np.isin(rows.numbers, deleted)) if len(deleted) else rows

    def _names_in_file(self, names: Sequence[str]) -> dict[str, str]:
        stored = {name: self.stored_as[name] for name in names}
        if all(each.id is None for each in stored.values()):
            return {name: each.name for name, each in stored.items()}
        by_id = dict(_field_ids(pq.read_schema(self.file.path, filesystem=self.file.system), ""))
        if not by_id:
            raise InputError(
                f"{self.name} has no field ids, and its Delta table knows columns by them. Read the table "
                "with Spark, and pass the DataFrame."
            )
        return {name: by_id[each.id] for name, each in stored.items() if each.id in by_id}

    def _column(self, name: str, stored: str | None, rows: Rows) -> pa.Array | pa.ChunkedArray:
        if name not in self.partition and stored in rows.table.column_names:
            return rows.table[stored]
        # A column that was added after this file was written is null in it.
        return pa.repeat(pa.scalar(self.partition.get(name), self.schema.field(name).type), len(rows))


def open_table(path: str, options: Options) -> LakeSource:
    name = shown(path).rstrip("/")
    system, root = locate(path)
    with library("delta", name):
        from deltalake import DeltaTable

        is_http = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
        table = DeltaTable(escaped_url(path), storage_options={"allow_http": str(is_http).lower()})
        schema = flattened(pa.schema(table.schema().to_arrow()).empty_table()).schema
        mode = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
        stored_as = dict(_stored_columns(json.loads(table.schema().to_json()), mode))
        schema = pa.schema(field for field in schema if field.name in stored_as)
        partition_columns = table.metadata().partition_columns
        actions = pa.table(table.get_add_actions(flatten=True))
        deleted = (
            _deleted_rows(table) if "deletionVectors" in (table.protocol().reader_features or ()) else {}
        )
    files = []
    statistics = [column for column in actions.column_names if re.match(r"(min|max|null_count)\.", column)]
    added = actions.drop_columns(statistics).to_pylist()
    for action in sorted(added, key=lambda action: (action["modification_time"], action["path"])):
        relative = unquote(action["path"])
        is_absolute = re.match(r"\w+:/|/", relative)  # as in a shallow clone
        place = locate(relative.replace("file:", "", 1)) if is_absolute else (system, f"{root}/{relative}")
        file = File(*place, relative if is_absolute else f"{name}/{relative}", action["size_bytes"])
        partition = {
            column: action.get(f"partition.{column}", action.get(f"partition.{stored_as[column].name}"))
            for column in partition_columns
        }
        events = action["num_records"] or file.size // 10
        same_name = deleted.get(os.path.basename(relative), ())
        gone = next((bits for uri, bits in same_name if uri.endswith(_as_suffix(relative))), b"")
        files.append(DeltaFile(file, events, schema, stored_as, partition, gone))
    kept, conditions = prune([file.partition for file in files], parse_where(options.where))
    files = [files[at] for at in kept]
    return LakeSource(
        name=name,
        head=first_rows(files, name, options.where),
        conditions=conditions,
        reading=Reading(format="delta"),
        partition_columns=partition_columns,
        identity=str(table.metadata().id),
        files=files,
    )


def _stored_columns(
    struct: dict[str, Any], mode: str, above: str = "", stored_above: str = ""
) -> Iterator[tuple[str, Stored]]:
    """List each column that could be used. `mode` is the table's column mapping: none, name or id."""
    for field in struct["fields"]:
        mapping = {} if mode == "none" else field["metadata"]
        name, kind = above + field["name"], field["type"]
        stored = stored_above + mapping.get("delta.columnMapping.physicalName", field["name"])
        if isinstance(kind, dict) and kind["type"] == "struct":
            yield from _stored_columns(kind, mode, f"{name}.", f"{stored}.")
        elif kind != "variant":
            yield name, Stored(stored, mapping["delta.columnMapping.id"] if mode == "id" else None)


def _field_ids(fields: Iterable[pa.Field], above: str) -> Iterator[tuple[int | None, str]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _field_ids(field.type, f"{above}{field.name}.")
        elif found := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield int(found), above + field.name


def _deleted_rows(table: Any) -> dict[str, list[tuple[str, bytes]]]:
    """Read the deletion vectors, by file name. One write may use a name in several partitions."""
    found: dict[str, list[tuple[str, bytes]]] = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, live in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            path, bits = _as_suffix(unquote(uri)), np.packbits(~mask(live.values)).tobytes()
            found.setdefault(os.path.basename(path), []).append((path, bits))
    return found


def _as_suffix(path: str) -> str:
    """Drop the scheme of a path, and start it with one slash: file:/a and file:///a are both /a."""
    return "/" + re.sub(r"^\w+:(?=/)", "", path).lstrip("/")
