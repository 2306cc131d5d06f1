"""Content hashes, and the open-addressing table that holds every sparse (state, symbol) map."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, helper, int64, kernel

EMPTY = -1
CACHED_ENTRIES = 16_000


@helper
def mix(value: np.uint64) -> np.uint64:
    """The SplitMix64 step: a well-spread hash of 64 bits, and a random generator over a counter."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def mixed(values: Array, salt: int) -> Array:
    """Apply `mix` to each of `values`. Each `salt` gives other hashes."""
    return np.asarray(mix(values.astype(np.uint64) ^ mix(np.array([salt], np.uint64))))  # type: ignore[arg-type]


@kernel
def _hash_texts(data: Array, offsets: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)  # FNV-1a
        for at in range(offsets[row], offsets[row + 1]):
            value = (value ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        hashes[row] = mix(value)


def hash_texts(texts: pa.Array) -> Array:
    """Hash each text to 64 bits, the same on every machine."""
    texts = texts.cast(pa.large_string())
    hashes = np.empty(len(texts), np.uint64)
    if len(texts):
        _, offsets, data = texts.buffers()
        data, offsets = memoryview(data or b"").toreadonly(), memoryview(offsets).toreadonly()
        _hash_texts(np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64)[texts.offset :], hashes)
    return hashes


@helper
def arc_key(state: int, symbol: int) -> int:
    """Pack a (state, symbol) pair into one integer, which sorts by state and then by symbol."""
    return (int64(state) << 32) | int64(symbol)


def arc_keys(states: Array, symbols: Array) -> Array:
    return (states.astype(np.int64) << 32) | symbols


def split_keys(keys: Array) -> tuple[Array, Array]:
    """Unpack arc keys into their states and their symbols."""
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def numbered(keys: Array) -> tuple[Array, Array]:
    """Like `np.unique` with `return_inverse`, but quicker, since it hashes the keys and sorts fewer."""
    encoded = pc.dictionary_encode(pa.array(keys))
    found = np.asarray(encoded.dictionary)
    order = np.argsort(found)
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return found[order], places.take(np.asarray(encoded.indices))


def empty_table(entries: int) -> Array:
    """Make the keys of a hash table that `entries` entries leave at least half empty."""
    return np.full(1 << max(4, (2 * entries).bit_length()), EMPTY, np.int64)


def sparse_table(entries: int) -> Array:
    """Like `empty_table`, but far emptier if it still fits the processor's cache. Keys seldom collide."""
    return empty_table(max(entries, min(16 * entries, CACHED_ENTRIES)))


@helper
def spread(key: int) -> int:
    """A quick hash of 31 bits."""
    return int64((np.uint64(key ^ (key >> 19)) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33))


@helper
def first_slot(table: Array, key: int) -> int:
    """Compute the slot at which the search for `key` begins."""
    return spread(key) & (len(table) - 1)


@helper
def find_slot(table: Array, key: int) -> int:
    """Find the slot that holds `key`, or else the empty one where it belongs."""
    mask, slot = len(table) - 1, first_slot(table, key)
    while table[slot] != key and table[slot] != EMPTY:
        slot = (slot + 1) & mask
    return slot


@kernel
def _insert(table: Array, keys: Array, slots: Array) -> None:
    for at in range(len(keys)):
        slots[at] = find_slot(table, keys[at])
        table[slots[at]] = keys[at]


def insert(table: Array, keys: Array) -> Array:
    """Put keys that are not negative into a table with room for them; returns their slots."""
    slots = np.empty(len(keys), np.int64)
    _insert(table, keys, slots)
    return slots
