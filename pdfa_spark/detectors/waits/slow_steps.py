"""Slow steps in a log that has learned its own waits: those far beyond the bulk of their step's.

Some wait is always the longest, so rarity tells nothing here. On a logarithmic scale, a wait is slow if it
lies further above its step's 95th percentile than 1.5 times the distance of that from the median. Slow steps
in a few cases of 100 move neither.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.checks import Dirt
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.self_calibrated import largest_bits, oddest_of_each
from pdfa_spark.detectors.waits.detector import SECOND, OddWaits, WaitDetector, blame_waits, true_wait_between
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.record import Model


@dataclass(frozen=True)
class SlowSteps:
    name = WaitDetector.name
    needs_history = True

    time: WaitDetector

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "SlowSteps | None":
        return cls(time) if (time := model.part(WaitDetector)) else None

    def examine(self, traces: Traces) -> Evidence:
        """The evidence is the number of doublings by which a wait passes its limit."""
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
        times, odd = traces.batch.times, self.time.odd_waits(traces)
        assert times is not None, "the batch has no times"
        long = odd.take(odd.is_slow)
        rows = self.time.rows_before(traces, long.owners, long.events)
        before, after = times[long.events - 1], times[long.events]
        # The step's usual waits may have been a tick of the clock longer than they show.
        ticks = (true_wait_between(before, after)[1] - (after - before) + 1) / SECOND
        median, high = (np.log2(of_rows[rows] + ticks) for of_rows in self._quantiles)
        limits = high + np.maximum(TUNING.spreads * (high - median), TUNING.least_doublings)
        limits += np.log2(np.maximum(1, traces.batch.lengths[long.owners] / TUNING.short_case)) / 2
        return long._replace(bits=np.log2((after - before) / SECOND) - limits)
