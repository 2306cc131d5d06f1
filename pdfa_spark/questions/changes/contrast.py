"""The tests of `diff` on two sets of cases from one log."""

from typing import Any, NamedTuple

from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.changes.horizons import Followed, durations
from pdfa_spark.questions.comparing.pooled import PooledGraph, PooledSteps
from pdfa_spark.questions.comparing.waits import TimedCases, changed_waits
from pdfa_spark.questions.diff.shares import SHARE_VIEWS, compare_views, list_changes
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS

FEWEST_A_SIDE = 20  # cases; among fewer, not even a difference in every case stands out from noise
# In cases that last for days, the milliseconds of an automatic step would be most of the changes.
LONGEST_INSTANT, INSTANT_SHARE = 1.0, 1e-5  # in seconds, and of the mean case


class Contrast(NamedTuple):
    """How any two sets of a sample's cases are compared."""

    pooled: PooledGraph
    instant: float  # a wait matters only beyond so many seconds
    false_alarm_rate: float
    top: int

    @staticmethod
    def within(sample: Batch, false_alarm_rate: float, top: int) -> "Contrast":
        """With one graph, learned from the whole sample."""
        alphabet = Alphabet().extended(sample.trimmed().names.to_pylist())
        mean_seconds = 0.0 if sample.times is None else float(durations(sample).mean()) / MICROSECONDS
        instant = min(LONGEST_INSTANT, INSTANT_SHARE * mean_seconds)
        return Contrast(PooledGraph.learn([Segments.whole(sample)], alphabet), instant, false_alarm_rate, top)

    def __call__(self, before: Followed, after: Followed, comparisons: int) -> dict[str, Any]:
        """The `p_value` and the lists of `diff`, where so many comparisons share the false-alarm rate."""
        is_timed = before.batch.times is not None
        views = (SHARE_VIEWS + is_timed) * comparisons
        steps = PooledSteps(_distinct(before.batch), _distinct(after.batch), self.pooled)
        of_shares, shares = list_changes(steps, compare_views(steps), views, self.false_alarm_rate, self.top)
        of_waits, waits = 1.0, None
        if is_timed:  # both sides were followed for equally long, so neither hides more waits
            earlier, later = (TimedCases(side.batch, self.instant) for side in (before, after))
            of_waits, waits = changed_waits(
                earlier, later, steps.alphabet, views, self.false_alarm_rate, self.top
            )
        return {"p_value": min(of_shares, of_waits), **shares, "changed_waits": waits}

    def export_explains(self, before: Followed, after: Followed) -> bool:
        """Whether two sets may differ only because the log is an export of finished cases.

        An export lacks the slow ones among its latest cases, but none that ends within the horizon. So a
        true difference shows among those too, unless they are too few to tell.
        """
        if not (before.outlasts.any() or after.outlasts.any()):
            return False
        before, after = before.quick(), after.quick()
        if min(len(before), len(after)) < FEWEST_A_SIDE:
            return False
        return bool(self(before, after, 1)["p_value"] > self.false_alarm_rate)


def _distinct(batch: Batch) -> Segments:
    return Segments.distinct([Segments.whole(batch)])
