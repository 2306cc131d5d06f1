"""Real logs as tables of events, and the ways in which the bench cuts them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.cut_cases import DAY, as_table
from benchmarks.logs import made
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.read import open_log
from pdfa_spark.traces.batch import Batch

HELD_OUT = 5  # one case in so many
STRETCHES = (0.15, 0.55), (0.45, 0.85)  # quantiles of all times


class Period(NamedTuple):
    """From `start` up to `stop`, in microseconds from 1970 UTC."""

    start: int
    stop: int

    def holds(self, times: Array) -> Array:
        return (times >= self.start) & (times < self.stop)

    def pieces(self, days: int) -> list["Period"]:
        """The periods of so many days that fit in this one, from its first midnight."""
        starts = range(-(-self.start // DAY) * DAY, self.stop - days * DAY + 1, days * DAY)
        return [Period(start, start + days * DAY) for start in starts]


@dataclass(frozen=True, eq=False)
class RealLog:
    name: str
    events: pa.Table  # `case`, `event` and `time`, in order of time

    @staticmethod
    def read(path: Path, work: Path | None = None) -> "RealLog":
        """Read a log with default settings. A copy in `work` spares the next reading."""

        def events() -> pa.Table:
            with open_log(path) as log:
                return as_table(Batch.concat(log.traces.gather()))

        name = path.name.partition(".")[0]
        if work is None:
            return RealLog(name, events())
        copy = made(work / f"real-{name}.parquet", lambda draft: pq.write_table(events(), draft))
        return RealLog(name, pq.read_table(copy))

    @cached_property
    def times(self) -> Array:
        return self.events["time"].cast(pa.int64()).to_numpy()

    @cached_property
    def case_numbers(self) -> Array:
        """For each event, the place of its case in order of start."""
        return np.asarray(pc.dictionary_encode(self.events["case"].combine_chunks()).indices)

    @cached_property
    def case_starts(self) -> Array:
        """For each event, the time at which its case began."""
        return self.times[np.unique(self.case_numbers, return_index=True)[1]][self.case_numbers]

    @property
    def stretches(self) -> list[Period]:
        return [Period(*map(int, np.quantile(self.times, shares))) for shares in STRETCHES]

    def split(self) -> tuple["RealLog", "RealLog"]:
        """The cases to learn from, and those that are held out."""
        is_held_out = self.case_numbers % HELD_OUT == HELD_OUT - 1
        seen, held_out = (
            RealLog(self.name, self.events.filter(rows)) for rows in (~is_held_out, is_held_out)
        )
        return seen, held_out

    def cut(self, period: Period) -> pa.Table:
        """The events of a period, as a lake's partitions hold them."""
        return self.events.filter(period.holds(self.times))

    def whole_cases(self, period: Period) -> pa.Table:
        """All the events of the cases that began in a period."""
        return self.events.filter(period.holds(self.case_starts))

    def shuffled(self, seed: int) -> "RealLog":
        """The log with no change in it: each case moves, by whole weeks, to the week of another."""
        weeks = np.zeros(self.case_numbers.max() + 1, np.int64)
        weeks[self.case_numbers] = self.case_starts // (7 * DAY)
        shifts = (np.random.default_rng(seed).permutation(weeks) - weeks) * 7 * DAY
        times = pa.array(self.times + shifts[self.case_numbers], self.events["time"].type)
        return RealLog(self.name, self.events.set_column(2, "time", times).sort_by("time"))


def real_logs(folder: Path, work: Path | None = None) -> list[RealLog]:
    """The logs of a folder. Of files that hold one log in several formats, the first is read."""
    paths = {path.name.partition(".")[0].lower(): path for path in sorted(folder.iterdir(), reverse=True)}
    return [RealLog.read(path, work) for _, path in sorted(paths.items())]


def moment(time: int) -> str:
    """A time as `--now` takes it."""
    return f"{np.datetime64(time, 'us')}Z"
