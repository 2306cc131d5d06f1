"""Tell the files of a lake table from plain ones."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

import pyarrow.fs as pafs

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.formats.file import File

_METADATA = re.compile(r"/(_delta_log/|\.hoodie/|metadata/[^/]+\.metadata\.json)")
_METADATA_FOLDERS = ("_delta_log", ".hoodie", "metadata")
_DATA_FORMATS = ("parquet", "orc", "avro")


def refuse_parts_of_tables(files: list[File], name: str) -> None:
    """Refuse files of a lake table, since they still hold the rows that were deleted or updated."""
    if (root := next(_tables_of(files), None)) is not None:
        raise InputError(
            f"{name} takes in files of the lake table {root}, and as plain files they would bring "
            "deleted rows back. Give a Delta or Iceberg table's own folder, and choose rows with --where; "
            "read a Hudi table from the catalog, with --format table."
        )


def _tables_of(files: list[File]) -> Iterator[str]:
    """Yield the tables whose metadata is among `files`, and then those at any height above their data.

    A table may put folders of any name between itself and its data, as Iceberg does with hashes.
    """
    yield from sorted({_METADATA.split(file.path)[0] for file in files if _METADATA.search(file.path)})
    with_data = {posixpath.dirname(file.path) for file in files if file.named_format in _DATA_FORMATS}
    above = {folder[: end.start()] for folder in with_data for end in re.finditer("/|$", folder)}
    for folder in sorted(above, key=len):
        is_partition = "=" in posixpath.basename(folder)
        if not is_partition and _is_table(files[0].system, folder):
            yield folder


def _is_table(system: pafs.FileSystem, folder: str) -> bool:
    with suppress(OSError):  # a role for one prefix may not look above it
        for found in system.get_file_info([f"{folder}/{name}" for name in _METADATA_FOLDERS]):
            if found.type == pafs.FileType.Directory:
                inside = system.get_file_info(pafs.FileSelector(found.path))
                if any(_METADATA.search(info.path) for info in inside):
                    return True
    return False
