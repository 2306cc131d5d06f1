"""How items travel through Spark: pickled, compressed, and cut into packets of one size.

Spark sizes its Arrow batches and its cache blocks in rows, 10,000 at a time. Small packets bound those in
bytes on any version and with any settings, and no item is too large to pass.
"""

import io
import pickle
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.errors import InputError

PACKET_BYTES = 1 << 10
_BATCH_PACKETS = 1 << 12

# `slot` chooses the partition that an item goes to in a shuffle. ORDER makes its packets neighbours again.
DDL = "slot int, key int, item long, part int, payload binary"
ORDER = ("key", "item", "part")
_NAMES = ("slot", *ORDER, "payload")


def to_bytes(value: object) -> pa.Buffer:
    """Pickle and compress a value. Spark copies each byte many times, and LZ4 costs about one copy."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "lz4") as stream:
        stream.write(pickle.dumps(value, protocol=5))
    return sink.getvalue()


def from_bytes(data: bytes | pa.Buffer) -> Any:
    return pickle.load(io.BufferedReader(pa.CompressedInputStream(pa.BufferReader(data), "lz4")))


def pack(value: object, slot: int, key: int, item: int) -> Iterator[pa.RecordBatch]:
    """The packets of a value. No other value in the dataset may have the same `item` number."""
    data = to_bytes(value)
    for start in range(0, data.size, _BATCH_PACKETS * PACKET_BYTES):
        piece = data[start : start + _BATCH_PACKETS * PACKET_BYTES]
        offsets = np.append(np.arange(0, piece.size, PACKET_BYTES), piece.size).astype(np.int32)
        count = len(offsets) - 1
        columns = [
            np.full(count, slot, np.int32),
            np.full(count, key, np.int32),
            np.full(count, item, np.int64),
            np.arange(count, dtype=np.int32) + start // PACKET_BYTES,
            pa.Array.from_buffers(pa.binary(), count, [None, pa.py_buffer(offsets), piece]),
        ]
        yield pa.record_batch(columns, _NAMES)


def join(runs: Iterable[tuple[int, int, Any]]) -> Iterator[tuple[int, Any]]:
    """Each key and value, from (key, item, bytes) in order. A value that is an `InputError` is raised."""
    for (key, _), parts in groupby(runs, itemgetter(0, 1)):
        value = from_bytes(b"".join(part for _, _, part in parts))
        if isinstance(value, InputError):
            raise value
        yield key, value


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, int, pa.Buffer]]:
    """The packets of one item lie end to end in a batch, so they are taken as one slice."""
    for batch in filter(len, batches):
        keys, items, payloads = batch["key"].to_numpy(), batch["item"].to_numpy(), batch["payload"]
        _, offsets, data = payloads.buffers()
        width = np.int64 if pa.types.is_large_binary(payloads.type) else np.int32
        starts = np.frombuffer(offsets, width, payloads.offset + len(payloads) + 1)[payloads.offset :]
        edges = [0, *(np.flatnonzero(np.diff(items)) + 1), len(batch)]
        for first, end in zip(edges, edges[1:], strict=False):
            yield int(keys[first]), items[first], data[starts[first] : starts[end]]


def values(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (value for _, value in pairs(batches))


def pairs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
    """Each key and value."""
    return join(_runs(batches))


@cache
def slots(partitions: int) -> list[int]:
    """For each partition, a number that `repartition` sends there.

    Plain keys collide: two keys in two partitions would leave one core idle half of the time.
    """
    # Spark's hash of an int is Murmur3 with the seed 42.
    mixed = _rotate(np.arange(32 * partitions + 64, dtype=np.uint32) * np.uint32(0xCC9E2D51), 15)
    mixed = _rotate(mixed * np.uint32(0x1B873593) ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)
    mixed ^= np.uint32(4)
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x85EBCA6B)
    mixed = (mixed ^ mixed >> 13) * np.uint32(0xC2B2AE35)
    found = np.zeros(partitions, np.int64)
    found[(mixed ^ mixed >> 16).view(np.int32) % partitions] = np.arange(len(mixed))
    return found.tolist()


def _rotate(words: np.ndarray, bits: int) -> np.ndarray:
    return words << bits | words >> (32 - bits)
