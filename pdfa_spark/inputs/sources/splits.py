"""Choose which files of a source are read, and by which task."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from pdfa_spark.engines.dataset import Engine
from pdfa_spark.engines.shuffle import count_tasks
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.where import Condition
from pdfa_spark.inputs.rows import CHUNK_ROWS
from pdfa_spark.inputs.sources.source import respelled

T = TypeVar("T")

SPLIT_EVENTS = 8 * CHUNK_ROWS
_FILE_COST = 2000  # opening a file takes about as long as reading this many events


def prune(
    partitions: Sequence[Mapping[str, Any]], conditions: Sequence[Condition]
) -> tuple[list[int], list[Condition]]:
    """Find the partitions that can meet `conditions`. Returns their indexes, and the conditions left."""
    if not (partitions and conditions):
        return list(range(len(partitions))), list(conditions)
    common = [name for name in partitions[0] if all(name in partition for partition in partitions)]
    table = pa.table({name: [partition[name] for partition in partitions] for name in common})
    kept, rest = np.ones(len(partitions), bool), []
    for condition in conditions:
        if condition.columns and all(spelled(name, common) for name in condition.columns):
            kept &= condition.holds(respelled(table, condition.columns, ""))
        else:
            rest.append(condition)
    return np.flatnonzero(kept).tolist(), rest


def share_out(items: Sequence[T], sizes: Sequence[int], engine: Engine) -> list[list[T]]:
    """Divide `items` into runs of about equal cost, one for each task. `sizes` are in events."""
    costs = np.array(sizes, np.int64) + _FILE_COST
    total = int(costs.sum())
    count = count_tasks(total, engine.count_cores(), SPLIT_EVENTS)
    splits: dict[int, list[T]] = {}
    for item, middle in zip(items, np.cumsum(costs) - costs / 2, strict=True):
        splits.setdefault(int(middle / total * count), []).append(item)
    return list(splits.values()) or [[]]
