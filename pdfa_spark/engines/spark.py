"""The engine that runs on Spark, through the DataFrame API and `mapInArrow` alone.

Items travel as pickled binary cells, so that Spark moves a few large values and converts no rows.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from pdfa_spark.engines.dataset import Dataset, Engine, T, U
from pdfa_spark.errors import InputError

Steps = Callable[[Iterator[pa.RecordBatch]], Iterable[Any]]

_CELLS = pa.schema([("key", pa.int64()), ("cell", pa.binary())])
_CELLS_DDL = "key long, cell binary"


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self.cores = session.sparkContext.defaultParallelism
        self.cached: list[DataFrame] = []

    def distribute(self, items: Sequence[T]) -> Dataset[T]:
        numbers = self.session.range(len(items), numPartitions=max(1, len(items)))
        return self.from_frame(numbers).flat_map(lambda rows: (items[at] for at in rows["id"].to_pylist()))

    def from_frame(self, frame: DataFrame) -> Dataset[pa.RecordBatch]:
        """The rows of a DataFrame, as Arrow batches."""
        return SparkDataset(self, frame, lambda rows: rows)

    def close(self) -> None:
        while self.cached:
            self.cached.pop().unpersist()


class SparkDataset(Dataset[T]):
    """A DataFrame, and the steps still to run on it. They run together, in one `mapInArrow`."""

    def __init__(self, engine: SparkEngine, frame: DataFrame, steps: Steps) -> None:
        self.engine = engine
        self._frame = frame
        self._steps = steps

    def transform(self, function: Callable[[Iterator[T]], Iterable[U]]) -> Dataset[U]:
        steps = self._steps
        return SparkDataset(self.engine, self._frame, lambda rows: function(iter(steps(rows))))

    def exchange(self: "SparkDataset[tuple[int, U]]", keys: int) -> Dataset[list[U]]:
        cells = self._cells(keyed=True).repartition(keys, "key").sortWithinPartitions("key")
        return SparkDataset(self.engine, cells, _groups)

    def keep(self) -> Dataset[T]:
        cells = self._cells().cache()
        self.engine.cached.append(cells)
        return SparkDataset(self.engine, cells, _items)

    def collect(self) -> Iterator[T]:
        for row in self._cells().toLocalIterator(prefetchPartitions=True):
            yield _unpack(row.cell)

    def to_frame(self: "SparkDataset[pa.RecordBatch]", schema: pa.Schema | str) -> DataFrame:
        """These Arrow batches as a DataFrame."""
        steps = self._steps
        if isinstance(schema, pa.Schema):
            from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

            wanted = to_arrow_schema(from_arrow_schema(schema))
            return self._frame.mapInArrow(
                lambda rows: (b.cast(wanted) for b in steps(rows)), from_arrow_schema(schema)
            )
        return self._frame.mapInArrow(lambda rows: iter(steps(rows)), schema)

    def _cells(self, keyed: bool = False) -> DataFrame:
        steps = self._steps

        def pack(rows: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            try:
                for item in steps(rows):
                    yield _pack(*item) if keyed else _pack(0, item)
            except InputError as error:  # sent on as data: a failed task would be retried, with a Java trace
                yield _pack(0, error)

        return self._frame.mapInArrow(pack, _CELLS_DDL)


def _pack(key: int, item: object) -> pa.RecordBatch:
    return pa.record_batch([[key], [pickle.dumps(item, protocol=5)]], schema=_CELLS)


def _unpack(cell: Any) -> Any:
    item = pickle.loads(cell)
    if isinstance(item, InputError):
        raise item
    return item


def _keyed_items(rows: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
    for batch in rows:
        for key, cell in zip(batch["key"].to_pylist(), batch["cell"], strict=True):
            yield key, _unpack(cell.as_buffer())


def _items(rows: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    return (item for _, item in _keyed_items(rows))


def _groups(rows: Iterator[pa.RecordBatch]) -> Iterator[list[Any]]:
    return ([item for _, item in pairs] for _, pairs in groupby(_keyed_items(rows), itemgetter(0)))
