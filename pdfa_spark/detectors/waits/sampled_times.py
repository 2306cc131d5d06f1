"""Seeded times for sampled traces."""

from dataclasses import replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hashing import mixed
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import ALL_WAITS, NO_WAIT
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.wait_bins import MICROSECONDS

YEAR = 365.25 * 86_400
FIRST_START = 946_684_800  # 2000-01-01 UTC
LONGEST_CASE = 7000 * YEAR  # a year has four digits


class SampledTimes:
    """Draws each wait on its own from the histogram of its step."""

    def __init__(self, automaton: Automaton, waits: Waits) -> None:
        self._automaton, self._waits = automaton, waits
        mean_duration = waits.means[ALL_WAITS] * expected_lengths(automaton)[START]
        self._period = float(
            np.clip(np.ceil(TUNING.period_in_durations * mean_duration), 1, TUNING.longest_period)
        )

    def added_to(self, batch: Batch, first: int, seed: int) -> Batch:
        """The traces, numbered from `first`, with times that depend on the seed and the number alone."""
        owners = np.repeat(np.arange(len(batch)), batch.lengths)
        positions = (np.arange(len(owners)) - batch.offsets[owners]).astype(np.uint64)
        trace_seeds = mixed(mixed(first + np.arange(len(batch)), seed % 2**64), 1)
        chances = _uniform(trace_seeds[owners] + positions)

        rows = self._waits.steps.along(self._automaton, walk(self._automaton, batch))
        waits = self._waits.quantiles(rows.clip(ALL_WAITS), chances)
        seconds = np.where(rows == NO_WAIT, FIRST_START + np.floor(chances * self._period), waits)
        if np.bincount(owners, seconds).max(initial=0) > LONGEST_CASE:
            raise InputError("The model makes cases of thousands of years. Sample it without times.")
        clock = offsets_of(np.round(seconds * MICROSECONDS).astype(np.int64))  # differences survive overflow
        return replace(batch, times=clock[1:] - clock[batch.offsets[owners]])


def _uniform(seeds: Array) -> Array:
    return (mixed(seeds, 0) >> 11) * 2.0**-53
