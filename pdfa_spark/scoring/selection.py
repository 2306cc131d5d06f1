"""The rows that were asked for: of every trace, of the anomalies, or of the worst few.

With `top`, each batch gives a ranking: a row for each of its worst traces, which holds that trace's rows of
the result. Rankings are merged, so that no more than `top` traces leave a partition.
"""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.accepting import Review
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.engines.dataset import Dataset, merged
from pdfa_spark.engines.sorting import concat_batches
from pdfa_spark.scoring.event_rows import event_rows
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.scores import case_rows

# Rows of whole traces may repeat a case, so further columns keep the order from depending on partitions.
WORST_FIRST = [
    ("deviation", "descending"),
    *((name, "ascending") for name in ("case", "log_prob", "file", "line")),
]


def select(judge: BaseJudge, verdicts: Verdicts, reviewed: Review, layout: Layout) -> pa.RecordBatch:
    """One batch's rows or, with `top`, the ranking of its worst traces. `joined` takes either."""
    chosen = np.flatnonzero(verdicts.anomalies | (not layout.only_anomalies))
    if layout.top is None:
        return _rows(judge, verdicts, reviewed, chosen, layout)[0]
    every_case = case_rows(judge, verdicts, reviewed, Layout(kept=layout.kept))
    keys = every_case.select([name for name, _ in WORST_FIRST]).take(chosen)
    worst = _worst(keys, layout.top)
    rows, offsets = _rows(judge, verdicts, reviewed, chosen[worst], layout)
    nested = pa.LargeListArray.from_arrays(offsets, rows.to_struct_array())
    return pa.record_batch([*keys.take(worst).columns, nested], [*keys.schema.names, "rows"])


def joined(shares: Dataset[pa.RecordBatch], layout: Layout) -> Dataset[pa.RecordBatch]:
    """The rows of the result, from the share of each batch. Nothing is computed yet."""
    if layout.top is None:
        return shares
    merge = partial(_merge, int(layout.top))

    def ranking_of_partition(rankings: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, pa.RecordBatch]]:
        return ((0, ranking) for ranking in merged(rankings, merge))

    def rows_of_all(rankings: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if rankings:
            yield pa.RecordBatch.from_struct_array(reduce(merge, rankings)["rows"].flatten())

    return shares.transform(ranking_of_partition).exchange(1).flat_map(rows_of_all)


def _rows(
    judge: BaseJudge, verdicts: Verdicts, reviewed: Review, chosen: Array, layout: Layout
) -> tuple[pa.RecordBatch, Array]:
    """The rows of the chosen traces, and the offsets at which each trace's rows start."""
    if layout.rows == "events":
        return event_rows(judge, verdicts, reviewed, chosen, layout)
    rows = case_rows(judge, verdicts, reviewed, layout)
    is_all = np.array_equal(chosen, np.arange(len(rows)))
    return rows if is_all else rows.take(chosen), np.arange(len(chosen) + 1)


def _worst(ranking: pa.RecordBatch, count: int) -> Array:
    """The indices of the worst rows, worst first."""
    return np.asarray(pc.sort_indices(ranking, WORST_FIRST)[:count]).astype(np.int64)


def _merge(count: int, one: pa.RecordBatch, other: pa.RecordBatch) -> pa.RecordBatch:
    both = concat_batches([one, other])
    return both.take(_worst(both, count))
