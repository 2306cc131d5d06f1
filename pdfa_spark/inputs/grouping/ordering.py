"""Sort rows: by a small key, by time within each case, and by first appearance."""

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.core.hashing import EMPTY, empty_table, find_slot
from pdfa_spark.inputs.columns.times import Times
from pdfa_spark.inputs.columns.values import encode


def places_by(keys: Array, count: int) -> tuple[Array, Array]:
    """Sort by counting, stably. Returns the new position of each row, and where each key's rows start."""
    places, offsets = np.empty(len(keys), np.int64), np.zeros(count + 2, np.int64)
    _count_sort(np.require(keys, np.int32, ["C", "W"]), offsets, places, True)
    return places, offsets[:-1]


def order_by(keys: Array, count: int) -> tuple[Array, Array]:
    """Like `places_by`, but return the row at each position."""
    order, offsets = np.empty(len(keys), np.int64), np.zeros(count + 2, np.int64)
    _count_sort(np.require(keys, np.int32, ["C", "W"]), offsets, order, False)
    return order, offsets[:-1]


def moved(values: Array, places: Array) -> Array:
    """Scatter `values` to `places`. It keeps to the processor's cache, where a gather by case would not."""
    out = np.empty_like(values)
    out[places] = values
    return out


def rows_at(places: Array) -> Array:
    return moved(np.arange(len(places)), places)


def in_order_of_time(places: Array, offsets: Array, times: Times) -> tuple[Array, Times]:
    """Sort each case's rows by time. Returns the new `places`, and the times in that order."""
    times = _moved_times(times, places)
    if times.ties is None and _are_sorted(offsets, times.ticks, _fractions(times)):
        return places, times
    order = np.arange(len(places))
    _sort_cases(order, offsets, times)
    return rows_at(order).take(places), times.take(order)


def distinct_names(names: pa.Array, hashes: Array) -> tuple[Array, Array]:
    """Number the distinct names. Returns where each first comes, and the number of every name.

    The names are told apart by their hashes, which is several times quicker, unless two of those collide.
    """
    table = empty_table(len(names))
    firsts, numbers = np.empty((2, len(names)), np.int64)
    firsts = firsts[: _number((hashes >> 1).view(np.int64), table, np.empty_like(table), firsts, numbers)]
    repeats = np.flatnonzero(firsts[numbers] != np.arange(len(names)))
    if not names.take(repeats).equals(names.take(firsts[numbers[repeats]])):
        numbers = encode(names).codes
        firsts = np.unique(numbers, return_index=True)[1]
    return firsts, numbers


@kernel
def _number(keys: Array, table: Array, numbers_by_slot: Array, firsts: Array, numbers: Array) -> int:
    found = 0
    for at in range(len(keys)):
        slot = find_slot(table, keys[at])
        if table[slot] == EMPTY:
            table[slot], numbers_by_slot[slot], firsts[found] = keys[at], found, at
            found += 1
        numbers[at] = numbers_by_slot[slot]
    return found


def _moved_times(times: Times, places: Array) -> Times:
    fractions = None if times.fractions is None else moved(times.fractions, places)
    return Times(moved(times.ticks, places), fractions, times.ties and _moved_times(times.ties, places))


def _fractions(times: Times) -> Array:
    return np.zeros(0) if times.fractions is None else times.fractions


def _sort_cases(order: Array, offsets: Array, times: Times) -> None:
    """Sort each case's rows in place. The sort is stable, so what breaks ties goes first."""
    if times.ties:
        _sort_cases(order, offsets, times.ties)
    _sort_runs(order, offsets, times.ticks, _fractions(times), np.empty_like(order))


@kernel
def _count_sort(keys: Array, offsets: Array, out: Array, gives_places: bool) -> None:
    for key in keys:
        offsets[key + 2] += 1
    for key in range(2, len(offsets)):
        offsets[key] += offsets[key - 1]
    for row in range(len(keys)):
        place = offsets[keys[row] + 1]
        offsets[keys[row] + 1] = place + 1
        if gives_places:
            out[row] = place
        else:
            out[place] = row


@helper
def _is_earlier(row: int, other: int, ticks: Array, fractions: Array) -> bool:
    if ticks[row] != ticks[other] or len(fractions) == 0:
        return ticks[row] < ticks[other]
    return fractions[row] < fractions[other]


@kernel
def _are_sorted(offsets: Array, ticks: Array, fractions: Array) -> bool:
    for case in range(len(offsets) - 1):
        for row in range(offsets[case] + 1, offsets[case + 1]):
            if _is_earlier(row, row - 1, ticks, fractions):
                return False
    return True


@kernel
def _sort_runs(order: Array, offsets: Array, ticks: Array, fractions: Array, spare: Array) -> None:
    for case in range(len(offsets) - 1):
        merge_sort(order, offsets[case], offsets[case + 1], ticks, fractions, spare)


@helper
def merge_sort(order: Array, start: int, end: int, ticks: Array, fractions: Array, spare: Array) -> None:
    """Sort the rows `order[start:end]` by `ticks` and then `fractions`, stably, unless they are in order."""
    unsorted = start + 1
    while unsorted < end and not _is_earlier(order[unsorted], order[unsorted - 1], ticks, fractions):
        unsorted += 1
    width = 1
    while unsorted < end and width < end - start:
        for middle in range(start + width, end, 2 * width):
            for at in range(width):
                spare[at] = order[middle - width + at]
            left, right, stop = 0, middle, min(middle + width, end)
            while left < width:
                target = right - width + left
                if right < stop and _is_earlier(order[right], spare[left], ticks, fractions):
                    order[target] = order[right]
                    right += 1
                else:
                    order[target] = spare[left]
                    left += 1
        width *= 2
