"""The engine that runs in this process, on threads, with no JVM."""

import queue
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Generic

from pdfa_spark.core.cores import usable_cores
from pdfa_spark.engines.dataset import Dataset, Engine, T, U, merged
from pdfa_spark.engines.spool import Spool

Partition = Callable[[], Iterator[T]]

MAX_THREADS = 8  # each holds a few batches, so this bounds memory


class EmbeddedEngine(Engine):
    name = "embedded"
    runs_in_process = True

    def __init__(self) -> None:
        self._cores = min(MAX_THREADS, usable_cores())
        self.spool = Spool()
        self.is_keeping = False  # whether the running pass keeps what it computes

    def count_cores(self) -> int:
        return self._cores

    def distribute(self, items: Sequence[T]) -> Dataset[T]:
        return LocalDataset(self, [partial(iter, [item]) for item in items])

    def close(self) -> None:
        self.spool.close()


class LocalDataset(Dataset[T]):
    engine: EmbeddedEngine

    def __init__(self, engine: EmbeddedEngine, partitions: Sequence[Partition[T]]) -> None:
        self.engine = engine
        self._partitions = partitions

    def transform(self, function: Callable[[Iterator[T]], Iterable[U]]) -> Dataset[U]:
        def apply(partition: Partition[T]) -> Iterator[U]:
            return iter(function(_until_cancelled(partition())))

        return LocalDataset(self.engine, [partial(apply, partition) for partition in self._partitions])

    def union(self, other: Dataset[T]) -> Dataset[T]:
        assert isinstance(other, LocalDataset)
        return LocalDataset(self.engine, [*self._partitions, *other._partitions])

    def _sort_by_key(self: "LocalDataset[tuple[int, U]]", keys: int) -> Dataset[tuple[int, U]]:
        shuffled = _Shuffled(self)
        return LocalDataset(self.engine, [partial(shuffled.read, key) for key in shuffled.keys])

    def _keep(self) -> Dataset[T]:
        def replay(fetches: list[Callable[[], T]]) -> Iterator[T]:
            return (fetch() for fetch in fetches)

        held = self.transform(lambda items: [[self.engine.spool.put(item) for item in items]])
        self.engine.is_keeping = True
        try:
            return LocalDataset(self.engine, [partial(replay, fetches) for fetches in held._collect()])
        finally:
            self.engine.is_keeping = False

    def keep_and_fold(
        self, part: Callable[[T], U], merge: Callable[[U, U], U]
    ) -> tuple[Dataset[T], U | None]:
        passing, total = self.fold_aside(part, merge)
        return passing.keep(), total()

    def fold_aside(
        self, part: Callable[[T], U], merge: Callable[[U, U], U]
    ) -> tuple[Dataset[T], Callable[[], U | None]]:
        """The parts are merged as the items pass, so that none has to be kept."""

        def passing(number: int) -> Iterator[T]:
            total: list[U] = []
            for item in self._partitions[number]():
                total = list(merged(iter([*total, part(item)]), merge))
                yield item
            totals[number] = total

        def total_of_all() -> U | None:
            return next(merged((total for number in numbers for total in totals[number]), merge), None)

        numbers = range(len(self._partitions))
        totals: dict[int, list[U]] = {}
        return LocalDataset(self.engine, [partial(passing, number) for number in numbers]), total_of_all

    def _collect(self) -> Iterator[T]:
        if len(self._partitions) == 1:
            yield from self._partitions[0]()
            return
        running: deque[_Prefetch] = deque()
        cores = threading.Semaphore(self.engine.count_cores())
        try:
            for partition in self._partitions:
                prefetch = _Prefetch(partition, cores)
                prefetch.start()
                running.append(prefetch)
                if len(running) > self.engine.count_cores():
                    yield from running[0].items()
                    running.popleft()
            for prefetch in running:
                yield from prefetch.items()
        finally:
            for prefetch in running:
                prefetch.cancel()
            for prefetch in running:
                prefetch.join()  # a thread still in native code when Python exits can crash it


class _Shuffled(Generic[U]):
    """The values of each key, in the spool.

    A pass that keeps its results lets each key's values go, so that those results take their room. As on
    Spark, values that are gone are computed again if they are still asked for.
    """

    def __init__(self, pairs: LocalDataset[tuple[int, U]]) -> None:
        self._pairs, self._lock = pairs, threading.Lock()
        self._held = self._hold()
        self.keys = sorted(self._held)

    def _hold(self) -> dict[int, list[Callable[[], U]]]:
        put, held = self._pairs.engine.spool.put, defaultdict(list)
        spooled = self._pairs.transform(lambda own: [[(key, put(value)) for key, value in own]])
        for pairs in spooled._collect():
            for key, fetch in pairs:
                held[key].append(fetch)
        return held

    def read(self, key: int) -> Iterator[tuple[int, U]]:
        with self._lock:
            if key not in self._held:
                self._held = self._hold()
            fetches = deque(self._held.pop(key) if self._pairs.engine.is_keeping else self._held[key])
        while fetches:
            yield key, fetches.popleft()()


class _Cancelled(BaseException):
    """Nobody waits for this partition any more."""


def _until_cancelled(items: Iterator[T]) -> Iterator[T]:
    for item in items:
        if getattr(threading.current_thread(), "cancelled", False):
            raise _Cancelled
        yield item


class _Prefetch(threading.Thread):
    """Computes one partition, a few items ahead of its reader.

    It waits for a core of its own. Threads that shared cores would end together, and leave the last alone.
    """

    _FINISHED = object()

    def __init__(self, partition: Partition[Any], cores: threading.Semaphore) -> None:
        super().__init__(daemon=True)
        self._partition = partition
        self._cores = cores
        self._ready: queue.Queue[Any] = queue.Queue(maxsize=3)
        self.cancelled = False
        self._error: BaseException | None = None

    def run(self) -> None:
        try:
            with self._cores:
                if not self.cancelled:
                    for item in _until_cancelled(self._partition()):
                        self._hand_over(item)
        except BaseException as error:
            self._error = error
        self._ready.put(self._FINISHED)

    def _hand_over(self, item: Any) -> None:
        """While the reader is behind, the core goes to another thread."""
        try:
            self._ready.put_nowait(item)
        except queue.Full:
            self._cores.release()
            self._ready.put(item)
            self._cores.acquire()

    def items(self) -> Generator[Any, None, None]:
        while (item := self._ready.get()) is not self._FINISHED:
            yield item
        if self._error:
            raise self._error

    def cancel(self) -> None:
        self.cancelled = True
        while not self._ready.empty():
            self._ready.get_nowait()
