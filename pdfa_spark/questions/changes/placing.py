"""Where a change lies, and whether it came gradually, from the cells that show it best."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.questions.changes.cells import Cells
from pdfa_spark.questions.changes.evidence import PARTS, Sums

LEADING_CELLS = 32  # a change is placed by at most so many cells,
LEADING_SHARE = 0.25  # each with at least this share of the best one's evidence
RAMP_PLACES = 40  # that are tried for the start of a ramp, and for its end


class Shift(NamedTuple):
    """The log-likelihood ratio of after a change against before it, as weights of hits and totals."""

    cells: Array
    of_hits: Array
    of_totals: Array

    @staticmethod
    def at(sums: Sums, start: int, middle: int, stop: int) -> "Shift":
        nats = sums.evidence(start, middle, stop)
        cells = np.argsort(-nats, kind="stable")[:LEADING_CELLS]
        cells = cells[nats[cells] >= LEADING_SHARE * nats[cells[0]]]
        sides = sums.counts(start, middle), sums.counts(middle, stop)
        before, after = ((hits[cells] + 0.5) / (totals[cells] + 1) for hits, totals in sides)
        of_hit, of_miss = np.log(after / before), np.log((1 - after) / (1 - before))
        effects = sums.design_effects[cells]
        return Shift(cells, (of_hit - of_miss) / effects, of_miss / effects)

    def of_blocks(self, sums: Sums, start: int, stop: int) -> Array:
        """The ratio of each of these blocks."""
        hits, totals = sums.hits[start : stop + 1], sums.totals[start : stop + 1]
        running = hits[:, self.cells] @ self.of_hits + totals[:, sums.situations[self.cells]] @ self.of_totals
        return np.diff(running)

    def of_cases(self, cells: Cells, start: int, stop: int) -> Array:
        """The ratio of each of these cases."""
        hits, totals = cells.hits[start:stop], cells.totals[start:stop]
        of_hits = hits[:, self.cells] @ self.of_hits
        return np.asarray(of_hits + totals[:, cells.situations[self.cells]] @ self.of_totals)


def likeliest_split(ratios: Array) -> int:
    """How many of two or more items, with these log-likelihood ratios, come before the change."""
    return 1 + int(np.cumsum(ratios[:-1]).round(6).argmin())


def misfit_of_steps(series: Array, splits: list[int]) -> float:
    """The squared error of a level that jumps at these places, in units of the noise."""
    levels = (series[start:stop] for start, stop in pairwise([0, *splits, len(series)]))
    return float(sum(len(level) * level.var() for level in levels)) / _noise(series)


def best_ramp(series: Array) -> tuple[float, int, int]:
    """The same error for two levels that a straight line joins, and where that line starts and ends."""
    margin = max(PARTS, len(series) // PARTS)  # each level needs enough cases to be described
    places = np.unique(np.linspace(margin, len(series) - margin, RAMP_PLACES).round().astype(int))
    if len(places) < 2 or len(series) <= 2 * margin:
        return np.inf, 0, 0
    starts, ends = (places[each] for each in np.triu_indices(len(places), 1))
    ramps = ((np.arange(len(series)) + 0.5 - starts[:, None]) / (ends - starts)[:, None]).clip(0, 1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    explained = (ramps @ series) ** 2 / (ramps**2).sum(axis=1)
    best = explained.argmax()
    return (len(series) * series.var() - explained[best]) / _noise(series), int(starts[best]), int(ends[best])


def _noise(series: Array) -> float:
    """The variance about a level that moves slowly or seldom."""
    return max(float(np.mean(np.diff(series) ** 2)) / 2, 1e-12)
