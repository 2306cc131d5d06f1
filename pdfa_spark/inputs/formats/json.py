"""JSON records. Values are text, and a nested one is a column such as user.id."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice

import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import foreign, json_document, spans
from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.formats.json_columns import extract, find_keys, wanted_keys
from pdfa_spark.inputs.formats.parts import HEAD_BYTES, FilePart, byte_ranges, first_lines, read_lines
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.tuning import TUNING

_BLOCK_RECORDS = 1 << 16


def head(file: File, options: Options) -> pa.Table:
    first = first_lines(file, options)
    foreign.check_not_ocel(file.name, "".join(_top(first))[:HEAD_BYTES])
    if _is_document(first, file, options):
        first = next(_blocks(file, json_document.records(file, options), HEAD_ROWS))
        if spans.holds_spans([first], options):
            return spans.head([first], options)
    elif spans.holds_spans(_lines_from_the_top(file, first, options), options):
        return spans.head(_lines_from_the_top(file, first, options), options)
    first = replace(first, table=first.table.slice(0, HEAD_ROWS), numbers=first.numbers[:HEAD_ROWS])
    found = extract(first, find_keys(first, options))
    if not len(found) and found.dropped.bad:
        found.dropped.check(False, "")
    table = found.table
    if len(first) and not table.num_columns and first.table["line"][0].as_py().count(":") > limits.MAX_DEPTH:
        raise limits.too_deep(file.name)
    return table


def parts(file: File, options: Options) -> list[FilePart]:
    """Cut a file of lines into parts. Their layout is whether it holds spans; a document tells when read."""
    first = first_lines(file, options)
    if _is_document(first, file, options):
        return [FilePart.whole(file, 50)]
    if not len(first):
        return []
    holds_spans = spans.holds_spans(_lines_from_the_top(file, first, options), options)
    event_bytes = 400 if holds_spans else max(1, first.table.nbytes // len(first))
    return [replace(part, layout=holds_spans) for part in byte_ranges(file, options, event_bytes)]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    first, blocks = _records(part, options)
    if _holds_spans(part, first, options):
        own = [name for name in columns if name not in part.file.partition]
        return (spans.read(rows, own, options) for rows in blocks)
    keys = wanted_keys(first, columns, list(part.file.partition), options)
    return (extract(rows, keys, options.rules.numbers_as_written) for rows in blocks)


def read_small(parts: Sequence[FilePart], columns: Sequence[str], options: Options) -> list[Rows] | None:
    """Read many small files with one query, since starting a query costs more than such a file.

    None if they must be read one by one: their keys differ, or a record is broken.
    """
    files, keys = [], None
    for part in parts:
        with reading(part.file.name):
            records, _ = _records(part, options)
        own_keys = wanted_keys(records, columns, list(part.file.partition), options)
        if _holds_spans(part, records, options) or keys not in (None, own_keys):
            return None
        files.append(records)
        keys = own_keys
    lines = pa.concat_tables(records.table.select(["line"]) for records in files).combine_chunks()
    found = extract(Rows.starting(lines, files[0].origin), keys or {}, options.rules.numbers_as_written)
    if found.dropped.bad:
        return None
    starts = accumulate(map(len, files), initial=0)
    return [
        replace(rows, table=found.table.slice(at, len(rows))) for rows, at in zip(files, starts, strict=False)
    ]


def _records(part: FilePart, options: Options) -> tuple[Rows, Iterator[Rows]]:
    """Return the file's first records, and the blocks of the part. A small file has only the first."""
    first = first_lines(part.file, options)
    if not _is_document(first, part.file, options):
        return first, read_lines(part, options)
    blocks = _blocks(part.file, json_document.records(part.file, options), _BLOCK_RECORDS)
    first = next(blocks)
    return first, chain([first], blocks)


def _top(lines: Rows) -> list[str]:
    return lines.table["line"][: TUNING.json_layout_lines].to_pylist()


def _is_document(first: Rows, file: File, options: Options) -> bool:
    # One long line fills the first block, so only a look at the next tells whether it is all.
    blocks = filter(len, read_lines(FilePart(file, 0), options, HEAD_BYTES))
    is_one_line = len(first) == 1 and (first.table.nbytes < HEAD_BYTES or len(list(islice(blocks, 2))) == 1)
    return json_document.is_document(_top(first), is_one_line)


def _holds_spans(part: FilePart, first: Rows, options: Options) -> bool:
    return spans.holds_spans([first], options) if part.layout is None else bool(part.layout)


def _lines_from_the_top(file: File, first: Rows, options: Options) -> Iterator[Rows]:
    """Yield the `first` lines of a file, and read on only if more are asked for."""
    yield first
    yield from islice(filter(len, read_lines(FilePart(file, 0), options, HEAD_BYTES)), 1, None)


def _blocks(file: File, records: Iterator[str], size: int) -> Iterator[Rows]:
    """Put the records of a document in blocks of `size`, in the column `line`. There is at least one."""
    number = 1
    while (texts := list(islice(records, size))) or number == 1:
        yield Rows.starting(pa.table({"line": pa.array(texts, TEXT)}), Origin(file.name, "record"), number)
        number += size
