"""Cases compared like for like, although the edges of a log show more of some than of others.

A case that starts late has had less time. So all cases are looked at for the same time from their own start,
the horizon, and only those that start at least so long before the end of the log take part.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.drift.changes.drawing import start_times
from pdfa_spark.drift.g_test import log_likelihood_ratio
from pdfa_spark.edges.chances import Process, seconds_between
from pdfa_spark.edges.edges import LEAST_HIDDEN
from pdfa_spark.edges.survey import find_edges, take_survey
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.wait_bins import MICROSECONDS
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, times_of
from pdfa_spark.traces.span import Span

SURELY_CUT = 0.9  # the chance of an earlier beginning above which a first event speaks for itself
LONG_WAIT_SHARE = 0.25  # of the log's span
MOST_ALWAYS_DOUBTFUL = 0.9  # of the cases; if there are more, too few would be left
FEWEST_EARLIEST = 8  # cases
UNLIKE = 5.0  # nats: far less than a change needs, so that no fragments are left to make one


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
    process: Process | None  # how its cases begin and wait; None if they are known to be whole
    cuts_at_end: bool

    @staticmethod
    def of(log: Log, cases: Dataset[Cases]) -> "Window | None":
        """It takes one pass. None if the log has no times. An edge that may cut is taken to."""
        survey = take_survey(cases) if log.is_timed else None
        if survey is None:
            return None
        span = survey.timeline.span()
        span = Span(span.start, span.end if log.now is None else log.now)
        if log.is_complete:
            return Window(span, None, False)
        found = find_edges(survey, None, log.now)
        return Window(span, found.edges.process, found.is_unsure or found.edges.end is not None)

    def seen_from_start(self, batch: Batch) -> Array:
        """The rows of the cases that surely began within the log, in order of start.

        Some events both begin cases and occur within them. To leave out the cases with such a first event
        only while it is doubtful would look like a change, so all that start by then are left out.
        """
        starts = start_times(batch)
        rows = np.argsort(starts, kind="stable")
        rows = rows[starts[rows] >= self.span.start]
        first_events = batch.codes[batch.offsets[rows]]
        if self.process is None or not _earliest_begin_otherwise(first_events):
            return rows
        before = partial(self.process.before, batch, batch.offsets[:-1])

        # A log that is short beside the wait for an event cannot tell when that stops being doubtful.
        long_wait = np.full(len(batch), LONG_WAIT_SHARE * seconds_between(*self.span))
        is_always_doubtful = before(long_wait).hidden > LEAST_HIDDEN
        if is_always_doubtful.mean() < MOST_ALWAYS_DOUBTFUL:
            rows = rows[~is_always_doubtful[rows]]

        chances = before(seconds_between(self.span.start, starts)).take(rows)
        is_doubtful = chances.hidden > LEAST_HIDDEN
        last_ambiguous = np.flatnonzero(is_doubtful & (chances.cut < SURELY_CUT)).max(initial=-1)
        return rows[~is_doubtful & (np.arange(len(rows)) > last_ambiguous)]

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


def _earliest_begin_otherwise(first_events: Array) -> bool:
    """Whether the first half, quarter, eighth or so of the cases has other first events than the later half.

    Cases that began before a log show in this way. Those that merely overlap a lot do not.
    """
    kinds, half = first_events.max(initial=0) + 1, len(first_events) // 2
    later = np.bincount(first_events[half:], minlength=kinds)
    for halvings in range((half // FEWEST_EARLIEST).bit_length()):
        hits = np.array([np.bincount(first_events[: half >> halvings], minlength=kinds), later])
        nats = log_likelihood_ratio(hits, np.broadcast_to(hits.sum(axis=1, keepdims=True), hits.shape))
        if nats.max() > UNLIKE + np.log(np.count_nonzero(hits.sum(axis=0))):
            return True
    return False


def durations(batch: Batch) -> Array:
    """The microseconds from each case's first event to its last. No case may be empty."""
    return np.asarray(times_of(batch)[batch.offsets[1:] - 1] - start_times(batch))
