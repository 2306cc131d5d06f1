"""Equal traces, kept once with a count."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.hashing import hash_texts, mix, mixed
from pdfa_spark.traces.batch import Batch


@kernel
def _hash_traces(name_hashes: Array, codes: Array, offsets: Array, hashes: Array) -> None:
    for trace in range(len(hashes)):
        value = np.uint64(0)
        for at in range(np.uint64(offsets[trace]), np.uint64(offsets[trace + 1])):
            stirred = (value ^ (value >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            value = stirred + name_hashes[np.uint32(codes[at])]
        hashes[trace] = mix(value)


def trace_hashes(batch: Batch) -> Array:
    """The identity of each trace: a 64-bit hash of its events, and of whether it was seen to end."""
    hashes = np.empty(len(batch), np.uint64)
    _hash_traces(hash_texts(batch.names), batch.codes, batch.offsets, hashes)
    return hashes if batch.ended is None else np.where(batch.ended, hashes, mixed(hashes, 0))


def content_digest(hashes: Array, weights: Array) -> int:
    """A hash of all the traces with these hashes, in any order. Those of parts add up, modulo 2^64."""
    return int(np.sum(mixed(hashes, 1) * weights.astype(np.uint64)))


def distinct_parts(batch: Batch, width: int = 1, parts: int = 1) -> Iterator[tuple[int, Batch]]:
    """The distinct traces, without cases, by their part // `width`. A trace has one part in every batch."""
    hashes = trace_hashes(batch)
    order = np.argsort(hashes)
    hashes = hashes[order]
    firsts = np.flatnonzero(np.concatenate(([len(batch) > 0], hashes[1:] != hashes[:-1])))
    weights = np.add.reduceat(batch.weights[order], firsts)
    keys = (((hashes[firsts] >> 32) * parts) >> 32).astype(np.int64) // width
    bounds = np.flatnonzero(np.diff(keys, prepend=-1, append=parts))  # where the key changes
    anonymous = Batch(batch.names, batch.codes, batch.offsets, batch.weights, ended=batch.ended)
    for start, end in pairwise(bounds):
        piece = replace(anonymous.take(order[firsts[start:end]]), weights=weights[start:end])
        yield int(keys[start]), piece.trimmed()


def distinct(batches: list[Batch]) -> Iterator[Batch]:
    """The distinct traces of several batches, in batches of the usual size."""
    for _, whole in distinct_parts(Batch.concat(batches)):
        yield from whole.pieces()
