"""The changes of one log over time, from its cases to the result."""

import numpy as np

from pdfa_spark.censoring.finding import LONGER_TIME, warn_if_little_used
from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.graph import Counts
from pdfa_spark.questions.changes.horizons import Coverage
from pdfa_spark.questions.changes.order import OrderedSample
from pdfa_spark.questions.changes.results import Changes
from pdfa_spark.questions.changes.rounds import is_searchable, plan_rounds, search_rounds
from pdfa_spark.questions.changes.search import shortest_stretch
from pdfa_spark.questions.changes.sides import criteria_within
from pdfa_spark.questions.changes.timeline import bin_edges, describe_changes, stretches_between
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.cases import Cases


def changes_over_time(
    log: Log, cases: Dataset[Cases], lengths: Counts, false_alarm_rate: float, top: int
) -> Changes:
    """Search a sample of the kept `cases`, given how many of them have each of the `lengths`."""
    with phase("Sampling the cases"):
        sample = OrderedSample.draw(cases, lengths, log.is_dated)
        rounds = plan_rounds(sample.batch, None if sample.starts is None else Coverage.of(log))
    sampled = len(sample.batch)
    searched = len(np.unique(np.concatenate([followed.rows for followed in rounds])))
    warn_if_little_used(searched, sampled, "the edges of the input may have cut the others", LONGER_TIME)
    shortest = shortest_stretch(searched)
    can_tell = any(is_searchable(followed, shortest) for followed in rounds)
    found, points = [], []
    if can_tell:
        with phase("Learning the graph"):
            criteria = criteria_within(sample.batch, false_alarm_rate, top)
        with phase("Searching for changes"):
            found = search_rounds(rounds, criteria, shortest)
            points = describe_changes(found, sample, criteria.pooled)
    splits = [0, *(change.point.middle for change in found), sampled] if sampled else []
    return Changes(
        changed=bool(found) if can_tell else None,
        p_value=min((point.p_value for point in points), default=None),
        cases=sample.all_cases,
        order="input" if sample.starts is None else "start",
        sampled=sampled,
        searched=searched,
        visible_shift=_visible_shift(searched, false_alarm_rate) if can_tell else None,
        shortest_stretch=_shortest_in_log(searched, sample.rate) if can_tell else None,
        changes=points,
        stretches=stretches_between(splits, sample),
        bins=stretches_between(bin_edges(sampled).tolist(), sample),
    )


def _visible_shift(cases: int, false_alarm_rate: float) -> float:
    """Estimate how far an even chance that every case meets must move, midway, for the change to be found.

    The evidence of a shift d between two halves is about d² · cases / 2.
    """
    return float(min(1.0, np.sqrt(2 * np.log(TUNING.usual_tests / false_alarm_rate) / cases)))


def _shortest_in_log(searched: int, rate: float) -> int:
    """Estimate for how many cases of the whole log a change must last, given a sample drawn at `rate`."""
    return round(max(shortest_stretch(searched), TUNING.parts * searched / TUNING.most_blocks) / rate)
