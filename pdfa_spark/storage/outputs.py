"""Results as CSV, JSON lines or Parquet. A failed run leaves the earlier result as it was."""

import csv
import re
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq
from pyarrow.fs import FileType

from pdfa_spark.core import files, progress
from pdfa_spark.core.files import PathLike
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.storage import text
from pdfa_spark.storage.guard import OutputKind, check_output
from pdfa_spark.storage.parquet import PART, write_parquet


def write_rows(
    rows: Dataset[pa.RecordBatch],
    schema: pa.Schema,
    path: PathLike | None,
    *,
    format: str = "jsonl",
    inputs: Any = (),
    kind: OutputKind | None = None,
) -> None:
    """Write rows in the format that `path` ends in, or with no path to standard output in `format`.

    They may replace an earlier output of `kind`, which by default is rows like these.
    """
    if path is None:
        sys.stdout.flush()
        _write_text(rows, schema, format, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    check_output(path, kind or rows_file(schema), inputs)
    system, within = files.locate(path)
    with files.drafting(system, within) as draft:
        if _format_of(within) == "parquet":
            write_parquet(rows, schema, system, draft)
        else:
            with system.open_output_stream(draft, compression=None, buffer_size=1 << 20) as stream:
                _write_text(rows, schema, _format_of(within), stream)


def _write_text(rows: Dataset[pa.RecordBatch], schema: pa.Schema, format: str, stream: Any) -> None:
    pieces = rows.transform(partial(text.lines, format=format)).collect()
    first = next(pieces, b"")  # so that bad input prints no header
    if stream.isatty():
        progress.make_way()
    stream.write(text.header(schema, format))
    stream.write(first)
    for piece in pieces:
        stream.write(piece)


def rows_file(schema: pa.Schema) -> OutputKind:
    """The kind of output with this `schema`. Options add columns at the end, so it is known by the first."""
    return rows_starting(schema.names[:3])


def rows_starting(*headings: list[str]) -> OutputKind:
    """The kind of output whose columns start as one of the headings. Parquet may be a folder of parts."""
    return OutputKind(
        "an earlier result of this kind",
        lambda path: _holds_rows(*files.locate(path), headings),
        (".csv", ".jsonl", ".parquet"),
        types=lambda name: (
            [FileType.File, FileType.Directory] if _format_of(name) == "parquet" else [FileType.File]
        ),
    )


def _format_of(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _holds_rows(system: pafs.FileSystem, path: str, headings: Sequence[list[str]]) -> bool:
    if files.kind_of(system, path) == FileType.Directory:
        parts = [name for name in files.names_in(system, path) if name != "_SUCCESS"]
        are_ours = all(map(PART.fullmatch, parts))
        return are_ours and (not parts or _holds_rows(system, f"{path}/{parts[0]}", headings))
    columns = _columns(system, path)
    return any(columns[: len(heading)] == heading for heading in headings)


def _columns(system: pafs.FileSystem, path: str) -> list[str]:
    if _format_of(path) == "parquet":
        try:
            return pq.read_schema(path, filesystem=system).names
        except pa.ArrowInvalid:
            return []
    line = files.read_bytes(system, path, 1 << 16).splitlines()[0].decode(errors="replace")
    if _format_of(path) == "csv":
        return next(csv.reader([line.replace("\0", "")]))
    # The line may be cut short, so its keys are picked out of its strings and it is not parsed.
    return [name for name, colon in re.findall(r'"((?:[^"\\]|\\.)*)"(:?)', line) if colon]
