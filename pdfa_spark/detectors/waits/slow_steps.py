"""Slow steps in a log that has learned its own waits: those far beyond the bulk of their step's.

Some wait is always the longest, so rarity tells nothing here. On a logarithmic scale, a wait is slow if it
lies further above its step's 95th percentile than 1.5 times the distance of that from the median. Slow steps
in a few cases of 100 move neither. An erratic or a rare step would excuse any wait by that rule, so a wait is
also slow if it lasts several times as long as both its step's median and nearly all whole cases.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.checks import NO_EVIDENCE, Dirt
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.self_calibrated import largest_bits, oddest_of_each
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.detector import SECOND, OddWaits, WaitDetector, blame_waits, true_wait_between
from pdfa_spark.detectors.waits.steps import NO_WAIT
from pdfa_spark.detectors.waits.time_left_fitting import durations
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.record import Model
from pdfa_spark.traces.cases import times_of


@dataclass(frozen=True)
class SlowSteps:
    name = WaitDetector.name
    needs_history = True

    time: WaitDetector
    long_case: float  # seconds: the high quantile of the durations of cases

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "SlowSteps | None":
        time, kept = model.part(WaitDetector), model.part(KeptCases)
        if time is None or kept is None:
            return None
        return cls(time, float(np.quantile(durations(kept.batch), TUNING.high_quantile)))

    def examine(self, traces: Traces) -> Evidence:
        """The evidence is the number of doublings by which a wait passes its limit."""
        if not self.time.applies_to(traces.batch):  # as in an update that has no times
            return Evidence(np.full(len(traces.batch), NO_EVIDENCE), None)
        slow = self._long_waits(traces)
        return Evidence(largest_bits(slow, len(traces.batch), -np.inf), slow)

    def blame(self, traces: Traces) -> Blame:
        slowest = oddest_of_each(self._long_waits(traces))
        return blame_waits(traces.batch, slowest.events - traces.batch.offsets[:-1], slowest.reasons())

    @cached_property
    def _quantiles(self) -> list[Array]:
        """The median and the high quantile of each row of the waits."""
        rows = np.arange(len(self.time.waits.steps))
        return [self.time.waits.quantiles(rows, share) for share in (0.5, TUNING.high_quantile)]

    def _long_waits(self, traces: Traces) -> OddWaits:
        """Find the waits that may pass their limit, and the doublings by which each does."""
        batch, times = traces.batch, times_of(traces.batch)
        rows = self.time.waits.steps.along(traces.automaton, traces.steps)
        medians, highs = self._quantiles
        seconds = np.diff(times, prepend=times[:1]) / SECOND
        ordinary = np.minimum(self.time.ordinary_range[1] / SECOND, self.long_case)
        events = np.flatnonzero((rows != NO_WAIT) & (seconds > ordinary[rows]))
        owners = np.searchsorted(batch.offsets, events, side="right") - 1
        rows, seconds, before, after = rows[events], seconds[events], times[events - 1], times[events]

        # The usual waits may have been a tick of the clock longer than they show.
        ticks = (true_wait_between(before, after)[1] - (after - before) + 1) / SECOND
        median, high, case = (np.log2(each + ticks) for each in (medians[rows], highs[rows], self.long_case))
        for_case = np.maximum(case, median) + np.log2(TUNING.long_cases)
        limits = np.minimum(step_limit(median, high), for_case) + allowance(batch.lengths[owners])
        bits = np.log2(seconds) - limits
        long = OddWaits(events, owners, bits, np.ones(len(events), bool), seconds - medians[rows])
        return traces.without_excused(long, "order", self.name)  # a step out of order has no usual wait


def step_limit(median: Array, high: Array) -> Array:
    """The limit of a step with these quantiles. All are logarithms to base 2."""
    return np.asarray(high + np.maximum(TUNING.spreads * (high - median), TUNING.least_doublings))


def allowance(lengths: Array) -> Array:
    """The doublings by which the limits rise in cases of these lengths."""
    return np.asarray(np.log2(np.maximum(1, lengths / TUNING.short_case)) / 2)
