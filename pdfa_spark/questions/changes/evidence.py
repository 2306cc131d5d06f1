"""The evidence that the cases on two sides of a place differ, from running sums over blocks of cases.

It is the G-test of one cell. But a real log has busy days and bursts of noise, which are no lasting
change. So each side is cut into parts, and where neighbouring parts differ more than chance explains, the
evidence is divided by that factor.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.core.cores import map_on_cores, usable_cores
from pdfa_spark.questions.changes.cells import WatchedCells
from pdfa_spark.questions.comparing.g_test import log_likelihood_ratio
from pdfa_spark.questions.comparing.tuning import TUNING

PARTS = TUNING.parts  # of each side


class RunningSums(NamedTuple):
    """Row i holds the sums over the blocks before block i."""

    hits: Array
    totals: Array
    situations: Array
    design_effects: Array
    edges: Array  # the number of cases before each block, and then of all

    @staticmethod
    def of(cells: WatchedCells, shortest: int) -> "RunningSums":
        """Sum the cases in blocks. If memory allows, a stretch of `shortest` cases has one for each part."""
        from scipy.sparse import csr_array

        cases = cells.hits.shape[0]
        blocks = min(cases * PARTS // shortest, TUNING.most_blocks, TUNING.most_sums // max(1, len(cells)))
        edges = np.arange(blocks + 1) * cases // blocks
        # Its first row is empty, so that the running sums start at 0.
        in_block = csr_array((np.ones(cases), np.arange(cases), np.append(0, edges)))
        hits, totals = ((in_block @ each).toarray().cumsum(axis=0) for each in (cells.hits, cells.totals))
        return RunningSums(hits, totals, cells.situations.astype(np.int64), cells.design_effects, edges)

    @property
    def blocks(self) -> int:
        return len(self.edges) - 1

    def counts(self, start: int, stop: int) -> tuple[Array, Array]:
        """Sum the hits and the total of each cell in the blocks from `start` up to `stop`."""
        return self.hits[stop] - self.hits[start], (self.totals[stop] - self.totals[start])[self.situations]

    def evidence(self, start: int, middle: int, stop: int) -> Array:
        """Weigh each cell's evidence, in nats, that the blocks before `middle` differ from those after."""
        nats = np.empty(len(self.situations))
        _weigh_cells(self, start, middle, stop, nats)
        return nats

    def strongest(self, windows: Array, least: float) -> int | None:
        """Find the row (start, middle, stop) of `windows` with the most evidence, if that is over `least`."""
        windows = np.ascontiguousarray(windows)
        shares = pairwise(np.linspace(0, len(windows), usable_cores() + 1).astype(int).tolist())
        found = map_on_cores(lambda rows: _find_strongest(self, windows, rows[0], rows[1], least), shares)
        row, _ = max(found, key=lambda each: each[1])
        return None if row < 0 else row


@helper
def _scatter(sums: RunningSums, cell: int, start: int, stop: int) -> float:
    """Estimate the variance of one step's outcome from how neighbouring parts of some blocks differ."""
    situation = sums.situations[cell]
    squares, pairs, last_share, last_total = 0.0, 0, 0.0, 0.0
    for part in range(PARTS):
        first, after = start + (stop - start) * part // PARTS, start + (stop - start) * (part + 1) // PARTS
        total = sums.totals[after, situation] - sums.totals[first, situation]
        if total > 0:
            share = (sums.hits[after, cell] - sums.hits[first, cell]) / total
            if last_total > 0:
                squares += (share - last_share) ** 2 / (1 / total + 1 / last_total)
                pairs += 1
            last_share, last_total = share, total
    return squares / max(1, pairs)


@helper
def _weigh(sums: RunningSums, cell: int, start: int, middle: int, stop: int, least: float) -> float:
    """Weigh the evidence of one cell. It is 0 if a quick bound shows that it is not over `least`."""
    situation, design_effect = sums.situations[cell], sums.design_effects[cell]
    hits_before = sums.hits[middle, cell] - sums.hits[start, cell]
    hits_after = sums.hits[stop, cell] - sums.hits[middle, cell]
    total_before = sums.totals[middle, situation] - sums.totals[start, situation]
    total_after = sums.totals[stop, situation] - sums.totals[middle, situation]
    hits, total = hits_before + hits_after, total_before + total_after
    # The log-likelihood ratio is never more than Pearson's statistic.
    excess = hits_before * total_after - hits_after * total_before
    spread = total_before * total_after * hits * (total - hits)
    if spread < 1e-6 or excess**2 * total <= least * design_effect * spread:
        return 0.0
    nats = log_likelihood_ratio(hits_before, total_before, hits_after, total_after)
    if nats <= least * design_effect:
        return 0.0

    # The variance of the difference of the two shares: as the parts show it, and if steps were independent.
    seen = (
        _scatter(sums, cell, start, middle) / total_before + _scatter(sums, cell, middle, stop) / total_after
    )
    before, after = hits_before / total_before, hits_after / total_after
    by_chance = before * (1 - before) / total_before + after * (1 - after) / total_after
    return float(nats / max(design_effect, seen / max(by_chance, 1e-12)))


@kernel
def _weigh_cells(sums: RunningSums, start: int, middle: int, stop: int, nats: Array) -> None:
    for cell in range(len(nats)):
        nats[cell] = _weigh(sums, cell, start, middle, stop, 0.0)


@kernel
def _find_strongest(
    sums: RunningSums, windows: Array, first: int, stop: int, least: float
) -> tuple[int, float]:
    """Find the strongest of the rows from `first` up to `stop`, or -1. Also gives the evidence to beat."""
    strongest = -1
    for row in range(first, stop):
        for cell in range(len(sums.situations)):
            nats = _weigh(sums, cell, windows[row, 0], windows[row, 1], windows[row, 2], least)
            if nats > least:
                strongest, least = row, nats
    return strongest, least
