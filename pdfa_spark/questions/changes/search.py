"""The search for change points: split at the strongest evidence, then move, join and drop the points."""

from functools import cache
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.questions.changes.cells import WatchedCells
from pdfa_spark.questions.changes.evidence import PARTS, RunningSums
from pdfa_spark.questions.changes.placing import Shift, best_ramp, likeliest_split, misfit_of_steps
from pdfa_spark.questions.comparing.tuning import TUNING


def shortest_stretch(cases: int) -> int:
    """The fewest cases for which a change must last, in a sample of `cases`."""
    return int(np.clip(cases // 10, *TUNING.shortest_stretches))


class Point(NamedTuple):
    """A change that is under way from the place `first` to `last`. For an abrupt one, all three are equal."""

    first: int
    middle: int
    last: int

    @staticmethod
    def between(first: int, last: int) -> "Point":
        return Point(first, (first + last) // 2, last)

    @property
    def is_gradual(self) -> bool:
        """For places in blocks, whether it takes longer than cases in flight explain."""
        return self.last - self.first >= 2 * PARTS


class PointSearch:
    """A search for change points among cases that are in order. Places are counted in blocks."""

    def __init__(self, cells: WatchedCells, shortest: int, false_alarm_rate: float) -> None:
        self.cells, self.sums = cells, RunningSums.of(cells, shortest)
        self._start = 0
        self._tests = 2 * len(cells) * self.sums.blocks  # up or down, in each cell, at each place
        self._threshold = float(np.log(self._tests / false_alarm_rate))

    def points(self, last_change: int = 0, known_until: int = 0) -> list[Point]:
        """Find the changes, in order.

        An earlier search may have settled the cases up to `known_until`, and found none after the case
        `last_change`. What looks like a change between those is noise, and a new one must stand out from it.
        """
        points = [Point.between(split, split) for split in self._splits()]
        points = self._without_weak(self._joined(self._moved(points)))

        start, known = np.searchsorted(self.sums.edges, [last_change, known_until]).tolist()
        known = max(known, start + PARTS) if last_change else known
        for number, point in enumerate(points):
            if start + PARTS <= point.first < known:
                noise = self._evidence(*self.around(points, number))
                self._threshold = max(self._threshold, TUNING.over_noise * noise)
        self._start = start
        points = self._without_weak([point for point in points if point.first >= known])
        return self._with_ramps(self._without_weak(self._joined(self._moved(points))))

    def around(self, points: list[Point], number: int) -> tuple[int, int, int]:
        """Give the window (start, middle, stop) of `points[number]`, which reaches to its neighbours."""
        start = points[number - 1].last if number else self._start
        stop = points[number + 1].first if number + 1 < len(points) else self.sums.blocks
        return start, points[number].middle, stop

    def p_value(self, points: list[Point], number: int) -> float:
        """Bound the p-value of `points[number]`. A ramp replaces points that passed, so it has 0."""
        if points[number].is_gradual:
            return 0.0
        return min(1.0, self._tests * float(np.exp(-self._evidence(*self.around(points, number)))))

    def in_cases(self, points: list[Point], number: int) -> Point:
        """Convert `points[number]` from blocks to cases. An abrupt one moves to its likeliest case."""
        point, edges = points[number], self.sums.edges
        if point.is_gradual:
            return Point(*edges[list(point)].tolist())
        start, middle, stop = self.around(points, number)
        first, after = edges[max(start, point.first - 2)], edges[min(stop, point.last + 2)]
        ratios = Shift.at(self.sums, start, middle, stop).of_cases(self.cells, first, after)
        split = int(first) + likeliest_split(ratios)
        return Point.between(split, split)

    def _evidence(self, start: int, middle: int, stop: int) -> float:
        return float(self.sums.evidence(start, middle, stop).max())

    def _best_block(self, start: int, middle: int, stop: int) -> int:
        ratios = Shift.at(self.sums, start, middle, stop).of_blocks(self.sums, start, stop)
        return start + likeliest_split(ratios)

    def _splits(self) -> list[int]:
        """Split by binary segmentation, always in the stretch with the strongest evidence."""
        splits: list[int] = []
        waiting: list[tuple[float, int, int, int]] = []

        def look_into(start: int, stop: int) -> None:
            windows = _windows_within(start, stop)
            if (row := self.sums.strongest(windows, self._threshold)) is not None:
                window = windows[row].tolist()
                heappush(waiting, (-self._evidence(*window), start, self._best_block(*window), stop))

        look_into(0, self.sums.blocks)
        while waiting and len(splits) < TUNING.most_points:
            _, start, middle, stop = heappop(waiting)
            splits.append(middle)
            look_into(start, middle)
            look_into(middle, stop)
        return sorted(splits)

    def _moved(self, points: list[Point]) -> list[Point]:
        """Move each abrupt point to its best place between its neighbours."""
        points = list(points)
        for number, point in enumerate(points):
            if point.first == point.last:
                best = self._best_block(*self.around(points, number))
                points[number] = Point.between(best, best)
        return points

    def _joined(self, points: list[Point]) -> list[Point]:
        """Join close points, and drop those near an end. Cases in flight blur a change, and bursts pass."""
        joined: list[Point] = []
        for point in points:
            if joined and point.first - joined[-1].last < PARTS:
                point = Point.between(joined.pop().first, point.last)
            joined.append(point)
        return [point for point in joined if point.last >= PARTS and point.first <= self.sums.blocks - PARTS]

    def _without_weak(self, points: list[Point]) -> list[Point]:
        """Drop the points whose two whole stretches do not differ, the weakest first."""
        points = list(points)
        evidence = cache(self._evidence)
        while points:
            nats = [evidence(*self.around(points, number)) for number in range(len(points))]
            if min(nats) > self._threshold:
                break
            del points[int(np.argmin(nats))]
        return points

    def _with_ramps(self, points: list[Point]) -> list[Point]:
        """Replace each run of points that is one gradual change by one point. Long runs are tried first."""
        points, first = list(points), 0
        while first < len(points):
            last = first
            while last + 1 < min(len(points), first + TUNING.longest_ramp) and (
                self._go_one_way(points, last)
            ):
                last += 1
            for end in range(last, first - 1, -1):
                if ramp := self._as_ramp(points, first, end):
                    points[first : end + 1] = [ramp]
                    break
            first += 1
        return points

    def _go_one_way(self, points: list[Point], number: int) -> bool:
        """Whether `points[number]` and the next move each other's leading cells in the same direction."""
        windows = self.around(points, number), self.around(points, number + 1)
        for own, (start, middle, stop) in (windows, windows[::-1]):
            ratios = Shift.at(self.sums, *own).of_blocks(self.sums, start, stop)
            before, after = ratios[: middle - start], ratios[middle - start :]
            error = np.sqrt(before.var() / len(before) + after.var() / len(after))
            if after.mean() - before.mean() <= 2 * error:
                return False
        return True

    def _as_ramp(self, points: list[Point], first: int, last: int) -> Point | None:
        """Fit one ramp to the points from `first` to `last`. None if their jumps fit better."""
        start, stop = self.around(points, first)[0], self.around(points, last)[2]
        middle = (points[first].middle + points[last].middle) // 2
        series = Shift.at(self.sums, start, middle, stop).of_blocks(self.sums, start, stop)
        series /= np.diff(self.sums.edges[start : stop + 1])
        jumps = [point.middle - start for point in points[first : last + 1]]
        misfit, begins, ends = best_ramp(series)
        penalty = TUNING.jump_penalty * (len(jumps) - 1 if first < last else -1)
        if misfit < misfit_of_steps(series, jumps) + penalty and (first < last or ends - begins >= 2 * PARTS):
            return Point.between(start + begins, start + ends)
        return None


def _windows_within(start: int, stop: int) -> Array:
    """List windows (start, middle, stop) whose sides are as wide as a power of two or reach to an end."""
    middles = np.arange(start + PARTS, stop - PARTS + 1)
    rows = [np.column_stack(np.broadcast_arrays(start, middles, stop))]
    width = PARTS
    while width < stop - start:
        own = middles[:: width // PARTS]
        left, right = np.maximum(own - width, start), np.minimum(own + width, stop)
        for first, after in (left, right), (start, right), (left, stop):
            rows.append(np.column_stack(np.broadcast_arrays(first, own, after)))
        width *= 2
    return np.concatenate(rows)
