"""Familiar counts: those that some training trace had, with the same number of copies of every event."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts, mixed
from pdfa_spark.traces.batch import Batch

KEY_BITS = 52  # so that the report's script can add two keys exactly
NEW = -1  # the key that stands for all counts that are not familiar


def event_keys(names: pa.Array) -> Array:
    return mixed(hash_texts(names), 0) >> np.uint64(64 - KEY_BITS)


def count_keys(batch: Batch) -> Array:
    """A hash of each trace's counts: the sum of its events' keys, which ignores their order."""
    sums = np.zeros(len(batch.codes) + 1, np.uint64)
    np.cumsum(event_keys(batch.names)[batch.codes], out=sums[1:])
    return (np.diff(sums[batch.offsets]) % np.uint64(1 << KEY_BITS)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class FamiliarCounts:
    """How rare counts are: -log2 of the share of the training traces whose counts are as rare or rarer.

    The automaton over sorted events shares its states among traces. So it can be far more surprised by
    counts that it saw a few times than their share warrants, and hardly at all by some that it never saw.
    """

    keys: Array  # ascending; the first is `NEW`
    bits: Array
    lengths: Array  # of the traces with each key; 0 for `NEW`
    length_bits: Array  # -log2 of the share of the traces that are as short or shorter

    @staticmethod
    def of(sorted_traces: Batch, stands_for: float) -> "FamiliarCounts":
        """From a sample of distinct sorted traces, in which each `stands_for` at least so many."""
        keys, lengths = np.append(NEW, count_keys(sorted_traces)), np.append(0, sorted_traces.lengths)
        # New counts are as rare as those seen once, and weigh as one more of them (Good and Turing).
        weights = np.maximum(np.append(1, sorted_traces.weights), stands_for)
        columns = keys, _bits_up_to(weights, weights), lengths, _bits_up_to(lengths, weights)
        return FamiliarCounts(*(column[np.argsort(keys)] for column in columns))

    def look_up(self, batch: Batch) -> tuple[Array, Array]:
        """The bits of each trace's counts, and whether they are new."""
        keys = count_keys(batch)
        rows = np.searchsorted(self.keys, keys, side="right") - 1
        is_new = self.keys[rows] != keys
        return self.bits[np.where(is_new, 0, rows)], is_new

    def shortness(self, lengths: Array) -> Array:
        """For each of these lengths, the bits of a trace that is as short or shorter."""
        order = np.argsort(self.lengths)
        return self.length_bits[order[np.searchsorted(self.lengths[order], lengths, side="right") - 1]]

    def to_table(self) -> pa.Table:
        return pa.table(vars(self))

    @staticmethod
    def from_table(table: pa.Table | None) -> "FamiliarCounts":
        """A model without the table was calibrated with all counts new, and no length rare."""
        if table is None:
            return FamiliarCounts.of(Batch.from_lists([]), 0)
        return FamiliarCounts(**{name: table[name].to_numpy() for name in table.column_names})


def _bits_up_to(values: Array, weights: Array) -> Array:
    """For each value, -log2 of the share of the weight that is on it and on lower ones."""
    levels = np.unique(values, return_inverse=True)[1]
    return np.log2(weights.sum() / np.cumsum(np.bincount(levels, weights))[levels])
