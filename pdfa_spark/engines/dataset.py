"""What the rest of the code asks of an engine: partitioned items, mapped, exchanged and folded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from itertools import groupby
from operator import itemgetter
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa

T = TypeVar("T")
U = TypeVar("U")


class Dataset(ABC, Generic[T]):
    """Large picklable items, such as batches of traces, computed lazily in partitions.

    Functions run on executors or on several threads at once. An `InputError` that one raises reaches the
    caller as it is.
    """

    engine: "Engine"

    @abstractmethod
    def transform(self, function: Callable[[Iterator[T]], Iterable[U]]) -> "Dataset[U]":
        """Apply a function once to each partition."""

    @abstractmethod
    def union(self, other: "Dataset[T]") -> "Dataset[T]":
        """These partitions, and then those of another dataset of the same engine."""

    def sort_by_key(self: "Dataset[tuple[int, U]]", keys: int) -> "Dataset[tuple[int, U]]":
        """The (key, value) pairs in order of key, from 0 up to `keys`. Those of one key keep their order.

        No key spans two partitions. A value tells its size as `nbytes`.
        """
        self.engine.passes += 1
        return self._sort_by_key(keys)

    def keep(self) -> "Dataset[T]":
        """These items, computed once however often they are read, at least until the engine closes."""
        self.engine.passes += 1
        return self._keep()

    def collect(self) -> Iterator[T]:
        """Stream the items to the driver in partition order, a few at a time."""
        self.engine.passes += 1
        return self._collect()

    def gather(self) -> list[T]:
        """All the items at once, in partition order. For small results, Spark does this faster."""
        self.engine.passes += 1
        return self._gather()

    def map(self, function: Callable[[T], U]) -> "Dataset[U]":
        return self.transform(lambda items: (function(item) for item in items))

    def flat_map(self, function: Callable[[T], Iterable[U]]) -> "Dataset[U]":
        return self.transform(lambda items: (result for item in items for result in function(item)))

    def exchange(self: "Dataset[tuple[int, U]]", keys: int) -> "Dataset[list[U]]":
        """The values of each key that has any, in order, as one list. It must fit in memory."""
        return self.sort_by_key(keys).transform(_values_by_key)

    def fold(self, merge: Callable[[T, T], T]) -> T | None:
        """Merge all items into one, or None if there are none. The order of merging must not matter."""
        self.engine.passes += 1
        return self._fold(merge)

    def keep_and_fold(
        self, part: Callable[[T], U], merge: Callable[[U, U], U]
    ) -> "tuple[Dataset[T], U | None]":
        """Keep these items, and fold a part of each in the same pass."""
        kept = self._keep()  # a lazy cache, which the fold fills
        return kept, kept.map(part).fold(merge)

    def fold_aside(
        self, part: Callable[[T], U], merge: Callable[[U, U], U]
    ) -> "tuple[Dataset[T], Callable[[], U | None]]":
        """These items, and a function that gives the fold of their parts once all of them have been read.

        Each item is computed once.
        """
        kept, total = self.keep_and_fold(part, merge)
        return kept, lambda: total

    def to_table(self: "Dataset[pa.RecordBatch]", schema: pa.Schema) -> pa.Table:
        """These Arrow batches as one table on the driver."""
        return pa.Table.from_batches([batch.cast(schema) for batch in self.collect()], schema)

    def to_native(self: "Dataset[pa.RecordBatch]", schema: pa.Schema) -> Any:
        """These Arrow batches as the engine's own kind of table, which outlives the engine."""
        return self.to_table(schema)

    # What an engine implements. The methods above count the passes, and these do not.

    @abstractmethod
    def _sort_by_key(self: "Dataset[tuple[int, U]]", keys: int) -> "Dataset[tuple[int, U]]": ...

    @abstractmethod
    def _keep(self) -> "Dataset[T]": ...

    @abstractmethod
    def _collect(self) -> Iterator[T]: ...

    def _gather(self) -> list[T]:
        return list(self._collect())

    def _fold(self, merge: Callable[[T, T], T]) -> T | None:
        return next(merged(self.transform(lambda items: merged(items, merge))._collect(), merge), None)


def _values_by_key(pairs: Iterator[tuple[int, U]]) -> Iterator[list[U]]:
    return ([value for _, value in same_key] for _, same_key in groupby(pairs, itemgetter(0)))


def merged(items: Iterator[T], merge: Callable[[T, T], T]) -> Iterator[T]:
    """The merge of all the items, if there is any."""
    for first in items:
        yield reduce(merge, items, first)


def merge_each(left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
    """Merge several aggregates that share a pass. Each has a `merge` method, or is None for nothing."""
    pairs = zip(left, right, strict=True)
    return [other if one is None else one if other is None else one.merge(other) for one, other in pairs]


class Frames(Protocol):
    """What an engine offers that can read Spark DataFrames and catalog tables."""

    session: Any

    def from_frame(self, frame: Any) -> Dataset[pa.RecordBatch]:
        """The rows of a DataFrame, as Arrow batches."""

    def cache(self, frame: Any) -> bool:
        """Cache a DataFrame until the engine closes. False if the service refuses."""

    def work_folder(self) -> Any:
        """The folder for kept datasets. None unless the user has named a place for one."""

    def expect_small_rows(self) -> None:
        """Say that a batch of the frames' rows is small, whichever rows it has. They may then come faster."""

    def named(self) -> AbstractContextManager[None]:
        """Give the jobs that start in this block the name of the current phase."""


class Engine(ABC):
    """Makes datasets, and owns whatever they keep."""

    name: str  # for the summary of a run; code asks for what it needs, and never for the name
    runs_in_process: bool  # if not, items are pickled on their way to a task, and to the driver
    passes: int = 0  # how often it has gone through a dataset, to shuffle, keep, fold or collect it

    @abstractmethod
    def count_cores(self) -> int:
        """How many tasks run at once. The first call may run a small job."""

    def frames(self) -> Frames | None:
        """None if this engine cannot read DataFrames."""
        return None

    @abstractmethod
    def distribute(self, items: Sequence[T]) -> Dataset[T]:
        """A dataset with one partition for each item, in order."""

    @abstractmethod
    def close(self) -> None:
        """Drop caches and work files."""
