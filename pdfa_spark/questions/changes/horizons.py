"""Cases compared like for like, although the edges of a log show more of some than of others.

A case that starts late has had less time. So all cases are looked at for the same time from their own start,
the horizon, and only those that start at least so long before the end of the log take part.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.profile import sample_cases
from pdfa_spark.censoring.survey import survey
from pdfa_spark.core.compiled import Array
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, end_times, from_time_zero, start_times, times_of
from pdfa_spark.traces.span import MICROSECONDS, Span

MOST_DOUBT = 0.01  # the share of the searched cases that may be fragments, or be missing as if they were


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
        """Those that end within the horizon."""
        return self.take(np.flatnonzero(~self.outlasts))


class Window(NamedTuple):
    """The time that a log covers, and what its edges may do to cases."""

    span: Span
    edges: Edges | None  # None if its cases are known to be whole

    @staticmethod
    def of(log: Log, cases: Dataset[Cases]) -> "Window | None":
        """It takes one pass. None if the log has no times."""
        sample = sample_cases(cases) if log.is_timed else None
        if sample is None:
            return None
        found = survey(sample, None, log.now)
        return Window(found.span, None if log.is_complete else found.edges)

    @property
    def cuts_at_end(self) -> bool:
        return self.edges is not None and self.edges.end is not None

    def seen_from_start(self, batch: Batch) -> Array:
        """The rows of the cases that began within the log, in order of start.

        Near a cut, some fragments look like whole cases and some whole cases like fragments. Either would
        look like a change, so all cases are left out until that has become rare.
        """
        rows = np.argsort(start_times(batch), kind="stable")
        if self.edges is None:
            return rows
        starts = self.edges.starts(batch).take(rows)
        first = np.cumsum(np.append(0, starts.doubts - MOST_DOUBT)).argmax()
        return rows[first:][~starts.began_earlier[first:]]

    def follow(self, sample: Batch, rows: Array, horizon: int) -> Followed:
        """Those of these cases that start early enough for a horizon in microseconds, up to that horizon."""
        whole = Followed.whole(sample, rows[start_times(sample)[rows] <= self.span.end - horizon])
        batch, outlasts = whole.batch, durations(whole.batch) > horizon
        if not outlasts.any():
            return whole
        elapsed = times_of(from_time_zero(batch))
        return Followed(batch.only_events(elapsed <= horizon), whole.rows, outlasts, horizon / MICROSECONDS)

    def horizon_without(self, starts: Array, share: float) -> int:
        """The longest horizon for which only this share of the cases with these starts are too late."""
        return max(0, self.span.end - int(np.quantile(starts, 1 - share, method="lower")))


def durations(batch: Batch) -> Array:
    """The microseconds from each case's first event to its last. No case may be empty."""
    return np.asarray(end_times(batch) - start_times(batch))
