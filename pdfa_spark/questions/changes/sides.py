"""Comparing two sets of cases from the sample of one log."""

from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.changes.horizons import Followed, durations
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.compare import Criteria, compare
from pdfa_spark.questions.comparing.pooled import PooledGraph
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS


def criteria_within(sample: Batch, false_alarm_rate: float, top: int) -> Criteria:
    """Learn one graph from the whole `sample`, on which any two sets of its cases are compared."""
    alphabet = Alphabet().extended(sample.trimmed().names.to_pylist())
    mean_seconds = 0.0 if sample.times is None else float(durations(sample).mean()) / MICROSECONDS
    instant = min(TUNING.longest_instant, TUNING.instant_share * mean_seconds)
    return Criteria(PooledGraph.learn([Segments.whole(sample)], alphabet), false_alarm_rate, top, instant)


def export_explains(before: Followed, after: Followed, criteria: Criteria) -> bool:
    """Whether two sets may differ only because the log is an export of finished cases.

    An export lacks the slow ones among its latest cases, but none that ends within the horizon. So a true
    difference shows among those too, unless they are too few to tell.
    """
    if not (TUNING.doubts_exports and (before.outlasts.any() or after.outlasts.any())):
        return False
    first, second = before.quick().batch, after.quick().batch
    if min(len(first), len(second)) < TUNING.fewest_a_side:
        return False
    return compare(Cohort.of(first), Cohort.of(second), criteria).p_value > criteria.false_alarm_rate
