"""Searching a log in rounds: first its cases nearly whole, and then the latest with shorter horizons."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pdfa_spark.questions.changes.cells import WatchedCells
from pdfa_spark.questions.changes.horizons import Coverage, Followed, durations
from pdfa_spark.questions.changes.search import Point, PointSearch, shortest_stretch
from pdfa_spark.questions.changes.sides import export_explains
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.compare import Criteria, compare
from pdfa_spark.questions.comparing.results import Differences
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import start_times

FEWEST_CASES = 2 * TUNING.fewest_a_side


class Confirmed(NamedTuple):
    """A point at which `compare` tells the two stretches apart."""

    point: Point  # in rows of the sample
    p_value: float  # the larger of the search's and the comparison's
    differences: Differences
    cases: list[int]  # that were compared, before and after
    followed: Followed  # the round that it was found in


def plan_rounds(sample: Batch, coverage: Coverage | None) -> list[Followed]:
    """Choose the cases and the horizon of each round."""
    rows = np.arange(len(sample)) if coverage is None else coverage.seen_from_start(sample)
    if coverage is None or len(rows) < FEWEST_CASES:
        return [Followed.whole(sample, rows)]
    starts, lasting = start_times(sample)[rows], durations(sample)[rows]
    usual = int(np.quantile(lasting, TUNING.nearly_all))
    usual = min(usual, coverage.longest_horizon(starts, TUNING.most_too_late))
    horizon = min(int(lasting.max()), max(usual, coverage.longest_horizon(starts, TUNING.few_too_late)))
    rounds = [coverage.follow(sample, rows, horizon)]
    for _ in range(TUNING.shorter_horizons):
        too_late = int(np.sum(starts > coverage.end - horizon))
        if too_late < shortest_stretch(len(rows)) // 4:
            break
        horizon = coverage.longest_horizon(starts, too_late / 4 / len(rows))
        looked_at = max(TUNING.look_back * too_late, TUNING.least_look_back)
        rounds.append(coverage.follow(sample, rows[-looked_at:], horizon))
    return rounds


def is_searchable(followed: Followed, shortest: int) -> bool:
    """Whether a round has enough cases for a stretch of `shortest` on each side of a change."""
    return len(followed) >= max(FEWEST_CASES, 2 * shortest)


def search_rounds(rounds: list[Followed], criteria: Criteria, shortest: int) -> list[Confirmed]:
    """Find the changes, in order. Each round gets half of the remaining false-alarm rate, the last all."""
    changes: list[Confirmed] = []
    known_until = 0
    for number, followed in enumerate(rounds, 1):
        if not is_searchable(followed, shortest):
            continue
        last_change = changes[-1].point.last if changes else 0
        since, settled = np.searchsorted(followed.rows, [last_change, known_until]).tolist()
        searches = 2 ** min(number, len(rounds) - 1)
        changes += _search_round(followed, since, settled, criteria, shortest, searches)
        # Near its end a round has had few cases to go by, so the next may find changes there too.
        known_until = followed.rows[-1] - 2 * shortest
    return changes


def _search_round(
    followed: Followed, since: int, known_until: int, criteria: Criteria, shortest: int, searches: int
) -> list[Confirmed]:
    """Search one round, and drop its weakest point until `compare` confirms all that remain.

    Earlier rounds found their last change at the case `since`, and settled the cases up to `known_until`.
    This one has the false-alarm rate divided by `searches`.
    """
    cells = WatchedCells.of(followed.batch, criteria)
    if not len(cells):
        return []
    search = PointSearch(cells, shortest, criteria.false_alarm_rate / searches)

    @cache
    def compared(start: int, first: int, last: int, stop: int) -> Differences:
        before, after = followed.take(np.arange(start, first)), followed.take(np.arange(last, stop))
        if stop == len(followed) and export_explains(before, after, criteria):
            return Differences(p_value=1.0)
        return compare(
            Cohort.of(before.batch), Cohort.of(after.batch), criteria, searches * search.sums.blocks
        )

    points = search.points(since, known_until)
    while points:
        places = [search.in_cases(points, number) for number in range(len(points))]
        starts = [since, *(place.last for place in places[:-1])]
        stops = [*(place.first for place in places[1:]), len(followed)]
        changes = []
        for number, (start, place, stop) in enumerate(zip(starts, places, stops, strict=True)):
            found = compared(start, place.first, place.last, stop)
            p_value = max(found.p_value, searches * search.p_value(points, number))
            point = Point(*followed.rows[list(place)].tolist())
            changes.append(
                Confirmed(point, p_value, found, [place.first - start, stop - place.last], followed)
            )
        p_values = [change.p_value for change in changes]
        if max(p_values) <= criteria.false_alarm_rate:
            return changes
        del points[int(np.argmax(p_values))]
    return []
