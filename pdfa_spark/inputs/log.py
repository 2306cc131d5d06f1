"""The result of reading an input: its traces on an engine, and how they were made."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.inputs.columns.clocks import calendar_of
from pdfa_spark.inputs.rows import Crcs
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.calendar import Calendar
from pdfa_spark.traces.cases import Cases


@dataclass(frozen=True)
class Log:
    engine: Engine
    traces: Dataset[Batch]  # one row a trace, with its case; each pass reads the input unless it is kept
    size: int  # roughly how many events: it sizes exchanges, and never changes a result
    reading: Reading = Reading()  # the options as resolved, for the model to keep
    skipped_rows: int = 0
    is_timed: bool = False  # whether its batches have `times`
    is_dated: bool = False  # whether those tell the date; times of day, for one, tell only the waits
    kept: pa.Schema = field(default_factory=lambda: pa.schema([]))  # the columns that its batches carry
    is_complete: bool = True  # whether its traces are known to be whole, wherever they lie in time
    now: int | None = None  # its end, if the user gave one, in microseconds from 1970 UTC
    kept_cases: Dataset[Cases] | None = None  # the same traces, if the engine keeps them
    sample: Batch | None = None  # of the kept cases, if their edges are to be placed
    gap: float = math.inf  # the seconds of silence that end a visit
    crcs: Callable[[], Crcs] = tuple  # those that its source was asked for, once all traces have been read
    is_empty: bool = False  # it has no traces, which only --allow-empty permits

    @property
    def calendar(self) -> Calendar:
        """The clock that its batches are on. Days off need dates."""
        return calendar_of(self.reading.days_off, self.reading.time_zone) if self.is_dated else Calendar()

    @property
    def working_now(self) -> int | None:
        """`now` on the clock of its batches."""
        return self.calendar.working_time(self.now)
