"""Shuffle rows of numbers by a hash."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.engines.shuffle import count_tasks, shuffle


def together(matrices: Dataset[Array], size: int) -> Dataset[Array]:
    """Regroup the rows of uint64 matrices, so that all with the same first value are in one matrix.

    That value must be a hash. `size` is roughly how many rows there are.
    """
    parts = count_tasks(size, matrices.engine.count_cores())
    return shuffle(matrices, parts, partial(_split, parts=parts), np.concatenate).map(np.concatenate)


def _split(matrix: Array, width: int, parts: int) -> Iterator[tuple[int, Array]]:
    keys = (matrix[:, 0] % np.uint64(parts)).astype(np.int64) // width
    order = np.argsort(keys, kind="stable")
    used, starts = np.unique(keys[order], return_index=True)
    return zip(used.tolist(), np.split(matrix[order], starts[1:]), strict=False)
