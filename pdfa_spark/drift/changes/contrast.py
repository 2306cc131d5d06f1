"""The tests of `diff` on two sets of cases from one log."""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.drift.pooled import PooledGraph, PooledSteps
from pdfa_spark.drift.shares import SHARE_VIEWS, compare_views, list_changes
from pdfa_spark.drift.waits import TimedCases, changed_waits
from pdfa_spark.learning.segments import Segments
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch


class Contrast(NamedTuple):
    """How any two sets of a sample's cases are compared."""

    pooled: PooledGraph
    false_alarm_rate: float
    top: int

    @staticmethod
    def within(sample: Batch, false_alarm_rate: float, top: int) -> "Contrast":
        """With one graph, learned from the whole sample."""
        alphabet = Alphabet().extended(sample.trimmed().names.to_pylist())
        return Contrast(PooledGraph.learn([Segments.whole(sample)], alphabet), false_alarm_rate, top)

    def __call__(self, before: Batch, after: Batch, comparisons: int) -> dict[str, Any]:
        """The `p_value` and the lists of `diff`, where so many comparisons share the false-alarm rate."""
        is_timed = before.times is not None
        views = (SHARE_VIEWS + is_timed) * comparisons
        steps = PooledSteps(_distinct(before), _distinct(after), self.pooled)
        of_shares, shares = list_changes(steps, compare_views(steps), views, self.false_alarm_rate, self.top)
        of_waits, waits = 1.0, None
        if is_timed:  # both sides were followed for equally long, so neither has a period that hides waits
            timed = TimedCases(before, np.inf), TimedCases(after, np.inf)
            of_waits, waits = changed_waits(*timed, steps.alphabet, views, self.false_alarm_rate, self.top)
        return {"p_value": min(of_shares, of_waits), **shares, "changed_waits": waits}


def _distinct(batch: Batch) -> Segments:
    return Segments.distinct([Segments.whole(batch)])
