"""Plan and read the parts of files, through the module of each format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from math import ceil
from typing import cast

from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.formats.parts import FilePart, Reader, is_one_look
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import Rows

# By name, so that a run imports only the libraries of its own format.
_MODULES = {
    "csv": "csv",
    "parquet": "parquet",
    "orc": "orc",
    "avro": "avro",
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
_SAMPLED_FILES = 8


def reader_of(format: str | None) -> Reader:
    return cast(Reader, import_module(f"pdfa_spark.inputs.formats.{_MODULES[str(format)]}"))


def plan_parts(files: Sequence[tuple[File, Options]]) -> list[tuple[FilePart, Options]]:
    """Cut `files` into parts, in order.

    A look at the start of a small file would read all of it. So the driver opens only a sample of those, to
    estimate the events of the others.
    """
    small = defaultdict(list)
    for at, (file, options) in enumerate(files):
        if options.format in APPENDABLE and is_one_look(file):
            small[options.format, file.compression].append(at)
    found: dict[int, list[FilePart]] = {}
    with ThreadPoolExecutor(8) as threads:
        for group in small.values():
            sample = group[:: ceil(len(group) / _SAMPLED_FILES)]
            seen = [part for own in threads.map(_parts_of, (files[at] for at in sample)) for part in own]
            per_byte = sum(part.events for part in seen) / sum(files[at][0].size for at in sample)
            cost = max((part.cost for part in seen), default=1)
            for at, file in ((at, files[at][0]) for at in group):
                found[at] = [FilePart(file, round(file.size * per_byte), cost=cost, is_unseen=True)]
        large = [at for at in range(len(files)) if at not in found]
        found |= dict(zip(large, threads.map(_parts_of, (files[at] for at in large)), strict=True))
    return [(part, options) for at, (_, options) in enumerate(files) for part in found[at]]


def _parts_of(entry: tuple[File, Options]) -> list[FilePart]:
    file, options = entry
    with reading(file.name):
        return reader_of(options.format).parts(file, options)


def read_parts(
    parts: Sequence[FilePart], columns: Sequence[str], options: Options
) -> Iterator[Iterator[Rows]]:
    """Yield the blocks of each part, which are read only when they are asked for.

    A reader that has `read_small` is offered small files together.
    """
    reader = reader_of(options.format)

    def seen(part: FilePart) -> FilePart | None:
        """Load an unseen file, and find its one part. None if it holds only blank lines."""
        return next(iter(_parts_of((part.file.loaded(), options))), None) if part.is_unseen else part

    def blocks(part: FilePart | None) -> Iterator[Rows]:
        yield from reader.read(part, columns, options) if part else ()

    for start in range(0, len(parts), _SMALL_FILES_AT_ONCE):
        run = list(map(seen, parts[start : start + _SMALL_FILES_AT_ONCE]))
        found = None
        if (
            hasattr(reader, "read_small")
            and len(run) > 1
            and all(part and part.is_small_file for part in run)
        ):
            found = reader.read_small(run, columns, options)
        yield from (iter([rows]) for rows in found) if found else map(blocks, run)
