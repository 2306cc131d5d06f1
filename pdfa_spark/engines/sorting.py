"""Rows in one order over all partitions, by range partitioning."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.engines.shuffle import count_tasks, shuffle

Order = Sequence[tuple[str, str]]  # columns, each "ascending" or "descending"

PART_ROWS = 1 << 19
SAMPLED_EVERY = 4096  # rows


def sorted_rows(rows: Dataset[pa.RecordBatch], order: Order) -> Dataset[pa.RecordBatch]:
    """The rows sorted within each partition, and from one partition to the next. They are read twice."""
    keys = [name for name, _ in order]

    def sampled(batch: pa.RecordBatch) -> tuple[int, pa.RecordBatch]:
        return len(batch), batch.select(keys).take(np.arange(0, len(batch), SAMPLED_EVERY))

    samples = rows.map(sampled).gather()
    if not samples:
        return rows
    parts = count_tasks(sum(size for size, _ in samples), rows.engine.count_cores(), PART_ROWS)
    sample = _sorted(order, [batch for _, batch in samples])
    bounds = sample.take(np.arange(1, parts) * len(sample) // parts)
    return shuffle(rows, parts, partial(_split, order, bounds), concat_batches).map(partial(_sorted, order))


def concat_batches(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    columns = zip(*(batch.columns for batch in batches), strict=True)
    return pa.record_batch(list(map(pa.concat_arrays, columns)), schema=batches[0].schema)


def _sorted(order: Order, batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return concat_batches(batches).sort_by(order)


def _split(
    order: Order, bounds: pa.RecordBatch, batch: pa.RecordBatch, width: int
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """The bounds are sorted in among the rows, and so cut them into parts."""
    bounds = bounds.take(np.arange(width - 1, len(bounds), width))
    ranked = np.asarray(pc.sort_indices(concat_batches([bounds, batch.select(bounds.schema.names)]), order))
    ranked = ranked.astype(np.int64) - len(bounds)
    for key, indices in enumerate(np.split(ranked, np.flatnonzero(ranked < 0))):
        if len(indices := indices[indices >= 0]):
            yield key, batch.take(indices)
