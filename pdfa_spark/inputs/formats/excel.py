"""Excel workbooks. Every cell is text, and a row's line is its number in the sheet."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import listed_names, spelled
from pdfa_spark.inputs.columns.values import spell
from pdfa_spark.inputs.formats.dialect import column_names, find_header
from pdfa_spark.inputs.formats.dumps import without_no_value_marks
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows, quoted
from pdfa_spark.inputs.tuning import TUNING

_BLOCK_ROWS = 1 << 14
_SHEET_ROWS = 1 << 20  # Excel's own limit
_ESCAPE = re.compile(r"_x(?![dD][89a-fA-F])([\da-fA-F]{4})_")  # how a workbook writes a control character
_SHEET_PATH = re.compile(r"xl/worksheets/[^/]+")
_STRICT = b"purl.oclc.org/ooxml"


class _Sheet(NamedTuple):
    cells: Any  # openpyxl's worksheet
    names: list[str]
    header_line: int
    merit: tuple[int, ...]


def head(file: File, options: Options) -> pa.Table:
    with _sheets(file, options) as sheets:
        if not sheets:
            return pa.table({})
        blocks = (rows for sheet in sheets for rows in _blocks(sheet, sheet.names, file, HEAD_ROWS, options))
        empty = pa.table({name: pa.array([], TEXT) for name in sheets[0].names})
        return next((rows.table for rows in blocks), empty)


def parts(file: File, options: Options) -> list[FilePart]:
    """A workbook is one part. If it has several sheets, say which are read."""
    with file.open() as stream, suppress(zipfile.BadZipFile):  # reading it tells what is wrong
        if sum(bool(_SHEET_PATH.fullmatch(name)) for name in zipfile.ZipFile(stream).namelist()) > 1:
            with _sheets(file, options) as sheets:
                _tell_sheets(sheets, file.name, options)
    return [FilePart.whole(file, 15)]


def _tell_sheets(sheets: list[_Sheet], name: str, options: Options) -> None:
    """Warn if several sheets are read, or if another has the columns of a log, or as many as this one."""
    if not sheets:
        return
    read, first = [sheet.cells for sheet in sheets], sheets[0]
    if len(read) > 1:
        warn("Reading the sheets %s of %s, which have the same columns.", _titles(read), name)
    others = (_with_header(cells, options) for cells in first.cells.parent.worksheets if cells not in read)
    alike = [
        each.cells for each in others if each and (each.merit[0] == 2 or len(each.names) == len(first.names))
    ]
    if alike:
        warn(
            "Passing over %s in %s: only visible sheets with the same header as %s are read. "
            "To read another, save it as a file of its own.",
            _titles(alike),
            name,
            _titles(read[:1]),
        )


def _titles(sheets: Sequence[Any]) -> str:
    return ", ".join(quoted(cells.title) for cells in sheets)


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    with _sheets(part.file, options) as sheets:
        for sheet in sheets:
            wanted = [name for column in columns if (name := spelled(column, sheet.names))]
            yield from _blocks(sheet, wanted, part.file, _BLOCK_ROWS, options)


@contextmanager
def _sheets(file: File, options: Options) -> Iterator[list[_Sheet]]:
    """Open the first visible sheet with the best header, and any others with the same columns."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise InputError(f"To read {file.name}, run: pip install 'pdfa-spark[excel]'") from None
    with FilePart(file, 0).open() as stream:
        content = io.BytesIO(stream.read(limits.MAX_WORKBOOK))
    try:
        _check_archive(zipfile.ZipFile(content), file.name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions that it does not know
            book = load_workbook(content, read_only=True, data_only=True)
        with closing(book):
            visible = (cells for cells in book.worksheets if cells.sheet_state == "visible")
            sheets = list(filter(None, (_with_header(cells, options) for cells in visible)))
            best = max(sheets, key=lambda sheet: sheet.merit, default=None)
            chosen = [sheet for sheet in sheets if best and set(sheet.names) == set(best.names)]
            if not any(next(_filled_rows(sheet.cells, sheet.header_line), None) for sheet in chosen):
                _check_no_data(book.worksheets, best, file.name)
            yield chosen
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(
            f"{file.name} cannot be read as an Excel workbook: {quoted(error)}. Save it again, as .xlsx or "
            "CSV."
        ) from error


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_WORKBOOK:
        raise InputError(f"{name} unpacks past the limit of {limits.MAX_WORKBOOK:,} bytes. Save it as CSV.")
    parts = {"_rels/.rels", "xl/workbook.xml"}.intersection(archive.namelist())
    if any(_STRICT in archive.read(part) for part in parts):
        raise InputError(
            f"{name} is a Strict Open XML spreadsheet, which cannot be read. Save it as an ordinary Excel "
            "workbook, or as CSV."
        )


def _check_no_data(sheets: Sequence[Any], best: _Sheet | None, name: str) -> None:
    """Refuse a workbook that gives no rows though it has some: hidden, or under no usual header."""
    for cells in sheets:
        cells.reset_dimensions()
        rows = islice(_filled_rows(cells, 0), TUNING.header_rows)
        wide_rows = sum(len(row) - row.count(None) > 1 for _, row in rows)
        is_one_a_header = best is None or cells is not best.cells or best.merit[0] > 0
        if wide_rows > is_one_a_header:
            raise InputError(
                f"{name} gives no rows, though its sheet {quoted(cells.title)} has some. Only visible sheets "
                "are read, below the best header. Show that sheet, or name its columns."
            )


def _with_header(cells: Any, options: Options) -> _Sheet | None:
    cells.reset_dimensions()  # some programs write wrong ones, which would cut the sheet short
    top = [(line, _texts(row, options)) for line, row in islice(_filled_rows(cells, 0), TUNING.header_rows)]
    if not top:
        return None
    at, roles = find_header([row for _, row in top], options)
    line, header = top[at] if at >= 0 else (0, listed_names(options.columns))
    width = max(at for at, name in enumerate(header) if name) + 1
    return _Sheet(cells, column_names(header[:width]), line, (roles, width > 1))


def _filled_rows(cells: Any, below: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    rows = islice(enumerate(cells.iter_rows(values_only=True), 1), below, _SHEET_ROWS)
    return ((line, row) for line, row in rows if any(str(cell).strip() for cell in row if cell is not None))


def _blocks(sheet: _Sheet, wanted: Sequence[str], file: File, size: int, options: Options) -> Iterator[Rows]:
    places = {name: at for at, name in enumerate(sheet.names)}
    rows = (
        (line, [row[places[name]] if places[name] < len(row) else None for name in wanted])
        for line, row in _filled_rows(sheet.cells, sheet.header_line)
    )
    below_header = ((line, row) for line, row in rows if row != wanted or not wanted)
    while block := list(islice(below_header, size)):
        columns = {
            name: pa.array(_texts([row[at] for _, row in block], options), TEXT)
            for at, name in enumerate(wanted)
        }
        table = without_no_value_marks(pa.table(columns), options)
        yield Rows(table, Origin(file.name, "line"), np.array([line for line, _ in block]))


def _texts(cells: Sequence[Any], options: Options) -> list[str]:
    """Convert cells to text. Excel has no type for a date alone, so midnight is written as a date."""
    cells = [
        cell.date() if isinstance(cell, datetime.datetime) and cell.time() == datetime.time() else cell
        for cell in cells
    ]
    texts = (text or "" for text in spell(cells))
    return [(_unescaped(text) if "_x" in text and options.rules.dumps else text).strip() for text in texts]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
