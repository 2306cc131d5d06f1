"""Counting waits, and making up for those that an input is too short to show."""

from dataclasses import replace

import numpy as np

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.core.compiled import Array, int64, kernel
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import NO_WAIT, WaitSteps
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.learning.graph import Counts
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import BINS, EDGES, MIDDLES, passed_on_days_off, positions_of, waits_of

FIXED_POINT = 1 << 16  # weights are whole multiples of its inverse, so they sum exactly in any order


def full_weight_length(batch: Batch) -> float:
    """The length up to which a case has full weight, from a sample of the traces."""
    lengths = Counts.summed(batch.lengths, batch.weights)
    place = np.searchsorted(np.cumsum(lengths.values), TUNING.full_weight_quantile * lengths.values.sum())
    return float(max(TUNING.full_weight_events, lengths.keys[place]))


@kernel
def _count(offsets: Array, rows: Array, positions: Array, weights: Array, counts: Array) -> None:
    for case in range(len(weights)):
        for at in range(offsets[case] + 1, offsets[case + 1]):
            if rows[at] != NO_WAIT:
                counts[rows[at] * BINS + int64(positions[at])] += weights[case]


def count_waits(automaton: Automaton, steps: WaitSteps, longest: float, cases: Batch) -> Counts:
    """The weight of the waits in each cell, as `Waits.of_cells` takes them. No case may be empty.

    A case of more than `longest` events weighs as much as one of that length.
    """
    rows = steps.along(automaton, walk(automaton, cases))
    rows[passed_on_days_off(cases)] = NO_WAIT
    weights = np.ceil(np.minimum(1, longest / cases.lengths) * FIXED_POINT) / FIXED_POINT
    counts = np.zeros((rows.max(initial=0) + 1) * BINS)
    _count(cases.offsets, rows, positions_of(waits_of(cases)), weights * cases.weights, counts)
    cells = np.flatnonzero(counts)
    return Counts(cells, counts[cells])


def completed(seen: Waits, follow_up: FollowUp, earlier: Waits | None) -> Waits:
    """Correct the `seen` counts for the waits that the input was too short to show.

    A wait is seen only if the input goes on for long enough, so each count is divided by the share of cases
    that started early enough to show it. In an export of finished cases that is nearly all of them. Where it
    is few or none, the waits are taken to be as frequent as in `earlier`, which has the same rows.
    """
    shown, fits_span = follow_up.share_for(MIDDLES), follow_up.share_for(EDGES[:-1]) > 0
    counts = seen.counts * (fits_span / np.maximum(shown, TUNING.well_shown))
    if earlier is not None:
        hidden = earlier.typical * (1 - np.minimum(1, shown / TUNING.well_shown))
        hidden[earlier.sizes == 0] = 0
        all_waits = counts.sum(axis=1) / np.maximum(1 - hidden.sum(axis=1), TUNING.least_shown)
        counts += hidden * all_waits[:, None]
    of_stragglers = seen.counts * (~fits_span & (EDGES[:-1] < TUNING.stray_seconds))
    return replace(seen, counts=counts + of_stragglers)


def rounded(waits: Waits) -> Waits:
    """Round the counts to fixed point, so that one that decays reaches zero."""
    return replace(waits, counts=np.round(waits.counts * FIXED_POINT) / FIXED_POINT)
