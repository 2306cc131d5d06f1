"""Stretches of traces: whole ones, windows of long ones, and the suffixes that leave the graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import mixed
from pdfa_spark.model.automaton import START
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch, gather_runs, offsets_of
from pdfa_spark.traces.distinct import distinct, trace_hashes
from pdfa_spark.traces.sampling import chances_of


@dataclass(frozen=True, eq=False)
class Segments:
    batch: Batch
    origins: Array  # int32: the state in which each begins
    ended: Array  # bool: whether the trace ends with it
    identities: Array  # uint64: a hash of the content

    @staticmethod
    def whole(batch: Batch) -> "Segments":
        count = len(batch)
        return Segments(batch, np.full(count, START, np.int32), batch.has_ended, trace_hashes(batch))

    @staticmethod
    def concat(parts: Sequence["Segments"]) -> "Segments":
        return Segments(
            Batch.concat([part.batch for part in parts]),
            np.concatenate([part.origins for part in parts]),
            np.concatenate([part.ended for part in parts]),
            np.concatenate([part.identities for part in parts]),
        )

    @staticmethod
    def distinct(parts: Sequence["Segments"]) -> "Segments":
        """Merge the whole traces of `parts`, so that each distinct one comes once with its total weight."""
        return Segments.whole(
            Batch.concat(list(distinct([replace(part.batch, ended=part.ended) for part in parts])))
        )

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: Array) -> "Segments":
        return Segments(self.batch.take(rows), self.origins[rows], self.ended[rows], self.identities[rows])

    def chances(self, salt: int) -> Array:
        """Hash each segment and `salt` to a uniform number in (0, 1]."""
        return chances_of(self.identities, salt)

    def first(self, events: int) -> "Segments":
        """Take the first segments, with about `events` events in all."""
        return self.take(np.arange(np.searchsorted(self.batch.offsets[:-1] + np.arange(len(self)), events)))

    def weighted(self, weights: Array) -> "Segments":
        """Return a copy with these `weights`, without the segments whose weight is 0."""
        result = replace(self, batch=replace(self.batch, weights=weights))
        return result if weights.all() else result.take(np.flatnonzero(weights))

    def cut(self, rows: Array, starts: Array, stops: Array, origins: Array) -> "Segments":
        """Cut a piece from each segment in `rows`. `starts` and `stops` are indices into `batch.codes`."""
        batch = self.batch
        codes, offsets = gather_runs(batch.codes, starts, stops - starts)
        ended = self.ended[rows] & (stops == batch.offsets[rows + 1])
        return Segments(
            Batch(batch.names, codes, offsets, batch.weights[rows]), origins, ended, self.identities[rows]
        )

    def windows(self, head: int, length: int, alphabet: Alphabet) -> "Segments":
        """Cut each segment into its first `head` events, and then windows of `length` events.

        A window begins in the ground state of the event before it.
        """
        batch = self.batch
        pieces = 1 + (np.maximum(0, batch.lengths - head) + length - 1) // length
        if pieces.sum() == len(self):
            return self
        rows = np.repeat(np.arange(len(self)), pieces)
        number = np.arange(len(rows)) - offsets_of(pieces)[rows]  # of each piece within its segment
        is_window = number > 0
        starts = batch.offsets[rows] + np.where(is_window, head + (number - 1) * length, 0)
        return Segments(
            Batch(batch.names, batch.codes, np.append(starts, len(batch.codes)), batch.weights[rows]),
            np.where(is_window, alphabet.encode(batch.names)[batch.codes[starts - 1]], self.origins[rows]),
            self.ended[rows] & (number == pieces[rows] - 1),
            np.where(
                is_window, mixed(self.identities[rows] + number.astype(np.uint64), 0), self.identities[rows]
            ),
        )
