"""Priority sampling by content hash: a bounded sample that is the same however the data is split."""

from dataclasses import dataclass

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.learning.segments import Segments
from pdfa_spark.traces.batch import offsets_of

ROUNDING_SALT = 1 << 32  # no stage has this number


@dataclass(frozen=True, eq=False)
class Sample:
    """The segments of highest priority that fit the budget, highest first."""

    segments: Segments
    priorities: Array
    threshold: float  # the highest priority left out; 0 if nothing was
    budget: int  # events

    @staticmethod
    def draw(segments: Segments, budget: int, salt: int, threshold: float = 0.0) -> "Sample":
        return _best(segments, segments.batch.weights / segments.chances(salt), threshold, budget)

    @staticmethod
    def whole(segments: Segments) -> "Sample":
        """All the segments, in their own order."""
        return Sample(segments, np.ones(len(segments)), 0.0, len(segments.batch.codes) + len(segments))

    def merge(self, other: "Sample") -> "Sample":
        segments = Segments.concat([self.segments, other.segments])
        priorities = np.concatenate([self.priorities, other.priorities])
        return _best(segments, priorities, max(self.threshold, other.threshold), self.budget)

    @property
    def complete(self) -> bool:
        return self.threshold == 0

    def copies(self) -> Segments:
        """The sample with the weights that a plain random sample of this size would have."""
        if self.complete:
            return self.segments
        expected = self.segments.batch.weights / max(1.0, self.threshold)
        rounded = np.ceil(expected - self.segments.chances(ROUNDING_SALT))  # up or down, without bias
        return self.segments.weighted(np.maximum(1, rounded).astype(np.int64))


def _best(segments: Segments, priorities: Array, threshold: float, budget: int) -> Sample:
    """The segments that fit. If they fill less than half the budget, the next is cut short to fill it."""
    order = np.flatnonzero(priorities > threshold)
    order = order[np.argsort(-priorities[order])]
    filled = offsets_of(segments.batch.lengths[order] + 1)
    fitting = int(np.searchsorted(filled, budget, side="right")) - 1
    is_cut = fitting < len(order) and filled[fitting] < budget / 2
    kept, left_out = order[: fitting + is_cut], order[fitting + is_cut :]
    if len(left_out):
        threshold = float(priorities[left_out[0]])
    best = segments.take(kept)
    if is_cut:
        starts, stops = best.batch.offsets[:-1].copy(), np.minimum(best.batch.offsets[1:], budget - len(best))
        best = best.cut(np.arange(len(best)), starts, stops, best.origins)
        threshold = max(threshold, 0.5)  # below every priority
    return Sample(best, priorities[kept], threshold, budget)
