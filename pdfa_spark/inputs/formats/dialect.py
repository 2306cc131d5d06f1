"""Guess the delimiter and the header of a CSV file."""

import csv
import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import key, listed_names, roles_of
from pdfa_spark.inputs.formats.csv_quotes import respelled
from pdfa_spark.inputs.formats.dumps import is_decoration
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import HEAD_BYTES, FilePart
from pdfa_spark.inputs.options import Columns, Options
from pdfa_spark.inputs.rows import quoted
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.model.reading import TURNED_OFF

DELIMITERS = (",", ";", "\t", "|")
_LEAST_ROWS = 5


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: list[str]
    header_line: int  # from 1; 0 if `--columns` stands for it
    rows: list[list[str]]  # the first few
    row_bytes: int
    is_header_last: bool = False  # rows as full as the header stand above it, and none below


def sniff(file: File, options: Options) -> Dialect:
    """Choose the delimiter and header that name most of the needed columns, and then fit most rows."""
    with FilePart(file, 0).open_text(options) as stream:
        text = stream.read(HEAD_BYTES)
        if len(text) == HEAD_BYTES:
            text += stream.readline(limits.MAX_CSV_ROW)
            # Very wide rows still give a few to look at.
            text += "".join(stream.readline(HEAD_BYTES * 4) for _ in range(_LEAST_ROWS - text.count("\n")))
    given = {"\\t": "\t", "tab": "\t"}.get(options.delimiter or "", options.delimiter)
    if given and len(given.encode()) != 1:
        raise InputError(f"--delimiter must be one ASCII character, and is {quoted(given)}.")
    candidates = [given] if given else [each for each in DELIMITERS if each in text or each == ","]
    dialects = [_dialect(text, delimiter, options) for delimiter in candidates]
    dialect = max(dialects, key=lambda scored: scored[0])[1]
    if dialect.is_header_last:
        raise InputError(
            f"{file.name} has rows above its header, on line {dialect.header_line}, and none below. "
            "Move the header to the top."
        )
    if dialect.header_line == 0 and dialect.names and not dialect.rows:
        raise InputError(
            f"--columns names {len(dialect.names)} columns, and the rows of {file.name} have another number, "
            f"as in {quoted(text.strip().splitlines()[0])}. Name every column, or give --columns none."
        )
    return dialect


def given_columns(given: Columns) -> tuple[str, ...] | None:
    """Split the value of `--columns` into names."""
    names = [name.strip() for entry in listed_names(given) for name in entry.split(",")]
    return tuple(column_names(names)) if names and tuple(names) != TURNED_OFF else None


def _dialect(text: str, delimiter: str, options: Options) -> tuple[tuple[int, ...], Dialect]:
    standard = respelled(text.encode(errors="replace"), delimiter).decode() if '\\"' in text else text
    # The csv module refuses very long fields and, before Python 3.11, NUL.
    reader = csv.reader(io.StringIO(standard.replace("\0", "?")), delimiter=delimiter, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):
        for row in islice(reader, TUNING.dialect_rows):
            if "".join(row).strip() and not is_decoration(" ".join(row)):
                rows.append((reader.line_num, [cell.strip() for cell in row]))
    if not rows:
        return (), Dialect(delimiter, [], 0, [], 1)
    at, roles = find_header([row for _, row in rows[: TUNING.header_rows]], options)
    line, header = rows[at] if at >= 0 else (0, listed_names(options.columns))
    body = [row for _, row in rows[at + 1 :]]
    named = max(at for at, name in enumerate(header) if name) + 1
    fitting = Counter(len(row) for row in body if len(row) >= named and not any(row[len(header) :]))
    if not fitting and line and _has_unnamed_last_column(header, body):
        fitting[len(header) + 1] = len(body)
    width, count = fitting.most_common(1)[0] if fitting else (len(header), 0)
    names = column_names((header + [""] * width)[:width])
    row_bytes = max(1, len(text) // (text.count("\n") + 1))
    is_header_last = not body and any(len(row) == width and all(row) for _, row in rows[:at])
    dialect = Dialect(
        delimiter, names, line, [row for row in body if len(row) == width], row_bytes, is_header_last
    )
    return (roles, width > 1, count, width), dialect


def _has_unnamed_last_column(header: list[str], body: list[list[str]]) -> bool:
    """Whether each row has one cell more, as from Event Viewer, and does not start with R's row number."""
    row_numbers = {row[0] for row in body if row[0].isdigit()}
    return {len(row) for row in body} == {len(header) + 1} and len(row_numbers) < len(body)


def find_header(rows: list[list[str]], options: Options) -> tuple[int, int]:
    """Find the header among `rows`. Returns its index, and how many roles it names, up to 2.

    The index is -1 if `--columns` names the columns, unless the file plainly has a header of its own.
    """
    filled = [sum(map(bool, row)) for row in rows]
    # A title fills fewer cells than the header does.
    merits = [
        (min(2, len(roles_of(row, options))), 2 * count > max(filled))
        for row, count in zip(rows, filled, strict=True)
    ]
    at = merits.index(max(merits))
    if given := listed_names(options.columns):
        is_given = {*map(key, given)} <= {*map(key, rows[at])}
        if not (is_given or (merits[at][0] == 2 and not any(map(_has_digit, rows[at])))):
            return -1, min(2, len(roles_of(given, options)))
    return at, merits[at][0]


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def column_names(header: list[str]) -> list[str]:
    """Name the columns by the header's cells. An empty or repeated one becomes `column N`."""
    names: dict[str, None] = {}
    for place, name in enumerate(header, 1):
        name = name if name and name not in names else f"column {place}"
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
