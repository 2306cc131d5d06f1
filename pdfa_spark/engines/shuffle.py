"""Regrouping a dataset into parts: how many to make, and how to reach them at a cost linear in its size."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import ceil, sqrt
from typing import Any

from pdfa_spark.engines.dataset import Dataset, T

PART_EVENTS = 4 << 20  # about as many as a task holds in memory
LEAST_TASK_EVENTS = 1 << 18  # fewer take less time than the start of a task
MOST_PIECES = 512  # to cut an item into more would cost more than to shuffle it twice
_JOINED_BYTES = 64 << 20  # of an item between the two levels, which is about four items of the input

# Cuts an item into (key, piece) pairs, none of them empty. The key of a row is its part // `width`.
Split = Callable[[T, int], Iterable[tuple[int, T]]]


def count_tasks(events: int, cores: int, most_events: int = PART_EVENTS) -> int:
    """The number of tasks that gives every core equal work, and none more than `most_events`."""
    rounds = ceil(events / (cores * most_events))
    return max(1, min(cores * rounds, events // LEAST_TASK_EVENTS))


def first_width(parts: int, cores: int) -> int:
    """How many neighbouring parts travel together in the first level. 1 if there is no second level."""
    if parts <= MOST_PIECES:
        return 1
    balanced = ceil(sqrt(parts) / 2)  # both levels then make as many pieces
    return parts // max(balanced, min(cores, MOST_PIECES // 2))


def shuffle(items: Dataset[T], parts: int, split: Split[T], join: Callable[[list[T]], T]) -> Dataset[list[T]]:
    """Regroup `items` into parts. Gives the pieces of each part, in the order of their items.

    Cut for every one of many parts, an item would fall into crumbs. So it is then cut for runs of parts, and
    the pieces of a run are joined into large items and cut again.
    """
    width = first_width(parts, items.engine.count_cores())
    if width > 1:
        by_run = items.flat_map(lambda item: split(item, width)).sort_by_key(ceil(parts / width))
        items = by_run.transform(partial(_joined, join))
    return items.flat_map(lambda item: split(item, 1)).exchange(parts)


def _joined(join: Callable[[list[T]], T], pairs: Iterator[tuple[int, Any]]) -> Iterator[T]:
    held: list[T] = []
    size = 0
    for _, piece in pairs:
        held.append(piece)
        size += piece.nbytes
        if size >= _JOINED_BYTES:
            yield join(held)
            held, size = [], 0
    if held:
        yield join(held)
