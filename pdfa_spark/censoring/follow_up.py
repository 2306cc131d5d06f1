"""How long an input followed its cases. A wait or a duration shows only in those followed for longer."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import start_times, times_of
from pdfa_spark.traces.span import Span, Timeline, seconds_between


class FollowUp(NamedTuple):
    seconds: Array  # from the start of each sampled case to the end of the input, ascending
    end: int | None = None  # that end on the clock of the batches, if it cuts cases

    @staticmethod
    def of(sample: Batch, span: Span | None = None) -> "FollowUp":
        """Estimate it from a uniform sample of the cases that began within `span`, by default their own."""
        starts, end = start_times(sample), span.end if span else None
        span = span or Timeline.of(times_of(sample)).span()
        return FollowUp(np.sort(seconds_between(starts[starts >= span.start], span.end)), end)

    @staticmethod
    def to_the_end() -> "FollowUp":
        """The follow-up of cases that a state carries until they end."""
        return FollowUp(np.array([TUNING.longest_case]))

    def share_for(self, seconds: Array) -> Array:
        """The share of the cases that were followed for at least `seconds`."""
        return np.asarray(1 - np.searchsorted(self.seconds, seconds) / max(1, len(self.seconds)))
