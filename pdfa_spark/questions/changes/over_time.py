"""When the process of a log changed, and what changed then."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.questions.changes.cells import Cells
from pdfa_spark.questions.changes.contrast import FEWEST_A_SIDE, Contrast
from pdfa_spark.questions.changes.horizons import Followed, Window, durations
from pdfa_spark.questions.changes.search import Point, Search, shortest_stretch
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import start_times

FEWEST_CASES = 2 * FEWEST_A_SIDE

# The first horizon is too long for at most half of the cases, and for a sixteenth if nearly all fit in that.
MOST_TOO_LATE, FEW_TOO_LATE, NEARLY_ALL = 1 / 2, 1 / 16, 0.99
SHORTER_HORIZONS = 4  # each is too long for a quarter as many cases as the one before
LOOK_BACK = 8  # a shorter horizon is used on so many times the cases for which the one before was too long
LEAST_LOOK_BACK = 20_000  # cases
USUAL_TESTS = 100_000  # cells times places, in a small process


class Change(NamedTuple):
    point: Point  # in rows of the sample
    found: dict[str, Any]  # its `p_value`, and the lists of `diff`
    followed: Followed  # the cases that it was found in, with their horizon


def rounds_for(sample: Batch, window: Window | None) -> list[Followed]:
    """The cases to search: first nearly whole, and then the latest ones with shorter and shorter horizons."""
    if window is None:
        return [Followed.whole(sample, np.arange(len(sample)))]
    rows = window.seen_from_start(sample)
    if len(rows) < FEWEST_CASES:
        return [Followed.whole(sample, rows)]
    starts, lasting = start_times(sample)[rows], durations(sample)[rows]
    usual = min(int(np.quantile(lasting, NEARLY_ALL)), window.horizon_without(starts, MOST_TOO_LATE))
    horizon = min(int(lasting.max()), max(usual, window.horizon_without(starts, FEW_TOO_LATE)))
    rounds = [window.follow(sample, rows, horizon)]
    for _ in range(SHORTER_HORIZONS):
        too_late = int(np.sum(starts > window.span.end - horizon))
        if too_late < shortest_stretch(len(rows)) // 4:
            break
        horizon = window.horizon_without(starts, too_late / 4 / len(rows))
        looked_at = max(LOOK_BACK * too_late, LEAST_LOOK_BACK)
        rounds.append(window.follow(sample, rows[-looked_at:], horizon))
    return rounds


def is_searchable(followed: Followed, shortest: int) -> bool:
    """Whether there are enough cases for a stretch on each side of a change."""
    return len(followed) >= max(FEWEST_CASES, 2 * shortest)


def visible_shift(cases: int, false_alarm_rate: float) -> float:
    """Roughly how far an even chance that every case meets must move, midway, for the change to be found.

    The evidence of a shift d between two halves is about d² · cases / 2.
    """
    return float(min(1.0, np.sqrt(2 * np.log(USUAL_TESTS / false_alarm_rate) / cases)))


def find_changes(rounds: list[Followed], contrast: Contrast, shortest: int) -> list[Change]:
    """The changes, in order. Each round has half of the false-alarm rate that is left, and the last all."""
    changes: list[Change] = []
    known_until = 0
    for number, followed in enumerate(rounds, 1):
        if not is_searchable(followed, shortest):
            continue
        last_change = changes[-1].point.last if changes else 0
        since, settled = np.searchsorted(followed.rows, [last_change, known_until]).tolist()
        searches = 2 ** min(number, len(rounds) - 1)
        changes += _confirmed(followed, since, settled, contrast, shortest, searches)
        # Near its end a round has had few cases to go by. So the next may also find changes among its last
        # cases: as many as come after it, and at least two stretches.
        reach = rounds[-1].rows.max(initial=0) - followed.rows[-1]
        known_until = followed.rows[-1] - max(reach, 2 * shortest)
    return changes


def _confirmed(
    followed: Followed, since: int, known_until: int, contrast: Contrast, shortest: int, searches: int
) -> list[Change]:
    """The points of a search at which `diff` also tells the two stretches apart.

    Earlier searches found their last change at the case `since`, and settled the cases up to `known_until`.
    This one has the false-alarm rate divided by `searches`.
    """
    cells = Cells.of(followed.batch, contrast.pooled, contrast.instant)
    if not len(cells):
        return []
    search = Search(cells, shortest, contrast.false_alarm_rate / searches)

    @cache
    def compared(start: int, first: int, last: int, stop: int) -> dict[str, Any]:
        before, after = followed.take(np.arange(start, first)), followed.take(np.arange(last, stop))
        if stop == len(followed) and contrast.export_explains(before, after):
            return {"p_value": 1.0}
        return contrast(before, after, searches * search.sums.blocks) | {"cases": [len(before), len(after)]}

    points = search.points(since, known_until)
    while points:
        places = [search.in_cases(points, number) for number in range(len(points))]
        starts = [since, *(place.last for place in places[:-1])]
        stops = [*(place.first for place in places[1:]), len(followed)]
        changes = []
        for number, (start, place, stop) in enumerate(zip(starts, places, stops, strict=True)):
            found = compared(start, place.first, place.last, stop)
            p_value = max(found["p_value"], searches * search.p_value(points, number))
            point = Point(*followed.rows[list(place)].tolist())
            changes.append(Change(point, found | {"p_value": p_value}, followed))
        p_values = [change.found["p_value"] for change in changes]
        if max(p_values) <= contrast.false_alarm_rate:
            return changes
        del points[int(np.argmax(p_values))]
    return []
