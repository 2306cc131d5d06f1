"""The files that Spark found in a folder, opened as `score` would open that folder."""

import posixpath
import re

import pyarrow.fs as pafs

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.files import kind_of, locate, shown
from pdfa_spark.core.hadoop import jvm
from pdfa_spark.core.progress import warn
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.sources.choice import open_source
from pdfa_spark.inputs.sources.listing import data_files, list_files
from pdfa_spark.inputs.sources.source import Source
from pdfa_spark.model.reading import Reading


def open_new_files(urls: list[str], engine: Engine, options: Options, remembered: Reading) -> Source | None:
    """Open the files that hold data. None if they have no rows. One that is gone is a bad row."""
    paths = sorted(map(_as_path, urls))
    gone = list(filter(_is_gone, paths))
    if gone and not (remembered.skip_bad_rows if options.skip_bad_rows is None else options.skip_bad_rows):
        raise _vanished(gone[0])
    for path in gone:
        warn("Skipped %s, which is gone.", shown(path))
        paths.remove(path)
    try:
        with_data = [path for path in paths if data_files(list_files(path), posixpath.dirname(shown(path)))]
        return open_source(with_data, engine, options, remembered).numbering_lines() if with_data else None
    except EmptyInput as error:
        if missing := next(filter(_is_gone, paths), None):  # only just now
            raise _vanished(missing) from error
        return None


def _as_path(url: str) -> str:
    """Drop `file:` from a name that means the same without it."""
    return re.sub("^file:(//)?", "", url) if jvm.default_is_local() else url


def _is_gone(path: str) -> bool:
    return kind_of(*locate(path)) != pafs.FileType.File


def _vanished(path: str) -> InputError:
    return InputError(
        f"The stream stopped at {shown(path)}, which Spark listed and which is now gone. Nothing of this "
        "micro-batch was taken. Put the file back and start the stream again, or go on without it by "
        "--skip-bad-rows (skip_bad_rows=True)."
    )
