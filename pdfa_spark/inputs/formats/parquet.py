"""Parquet files, a row group at a time."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.spans import id_columns
from pdfa_spark.inputs.columns.values import flattened
from pdfa_spark.inputs.formats.crcs import column_stretches, watched
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import CHUNK_ROWS, HEAD_ROWS, Origin, Rows

_LEAST_BUFFER = 1 << 16


def head(file: File, options: Options) -> pa.Table:
    with file.system.open_input_file(file.path) as source:
        parquet = pq.ParquetFile(source, buffer_size=_LEAST_BUFFER, pre_buffer=False)
        groups = [at for at in range(parquet.num_row_groups) if parquet.metadata.row_group(at).num_rows][:1]
        first = next(parquet.iter_batches(HEAD_ROWS, groups), None) if groups else None
        return flattened(pa.Table.from_batches([first] if first else [], parquet.schema_arrow))


def parts(file: File, options: Options) -> list[FilePart]:
    metadata = pq.read_metadata(file.path, filesystem=file.system)
    found, start, values = [], 0, 0
    for end in range(1, metadata.num_row_groups + 1):
        values += _values(metadata.row_group(end - 1))
        if values >= CHUNK_ROWS or end == metadata.num_row_groups:
            found.append(FilePart(file, values, start, end))
            start, values = end, 0
    return found


def _values(group: pq.RowGroupMetaData) -> int:
    """Count the rows of a row group, or the items of their arrays if those are more."""
    return max((group.column(at).num_values for at in range(group.num_columns)), default=0)


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    return read_blocks(part, columns, CHUNK_ROWS)


def read_blocks(part: FilePart, columns: Sequence[str], block_values: int) -> Iterator[Rows]:
    """Read `columns` in blocks of about `block_values` rows, or items of their arrays."""
    with part.file.system.open_input_file(part.file.path) as source:
        described = pq.ParquetFile(source)
        metadata = described.metadata
        names = flattened(described.schema_arrow.empty_table()).column_names
        wanted = [name for column in columns if (name := spelled(column, names))]
        # Text stays in the file's own dictionaries, so that it is neither copied nor hashed for each row.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        texts = [name for name in texts if name not in id_columns(wanted)]  # each row has its own
        groups = range(part.start, part.end or metadata.num_row_groups)
        parquet = pq.ParquetFile(
            watched(source, column_stretches(metadata, groups, columns), part.crcs),
            metadata=metadata,
            read_dictionary=texts,
            buffer_size=max(_LEAST_BUFFER, 4 * block_values),
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # Spark's old type; as nanoseconds it overflows after 2262
        )
        number = 1 + sum(metadata.row_group(at).num_rows for at in range(part.start))
        for at in groups:
            group = metadata.row_group(at)
            size = max(1, block_values * group.num_rows // max(1, _values(group)))
            for batch in parquet.iter_batches(size, [at], wanted, use_threads=False):
                yield Rows.starting(flattened(pa.table(batch)), Origin(part.file.name), number)
                number += len(batch)
