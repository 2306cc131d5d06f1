"""Slow spans in a log that has learned its own times. They have the limit that waits have in an audit."""

from dataclasses import dataclass

import numpy as np

from pdfa_spark.detectors.checks import Dirt
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.self_calibrated import largest_bits
from pdfa_spark.detectors.spans.judged import TOO_SLOW, Judged, OddSpans
from pdfa_spark.detectors.spans.own_times import OwnTimeDetector
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.detectors.waits.slow_steps import allowance, step_limit
from pdfa_spark.detectors.waits.tuning import TUNING as WAITS_TUNING
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS, quantiles_of


@dataclass(frozen=True)
class SlowSpans:
    name = OwnTimeDetector.name
    needs_history = False

    detector: OwnTimeDetector

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "SlowSpans | None":
        return cls(detector) if (detector := model.part(OwnTimeDetector)) else None

    def examine(self, traces: Traces) -> Evidence:
        slow = past_limits(self.detector.usual, traces.batch, self.detector.judged(traces))
        return Evidence(largest_bits(slow, len(traces.batch), -np.inf), slow)

    def blame(self, traces: Traces) -> Blame:
        return self.detector.blame_slowest(traces, self.examine(traces).odd)


def past_limits(usual: UsualSpans, batch: Batch, judged: Judged) -> OddSpans:
    """Find the spans that pass their limit. The evidence is the doublings by which each does."""
    trees, counts = judged.trees, usual.counts.own_times
    median, high = (
        np.log2(np.maximum(quantiles_of(counts, np.arange(len(counts)), share) * MICROSECONDS, usual.grain))
        for share in (0.5, WAITS_TUNING.high_quantile)
    )
    limits = np.append(np.where(usual.site_spans > 0, 2 ** step_limit(median, high), np.inf), np.inf)
    spans = np.flatnonzero((trees.own_times > limits[trees.sites]) & judged.is_sure)
    owners = trees.owners[spans]
    bits = np.log2(trees.own_times[spans] / limits[trees.sites[spans]]) - allowance(batch.lengths[owners])
    return OddSpans(spans, owners, bits, np.full(len(spans), TOO_SLOW)).take(bits > 0)
