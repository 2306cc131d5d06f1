"""A bounded sample of weighted traces, or of parts of traces, for the driver."""

from functools import cached_property

import numpy as np

from pdfa_spark.learning.segments import Segments
from pdfa_spark.traces.sampling import PrioritySample

_ROUNDING_SALT = 1 << 32  # no stage has this number
_BELOW_EVERY_PRIORITY = 0.5


class Sample(PrioritySample[Segments]):
    """Segments drawn by their weight. The budget counts their events and their ends."""

    @staticmethod
    def draw(segments: Segments, budget: int, salt: int, threshold: float = 0.0) -> "Sample":
        priorities = segments.batch.weights / segments.chances(salt)
        return Sample(segments, priorities, segments.batch.lengths + 1, budget, threshold).fitted()

    @staticmethod
    def whole(segments: Segments, threshold: float = 0.0) -> "Sample":
        """A sample of all `segments`, in their order. With a `threshold`, they were drawn before."""
        sizes = segments.batch.lengths + 1
        return Sample(segments, np.ones(len(segments)), sizes, int(sizes.sum()), threshold)

    def fitted(self) -> "Sample":
        """The segments that fit. If they fill less than half the budget, the next is cut short to fill it."""
        fitting = super().fitted()
        if fitting.threshold == self.threshold or fitting.sizes.sum() >= self.budget / 2:
            return fitting
        priorities, raised = self.priorities, fitting.threshold
        rows = np.append(np.flatnonzero(priorities > raised), np.argmax(priorities == raised))
        best = self.items.take(rows)
        starts, stops = (
            best.batch.offsets[:-1].copy(),
            np.minimum(best.batch.offsets[1:], self.budget - len(best)),
        )
        best = best.cut(np.arange(len(best)), starts, stops, best.origins)
        left_out = priorities[priorities < raised].max(initial=max(self.threshold, _BELOW_EVERY_PRIORITY))
        return Sample(best, priorities[rows], best.batch.lengths + 1, self.budget, float(left_out))

    @cached_property
    def segments(self) -> Segments:
        """Highest priority first. Only the sample that all others were merged into needs this sort."""
        if np.all(self.priorities[:-1] >= self.priorities[1:]):
            return self.items
        return self.items.take(np.argsort(-self.priorities))

    def copies(self) -> Segments:
        """The sample with the weights that a plain random sample of this size would have."""
        if self.complete:
            return self.segments
        expected = self.segments.batch.weights / self.stands_for
        rounded = np.ceil(expected - self.segments.chances(_ROUNDING_SALT))  # up or down, without bias
        return self.segments.weighted(np.maximum(1, rounded).astype(np.int64))
