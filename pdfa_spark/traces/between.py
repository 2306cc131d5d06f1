"""Where each case has one event and then another, for the time between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.batch import Batch

NONE = -1


class Between(NamedTuple):
    """One entry for each case. Places index the batch's `codes` and `times`, or are NONE."""

    starts: Array  # of its first A
    stops: Array  # of the first B after that
    is_reversed: Array  # whether it has a B before its first A

    @staticmethod
    def of(batch: Batch, first: str, second: str) -> "Between":
        """Find the events `first` (A) and `second` (B). If they are the same, B is the second of them."""
        begins, ends = batch.offsets[:-1], batch.offsets[1:]
        places_of_second = np.flatnonzero(is_one_of(batch, [second]))
        starts = _first(np.flatnonzero(is_one_of(batch, [first])), begins, ends)
        stops = _first(places_of_second, np.where(starts == NONE, ends, starts + 1), ends)
        return Between(starts, stops, _first(places_of_second, begins, starts) != NONE)

    @property
    def has_both(self) -> Array:
        """Whether each case has a B after an A."""
        return np.asarray(self.stops != NONE)


def is_one_of(batch: Batch, events: Sequence[str]) -> Array:
    """Whether each event of the batch is among `events`."""
    return np.asarray(np.asarray(pc.is_in(batch.names, pa.array(events, batch.names.type)))[batch.codes])


def _first(places: Array, begins: Array, ends: Array) -> Array:
    """The first of `places` from each of `begins` up to its entry in `ends`."""
    found = np.append(places, np.iinfo(np.int64).max)[np.searchsorted(places, begins)]
    return np.where(found < ends, found, NONE)
