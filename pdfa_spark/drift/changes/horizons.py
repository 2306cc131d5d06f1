"""Cases compared like for like, although the edges of a log show more of some than of others.

A case that starts late has had less time. So all cases are looked at for the same time from their own start,
the horizon, and only those that start at least so long before the end of the log take part.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.drift.changes.drawing import start_times
from pdfa_spark.edges.chances import seconds_between
from pdfa_spark.edges.edges import Edges
from pdfa_spark.edges.survey import find_edges, take_survey
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.wait_bins import MICROSECONDS
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, times_of
from pdfa_spark.traces.span import Span

SURELY_CUT = 0.9  # the chance of an earlier beginning above which a first event speaks for itself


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
    """The time that a log covers, and which of its edges cut cases."""

    span: Span
    edges: Edges | None

    @staticmethod
    def of(log: Log, cases: Dataset[Cases]) -> "Window | None":
        """It takes one pass. None if the log has no times. An edge that may cut is taken to."""
        survey = take_survey(cases) if log.is_timed else None
        if survey is None:
            return None
        span = survey.timeline.span()
        span = Span(span.start, span.end if log.now is None else log.now)
        if log.is_complete:
            return Window(span, None)
        found = find_edges(survey, None, log.now)
        return Window(span, Edges(found.edges.process, *span) if found.is_unsure else found.edges)

    @property
    def cuts_at_end(self) -> bool:
        return self.edges is not None and self.edges.end is not None

    def seen_from_start(self, batch: Batch) -> Array:
        """The rows of the cases that began within the log.

        Some events both begin cases and occur within them. To leave out only the cases with such a first
        event would look like a change, so all the cases until the last of those are left out, up to half.
        """
        starts = start_times(batch)
        is_seen = starts >= self.span.start
        if self.edges is None or self.edges.start is None:
            return np.flatnonzero(is_seen)
        is_doubtful = self.edges.starts(batch).began_earlier
        chances = self.edges.process.before(
            batch, batch.offsets[:-1], seconds_between(self.span.start, starts)
        )
        is_ambiguous = is_doubtful & (chances.cut < SURELY_CUT)
        if is_ambiguous.any():
            is_seen &= starts > min(starts[is_ambiguous].max(), np.median(starts))
        return np.flatnonzero(is_seen & ~is_doubtful)

    def follow(self, sample: Batch, rows: Array, horizon: int) -> Followed:
        """Those of these cases that start early enough for a horizon in microseconds, up to that horizon."""
        whole = Followed.whole(sample, rows[start_times(sample)[rows] <= self.span.end - horizon])
        batch, outlasts = whole.batch, durations(whole.batch) > horizon
        if not outlasts.any():
            return whole
        elapsed = times_of(batch) - np.repeat(start_times(batch), batch.lengths)
        return Followed(batch.only_events(elapsed <= horizon), whole.rows, outlasts, horizon / MICROSECONDS)

    def horizon_without(self, starts: Array, share: float) -> int:
        """The longest horizon for which only this share of the cases with these starts are too late."""
        return max(0, self.span.end - int(np.quantile(starts, 1 - share, method="lower")))


def durations(batch: Batch) -> Array:
    """The microseconds from each case's first event to its last. No case may be empty."""
    return np.asarray(times_of(batch)[batch.offsets[1:] - 1] - start_times(batch))
