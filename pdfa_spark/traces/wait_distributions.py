"""Distributions of waits on the scale of `wait_bins`, and their tails."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.wait_bins import positions_of

_LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True, eq=False)
class Distributions:
    """Distributions of waits, one to a row. Methods take a row and a wait for each entry of their result."""

    probabilities: Array  # of each bin

    @cached_property
    def log_from_edge(self) -> Array:
        """For each row and bin edge, ln P(the wait lies in that bin or a later one)."""
        sums = np.cumsum(self.probabilities[:, ::-1], axis=1)[:, ::-1]
        return _logarithm(np.pad(sums, ((0, 0), (0, 1))))

    @cached_property
    def log_before_edge(self) -> Array:
        """For each row and bin edge, ln P(the wait lies in an earlier bin)."""
        return _logarithm(np.pad(np.cumsum(self.probabilities, axis=1), ((0, 0), (1, 0))))

    def at_least(self, rows: Array, seconds: Array) -> Array:
        """The upper tail: the chance of a wait of `seconds` or more."""
        return _interpolated(self.log_from_edge, rows, positions_of(seconds))

    def at_most(self, rows: Array, seconds: Array) -> Array:
        """The lower tail: the chance of a wait of `seconds` or less."""
        return _interpolated(self.log_before_edge, rows, np.maximum(positions_of(seconds), 1))

    def survival(self, rows: Array, seconds: Array) -> Array:
        """The chance of a longer wait. It differs from `at_least` only for a tie."""
        return _interpolated(self.log_from_edge, rows, np.maximum(positions_of(seconds), 1))


def _logarithm(probabilities: Array) -> Array:
    return np.asarray(np.log(np.clip(probabilities, _LEAST_PROBABILITY, 1.0)), np.float32)


def _interpolated(logarithms: Array, rows: Array, positions: Array) -> Array:
    bins = positions.astype(np.int64)
    low, high = logarithms[rows, bins], logarithms[rows, bins + 1]
    return np.asarray(np.exp(low + (positions - bins) * (high - low)))
