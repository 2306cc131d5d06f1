"""Rows of results, in the form that suits the caller's data."""

from typing import Any

import pyarrow as pa

from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.dataset import Dataset


def deliver(rows: Dataset[pa.RecordBatch], schema: pa.Schema, data: object) -> Any:
    """The rows as a lazy Spark DataFrame if `data` is one, and otherwise as an Arrow table."""
    return rows.to_native(schema) if is_spark_frame(data) else rows.to_table(schema)
