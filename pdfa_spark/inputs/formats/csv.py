"""CSV and TSV, as programs and spreadsheets save them. Every cell is text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from pdfa_spark.core.arrow import TEXT, mask
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.formats import foreign
from pdfa_spark.inputs.formats.csv_lines import LineCounter, columns_with_breaks
from pdfa_spark.inputs.formats.csv_quotes import respelled, with_standard_quotes
from pdfa_spark.inputs.formats.dialect import Dialect, sniff
from pdfa_spark.inputs.formats.dumps import decorations, without_no_value_marks
from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.formats.parts import UTF8, FilePart, byte_ranges, encoding_of
from pdfa_spark.inputs.formats.streams import stream_of
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import Rows, quoted

OWN_HEADER = ["case", "event", "step"]
_ENDING_BYTES = 64
_PIECE_BYTES = 1 << 18  # small enough to stay in the processor's cache while it is searched


def head(file: File, options: Options) -> pa.Table:
    dialect = sniff(file, options)
    if "ocel:activity" in dialect.names and not (options.event or options.case):
        raise foreign.refusal(file.name, "ocel")
    columns = [pa.array([row[at] for row in dialect.rows], TEXT) for at in range(len(dialect.names))]
    return without_no_value_marks(pa.table(columns, dialect.names), options)


def parts(file: File, options: Options) -> list[FilePart]:
    dialect = sniff(file, options)
    delimiter, gaps = dialect.delimiter.encode(), len(dialect.names) - 1

    def is_start(lines: list[bytes]) -> bool:
        """Whether `lines` are whole rows. A cut must not fall inside a quoted value that spans lines."""
        return len(lines) > 15 and all(
            line.count(b'"') % 2 == 0 and line.count(delimiter) >= gaps for line in lines
        )

    ranges = byte_ranges(file, options, dialect.row_bytes, is_start) if dialect.names else []
    return [replace(part, layout=replace(dialect, rows=[])) for part in ranges]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    dialect: Dialect = part.layout
    wanted = [name for column in columns if (name := spelled(column, dialect.names))]
    origin, above = part.origin("line"), 0 if part.start else dialect.header_line
    counter = LineCounter(origin, dialect.delimiter, above)
    rows = None
    for table in _blocks(part, dialect, above, counter.skip, options):
        if rows is not None:  # one block behind, since the last is treated apart
            yield _cleaned(rows, dialect, wanted, options)
        rows = Rows(table, origin, counter.lines_of(table))
    counter.finish()
    if rows is None:
        rows = Rows.starting(pa.table({name: pa.array([], TEXT) for name in wanted}), origin)
    else:
        rows = _cleaned(_without_open_end(rows, dialect, part), dialect, wanted, options)
    yield replace(rows, dropped=rows.dropped + counter.broken)


def read_small(parts: Sequence[FilePart], columns: Sequence[str], options: Options) -> list[Rows] | None:
    """Read many small files with one parse, since starting the parser costs more than such a file.

    None if they must be read one by one: their headers differ, or their lines are not all whole rows.
    """
    dialect: Dialect = parts[0].layout
    bodies = []
    for part in parts:
        if (part.layout.names, part.layout.delimiter, part.layout.header_line) != (
            dialect.names,
            dialect.delimiter,
            1,
        ):
            return None
        with reading(part.file.name), part.open() as stream:
            header, _, body = stream.read().partition(b"\n")
        if encoding_of(part.file, options) != UTF8 or b"\r" in header[:-1] or body.count(b'"') % 2:
            return None
        bodies.append(body if body.endswith(b"\n") else body + b"\n")
    starts = np.cumsum([0, *(body.count(b"\n") for body in bodies)])
    text = b"".join(bodies)
    text = respelled(text, dialect.delimiter) if options.rules.spark_quotes else text
    try:
        table = pacsv.read_csv(pa.BufferReader(text), *_settings(dialect, 0, None))
    except pa.ArrowInvalid:
        return None
    if len(table) != starts[-1] or columns_with_breaks(table):
        return None
    wanted = [name for column in columns if (name := spelled(column, dialect.names))]
    rows = _cleaned(Rows(table, parts[0].origin("line"), np.arange(len(table))), dialect, wanted, options)
    lines = np.asarray(rows.numbers) + 2  # below the header
    cuts = np.searchsorted(rows.numbers, starts).tolist()
    return [
        Rows(rows.table.slice(first, stop - first), part.origin("line"), lines[first:stop] - start)
        for part, start, (first, stop) in zip(parts, starts, pairwise(cuts), strict=False)
    ]


def _ending(part: FilePart) -> bytes:
    """Read the last bytes of a part, since the parser does not report a last quote that is left open."""
    if part.end is None:
        return b""
    with FilePart(part.file, 0, max(0, part.end - _ENDING_BYTES), part.end).open() as stream:
        return stream.read()


def _settings(
    dialect: Dialect, above: int, skip: object
) -> tuple[pacsv.ReadOptions, pacsv.ParseOptions, pacsv.ConvertOptions]:
    splitting = pacsv.ReadOptions(
        use_threads=False,
        block_size=limits.MAX_CSV_ROW,
        skip_rows=above,
        column_names=dialect.names,
    )
    parsing = pacsv.ParseOptions(
        delimiter=dialect.delimiter,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=skip,
    )
    return splitting, parsing, pacsv.ConvertOptions(column_types=dict.fromkeys(dialect.names, TEXT))


def _blocks(
    part: FilePart, dialect: Dialect, above: int, skip: object, options: Options
) -> Iterator[pa.Table]:
    try:
        with part.open() as stream:
            text = _standard_text(stream, part, options)
            yield from map(pa.table, filter(len, pacsv.open_csv(text, *_settings(dialect, above, skip))))
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise InputError(
                f"{part.file.name} has a row longer than the limit of {limits.MAX_CSV_ROW:,} bytes. "
                "Look for a quote that is never closed."
            ) from error
        if not re.search("Empty CSV file|Could not skip initial", str(error)):  # a header and nothing else
            raise


def _standard_text(stream: pa.NativeFile, part: FilePart, options: Options) -> pa.NativeFile:
    """Convert the stream to UTF-8, and its quotes to those of standard CSV."""
    if (encoding := encoding_of(part.file, options)) != UTF8:
        stream = pa.transcoding_input_stream(stream, encoding, "utf-8")
    if not options.rules.spark_quotes:
        return stream
    pieces = with_standard_quotes(stream, part.layout.delimiter, _PIECE_BYTES)
    first = list(islice(pieces, 3))
    # The parser's own thread reads a small file from memory, with no need to wait for Python.
    return pa.BufferReader(b"".join(first)) if len(first) < 3 else stream_of(chain(first, pieces))


def _cleaned(rows: Rows, dialect: Dialect, wanted: list[str], options: Options) -> Rows:
    for at in columns_with_breaks(rows.table):
        rows = _without_open_quotes(rows, rows.table.column(at), dialect)
    rows = rows.only(~_is_blank_or_header(rows.table, dialect.names))
    if dialect.names == OWN_HEADER:
        return replace(
            rows, table=pa.table(_as_written({name: _trimmed(rows.table[name]) for name in wanted}))
        )
    rows = rows.only(~decorations(rows.table)) if options.rules.dumps else rows
    table = pa.table({name: _trimmed(rows.table[name]) for name in wanted})
    return replace(rows, table=without_no_value_marks(table, options))


def _without_open_quotes(rows: Rows, cells: pa.ChunkedArray, dialect: Dialect) -> Rows:
    """Drop rows with an unclosed quote, which swallows the rows up to the next quoted cell."""
    swallowed = mask(pc.ends_with(cells, '"'))
    if swallowed.any():
        swallowed &= mask(pc.match_substring_regex(cells, '^[^"]*\n[^"]*"$'))
        swallowed &= np.asarray(pc.count_substring(cells, dialect.delimiter)) >= len(dialect.names) - 1
    return rows.without(swallowed, lambda row: f"has a quote that is never closed: {quoted(cells[row])}")


def _without_open_end(rows: Rows, dialect: Dialect, part: FilePart) -> Rows:
    """Drop the last row if an unclosed quote has swallowed the rest of the part into its last cell."""
    cell = rows.table.column(rows.table.num_columns - 1)[-1].as_py()
    below = cell.partition("\n")[2]
    if dialect.delimiter not in below:
        return rows
    last = below.rstrip().rpartition("\n")[2].encode()
    is_open = below.endswith("\n") or b'"' not in last and _ending(part).endswith(last[-_ENDING_BYTES:])
    swallowed = (np.arange(len(rows)) == len(rows) - 1) & is_open
    return rows.without(swallowed, lambda row: f"has a quote that is never closed: {quoted(cell)}")


def _is_blank_or_header(table: pa.Table, names: list[str]) -> np.ndarray:
    """Mark the empty rows, and repeats of the header where files were joined."""
    first = pc.utf8_trim(table.column(0), " \t\ufeff")
    is_blank, is_header = (mask(pc.equal(first, pa.scalar(text, TEXT))) for text in ("", names[0]))
    for at in range(1, len(names)):
        if not (is_blank.any() or is_header.any()):
            break
        cells = pc.utf8_trim_whitespace(table.column(at))
        is_blank = is_blank & mask(pc.equal(cells, ""))
        is_header = is_header & mask(pc.equal(cells, names[at]))
    return is_blank | is_header


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(cells)
    if trimmed.equals(cells):
        return cells
    late = pc.starts_with(cells, ' "')  # after a space, the parser does not see a quote as one
    if not pc.any(late).as_py():
        return trimmed
    unquoted = pc.replace_substring(pc.replace_substring_regex(trimmed, '^"(.*)"$', r"\1"), '""', '"')
    return pc.if_else(late, unquoted, trimmed)


def _as_written(cells: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Remove the apostrophe with which `traces` guards a formula in a CSV file."""
    for name in cells.keys() & {"case", "event"}:
        if pc.any(pc.starts_with(cells[name], "'")).as_py():
            cells[name] = pc.replace_substring_regex(cells[name], r"^'(\s*[=+\-@＝＋－＠]|[\t\r])", r"\1")
    return cells
