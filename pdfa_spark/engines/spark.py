"""The engine that runs on Spark, through the DataFrame API and `mapInArrow` alone, so Connect works too."""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from pdfa_spark.engines import work_folder
from pdfa_spark.engines.dataset import Dataset, Engine, T
from pdfa_spark.engines.session import is_local
from pdfa_spark.engines.spark_dataset import SparkDataset
from pdfa_spark.progress import current_phase, logger


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._context = None if ".connect." in type(session).__module__ else session.sparkContext
        # The cores of a cluster may grow with the work that waits. Those of a local master do not.
        self.is_local = self._context is not None and is_local(self._context.master)
        self._cached: list[DataFrame] = []
        self._caches = True

    @cached_property
    def cores(self) -> int:  # type: ignore[override]
        if self._context:
            return self._context.defaultParallelism
        # Connect does not tell, but a range has one partition for each core.
        return self.session.range(1 << 16).selectExpr("max(spark_partition_id()) + 1").collect()[0][0]

    @cached_property
    def work_folder(self) -> work_folder.WorkFolder | None:
        parent = os.environ.get(work_folder.VARIABLE)
        return work_folder.WorkFolder(parent) if parent else None

    def distribute(self, items: Sequence[T]) -> Dataset[T]:
        held = [pickle.dumps(item, protocol=5) for item in items]  # a task unpickles only its own

        def own(batches: Iterator[pa.RecordBatch]) -> Iterator[T]:
            return (pickle.loads(held[at]) for batch in batches for at in batch["id"].to_pylist())

        partitions = max(1, len(items))
        numbers = self.session.range(len(items), numPartitions=partitions)
        return SparkDataset(self, numbers, own, partitions)

    def from_frame(self, frame: DataFrame) -> Dataset[pa.RecordBatch]:
        """The rows of a DataFrame, as Arrow batches."""
        return SparkDataset(self, frame, iter)

    def cache(self, frame: DataFrame) -> bool:
        """Cache a frame until the engine closes. False if the service refuses."""
        if self._caches:
            try:
                self._cached.append(frame.cache())
            except PySparkException:
                self._caches = False
                logger.warning(
                    "This Spark refuses to cache, so each pass reads the input again. "
                    "To spare that, set %s to a shared folder.",
                    work_folder.VARIABLE,
                )
        return self._caches

    @contextmanager
    def named(self) -> Iterator[None]:
        """Give the jobs that start in this block the name of the current phase, in the Spark UI."""
        name = f"pdfa-spark: {current_phase.get()}"
        if self._context is None:
            tag = name.replace(",", "")
            self.session.addTag(tag)
            try:
                yield
            finally:
                self.session.removeTag(tag)
            return
        earlier = self._context.getLocalProperty("spark.job.description")
        self._context.setJobDescription(name)
        try:
            yield
        finally:
            self._context.setJobDescription(earlier)  # type: ignore[arg-type]

    def close(self) -> None:
        if folder := vars(self).get("work_folder"):
            folder.remove()
        with suppress(
            Exception
        ):  # a Spark that has died holds no cache, and its first error is the one to show
            while self._cached:
                self._cached.pop().unpersist()
