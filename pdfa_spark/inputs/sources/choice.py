"""Tell which kind of source some data is, and open it."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow.fs as pafs

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.files import kind_of, local_url, locate, shown
from pdfa_spark.core.hadoop import jvm
from pdfa_spark.core.hadoop.system import handler_of
from pdfa_spark.core.progress import warn
from pdfa_spark.core.urls import parse_url
from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.dataset import Engine, Frames
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.sources.databases.choice import kind_of_database, open_database
from pdfa_spark.inputs.sources.files import open_files
from pdfa_spark.inputs.sources.lakes import delta, iceberg
from pdfa_spark.inputs.sources.lakes.iceberg_versions import metadata_file
from pdfa_spark.inputs.sources.lakes.parts import refuse_parts_of_tables
from pdfa_spark.inputs.sources.listing import data_files, list_files
from pdfa_spark.inputs.sources.memory import open_memory
from pdfa_spark.inputs.sources.reshaped import open_reshaped
from pdfa_spark.inputs.sources.source import Source, emptiness
from pdfa_spark.model.reading import Reading

_TABLE_NAME = re.compile(r"[\w-]+(\.[\w-]+)*")


def paths_of(data: Any) -> list[str]:
    """List the paths in `data`. The list is empty if `data` is not paths."""
    items = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fspath, items)) if all(isinstance(item, str | os.PathLike) for item in items) else []


def _is_table_name(text: str) -> bool:
    """Whether `text` looks like catalog.db.table, and no file or folder has that name."""
    return bool(_TABLE_NAME.fullmatch(text)) and kind_of(*locate(text)) == pafs.FileType.NotFound


def with_catalog_format(data: Any, options: Options, remembered: Reading) -> Options:
    """If the model was learned from a catalog, a name such as db.log that is no file means a table."""
    may_be_table = not options.format and remembered.format in ("table", "iceberg")
    if may_be_table and any(map(_is_table_name, paths_of(data))):
        return replace(options, format=remembered.format)
    return options


def open_source(data: Any, engine: Engine, options: Options, remembered: Reading) -> Source:
    return open_reshaped(partial(_open_as_stored, data, engine, remembered), options, remembered)


def _open_as_stored(data: Any, engine: Engine, remembered: Reading, options: Options) -> Source:
    if is_spark_frame(data):
        return _open_frame(data, engine, options)
    paths = paths_of(data)
    if not paths:
        return open_memory(data, options)
    if not all(paths):
        raise InputError("The path of an input is empty. In a script, look for a variable that is not set.")
    for path in paths:
        if kind := kind_of_database(path, options):
            if len(paths) > 1:
                raise InputError(f"{shown(path)} is a database, which is read alone. Give only that input.")
            return open_database(path, kind, options)
    if options.table:
        warn("--table has no effect on %s, which is not a database.", shown(paths[0]))
    kinds = [_table_format(path, options) for path in paths]
    if not any(kinds):
        return _open_paths(paths, options, remembered)
    if len(paths) > 1:
        raise InputError(
            "A catalog, Delta or Iceberg table is read alone. Give one, and choose rows with --where."
        )
    return _open_table(paths[0], engine, replace(options, format=kinds[0]))


def _table_format(path: str, options: Options) -> str | None:
    if options.format in ("table", "delta", "iceberg"):
        return options.format
    # A role for one prefix may not look beside the path. What it may not read fails later.
    with suppress(OSError):
        system, root = locate(path)
        if kind_of(system, f"{root}/_delta_log") == pafs.FileType.Directory:
            return "delta"
        return "iceberg" if metadata_file(path) else None
    return None


def _open_table(path: str, engine: Engine, options: Options) -> Source:
    """Open a table through Spark if it has the connector, and else through the table's Python library."""
    if engine.frames() or options.format == "table":
        frames = _frames(engine, "A catalog table")
        from pdfa_spark.inputs.sources.frames import load, open_frame

        connector = None if options.format == "table" else options.format
        location = _for_spark(path, options)
        if location and (frame := load(frames, location, connector)) is not None:
            return open_frame(frame, frames, options, shown(path))
    return (delta if options.format == "delta" else iceberg).open_table(path, options)


def _for_spark(path: str, options: Options) -> str | None:
    """Spell a table's name or path for Spark. None for a URL that Spark's Hadoop cannot open."""
    if options.format == "table" or (options.format == "iceberg" and _is_table_name(path)):
        is_plain = _TABLE_NAME.fullmatch(path) and "-" in path  # in SQL a hyphen is a minus
        return ".".join(f"`{part}`" for part in path.split(".")) if is_plain else path
    if options.format == "iceberg":
        path = metadata_file(path) or path
    if parse_url(path) and not jvm.of_driver():  # with Connect, only the server knows what it can open
        return path
    system, within = locate(path)
    if handler := handler_of(system):
        return handler.url(within)
    return local_url(within) if system.type_name == "local" else None


def _open_frame(frame: Any, engine: Engine, options: Options) -> Source:
    from pdfa_spark.inputs.sources.frames import open_frame

    return open_frame(frame, _frames(engine, "A Spark DataFrame"), replace(options, format=None))


def _frames(engine: Engine, what: str) -> Frames:
    if (frames := engine.frames()) is None:
        raise InputError(f"{what} can be read only on Spark. Leave out --engine embedded.")
    return frames


def _open_paths(paths: list[str], options: Options, remembered: Reading) -> Source:
    name = shown(paths[0]) if len(paths) == 1 else "the input"
    files: dict[str, File] = {}
    for path in (path.replace(os.sep, "/") for path in paths):
        try:
            found = list_files(path)
        except EmptyInput:
            if not options.allow_empty or len(paths) == 1:
                raise
            warn("Going on without %s, which names no file.", shown(path))
            continue
        refuse_parts_of_tables(found, shown(path))
        for file in data_files(found, shown(path)):
            files.setdefault(file.address, file)  # a file named twice counts once
    if not files:
        raise EmptyInput(emptiness(name))
    return open_files(name, list(files.values()), options, remembered)
