"""An input, read: its traces on an engine, and how they were made."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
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
    find_sources: Callable[[], dict[str, str]] = dict

    @cached_property
    def sources(self) -> dict[str, str]:
        """A fingerprint for each file or table read, with the filter on its rows.

        It changes when the content does. Data that has no name has none.
        """
        return self.find_sources()
