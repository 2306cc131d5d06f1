"""The module that reads each format of file."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import cast

from pdfa_spark.inputs.formats.parts import FilePart, Reader
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import Rows

# By name, so that a run imports only the libraries of its own format.
_MODULES = {
    "csv": "csv",
    "parquet": "parquet",
    "json": "json",
    "xes": "xes",
    "excel": "excel",
    "log": "raw_log",
    "lines": "lines",
    "id-lines": "lines",
    "pautomac": "lines",
    "abbadingo": "lines",
}
# The formats in which any line can be read without those before it, but for a header.
APPENDABLE = ("csv", "json", "log", "lines", "id-lines")
_SMALL_FILES_AT_ONCE = 256


def reader_of(format: str | None) -> Reader:
    return cast(Reader, import_module(f"pdfa_spark.inputs.formats.{_MODULES[str(format)]}"))


def read_parts(
    parts: Sequence[FilePart], columns: Sequence[str], options: Options
) -> Iterator[Iterator[Rows]]:
    """Yield the blocks of each part, which are read only when they are asked for.

    A reader that has `read_small` is offered small files together.
    """
    reader = reader_of(options.format)

    def blocks(part: FilePart) -> Iterator[Rows]:
        yield from reader.read(part, columns, options)

    for start in range(0, len(parts), _SMALL_FILES_AT_ONCE):
        run = parts[start : start + _SMALL_FILES_AT_ONCE]
        found = None
        if hasattr(reader, "read_small") and len(run) > 1 and all(part.is_small_file for part in run):
            found = reader.read_small(run, columns, options)
        yield from (iter([rows]) for rows in found) if found else map(blocks, run)
