"""Guess the delimiter and the header of a CSV file."""

import csv
import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import roles_of
from pdfa_spark.inputs.formats.csv_quotes import respelled
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import HEAD_BYTES, FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import quoted
from pdfa_spark.inputs.tuning import TUNING

DELIMITERS = (",", ";", "\t", "|")
_LEAST_ROWS = 5


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: list[str]
    header_line: int  # from 1
    rows: list[list[str]]  # the first few
    row_bytes: int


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
    return max(dialects, key=lambda scored: scored[0])[1]


def _dialect(text: str, delimiter: str, options: Options) -> tuple[tuple[int, ...], Dialect]:
    standard = respelled(text.encode(errors="replace"), delimiter).decode() if '\\"' in text else text
    # The csv module refuses very long fields and, before Python 3.11, NUL.
    reader = csv.reader(io.StringIO(standard.replace("\0", "?")), delimiter=delimiter, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):
        for row in islice(reader, TUNING.dialect_rows):
            if "".join(row).strip():
                rows.append((reader.line_num, [cell.strip() for cell in row]))
    if not rows:
        return (), Dialect(delimiter, [], 0, [], 1)
    at, roles = find_header([row for _, row in rows[: TUNING.header_rows]], options)
    line, header = rows[at]
    body = [row for _, row in rows[at + 1 :]]
    named = max(at for at, name in enumerate(header) if name) + 1
    fitting = Counter(len(row) for row in body if len(row) >= named and not any(row[len(header) :]))
    if not fitting and _has_unnamed_last_column(header, body):
        fitting[len(header) + 1] = len(body)
    width, count = fitting.most_common(1)[0] if fitting else (len(header), 0)
    names = column_names((header + [""] * width)[:width])
    row_bytes = max(1, len(text) // (text.count("\n") + 1))
    dialect = Dialect(delimiter, names, line, [row for row in body if len(row) == width], row_bytes)
    return (roles, width > 1, count, width), dialect


def _has_unnamed_last_column(header: list[str], body: list[list[str]]) -> bool:
    """Whether each row has one cell more, as from Event Viewer, and does not start with R's row number."""
    row_numbers = {row[0] for row in body if row[0].isdigit()}
    return {len(row) for row in body} == {len(header) + 1} and len(row_numbers) < len(body)


def find_header(rows: list[list[str]], options: Options) -> tuple[int, int]:
    """Find the header among `rows`. Returns its index, and how many roles it names, up to 2."""
    filled = [sum(map(bool, row)) for row in rows]
    # A title fills fewer cells than the header does.
    merits = [
        (min(2, len(roles_of(row, options))), 2 * count > max(filled))
        for row, count in zip(rows, filled, strict=True)
    ]
    at = merits.index(max(merits))
    return at, merits[at][0]


def column_names(header: list[str]) -> list[str]:
    """Name the columns by the header's cells. An empty or repeated one becomes `column N`."""
    names: dict[str, None] = {}
    for place, name in enumerate(header, 1):
        name = name if name and name not in names else f"column {place}"
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
