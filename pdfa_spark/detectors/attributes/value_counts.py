"""How often each event came with each value of one attribute column.

A case counts once for each pair of an event and a value that it has, however often it repeats the pair. An
event with too many values to keep, as in a column of ids, has them pooled in one row whose value is null.
Whether an event is pooled depends only on all that was counted, so tables merge alike in any order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.hashing import numbered
from pdfa_spark.detectors.attributes.tuning import TUNING
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch

FIXED_POINT = 1 << 16  # counts are whole multiples of its inverse, so they sum exactly in any order


class Seen(NamedTuple):
    """What a table knows of each event of a batch and its value. The arrays are laid out like its `codes`.

    Where the event is pooled, or the value is not known, `count` is `event_total` and `typical_share` is 1.
    """

    count: Array  # type: ignore[assignment]  # of this event with this value
    event_total: Array  # of this event with any value; 0 for an event that was never counted
    value_total: Array  # of this value with any event that is not pooled
    total: float
    typical_share: Array  # the mean share of the event's values, weighted by their counts
    as_rare: Array  # the sum of the counts of the event's values that are at most `count` + 1
    is_judged: Array  # False where the event is new or pooled, or the value is not known


class _Pairs(NamedTuple):
    """The distinct pairs of an event and a value in a batch, by their codes there."""

    events: Array
    values: Array
    of_events: Array  # the pair of each event

    @staticmethod
    def of(batch: Batch, values: Values) -> "_Pairs":
        width = max(1, len(values.names))
        keys, of_events = numbered(batch.codes.astype(np.int64) * width + values.codes)
        return _Pairs(keys // width, keys % width, of_events)


@kernel
def _count_once(pairs: Array, offsets: Array, weights: Array, last_cases: Array, counts: Array) -> None:
    for case in range(len(weights)):
        for at in range(offsets[case], offsets[case + 1]):
            if last_cases[pairs[at]] != case:
                last_cases[pairs[at]] = case
                counts[pairs[at]] += weights[case]


def in_fixed_point(counts: Array) -> Array:
    return np.round(counts * FIXED_POINT) / FIXED_POINT


@dataclass(frozen=True, eq=False)
class ValueCounts:
    table: pa.Table  # `event`, `value` and `count`; each pair once, sorted

    @staticmethod
    def of(batch: Batch, column: str, weights: Array | None = None) -> "ValueCounts":
        """The counts of a batch. `weights`, a number or a truth for each case, multiply its own."""
        values = batch.attributes[column]
        pairs = _Pairs.of(batch, values)
        of_cases = in_fixed_point(batch.weights * (1.0 if weights is None else weights.astype(np.float64)))
        counts = np.zeros(len(pairs.events))
        _count_once(pairs.of_events, batch.offsets, of_cases, np.full(len(counts), -1), counts)
        rows = np.flatnonzero((counts > 0) & mask(values.names.is_valid())[pairs.values])
        events = Values(batch.names, pairs.events[rows])
        return ValueCounts._pooled(events, Values(values.names, pairs.values[rows]), counts[rows])

    @staticmethod
    def _pooled(events: Values, values: Values, counts: Array) -> "ValueCounts":
        """Build the counts from distinct pairs. An event with too many is pooled, and stays so."""
        sizes = np.bincount(events.codes, minlength=len(events.names))
        rows_for_each = TUNING.most_rows // max(1, int(np.count_nonzero(sizes)))
        is_pooled = sizes > max(1, min(TUNING.most_values, rows_for_each))
        is_pooled[events.codes[mask(values.names.is_null())[values.codes]]] = True
        kept, pooled = np.flatnonzero(~is_pooled[events.codes]), np.flatnonzero(is_pooled)
        columns = {
            "event": events.names.take(np.append(events.codes[kept], pooled)),
            "value": pa.concat_arrays([values.take(kept).texts(), pa.nulls(len(pooled), TEXT)]),
            "count": np.append(counts[kept], np.bincount(events.codes, counts, len(sizes))[pooled]),
        }
        return ValueCounts(pa.table(columns).sort_by([("event", "ascending"), ("value", "ascending")]))

    def merge(self, other: "ValueCounts") -> "ValueCounts":
        rows = pa.concat_tables([self.table, other.table])
        sums = rows.group_by(["event", "value"], use_threads=False).aggregate([("count", "sum")])
        events, values = (Values.of(whole(sums[name])) for name in ("event", "value"))
        return ValueCounts._pooled(events, values, sums["count_sum"].to_numpy())

    def decayed(self, factor: float) -> "ValueCounts":
        return self._with_counts(in_fixed_point(self.counts * factor))

    def without(self, batch: Batch, column: str, weights: Array | None = None) -> "ValueCounts":
        """Subtract the counts of `batch`, whose cases were counted with `weights`."""
        own = ValueCounts.of(batch, column, weights)
        return self.merge(ValueCounts(own.table.set_column(2, "count", [-own.counts]))).decayed(1.0)

    def _with_counts(self, counts: Array) -> "ValueCounts":
        return ValueCounts(self.table.set_column(2, "count", [counts]).filter(counts >= TUNING.least_count))

    @cached_property
    def events(self) -> Values:
        """The event of each row. Their codes rise from row to row."""
        return Values.of(whole(self.table["event"]))

    @cached_property
    def values(self) -> Values:
        return Values.of(whole(self.table["value"]))

    @cached_property
    def counts(self) -> Array:
        return self.table["count"].to_numpy()

    def by_event(self, of_rows: Array) -> Array:
        """Sum `of_rows` for each of `events.names`. A last 0 is for unknown events."""
        return np.bincount(self.events.codes, of_rows, len(self.events.names) + 1).astype(np.float64)

    @cached_property
    def is_pooled(self) -> Array:
        """Whether each of `events.names` is pooled. A last entry is for unknown events."""
        return self.by_event(mask(self.table["value"].is_null())) > 0

    def look_up(self, batch: Batch, column: str, own_count: float = 0) -> Seen:
        """`as_rare` takes `own_count` off each value's count, for cases that are among the counted ones."""
        own = batch.attributes[column]
        pairs = _Pairs.of(batch, own)
        events = places_in(self.events.names, batch.names)[pairs.events]
        values = places_in(self.values.names, own.names)[pairs.values]
        totals = self.by_event(self.counts)[events]
        is_judged = (totals > 0) & ~self.is_pooled[events] & mask(own.names.is_valid())[pairs.values]
        counts = np.where(is_judged, self._counts_of(events, values), totals)
        squares = self.by_event(self.counts**2)[events]
        typical = np.divide(squares, totals**2, out=np.ones(len(totals)), where=is_judged)
        value_totals = np.bincount(self.values.codes, self.counts, len(self.values.names) + 1)[values]
        as_rare, each = self.sums_up_to(events, np.maximum(counts - own_count, 0) + 1), pairs.of_events
        total = float(self.counts.sum())
        return Seen(
            counts[each],
            totals[each],
            value_totals[each],
            total,
            typical[each],
            as_rare[each],
            is_judged[each],
        )

    def _counts_of(self, events: Array, values: Array) -> Array:
        """The count of each pair, which is given by its places among the names."""
        keys, counts = self._by_pair
        wanted = events << 32 | values
        rows = np.searchsorted(keys, wanted)
        return np.where(keys[rows] == wanted, counts[rows], 0.0)

    @cached_property
    def _by_pair(self) -> tuple[Array, Array]:
        """The keys of the pairs in order, and their counts. A last key is above any that is sought."""
        keys = self.events.codes.astype(np.int64) << 32 | self.values.codes
        order = np.argsort(keys)
        return np.append(keys[order], np.iinfo(np.int64).max), np.append(self.counts[order], 0.0)

    def sums_up_to(self, events: Array, limits: Array) -> Array:
        """For each of these places in `events.names`, the sum of the event's counts up to its limit."""
        levels, keys, sums = self._by_count
        first_above = events << 32 | np.searchsorted(levels, limits, side="right")
        return np.asarray(
            sums[np.searchsorted(keys, first_above)] - sums[np.searchsorted(keys, events << 32)]
        )

    @cached_property
    def _by_count(self) -> tuple[Array, Array, Array]:
        """The distinct counts; the rows as sorted keys of event and count; and the running sum over those."""
        levels, ranks = np.unique(self.counts, return_inverse=True)
        keys = np.sort(self.events.codes.astype(np.int64) << 32 | ranks)
        return levels, keys, np.append(0.0, np.cumsum(levels[keys & 0xFFFFFFFF]))


def places_in(known: pa.Array, names: pa.Array) -> Array:
    """The place of each name among the known ones, or the place after the last."""
    return np.asarray(pc.index_in(names, value_set=known, skip_nulls=True).fill_null(len(known)), np.int64)
