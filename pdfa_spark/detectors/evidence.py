"""How the surprises of a trace's steps add up: three statistics, in bits.

- step: the largest surprise.
- stretch: the largest running sum of surprise above an allowance, in which earlier steps fade.
- mean: the mean surprise above the usual, times the usual length.

A trace's one least likely step tops out at the first that was never seen, so seven wrong steps would score
like one. The first two statistics never fall as a trace grows. The mean waits for its end.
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

STATISTICS = ("step", "stretch", "mean")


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
    allowance = TUNING.allowance_factor * usual.bits + TUNING.allowance_margin
    padding = max(TUNING.least_padding, TUNING.padding_share * usual.steps)
    for trace in range(len(running)):
        first, stop = steps.offsets[trace], steps.offsets[trace + 1] - running[trace]
        worst_step, worst_stretch, stretch, excess = 0.0, 0.0, 0.0, 0.0
        for at in range(first, stop):
            bits = min(-steps.log_probs[at] * (1 / math.log(2)), TUNING.most_bits)
            excess += bits - usual.bits
            stretch = max(0.0, TUNING.fading * stretch + bits - allowance)
            discount, position = 0.0, at - first + 1
            if position > usual.steps and (bits > worst_step or stretch > worst_stretch):
                discount = TUNING.discount_bits * math.log2(position / usual.steps)
            worst_step = max(worst_step, bits - min(discount, TUNING.most_step_discount))
            worst_stretch = max(worst_stretch, stretch - discount)
        count = stop - first
        mean = excess / (count - 1 + padding) / max(1.0, count / (TUNING.long_trace * usual.steps))
        out[0, trace], out[1, trace] = worst_step, worst_stretch
        out[2, trace] = -np.inf if running[trace] else mean * (usual.steps + padding)


def add_up(steps: Walk, running: Array, usual: Baseline) -> Array:
    """A row for each of `STATISTICS`, and a column for each trace."""
    out = np.empty((len(STATISTICS), len(running)))
    _add_up(steps, running, usual, out)
    return out
