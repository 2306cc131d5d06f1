"""Cases compared like for like, although the edges of a log show more of some than of others.

A case that starts late has had less time. So all cases are looked at for the same time from their own start,
the horizon, and only those that start at least so long before the end of the log take part.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.survey import survey
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.log import Log
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, from_time_zero, start_times, times_of
from pdfa_spark.traces.span import MICROSECONDS


@dataclass(frozen=True, eq=False)
class Followed:
    """Some cases of a sample, each up to the same horizon."""

    batch: Batch
    rows: Array  # of each in the sample
    outlasts: Array  # whether each has events beyond the horizon
    horizon: float | None  # in seconds; None if no case outlasts it

    @staticmethod
    def whole(sample: Batch, rows: Array) -> "Followed":
        return Followed(sample.take(rows), rows, np.zeros(len(rows), bool), None)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Array) -> "Followed":
        return Followed(self.batch.take(which), self.rows[which], self.outlasts[which], self.horizon)

    def quick(self) -> "Followed":
        """Take the cases that end within the horizon."""
        return self.take(np.flatnonzero(~self.outlasts))


class Coverage(NamedTuple):
    """How much of its cases a timed log shows."""

    end: int  # of the log, in microseconds
    edges: Edges | None  # None if its cases are known to be whole

    @staticmethod
    def of(log: Log) -> "Coverage | None":
        """Survey the edges of a kept log. None if it has no times."""
        if log.sample is None:
            return None
        found = survey(log.sample, None, log.working_now)
        return Coverage(found.span.end, None if log.is_complete else found.edges)

    @property
    def cuts_at_end(self) -> bool:
        return self.edges is not None and self.edges.end is not None

    def seen_from_start(self, batch: Batch) -> Array:
        """Find the rows of the cases that began within the log, in order of start.

        Near a cut, some fragments look like whole cases and some whole cases like fragments. Either would
        look like a change, so all cases are left out until that has become rare.
        """
        rows = np.argsort(start_times(batch), kind="stable")
        if self.edges is None:
            return rows
        starts = self.edges.starts(batch).take(rows)
        first = np.cumsum(np.append(0, starts.doubts - TUNING.most_doubt)).argmax()
        return rows[first:][~starts.began_earlier[first:]]

    def follow(self, sample: Batch, rows: Array, horizon: int) -> Followed:
        """Cut the cases in `rows` at `horizon` microseconds, and drop those that start too late for it."""
        whole = Followed.whole(sample, rows[start_times(sample)[rows] <= self.end - horizon])
        batch, outlasts = whole.batch, durations(whole.batch) > horizon
        if not outlasts.any():
            return whole
        elapsed = times_of(from_time_zero(batch))
        return Followed(batch.only_events(elapsed <= horizon), whole.rows, outlasts, horizon / MICROSECONDS)

    def longest_horizon(self, starts: Array, too_late: float) -> int:
        """Find the longest horizon for which only the share `too_late` of these `starts` come too late."""
        return max(0, self.end - int(np.quantile(starts, 1 - too_late, method="lower")))


def durations(batch: Batch) -> Array:
    """The microseconds from each case's first event to its last. No case may be empty."""
    return np.asarray(end_times(batch) - start_times(batch))
