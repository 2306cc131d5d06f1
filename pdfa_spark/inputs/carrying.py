"""Carry the file, the line and the kept columns of each row, so that a result can lead back to it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_text, plain, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.names import missing_column, spelled
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.values import as_text
from pdfa_spark.inputs.row_choice import RowChoice
from pdfa_spark.inputs.rows import PartLines, Rows

_LINE_BITS = 40  # until the lines of all parts are known, the bits above these hold the number of the part


@dataclass(frozen=True)
class Carrying:
    """The columns that travel with each row."""

    kept: pa.Schema  # columns of the input, with the types that its first rows have
    has_files: bool
    choice: RowChoice = RowChoice()  # whose marks are carried too, until the rows are chosen
    privacy: Privacy = Privacy()
    is_by_part: bool = False  # whether lines count from the start of a part, until `with_lines_of_files`

    def __bool__(self) -> bool:
        return self.has_files or len(self.kept) > 0 or bool(self.choice)

    def table(self, rows: Rows) -> pa.Table:
        origins = self._origins(rows) if self.has_files or len(self.kept) else {}
        return pa.table(origins | self.choice.marks(rows.table))

    def _origins(self, rows: Rows) -> dict[str, pa.Array]:
        """Make the columns that `InputRows.table` holds for `rows`: the file, the line and the kept ones."""
        origin, numbers = rows.origin, rows.numbers
        files = lines = pa.nulls(len(rows))
        if self.has_files:
            files = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), [origin.name], safe=False)
        if self.has_files and origin.unit == "line":
            numbers = np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
            above = rows.place[0] << _LINE_BITS if self.is_by_part else origin.earlier()
            lines = pa.array(numbers + above, pa.int64())
        kept = {f"kept {field.name}": _cells(rows, field, self.privacy) for field in self.kept}
        return {"file": files, "line": lines, **kept}


def line_shifts(parts: Sequence[PartLines]) -> Array:
    """Count the lines above each part in its file, by the number of the part. The last entry is 0."""
    above, lines = np.zeros(max((each.part for each in parts), default=0) + 2, np.int64), Counter[str]()
    for each in sorted(parts):
        above[each.part] = lines[each.file] + each.unread
        lines[each.file] += each.unread + each.lines
    return above


def with_lines_of_files(carried: pa.Table, shifts: Array) -> pa.Table:
    """Turn the lines within parts into lines within files. `shifts` is from `line_shifts`."""
    lines = whole(carried["line"]).cast(pa.int64())
    parts = np.asarray(lines.fill_null(0)) >> _LINE_BITS
    lines = pc.add(lines, shifts.take(parts, mode="clip") - (parts << _LINE_BITS))
    return carried.set_column(carried.column_names.index("line"), "line", lines)


def kept_columns(head: pa.Table, owner: str, asked: Sequence[str]) -> pa.Schema:
    """Find the columns that `--keep` names, each once. An entry of `asked` may name several: a,b."""
    names, kinds = head.column_names, {}
    for entry in asked:
        for name in [entry] if entry in names else entry.split(","):
            if (found := spelled(name, names)) is None:
                raise missing_column(owner, f'column "{name}"', names, "Name one of them with --keep.")
            kind = plain(head[found][:0].combine_chunks()).type
            as_string = is_text(kind) or pa.types.is_null(kind) or pa.types.is_interval(kind)
            kinds[found] = pa.string() if as_string else kind
    return pa.schema(kinds)


def _cells(rows: Rows, field: pa.Field, privacy: Privacy) -> pa.Array:
    cells = plain(rows.table[field.name])
    if pa.types.is_interval(cells.type):  # no format of results can hold these
        cells = as_text(cells)
    elif is_text(cells.type):
        cells = privacy.masked(cells, field.name)
    try:
        return cells.cast(TEXT if is_text(field.type) else field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f'The column "{field.name}" holds {cells.type} in {rows.origin.name}, and {field.type} in the '
            "first input. Score these inputs apart, or leave the column out of --keep."
        ) from error
