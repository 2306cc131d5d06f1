"""Detectors of what merged traces have lost, such as waits. Each has a calibration of its own."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.detector import BaseDetector, Evidence, Traces
from pdfa_spark.traces.batch import Batch


class SelfCalibrated(BaseDetector):
    """It has one statistic, measured on held-out cases, and a fixed share of the false-alarm rate.

    The share is fixed so that erratic waits or values cannot hide faults of order.
    """

    share: ClassVar[float]
    held_out: HeldOut | None  # None in the model of an audit, which needs no calibration

    @abstractmethod
    def applies_to(self, batch: Batch) -> bool:
        """Whether the batch has what this detector looks at."""

    @abstractmethod
    def examine(self, traces: Traces) -> Evidence: ...

    def measure(self, traces: Traces) -> Array:
        return self.examine(traces).bits[None]


def largest_bits(odd: Any, traces: int, least: float) -> Array:
    """For each of `traces` traces, the most bits among its `odd` events, and at least `least`."""
    bits = np.full(traces, least)
    np.maximum.at(bits, odd.owners, odd.bits)
    return bits


def oddest_of_each(odd: Any) -> Any:
    """Keep only the oddest event of each trace; of equally odd ones, the first."""
    order = np.lexsort((-odd.bits, odd.owners))
    return odd.take(order[np.flatnonzero(np.diff(odd.owners[order], prepend=-1))])
