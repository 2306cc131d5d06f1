"""A sample of cases to compare, with what is known of the cases beyond it."""

from typing import NamedTuple

from pdfa_spark.core.compiled import Array
from pdfa_spark.learning.segments import Segments
from pdfa_spark.traces.batch import Batch


class Cohort(NamedTuple):
    """One side of a comparison."""

    traces: Segments  # weighted like a plain random sample of the cases; an open one has no end
    timed: Batch | None = None  # a uniform sample of the cases with their times, none of them empty
    full_counts: Array | None = None  # of each symbol of the pooled graph, in all the cases
    variance_factor: float = 1.0  # how much more counts on `traces` vary than those on a plain sample
    # Where an edge of the input cuts cases: a sample of all its cases, also those that began earlier.
    fragments: Batch | None = None
    doubtful_starts: float = 0.0  # about how many cases were wrongly kept in `traces`, or left out of it

    @staticmethod
    def of(cases: Batch) -> "Cohort":
        """Take every one of `cases`, which are all seen from their start."""
        return Cohort(Segments.distinct([Segments.whole(cases)]), None if cases.times is None else cases)

    @property
    def open_share(self) -> float:
        """The share of the traces that were not seen to end."""
        weights = self.traces.batch.weights
        return float(weights[~self.traces.ended].sum() / max(1, weights.sum()))
