"""How the surprises of a trace's steps add up: two statistics, in bits.

- step: the largest surprise. It never falls as a trace grows.
- mean: the mean surprise above the usual, times the usual length. It waits for the trace's end.

The least likely step tops out at the first that was never seen, so without the mean, seven wrong steps would
score like one.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.traces.batch import Batch

STATISTICS = ("step", "mean")


class Baseline(NamedTuple):
    """What is usual in the traces that an automaton was learned from."""

    bits: float  # the mean surprise of a step
    steps: float  # in a trace, its end included

    @staticmethod
    def of(automaton: Automaton, batch: Batch) -> "Baseline":
        steps, walked = (batch.lengths + batch.has_ended) @ batch.weights, walk(automaton, batch)
        nats = -np.where(batch.has_ended, walked.trace_log_probs, walked.prefix_log_probs)
        bits = np.minimum(nats / np.log(2), TUNING.most_bits * (batch.lengths + 1))
        return Baseline(
            float(np.sum(bits * batch.weights) / steps),
            float(steps / max(1, batch.weights @ batch.has_ended)),
        )

    def to_table(self) -> pa.Table:
        return pa.Table.from_pylist([self._asdict()])

    @staticmethod
    def from_table(table: pa.Table) -> "Baseline":
        return Baseline(table["bits"][0].as_py(), table["steps"][0].as_py())


@kernel
def _add_up(steps: Walk, running: Array, usual: Baseline, out: Array) -> None:
    padding = max(TUNING.least_padding, TUNING.padding_share * usual.steps)
    for trace in range(len(running)):
        first, stop = steps.offsets[trace], steps.offsets[trace + 1] - running[trace]
        worst, excess = 0.0, 0.0
        for at in range(first, stop):
            bits = min(-steps.log_probs[at] * (1 / math.log(2)), TUNING.most_bits)
            excess += bits - usual.bits
            if bits > worst:
                discount = TUNING.discount_bits * math.log2(max(1.0, (at - first + 1) / usual.steps))
                worst = max(worst, bits - min(discount, TUNING.most_step_discount))
        count = stop - first
        mean = excess / (count - 1 + padding) / max(1.0, count / (TUNING.long_trace * usual.steps))
        out[0, trace] = worst
        out[1, trace] = -np.inf if running[trace] else mean * (usual.steps + padding)


def add_up(steps: Walk, running: Array, usual: Baseline) -> Array:
    """A row for each of `STATISTICS`, and a column for each trace."""
    out = np.empty((len(STATISTICS), len(running)))
    _add_up(steps, running, usual, out)
    return out
