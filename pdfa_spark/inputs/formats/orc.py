"""ORC files, a stripe at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyarrow.orc import ORCFile

from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.values import flattened
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import CHUNK_ROWS, HEAD_ROWS, Origin, Rows


def head(file: File, options: Options) -> pa.Table:
    with file.open() as stored:
        orc = ORCFile(stored)
        first = pa.table(orc.read_stripe(0)) if orc.nstripes else orc.schema.empty_table()
    return flattened(first.take(pa.array(range(min(len(first), HEAD_ROWS)), pa.int64())))


def parts(file: File, options: Options) -> list[FilePart]:
    with file.open() as stored:
        orc = ORCFile(stored)
        stripes, stripe_rows = orc.nstripes, max(1, orc.nrows // max(1, orc.nstripes))
    step = max(1, CHUNK_ROWS // stripe_rows)
    ranges = ((start, min(start + step, stripes)) for start in range(0, stripes, step))
    return [FilePart(file, stripe_rows * (end - start), start, end) for start, end in ranges]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    origin, number = Origin(part.file.name, earlier=partial(_rows_before, part)), 1
    with part.file.open() as stored:
        orc = ORCFile(stored)
        names = [field.name for field in orc.schema if _holds_any(field, columns)]
        for stripe in range(part.start, part.end or 0):
            # To Arrow, a dot in a name means a field of a struct.
            table = pa.table(orc.read_stripe(stripe, None if "." in "".join(names) else names))
            for batch in table.to_batches(CHUNK_ROWS):
                yield Rows.starting(flattened(pa.table(batch)), origin, number)
                number += len(batch)


def _holds_any(field: pa.Field, columns: Sequence[str]) -> bool:
    names = flattened(pa.schema([field]).empty_table()).column_names
    return any(spelled(column, names) for column in columns)


def _rows_before(part: FilePart) -> int:
    with part.file.open() as stored:
        orc = ORCFile(stored)
        return sum(len(orc.read_stripe(stripe, [1])) for stripe in range(part.start))
