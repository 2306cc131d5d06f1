"""The engine that runs on Spark, through the DataFrame API and `mapInArrow` alone, so Connect works too."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, SparkSession

from pdfa_spark.core.files import local_url
from pdfa_spark.core.progress import current_phase, warn
from pdfa_spark.engines.dataset import Dataset, Engine, Frames, T
from pdfa_spark.engines.session import is_local
from pdfa_spark.engines.spark import packets
from pdfa_spark.engines.spark.dataset import Branch, SparkDataset
from pdfa_spark.engines.spark.work_folder import WORK_DIR, WorkFolder

# Spark 4 adds up the bytes of an Arrow batch after every row, which is a quarter of the cost of handing rows
# to Python. At this limit it only counts rows, as Spark 3.5 does.
_NO_BYTE_LIMIT = {"spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1)}

_cached_for_result: list[DataFrame] = []  # what the latest lazy result reads, though its engine has closed


class SparkEngine(Engine):
    name = "spark"
    runs_in_process = False

    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._context = None if ".connect." in type(session).__module__ else session.sparkContext
        # The cores of a cluster may grow with the work that waits. Those of a local master do not.
        self.is_local = self._context is not None and is_local(self._context.master)
        self.token = uuid.uuid4().hex  # in each plan, or Spark would answer it from an earlier engine's cache
        self._cached: list[DataFrame] = []
        self._caches = True
        self._work_dir = os.environ.get(WORK_DIR)
        self._cores: int | None = None
        self._folder: WorkFolder | None = None
        self._job_settings: dict[str, str] = {}  # for our own jobs; what the session has set comes first

    def count_cores(self) -> int:
        if self._cores is None and self._context:
            self._cores = self._context.defaultParallelism
        elif self._cores is None:  # Connect does not tell, but a range has one partition for each core
            self._cores = self.session.range(1 << 16).selectExpr("spark_partition_id()").distinct().count()
        return self._cores

    def frames(self) -> Frames:
        return self

    def work_folder(self) -> WorkFolder | None:
        """The folder for kept datasets, if the user has named a place for one."""
        return self._folder_in(self._work_dir) if self._work_dir else None

    def shared_folder(self) -> WorkFolder | None:
        """A folder that the driver and the executors all reach, if one is known."""
        if self._work_dir or not self.is_local:
            return self.work_folder()
        from pyspark import SparkFiles  # a Connect client may lack it

        own = local_url(SparkFiles.getRootDirectory())  # Spark removes it even if we are killed
        return self._folder_in(own)

    def _folder_in(self, parent: str) -> WorkFolder:
        """The engine's one folder, which is made when it is first needed."""
        self._folder = self._folder or WorkFolder.create(parent)
        return self._folder

    def distribute(self, items: Sequence[T]) -> Dataset[T]:
        held = [packets.to_bytes(item).to_pybytes() for item in items]  # a task unpickles only its own

        def own(batches: Iterator[pa.RecordBatch]) -> Iterator[T]:
            return (packets.from_bytes(held[at]) for batch in batches for at in batch["id"].to_pylist())

        partitions = max(1, len(items))
        numbers = self.session.range(len(items), numPartitions=partitions)
        return SparkDataset(self, [Branch(numbers, own)], partitions)

    def from_frame(self, frame: DataFrame) -> Dataset[pa.RecordBatch]:
        """The rows of a DataFrame, as Arrow batches."""
        return SparkDataset(self, [Branch(frame, iter)])

    def expect_small_rows(self) -> None:
        self._job_settings |= _NO_BYTE_LIMIT

    def cache(self, frame: DataFrame) -> bool:
        """Cache a frame until the engine closes. False if the service refuses."""
        if self._caches:
            try:
                # On disk, where the system's own cache makes it as quick, and it cannot crowd a small heap.
                self._cached.append(frame.persist(StorageLevel.DISK_ONLY))
            except PySparkException:
                self._caches = False
                warn(
                    "This Spark refuses to cache, so each pass reads the input again. "
                    "To spare that, set %s to a shared folder.",
                    WORK_DIR,
                )
        return self._caches

    def leave_cache_for_result(self) -> None:
        """Let the cache outlive the engine, so that a lazy result need not read the input again.

        Nothing tells when a DataFrame and those made from it are done with, so the next result's cache takes
        the place of this one. The result is then computed anew if it is read.
        """
        if self._cached:
            _uncache(_cached_for_result)
            _cached_for_result.extend(self._cached)
            self._cached.clear()

    def rows_of(self, frame: DataFrame) -> Iterator[Row]:
        """A frame's rows, streamed a partition at a time."""
        if self._context is None:
            return frame.toLocalIterator()
        # The DataFrame's own iterator keeps every partition in the driver's heap (seen in Spark 4.3).
        return frame.rdd.toLocalIterator(prefetchPartitions=True)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Give the jobs that start in this block our settings, and the name of the current phase."""
        name = f"pdfa-spark: {current_phase.get()}"
        if self._context is None:
            tag = name.replace(",", "")
            self.session.addTag(tag)
            try:
                yield
            finally:
                self.session.removeTag(tag)
            return
        properties = {"spark.job.description": name, **self._job_settings}  # of this thread alone
        earlier = {key: self._context.getLocalProperty(key) for key in properties}
        for key, value in properties.items():
            self._context.setLocalProperty(key, value)
        try:
            yield
        finally:
            for key, old_value in earlier.items():
                self._context.setLocalProperty(key, old_value)  # type: ignore[arg-type]

    def close(self) -> None:
        if self._folder:
            self._folder.remove()
        _uncache(self._cached)


def _uncache(frames: list[DataFrame]) -> None:
    """Drop these frames from Spark's cache, and from the list."""
    while frames:
        with suppress(Exception):  # a Spark that has died holds no cache
            frames.pop().unpersist()
