"""Find the line on which each row of a CSV file starts. The parser counts rows, which can span lines."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.formats.dumps import is_decoration
from pdfa_spark.inputs.rows import BadRow, Origin, RowCounts, quoted

_LINE_BREAK = r"\r\n|\r|\n"


class LineCounter:
    """Follows the parser through a part of a file, and counts the rows that it skips as `broken`."""

    def __init__(self, origin: Origin, delimiter: str, lines_above: int) -> None:
        self.broken = RowCounts()
        self._origin, self._delimiter = origin, delimiter
        self._next_row = self._next_line = lines_above + 1
        self._skipped: list[pacsv.InvalidRow] = []  # the parser may be ahead of the rows that it has given

    def skip(self, row: pacsv.InvalidRow) -> str:
        """Note a row with too few or too many fields. The parser calls this."""
        self._skipped.append(row)
        return "skip"

    def lines_of(self, table: pa.Table) -> range | Array:
        """Compute the first line of each row of `table`, which holds the parser's next rows."""
        breaks = _breaks_in_rows(table)
        if not self._skipped and not breaks.any():
            self._next_row += len(table)
            self._next_line += len(table)
            return range(self._next_line - len(table), self._next_line)
        # Places count from the next row, and go on to the first good row after this table.
        skipped = np.array([row.number - self._next_row for row in self._skipped], np.int64)
        good = np.setdiff1d(np.arange(len(table) + len(skipped) + 1), skipped, assume_unique=True)
        good, stop = good[: len(table)], int(good[len(table)])
        passed = skipped[skipped < stop]
        passed_rows = self._skipped[: len(passed)]
        spans = np.ones(stop, np.int64)
        spans[good] += breaks
        spans[passed] += np.array([len(re.findall(_LINE_BREAK, row.text)) for row in passed_rows], np.int64)
        lines = self._next_line + np.cumsum(spans) - spans
        for row, line in zip(passed_rows, lines[passed].tolist(), strict=True):
            self._count_broken(row, line)
        del self._skipped[: len(passed)]
        self._next_row += stop
        self._next_line += int(spans.sum())
        return lines[good]

    def finish(self) -> None:
        """Count the skipped rows at the end of the part."""
        if self._skipped:
            self.lines_of(pa.table({}))

    def _count_broken(self, row: pacsv.InvalidRow, line: int) -> None:
        text = row.text.replace(self._delimiter, " ")
        if text.strip() and not is_decoration(text):
            reason = f"should have {row.expected_columns} fields and has {row.actual_columns}"
            self.broken += RowCounts(0, 1, BadRow((), line, self._origin, f"{reason}: {quoted(row.text)}"))


def _breaks_in_rows(table: pa.Table) -> Array:
    """Count the line breaks in the cells of each row."""
    breaks = np.zeros(len(table), np.int64)
    for at in columns_with_breaks(table):
        breaks += np.asarray(pc.count_substring_regex(table.column(at), _LINE_BREAK))
    return breaks


def columns_with_breaks(table: pa.Table) -> list[int]:
    """Find the columns that may hold a line break, by their bytes, which is quicker than by cells."""

    def may_hold_one(cells: pa.ChunkedArray) -> bool:
        texts = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in cells.chunks)
        return any(text.min(initial=255) <= ord("\r") for text in texts)

    return [at for at, cells in enumerate(table.columns) if may_hold_one(cells)]
