"""Which kind of source some data is."""

import os
from collections.abc import Mapping
from typing import Any

from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.errors import InputError
from pdfa_spark.inputs.files import FileSource, data_files
from pdfa_spark.inputs.listing import File, list_files
from pdfa_spark.inputs.memory import MemorySource
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.source import Source
from pdfa_spark.storage.files import shown


def paths_of(data: Any) -> list[str]:
    """The paths that `data` is, if it is any."""
    items = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fspath, items)) if all(isinstance(item, str | os.PathLike) for item in items) else []


def open_source(data: Any, engine: Engine, options: Options, remembered: Mapping[str, Any]) -> Source:
    paths = paths_of(data)
    if not paths:
        return MemorySource(data, options)
    name = shown(paths[0]) if len(paths) == 1 else "the input"
    files: dict[str, File] = {}
    for path in paths:
        for file in data_files(list_files(path), shown(path)):
            files.setdefault(file.address, file)  # a file named twice counts once
    if not files:
        raise InputError(f"{name} is empty: it holds no events.")
    return FileSource(name, list(files.values()), options, remembered)
