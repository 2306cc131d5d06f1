"""From events to traces: chunks are split by case into parts, and each part is grouped and sorted.

A case's hash puts it in a bucket, and traces come bucket by bucket. The buckets depend on the input alone, so
that order is the same on any engine. A part is a run of buckets, as long as suits the engine's cores.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.engines.shuffle import LEAST_TASK_EVENTS, count_tasks, shuffle
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.times import TimeParser, Times
from pdfa_spark.inputs.columns.values import NO_EVENT, Coded
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.events import Events
from pdfa_spark.inputs.grouping.ordering import (
    distinct_names,
    in_order_of_time,
    moved,
    order_by,
    places_by,
    rows_at,
)
from pdfa_spark.inputs.grouping.repeated_hour import with_repeated_hours
from pdfa_spark.inputs.grouping.trees import as_trees
from pdfa_spark.inputs.row_choice import RowChoice, unmarked
from pdfa_spark.traces.attributes import attributes_at
from pdfa_spark.traces.batch import Batch, InputRows
from pdfa_spark.traces.codes import recoded

BUCKET_EVENTS = 1 << 16
_FEWEST_BUCKETS = 32  # a smaller input is one bucket, so that its cases come in order of first appearance
_ENOUGH_TO_JUDGE = LEAST_TASK_EVENTS // 2  # in a smaller share of the input, any events might look like ids


def count_buckets(events: int) -> int:
    buckets = events // BUCKET_EVENTS
    return buckets if buckets >= _FEWEST_BUCKETS else 1


@dataclass(frozen=True)
class CaseGrouper:
    """Groups events by case, sorts them by time, checks them and cuts them into traces."""

    buckets: int
    cutting: Cutting
    skip_bad_rows: bool
    when_empty: str
    event_to_check: str | None  # the event column, if it is to be refused for holding ids
    parser: TimeParser | None = None  # given if the batches are to have times
    case_to_check: str | None = None  # the case column, if it is to be refused for holding ids of events
    choice: RowChoice = RowChoice()  # by the marks that the events carry
    has_row_order: bool = True  # whether the rows of the input have an order of their own

    def count_parts(self, cores: int) -> int:
        return min(self.buckets, count_tasks(self.buckets * BUCKET_EVENTS, cores))

    def traces(self, events: Dataset[Events]) -> Dataset[Batch]:
        """Group `events` into traces. Events with equal times keep their order in the dataset."""
        parts = self.count_parts(events.engine.count_cores())
        return shuffle(events, parts, partial(self.split, parts=parts), Events.concat).flat_map(self._group)

    def split(self, chunk: Events, width: int, parts: int) -> Iterator[tuple[int, Events]]:
        """Split `chunk` by the part of each case, `width` parts to a piece. Piece 0 gets the row counts."""
        limits.check_alphabet(chunk.kinds.names)
        if parts == 1:
            yield 0, chunk
            return
        cases, (names, kinds) = chunk.cases, chunk.kinds
        key_of_case = (self._buckets_of(hash_texts(cases.names)) * parts // self.buckets // width).astype(
            np.int32
        )
        keys = ceil(parts / width)
        case_order, case_offsets = order_by(key_of_case, keys)
        number_in_piece = np.empty(len(case_order), np.int32)
        number_in_piece[case_order] = np.arange(len(case_order)) - case_offsets[key_of_case[case_order]]
        row_order, row_offsets = order_by(recoded(cases.codes, key_of_case), keys)
        owners = recoded(cases.codes, number_in_piece)
        kinds = kinds.astype(np.min_scalar_type(len(names)))
        is_sent = np.diff(row_offsets) > 0
        is_sent[0] |= chunk.tally is not None
        for key in np.flatnonzero(is_sent).tolist():
            rows = row_order[row_offsets[key] : row_offsets[key + 1]]
            case_names = cases.names.take(case_order[case_offsets[key] : case_offsets[key + 1]])
            own_cases = Coded(case_names, owners.take(rows).astype(np.min_scalar_type(len(case_names))))
            own_kinds = Coded(names, kinds.take(rows))
            if len(names) > len(rows) // 16:  # drop unused names, which would outweigh the events
                own_kinds = own_kinds.only(slice(None))
            times = chunk.times and chunk.times.take(rows)
            carried = None if chunk.carried is None else chunk.carried.take(rows)
            tally, attributes = chunk.tally if key == 0 else None, attributes_at(chunk.attributes, rows)
            spans = chunk.spans and chunk.spans.take(rows)
            yield key, Events(own_cases, own_kinds, times, tally, carried, attributes, spans)

    def _buckets_of(self, hashes: Array) -> Array:
        return (hashes % np.uint64(self.buckets)).astype(np.int64)

    def _in_order_of_buckets(self, cases: Coded) -> Coded:
        """Merge equal names, and order them by bucket and then by first appearance."""
        if self.buckets == 1:
            return cases.distinct()
        hashes = hash_texts(cases.names)
        firsts, numbers = distinct_names(cases.names, hashes)
        places, _ = places_by(self._buckets_of(hashes[firsts]), self.buckets)
        return Coded(cases.names.take(moved(firsts, places)), recoded(cases.codes, places[numbers]))

    def _group(self, pieces: list[Events]) -> Iterator[Batch]:
        events = Events.concat(pieces)
        pieces.clear()
        if events.tally is not None:  # that of the whole input
            events.tally.check(self.skip_bad_rows, self.when_empty)
        if self.choice and len(events):
            events = self._chosen(events)
        if not len(events):
            return
        cases, owners = self._in_order_of_buckets(events.cases)
        (names, kinds), times = events.kinds, events.times
        limits.check_alphabet(names)
        is_whole_input = events.tally is not None and len(events) == events.tally.good
        if self.event_to_check and (is_whole_input or len(events) >= _ENOUGH_TO_JUDGE):
            limits.check_not_ids(names, len(events), self.event_to_check)
        places, offsets = places_by(owners, len(cases))
        limits.check_lengths(np.diff(offsets), cases)
        if self.case_to_check and (is_whole_input or len(events) >= _ENOUGH_TO_JUDGE):
            limits.check_not_event_ids(np.diff(offsets), cases, self.case_to_check)
        if times:
            times = with_repeated_hours(times, places, offsets, self.has_row_order)
            places, times = in_order_of_time(places, offsets, times)
        codes = moved(kinds, places).astype(np.int32, copy=False)
        spans = events.spans and events.spans.picked(partial(moved, places=places))
        batch = Batch(names, codes, offsets, np.ones(len(cases), np.int64), cases, spans=spans)
        if events.attributes or events.carried is not None:
            batch = _with_further_columns(batch, events, rows_at(places))
        placeholder = pc.index(names, pa.scalar(NO_EVENT, names.type)).as_py()
        if placeholder >= 0:
            is_real = batch.codes != placeholder
            batch, times = batch.only_events(is_real).trimmed(), times and times.take(is_real)
        if times and self.parser:
            batch = replace(batch, times=self.parser.microseconds(times))
        yield from map(as_trees, batch.pieces()) if spans else self._cut(batch, cases, times)

    def _chosen(self, events: Events) -> Events:
        assert events.carried is not None
        cases, times = events.cases.distinct(), events.times
        wanted = self.choice.wanted(events.carried, cases.codes, times)
        carried = unmarked(events.carried.filter(wanted).combine_chunks())
        times, attributes = times and times.take(wanted), attributes_at(events.attributes, wanted)
        kinds, spans = events.kinds.only(wanted), events.spans and events.spans.take(wanted)
        return Events(cases.only(wanted), kinds, times, None, carried, attributes, spans)

    def _cut(self, batch: Batch, cases: pa.Array, times: Times | None) -> Iterator[Batch]:
        """Cut `batch`. Empty traces come last in their bucket, so that any engine gives the same order."""
        if not self.cutting or batch.lengths.all():
            yield from self.cutting.cut(batch, times)
            return
        for rows in np.split(
            np.arange(len(batch)), np.flatnonzero(np.diff(self._buckets_of(hash_texts(cases)))) + 1
        ):
            events = np.arange(batch.offsets[rows[0]], batch.offsets[rows[-1] + 1])
            yield from self.cutting.cut(batch.take(rows), times and times.take(events))


def _with_further_columns(batch: Batch, events: Events, rows: Array) -> Batch:
    """Add the attributes and the carried columns to `batch`. `rows` has the row of each of its events."""
    carried = None if events.carried is None else InputRows(events.carried, rows[batch.offsets[:-1]], rows)
    return replace(batch, attributes=attributes_at(events.attributes, rows), input_rows=carried)
