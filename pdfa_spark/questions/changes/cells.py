"""What is watched along a log: for each case, how often each symbol came next in each situation.

These are the cells of the three views of `compare`. A pair of events has one more cell, for its waits: a case
that takes the step has a total of 1 there, and the mean rank of its waits, from 0 to 1, as hits.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered
from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.comparing.compare import Criteria
from pdfa_spark.questions.comparing.g_test import CellCounts
from pdfa_spark.questions.comparing.pooled import PooledSteps
from pdfa_spark.questions.comparing.rank_test import StepWaits
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.wait_bins import MICROSECONDS

RANK_DESIGN_EFFECT = 1 / 3  # ranks have a variance of 1/12, where a coin has 1/4

DAY = 86_400 * MICROSECONDS
SLOT = DAY // 12


class WatchedCells(NamedTuple):
    """Sparse matrices with a row for each case."""

    hits: Any  # a column for each cell
    totals: Any  # a column for each situation
    situations: Array  # of each cell
    design_effects: Array  # of each cell

    @staticmethod
    def of(batch: Batch, criteria: Criteria) -> "WatchedCells":
        """Count the cells of all views side by side."""
        from scipy.sparse import hstack

        with ThreadPoolExecutor(1) as background:
            waits = [] if batch.times is None else [background.submit(_of_waits, batch, criteria)]
            steps = PooledSteps([Segments.whole(batch)], criteria.pooled)
            views = steps.in_each_view(offsets_of(batch.lengths + batch.has_ended), _of_shares)
        views += [each.result() for each in waits]
        earlier = offsets_of(np.array([view.totals.shape[1] for view in views]))
        return WatchedCells(
            hstack([view.hits for view in views], format="csr"),
            hstack([view.totals for view in views], format="csr"),
            np.concatenate([view.situations + first for view, first in zip(views, earlier, strict=False)]),
            np.concatenate([view.design_effects for view in views]),
        )

    def __len__(self) -> int:
        return len(self.situations)


def _watched(hits: Any, totals: Any, situations: Array, design_effects: Array) -> WatchedCells:
    """Keep only the cells of one view that can show a change, and their situations."""
    all_hits = hits.sum(axis=0)
    rarer = np.minimum(all_hits, totals.sum(axis=0)[situations] - all_hits) / design_effects
    cells = np.flatnonzero(rarer >= TUNING.fewest_watched)
    cells = np.sort(cells[np.argsort(-rarer[cells], kind="stable")[: TUNING.most_cells]])
    used, situations = np.unique(situations[cells], return_inverse=True)
    return WatchedCells(hits[:, cells], totals[:, used], situations, design_effects[cells])


def _of_shares(counts: CellCounts) -> WatchedCells:
    once = np.ones((1, counts.hits.shape[0]))
    return _watched(counts.hits, counts.totals, counts.situations, counts.design_effects(once))


def _of_waits(batch: Batch, criteria: Criteria) -> WatchedCells:
    from scipy.sparse import csr_array

    waits = StepWaits.of(batch, criteria.pooled.alphabet)
    began = times_of(in_real_time(batch))[waits.events - 1]
    _, peers = numbered(arc_keys(waits.steps, _slots_of_cycle(began, waits.steps)))
    ranks, count = waits.ranks_by_case(waits.seconds.clip(criteria.instant), peers), len(waits.symbols)
    hits, totals = (
        csr_array((values, (ranks.cases, ranks.steps)), (len(batch), count))
        for values in (ranks.means, np.ones(len(ranks.means)))
    )
    return _watched(hits, totals, np.arange(count), np.full(count, RANK_DESIGN_EFFECT))


def _slots_of_cycle(times: Array, steps: Array) -> Array:
    """Give each wait the slot of the week, or of the day, in which it began. It is ranked within that slot.

    So work that rests at night or at weekends is no change. It takes a log of several such cycles, and a step
    with enough waits for each slot.
    """
    slots, counts = np.zeros(len(times), np.int64), np.bincount(steps)[steps]
    covered = np.ptp(np.quantile(times, [0.01, 0.99])) if len(times) else 0
    for cycle in DAY, 7 * DAY:
        if covered >= TUNING.fewest_cycles * cycle:
            slots = np.where(counts >= TUNING.waits_in_slot * cycle // SLOT, times % cycle // SLOT, slots)
    return slots
