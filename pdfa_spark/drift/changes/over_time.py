"""When the process of a log changed, and what changed then."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.drift.changes.cells import Cells
from pdfa_spark.drift.changes.contrast import Contrast
from pdfa_spark.drift.changes.drawing import start_times
from pdfa_spark.drift.changes.horizons import Followed, Window, durations
from pdfa_spark.drift.changes.search import Point, Search, shortest_stretch
from pdfa_spark.traces.batch import Batch

FEWEST_CASES = 40  # among fewer, not even a change in every case stands out from noise

# The first horizon is too long for at most half of the cases, and for a sixteenth if nearly all fit in that.
MOST_TOO_LATE, FEW_TOO_LATE, NEARLY_ALL = 1 / 2, 1 / 16, 0.99
SHORTER_HORIZONS = 4  # each is too long for a quarter as many cases as the one before
LOOK_BACK = 8  # a shorter horizon is used on so many times the cases for which the one before was too long


class Change(NamedTuple):
    point: Point  # in rows of the sample
    found: dict[str, Any]  # its `p_value`, and the lists of `diff`
    followed: Followed  # the cases that it was found in, with their horizon


def rounds_for(sample: Batch, window: Window | None) -> list[Followed]:
    """The cases to search: first nearly whole, and then the latest ones with shorter and shorter horizons."""
    if window is None:
        return [Followed(sample, np.arange(len(sample)))]
    rows = window.seen_from_start(sample)
    if len(rows) < FEWEST_CASES:
        return [Followed(sample.take(rows), rows)]
    starts, lasting = start_times(sample)[rows], durations(sample)[rows]
    usual = min(int(np.quantile(lasting, NEARLY_ALL)), window.horizon_without(starts, MOST_TOO_LATE))
    horizon = min(int(lasting.max()), max(usual, window.horizon_without(starts, FEW_TOO_LATE)))
    rounds = [window.follow(sample, rows, horizon)]
    for _ in range(SHORTER_HORIZONS):
        too_late = int(np.sum(starts > window.span.end - horizon))
        if too_late < shortest_stretch(len(rows)) // 4:
            break
        horizon = window.horizon_without(starts, too_late / 4 / len(rows))
        looked_at = max(LOOK_BACK * too_late, len(rows) // LOOK_BACK)
        rounds.append(window.follow(sample, rows[-looked_at:], horizon))
    return rounds


def find_changes(rounds: list[Followed], contrast: Contrast, shortest: int) -> list[Change]:
    """The changes, in order. Each round searches from the last change on, with half of the rate left."""
    changes: list[Change] = []
    for number, followed in enumerate(rounds, 1):
        if changes:
            followed = followed.since(changes[-1].point.last)
        if len(followed.rows) >= max(FEWEST_CASES, 2 * shortest):
            changes += _confirmed(followed, contrast, shortest, 2 ** min(number, len(rounds) - 1))
    return changes


def _confirmed(followed: Followed, contrast: Contrast, shortest: int, searches: int) -> Iterator[Change]:
    """The points of a search at which `diff` also tells the two stretches apart."""
    cells = Cells.of(followed.batch, contrast.pooled)
    if not len(cells):
        return
    search = Search(cells, shortest, contrast.false_alarm_rate / searches)

    @cache
    def compared(start: int, first: int, last: int, stop: int) -> dict[str, Any]:
        before, after = (followed.batch.take(np.arange(*side)) for side in ((start, first), (last, stop)))
        return contrast(before, after, searches * search.sums.blocks)

    points = search.points()
    while points:
        places = [search.in_cases(points, number) for number in range(len(points))]
        starts = [0, *(place.last for place in places[:-1])]
        stops = [*(place.first for place in places[1:]), len(followed.rows)]
        found = [
            compared(start, place.first, place.last, stop)
            for start, place, stop in zip(starts, places, stops, strict=True)
        ]
        weakest = int(np.argmax([each["p_value"] for each in found]))
        if found[weakest]["p_value"] <= contrast.false_alarm_rate:
            break
        del points[weakest]
    for number in range(len(points)):
        of_search = searches * search.p_value(*search.around(points, number))
        p_value = min(contrast.false_alarm_rate, max(of_search, found[number]["p_value"]))
        point = Point(*followed.rows[list(places[number])].tolist())
        yield Change(point, found[number] | {"p_value": p_value}, followed)
