"""Where a change lies, and whether it came gradually, from the cells that show it best."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.questions.changes.cells import WatchedCells
from pdfa_spark.questions.changes.evidence import PARTS, RunningSums
from pdfa_spark.questions.comparing.tuning import TUNING


class Shift(NamedTuple):
    """Weights of hits and totals. They sum to the log-likelihood ratio of the new process to the old."""

    cells: Array
    of_hits: Array
    of_totals: Array

    @staticmethod
    def at(sums: RunningSums, start: int, middle: int, stop: int) -> "Shift":
        """Estimate both processes from the blocks on each side of `middle`, in the leading cells."""
        nats = sums.evidence(start, middle, stop)
        cells = np.argsort(-nats, kind="stable")[: TUNING.leading_cells]
        cells = cells[nats[cells] >= TUNING.leading_share * nats[cells[0]]]
        sides = sums.counts(start, middle), sums.counts(middle, stop)
        before, after = ((hits[cells] + 0.5) / (totals[cells] + 1) for hits, totals in sides)
        of_hit, of_miss = np.log(after / before), np.log((1 - after) / (1 - before))
        effects = sums.design_effects[cells]
        return Shift(cells, (of_hit - of_miss) / effects, of_miss / effects)

    def of_blocks(self, sums: RunningSums, start: int, stop: int) -> Array:
        """Compute the ratio of each block from `start` up to `stop`."""
        hits, totals = sums.hits[start : stop + 1], sums.totals[start : stop + 1]
        running = hits[:, self.cells] @ self.of_hits + totals[:, sums.situations[self.cells]] @ self.of_totals
        return np.diff(running)

    def of_cases(self, cells: WatchedCells, start: int, stop: int) -> Array:
        """Compute the ratio of each case from `start` up to `stop`."""
        hits, totals = cells.hits[start:stop], cells.totals[start:stop]
        of_hits = hits[:, self.cells] @ self.of_hits
        return np.asarray(of_hits + totals[:, cells.situations[self.cells]] @ self.of_totals)


def likeliest_split(ratios: Array) -> int:
    """Find how many items come before the change, given the log-likelihood `ratios` of two or more."""
    return 1 + int(np.cumsum(ratios[:-1]).round(6).argmin())


def misfit_of_steps(series: Array, splits: list[int]) -> float:
    """Fit a level that jumps at `splits`, and give its squared error in units of the noise."""
    levels = (series[start:stop] for start, stop in pairwise([0, *splits, len(series)]))
    return float(sum(len(level) * level.var() for level in levels)) / _noise(series)


def best_ramp(series: Array) -> tuple[float, int, int]:
    """Fit two levels that a straight line joins. Gives the same error, and where the line starts and ends."""
    margin = max(PARTS, len(series) // PARTS)  # each level needs enough cases to be described
    places = np.unique(np.linspace(margin, len(series) - margin, TUNING.ramp_places).round().astype(int))
    if len(places) < 2 or len(series) <= 2 * margin:
        return np.inf, 0, 0
    starts, ends = (places[each] for each in np.triu_indices(len(places), 1))
    ramps = ((np.arange(len(series)) + 0.5 - starts[:, None]) / (ends - starts)[:, None]).clip(0, 1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    explained = (ramps @ series) ** 2 / (ramps**2).sum(axis=1)
    best = explained.argmax()
    return (len(series) * series.var() - explained[best]) / _noise(series), int(starts[best]), int(ends[best])


def _noise(series: Array) -> float:
    """Estimate the variance about a level that moves slowly or seldom."""
    return max(float(np.mean(np.diff(series) ** 2)) / 2, 1e-12)
