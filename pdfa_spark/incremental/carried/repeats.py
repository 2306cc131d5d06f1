"""Leave out the events that an input delivers again.

The ledger refuses a large overlap from a sample. A small one is found exactly, since a state has the events
that it holds, and hashes of those that left.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import mask, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.engines.shuffle import count_tasks, shuffle
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.identity import event_hashes

HASHES = pa.schema({"hash": pa.uint64()})  # of each event's case, name and time
_MARKED = np.dtype([("hash", np.uint64), ("is_new", bool)])


class Repeats(NamedTuple):
    """The events of an input that were left out, since the state had taken them before."""

    events: int = 0
    hashes: Array = np.zeros(0, np.uint64)  # in order, each as often as the state knows it


def leave_out_repeats(
    new: Dataset[Batch], held: Dataset[pa.Table], left: Dataset[pa.Table], size: int
) -> tuple[Dataset[Batch], Repeats]:
    """Drop from `new` the events that are `held` or have `left`. Returns the rest, and what was dropped.

    `size` is about the number of all these events. It takes one shuffle, of hashes alone.
    """
    known = held.map(_hashes_of_held).union(left.map(lambda rows: np.asarray(rows["hash"])))
    marked = known.map(partial(_marked, False)).union(new.map(event_hashes).map(partial(_marked, True)))
    parts = count_tasks(size, new.engine.count_cores())
    found = shuffle(marked, parts, partial(_split, parts), np.concatenate).map(_known_and_new).gather()
    events = sum(each.events for each in found)
    if not events:
        return new, Repeats()
    repeats = Repeats(events, np.sort(np.concatenate([each.hashes for each in found])))
    return new.map(partial(_without, repeats.hashes)), repeats


def uncancelled(keys: Array, cancelled: Array) -> Array:
    """Whether each item remains once the first copies of its key are gone. `cancelled` says how many."""
    rows = np.flatnonzero(cancelled)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    copies_before = np.arange(len(rows)) - np.searchsorted(keys[rows], keys[rows])
    remains = np.ones(len(keys), bool)
    remains[rows] = copies_before >= cancelled[rows]
    return remains


def _without(repeats: Array, batch: Batch) -> Batch:
    """Each hash in `repeats` cancels one copy of its event, so a further copy is new."""
    hashes = event_hashes(batch)
    return batch.only_events(uncancelled(hashes, _copies(repeats, hashes)))


def _hashes_of_held(rows: pa.Table) -> Array:
    rows = rows.select(["case", "event", "time"]).drop_null()  # a note has no event
    names, codes = encode(rows["event"])
    times, each = np.array(rows["time"].cast(pa.int64())), np.arange(len(rows) + 1)
    return event_hashes(Batch(names, codes, each, np.diff(each), whole(rows["case"]), times))


def _marked(is_new: bool, hashes: Array) -> Array:
    marked = np.empty(len(hashes), _MARKED)
    marked["hash"], marked["is_new"] = hashes, is_new
    return marked


def _split(parts: int, marked: Array, width: int) -> Iterator[tuple[int, Array]]:
    keys = (marked["hash"] % np.uint64(parts)).astype(np.int64) // width
    order = np.argsort(keys)
    distinct, firsts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(marked[order], firsts[1:]), strict=False)


def _known_and_new(pieces: list[Array]) -> Repeats:
    """Find the hashes of one bucket that are marked both as known and as new."""
    marked = np.concatenate(pieces)
    known, new = marked["hash"][~marked["is_new"]], np.sort(marked["hash"][marked["is_new"]])
    known = known[mask(pc.is_in(known, pa.array(new)))]
    distinct, copies = np.unique(known, return_counts=True)
    return Repeats(int(np.minimum(copies, _copies(new, distinct)).sum()), known)


def _copies(ascending: Array, values: Array) -> Array:
    """Count how often each of `values` occurs in `ascending`."""
    return np.searchsorted(ascending, values, "right") - np.searchsorted(ascending, values)
