"""A dataset on Spark: a DataFrame, and the Python steps still to run on it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from inspect import signature
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.dataset import Dataset, T, U, merged
from pdfa_spark.engines.spark import packets

if TYPE_CHECKING:
    from pdfa_spark.engines.spark.engine import SparkEngine

Steps = Callable[[Iterator[pa.RecordBatch]], Iterator[Any]]

DRIVER_MERGES = 8  # the most partial results that a fold sends to the driver
PAGE_PACKETS = 16 << 10  # about as many as the driver holds at once while it collects
_KEYS_PER_TASK = 4


class Branch(NamedTuple):
    """A DataFrame, and the Python steps that make items of each of its partitions in one `mapInArrow`."""

    frame: DataFrame
    steps: Steps

    def then(self, function: Callable[[Iterator[Any]], Iterable[Any]]) -> "Branch":
        return Branch(self.frame, partial(_then, self.steps, function))

    def packed(self, token: str, number: int, keys: int, tasks: int) -> DataFrame:
        """The items as packets, numbered by branch, by partition and by their place in it."""
        pack = partial(_pack, token, self.steps, keys, packets.slots(tasks))
        frame = self.frame.mapInArrow(pack, packets.DDL)
        # A Python worker knows only its task, and under `coalesce` or `union` that is not its partition.
        item = f"{number << 56} + shiftleft(bigint(spark_partition_id()), 32) + item AS item"
        return frame.selectExpr("slot", "key", item, "part", "payload")


@dataclass(frozen=True, eq=False)
class SparkDataset(Dataset[T]):
    engine: "SparkEngine"
    branches: Sequence[Branch]  # several after a union, which so costs no pass
    partitions: int | None = None  # where it is known: to ask Spark would run the plan's shuffles
    lasting: "SparkDataset[T] | None" = None  # the same items, computed without the engine's work files

    def transform(self, function: Callable[[Iterator[T]], Iterable[U]]) -> "SparkDataset[U]":
        branches = [branch.then(function) for branch in self.branches]
        lasting = self.lasting.transform(function) if self.lasting else None
        return SparkDataset(self.engine, branches, self.partitions, lasting)

    def union(self, other: Dataset[T]) -> "SparkDataset[T]":
        assert isinstance(other, SparkDataset)
        partitions = self.partitions + other.partitions if self.partitions and other.partitions else None
        lasting = None
        if self.lasting or other.lasting:
            lasting = (self.lasting or self).union(other.lasting or other)
        return SparkDataset(self.engine, [*self.branches, *other.branches], partitions, lasting)

    def _sort_by_key(self: "SparkDataset[tuple[int, U]]", keys: int) -> "SparkDataset[tuple[int, U]]":
        tasks = keys
        if self.engine.is_local:  # a task costs time to start, so each core gets a few large ones
            cores = self.engine.count_cores()
            tasks = min(keys, cores * math.ceil(keys / cores / _KEYS_PER_TASK))
        # Adaptive execution leaves a shuffle alone that names its number of partitions.
        frame = self._packets(keys, tasks).repartition(tasks, "slot").sortWithinPartitions(*packets.ORDER)
        lasting = self.lasting._sort_by_key(keys) if self.lasting else None
        return SparkDataset(self.engine, [Branch(frame, packets.pairs)], tasks, lasting)

    def _keep(self) -> Dataset[T]:
        if folder := self.engine.work_folder():
            kept = self.engine.distribute(self.transform(folder.write)._gather()).flat_map(folder.read)
            assert isinstance(kept, SparkDataset)
            return replace(kept, lasting=self.lasting or self)
        frames = self._packets_by_branch()
        if not all(self.engine.cache(frame) for frame in frames):
            return self
        return replace(self, branches=[Branch(frame, packets.values) for frame in frames])

    def _fold(self, merge: Callable[[T, T], T]) -> T | None:
        def merge_all(items: Iterator[T]) -> Iterator[T]:
            return merged(items, merge)

        cores = self.engine.count_cores()
        partials, parts = self.transform(merge_all), self.partitions or max(DRIVER_MERGES**2, cores)
        while parts > DRIVER_MERGES:
            parts = math.ceil(math.sqrt(parts))
            if self.engine.is_local:
                parts = min(parts, cores)
            dealt = partials.transform(partial(_dealt, parts))._sort_by_key(parts)
            partials = dealt.transform(lambda pairs: merge_all(value for _, value in pairs))
        return next(merge_all(partials._fetch(partials._packets())), None)

    def _gather(self) -> list[T]:
        return list(self._fetch(self._packets()))

    def _collect(self) -> Iterator[T]:
        if folder := self.engine.shared_folder():  # files pass many times faster than Spark's rows
            return (item for path in self.transform(folder.write)._gather() for item in folder.read(path))
        # Streaming straight from the plan would run one partition at a time, and hold all of it in the
        # driver. So one parallel job fills the cache, and the driver reads that in pages.
        frame = self._packets()
        if not self.engine.cache(frame):
            return self._stream(frame)
        return self._pages(frame)

    def to_native(self: "SparkDataset[pa.RecordBatch]", schema: pa.Schema) -> DataFrame:
        """A lazy DataFrame."""
        self.engine.leave_cache_for_result()
        source = self.lasting or self
        struct = from_arrow_schema(schema, prefer_timestamp_ntz=True)
        # Older versions of Spark take UTC for granted, and newer ones must be told.
        zone: dict[str, Any] = (
            {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
        )
        cast = partial(_cast, to_arrow_schema(struct, **zone))
        branches = source.transform(cast).branches
        return reduce(_union, (frame.mapInArrow(steps, struct) for frame, steps in branches))

    def _packets(self, keys: int = 0, tasks: int = 1) -> DataFrame:
        """The items as packets. With `keys`, they are (key, value) pairs bound for `tasks` partitions."""
        return reduce(_union, self._packets_by_branch(keys, tasks))

    def _packets_by_branch(self, keys: int = 0, tasks: int = 1) -> list[DataFrame]:
        token = self.engine.token
        return [branch.packed(token, number, keys, tasks) for number, branch in enumerate(self.branches)]

    def _fetch(self, frame: DataFrame) -> Iterator[T]:
        with self.engine.named():
            if hasattr(frame, "toArrow"):  # from Spark 4.0
                return packets.values(frame.toArrow().to_batches())
            return _values_of_rows(frame.collect())

    def _pages(self, frame: DataFrame) -> Iterator[T]:
        try:
            with self.engine.named():
                pages = math.ceil(frame.count() / PAGE_PACKETS)
            if pages <= 1:
                yield from self._fetch(frame)
            else:
                order = packets.ORDER[1:]
                yield from self._stream(frame.repartitionByRange(pages, *order).sortWithinPartitions(*order))
        finally:
            frame.unpersist()

    def _stream(self, frame: DataFrame) -> Iterator[T]:
        with self.engine.named():
            values = _values_of_rows(self.engine.rows_of(frame))
            first = list(islice(values, 1))
        yield from first
        yield from values


def _then(steps: Steps, function: Callable[[Iterator[Any]], Iterable[U]], rows: Iterator[Any]) -> Iterator[U]:
    yield from function(steps(rows))
    for _ in rows:  # Spark discards a Python worker that leaves input unread
        pass


def _union(first: DataFrame, second: DataFrame) -> DataFrame:
    return first.union(second)


def _pack(
    _token: str, steps: Steps, keys: int, slots: list[int], rows: Iterator[Any]
) -> Iterator[pa.RecordBatch]:
    number = 0
    try:
        for item in steps(rows):
            key, value = item if keys else (0, item)
            yield from packets.pack(value, slots[int(key) * len(slots) // (keys or 1)], key, number)
            number += 1
    except InputError as error:  # sent on as data: a failed task would be retried, and end in a Java trace
        yield from packets.pack(error, slots[0], 0, number)


def _dealt(keys: int, items: Iterator[T]) -> Iterator[tuple[int, T]]:
    context = TaskContext.get()
    assert context is not None
    return ((context.partitionId() % keys, item) for item in items)


def _cast(schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (batch.cast(schema) for batch in batches)


def _values_of_rows(rows: Iterable[Any]) -> Iterator[Any]:
    return (value for _, value in packets.join((key, item, payload) for _, key, item, _, payload in rows))
