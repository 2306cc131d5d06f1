"""An input, read: its traces on an engine, and how they were made."""

from dataclasses import dataclass, field
from typing import Any

from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.traces.batch import Batch


@dataclass(frozen=True)
class Log:
    engine: Engine
    traces: Dataset[Batch]  # one row a trace, with its case; each pass reads the input unless it is kept
    size: int  # roughly how many events: it sizes exchanges, and never changes a result
    reading: dict[str, Any] = field(default_factory=dict)  # the options as resolved, for the model to keep
    skipped_rows: int = 0
    # A fingerprint for each file or table version read, with the filter. It changes when the content does,
    # and is empty for data that has no name.
    sources: dict[str, str] = field(default_factory=dict)
