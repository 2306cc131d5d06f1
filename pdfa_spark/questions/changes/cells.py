"""What is watched along a log: for each case, how often each symbol came next in each situation.

These are the cells of `diff`'s three views. A pair of events has one more cell, for its waits: a case that
takes the step has a total of 1 there, and the mean rank of its waits, from 0 to 1, as hits.
"""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered
from pdfa_spark.questions.comparing.g_test import Clusters, compare_shares, count_by_cluster
from pdfa_spark.questions.comparing.pooled import PooledGraph, PooledSteps
from pdfa_spark.questions.comparing.waits import ranks_within_steps
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import times_of
from pdfa_spark.traces.wait_bins import MICROSECONDS, waits_of

FEWEST_HITS = 5  # a cell with fewer hits, or fewer misses, cannot show a change and is not watched
MOST_CELLS = 4096  # of each view; the commonest are watched
RANK_DESIGN_EFFECT = 1 / 3  # ranks have a variance of 1/12, where a coin has 1/4

DAY = 86_400 * MICROSECONDS
SLOT = DAY // 12
FEWEST_CYCLES = 4
WAITS_IN_SLOT = 8


class Cells(NamedTuple):
    """Sparse matrices with a row for each case."""

    hits: Any  # a column for each cell
    totals: Any  # a column for each situation
    situations: Array  # of each cell
    design_effects: Array  # of each cell

    @staticmethod
    def of(batch: Batch, pooled: PooledGraph, instant: float) -> "Cells":
        """Waits of up to `instant` seconds count as equal."""
        from scipy.sparse import hstack

        steps = PooledSteps.of_cases(batch, pooled)
        cases = Clusters(offsets_of(batch.lengths + batch.has_ended), np.ones((2, len(batch))))
        views = [_of_shares(situations, steps.symbols, cases) for situations in steps.situations()]
        if batch.times is not None:
            views.append(_of_waits(batch, pooled.alphabet, instant))
        views = [view.watched() for view in views]
        earlier = offsets_of(np.array([view.totals.shape[1] for view in views]))
        return Cells(
            hstack([view.hits for view in views], format="csr"),
            hstack([view.totals for view in views], format="csr"),
            np.concatenate([view.situations + first for view, first in zip(views, earlier, strict=False)]),
            np.concatenate([view.design_effects for view in views]),
        )

    def __len__(self) -> int:
        return len(self.situations)

    def watched(self) -> "Cells":
        """Only the cells that can show a change, and their situations."""
        hits = self.hits.sum(axis=0)
        rarer = np.minimum(hits, self.totals.sum(axis=0)[self.situations] - hits) / self.design_effects
        cells = np.flatnonzero(rarer >= FEWEST_HITS)
        cells = np.sort(cells[np.argsort(-rarer[cells], kind="stable")[:MOST_CELLS]])
        used, situations = np.unique(self.situations[cells], return_inverse=True)
        return Cells(self.hits[:, cells], self.totals[:, used], situations, self.design_effects[cells])


def _of_shares(situations: Array, symbols: Array, cases: Clusters) -> Cells:
    tests = compare_shares(situations, symbols, cases)
    _, cells = numbered(arc_keys(situations, symbols))
    hits, totals = count_by_cluster(cells, cases), count_by_cluster(situations, cases)
    return Cells(hits, totals, tests.situations, tests.design_effects)


def _of_waits(batch: Batch, alphabet: Alphabet, instant: float) -> Cells:
    from scipy.sparse import csr_array

    symbols, seconds = batch.symbols(alphabet), waits_of(batch)
    has_wait = ~np.isnan(seconds)
    keys, steps = numbered(arc_keys(np.roll(symbols, 1)[has_wait], symbols[has_wait]))
    peers, among = numbered(arc_keys(steps, _times_of_cycle(np.roll(times_of(batch), 1)[has_wait], steps)))
    ranks = ranks_within_steps(among, seconds[has_wait].clip(instant), len(peers))

    def by_case(values: Array) -> Any:
        sums = csr_array((values, steps, offsets_of(batch.lengths - 1)), (len(batch), len(keys)), copy=True)
        sums.sum_duplicates()
        return sums

    mean_ranks, totals = by_case(ranks), by_case(np.ones(len(steps)))
    mean_ranks.data /= totals.data
    totals.data[:] = 1
    return Cells(mean_ranks, totals, np.arange(len(keys)), np.full(len(keys), RANK_DESIGN_EFFECT))


def _times_of_cycle(times: Array, steps: Array) -> Array:
    """For waits that begin at these times, the slot of the week, or of the day, among which each is ranked.

    So work that rests at night or at weekends is no change. It takes a log of several such cycles, and a step
    with enough waits for each slot.
    """
    slots, counts = np.zeros(len(times), np.int64), np.bincount(steps)[steps]
    covered = np.ptp(np.quantile(times, [0.01, 0.99])) if len(times) else 0
    for cycle in DAY, 7 * DAY:
        if covered >= FEWEST_CYCLES * cycle:
            slots = np.where(counts >= WAITS_IN_SLOT * cycle // SLOT, times % cycle // SLOT, slots)
    return slots
