"""Excel workbooks. Every cell is text, and a row's line is its number in the sheet."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import logger
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.values import spell
from pdfa_spark.inputs.formats.dialect import column_names, find_header
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows, quoted
from pdfa_spark.inputs.tuning import TUNING

_BLOCK_ROWS = 1 << 14
_SHEET_ROWS = 1 << 20  # Excel's own limit


class _Sheet(NamedTuple):
    cells: Any  # openpyxl's worksheet
    names: list[str]
    header_line: int
    merit: tuple[int, ...]


def head(file: File, options: Options) -> pa.Table:
    with _sheets(file, options) as sheets:
        if not sheets:
            return pa.table({})
        if len(sheets) > 1:
            titles = ", ".join(quoted(sheet.cells.title) for sheet in sheets)
            logger.warning("Reading the sheets %s of %s, which have the same columns.", titles, file.name)
        blocks = (rows for sheet in sheets for rows in _blocks(sheet, sheet.names, file, HEAD_ROWS))
        empty = pa.table({name: pa.array([], TEXT) for name in sheets[0].names})
        return next((rows.table for rows in blocks), empty)


def parts(file: File, options: Options) -> list[FilePart]:
    return [FilePart.whole(file, 15)]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    with _sheets(part.file, options) as sheets:
        for sheet in sheets:
            wanted = [name for column in columns if (name := spelled(column, sheet.names))]
            yield from _blocks(sheet, wanted, part.file, _BLOCK_ROWS)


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
        if sum(entry.file_size for entry in zipfile.ZipFile(content).infolist()) > limits.MAX_WORKBOOK:
            raise InputError(
                f"{file.name} unpacks past the limit of {limits.MAX_WORKBOOK:,} bytes. Save it as CSV."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions that it does not know
            book = load_workbook(content, read_only=True, data_only=True)
        with closing(book):
            visible = (cells for cells in book.worksheets if cells.sheet_state == "visible")
            sheets = list(filter(None, (_with_header(cells, options) for cells in visible)))
            best = max(sheets, key=lambda sheet: sheet.merit, default=None)
            yield [sheet for sheet in sheets if best and set(sheet.names) == set(best.names)]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{file.name} cannot be read as an Excel workbook: {quoted(error)}.") from error


def _with_header(cells: Any, options: Options) -> _Sheet | None:
    cells.reset_dimensions()  # some programs write wrong ones, which would cut the sheet short
    top = [(line, _texts(row)) for line, row in islice(_filled_rows(cells, 0), TUNING.header_rows)]
    if not top:
        return None
    at, roles = find_header([row for _, row in top], options)
    line, header = top[at]
    width = max(at for at, name in enumerate(header) if name) + 1
    return _Sheet(cells, column_names(header[:width]), line, (roles, width > 1))


def _filled_rows(cells: Any, below: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    rows = islice(enumerate(cells.iter_rows(values_only=True), 1), below, _SHEET_ROWS)
    return ((line, row) for line, row in rows if any(str(cell).strip() for cell in row if cell is not None))


def _blocks(sheet: _Sheet, wanted: Sequence[str], file: File, size: int) -> Iterator[Rows]:
    places = {name: at for at, name in enumerate(sheet.names)}
    rows = (
        (line, [row[places[name]] if places[name] < len(row) else None for name in wanted])
        for line, row in _filled_rows(sheet.cells, sheet.header_line)
    )
    below_header = ((line, row) for line, row in rows if row != wanted or not wanted)
    while block := list(islice(below_header, size)):
        columns = {
            name: pa.array(_texts([row[at] for _, row in block]), TEXT) for at, name in enumerate(wanted)
        }
        yield Rows(pa.table(columns), Origin(file.name, "line"), np.array([line for line, _ in block]))


def _texts(cells: Sequence[Any]) -> list[str]:
    """Convert cells to text. Excel has no type for a date alone, so midnight is written as a date."""
    cells = [
        cell.date() if isinstance(cell, datetime.datetime) and cell.time() == datetime.time() else cell
        for cell in cells
    ]
    return [(text or "").strip() for text in spell(cells)]
