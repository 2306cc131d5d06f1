"""Priority sampling by content hash: a bounded sample that is the same however the data is split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.learning.segments import Segments
from pdfa_spark.traces.priorities import raised_threshold

ROUNDING_SALT = 1 << 32  # no stage has this number
BELOW_EVERY_PRIORITY = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    """The segments of highest priority that fit the budget."""

    unranked: Segments  # in an order that depends on how the data was split
    priorities: Array  # of those
    threshold: float  # the highest priority left out; 0 if nothing was
    budget: int  # events

    @staticmethod
    def draw(segments: Segments, budget: int, salt: int, threshold: float = 0.0) -> "Sample":
        return _best(segments, segments.batch.weights / segments.chances(salt), threshold, budget)

    @staticmethod
    def whole(segments: Segments, threshold: float = 0.0) -> "Sample":
        """All the segments, in their own order. With a threshold, they are a sample that was drawn before."""
        return Sample(segments, np.ones(len(segments)), threshold, len(segments.batch.codes) + len(segments))

    def merge(self, other: "Sample") -> "Sample":
        segments = Segments.concat([self.unranked, other.unranked])
        priorities = np.concatenate([self.priorities, other.priorities])
        return _best(segments, priorities, max(self.threshold, other.threshold), self.budget)

    @cached_property
    def segments(self) -> Segments:
        """Highest priority first. Only the sample that all others were merged into needs this sort."""
        if np.all(self.priorities[:-1] >= self.priorities[1:]):
            return self.unranked
        return self.unranked.take(np.argsort(-self.priorities))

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
    sizes = segments.batch.lengths + 1
    raised = raised_threshold(priorities, sizes, threshold, budget)
    kept = np.flatnonzero(priorities > raised)
    if raised == threshold or sizes[kept].sum() >= budget / 2:
        best = segments if len(kept) == len(segments) else segments.take(kept)
        return Sample(best, priorities[kept], raised, budget)
    kept = np.append(kept, np.argmax(priorities == raised))
    best = segments.take(kept)
    starts, stops = best.batch.offsets[:-1].copy(), np.minimum(best.batch.offsets[1:], budget - len(best))
    best = best.cut(np.arange(len(best)), starts, stops, best.origins)
    left_out = priorities[priorities < raised].max(initial=max(threshold, BELOW_EVERY_PRIORITY))
    return Sample(best, priorities[kept], float(left_out), budget)
