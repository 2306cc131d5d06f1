"""Cases cut into visits whose numbers go on from run to run. Without `--gap`, a case is its one visit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import mask, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.incremental.carried.held import LEARNED, MARKS, NAMES, NOT_LEARNED, SPAN
from pdfa_spark.inputs.columns.values import join, numerals
from pdfa_spark.traces.batch import Batch, InputRows, gather_runs, offsets_of
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.identity import event_hashes
from pdfa_spark.traces.wait_bins import MICROSECONDS


class Marks(NamedTuple):
    """The `MARKS` of some events, visits or cases."""

    visit: Array
    alarmed: Array
    heard: Array

    def take(self, rows: Array) -> "Marks":
        return Marks(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Visits:
    """The visits of some cases, with their held and their new events."""

    batch: Batch  # none is empty; each is named as results name it
    is_new: Array  # for each event
    learned: Array  # for each event, its `LEARNED` mark
    marks: Marks  # for each visit
    owners: Array  # for each visit, its place in `cases`
    cases: pa.Array  # with those of which only a note is left
    notes: Marks  # for each case, from before this run

    @staticmethod
    def of(gap: float | None, now: int, joined: Batch) -> "Visits":
        """Cut a batch of `joined_cases` at silences of over `gap` seconds."""
        assert joined.input_rows is not None and joined.cases is not None
        table, of_cases, of_events = joined.input_rows
        assert of_events is not None
        of_rows = Marks(np.asarray(table["visit"]), mask(table["alarmed"]), np.asarray(table["heard"]))
        notes, events, times = of_rows.take(of_cases), of_rows.take(of_events), times_of(in_real_time(joined))

        is_first = np.zeros(len(times), bool)
        is_first[joined.offsets[:-1][joined.lengths > 0]] = True
        if gap is not None:
            is_first[1:] |= np.diff(times) > round(gap * MICROSECONDS)
        starts = np.flatnonzero(is_first)
        offsets, owners = np.append(starts, len(times)), np.searchsorted(joined.offsets, starts, "right") - 1

        is_new, alarmed = events.visit == 0, np.logical_or.reduceat(events.alarmed, starts)
        # A time in the future counts from the run that brought it, or its case would never time out.
        lasts, has_news = times[offsets[1:] - 1], np.logical_or.reduceat(is_new, starts)
        heard = np.where((lasts <= now) | has_news, np.minimum(lasts, now), events.heard[offsets[1:] - 1])
        names = joined.cases.take(owners)
        if gap is None:
            numbers, alarmed = np.ones(len(starts), np.int32), alarmed | notes.alarmed[owners]
        else:
            numbers = _numbered(events.visit, starts, owners, notes.visit)
            names = pc.if_else(pc.equal(names, ""), numerals(numbers), join([names, numerals(numbers)], "#"))

        rows = InputRows(table.drop_columns([*MARKS.names, LEARNED.name]), of_events[starts], of_events)
        batch = replace(
            joined, offsets=offsets, weights=np.ones(len(starts), np.int64), cases=names, input_rows=rows
        )
        learned = np.asarray(table[LEARNED.name].fill_null(NOT_LEARNED))[of_events]
        return Visits(batch, is_new, learned, Marks(numbers, alarmed, heard), owners, joined.cases, notes)

    @property
    def nbytes(self) -> int:
        arrays = (self.batch, self.is_new, self.learned, *self.marks, self.owners, self.cases, *self.notes)
        return sum(array.nbytes for array in arrays)

    @property
    def new_lengths(self) -> Array:
        """For each visit, how many of its events are new."""
        return np.diff(offsets_of(self.is_new)[self.batch.offsets])

    def with_alarms(self, anomalies: Array) -> "Visits":
        return replace(self, marks=self.marks._replace(alarmed=self.marks.alarmed | anomalies))

    def without_alarms(self, which: Array) -> "Visits":
        """Forget the alarms of some visits, also in the notes on their cases."""
        of_cases = np.zeros(len(self.cases), bool)
        of_cases[self.owners[which]] = True
        return replace(
            self,
            marks=self.marks._replace(alarmed=self.marks.alarmed & ~which),
            notes=self.notes._replace(alarmed=self.notes.alarmed & ~of_cases),
        )

    def event_hashes(self) -> Array:
        """Hash each event with the name of its case, which lacks the visit's number."""
        return event_hashes(self.batch, hash_texts(self.cases)[self.owners])

    def notes_now(self) -> Marks:
        """For each case: its highest visit number, whether it has raised an alarm, and its latest time."""
        notes = Marks(*(column.copy() for column in self.notes))
        notes.heard[notes.visit == 0] = np.iinfo(np.int64).min
        for of_cases, of_visits in zip(notes, self.marks, strict=True):
            np.maximum.at(of_cases, self.owners, of_visits)
        return notes

    def event_rows(self, visits: Array, schema: pa.Schema) -> pa.RecordBatch:
        """Make the state's rows for the events of these `visits`."""
        batch = self.batch.take(visits).trimmed()
        assert batch.input_rows is not None
        of_events = np.repeat(visits, batch.lengths)
        columns = [
            self.cases.take(self.owners[of_events]),
            pa.DictionaryArray.from_arrays(batch.codes, batch.names.cast(NAMES.value_type)),
            batch.real_times,
            *self.marks.take(of_events),
            gather_runs(self.learned, self.batch.offsets[visits], batch.lengths)[0],
            *map(whole, batch.input_rows.table.take(batch.input_rows.of_events).columns),
            *(values.texts() for values in batch.attributes.values()),
            *(getattr(batch.spans, name) for name in SPAN.names if batch.spans),
        ]
        return pa.record_batch(columns, schema.names).cast(schema)


def note_rows(cases: pa.Array, notes: Marks, schema: pa.Schema) -> pa.RecordBatch:
    given = {"case": cases, **notes._asdict()}
    columns = [given.get(each.name, pa.nulls(len(cases), each.type)) for each in schema]
    return pa.record_batch(columns, schema.names).cast(schema)


def _numbered(of_events: Array, starts: Array, owners: Array, counters: Array) -> Array:
    """Number the visits. One that was held keeps its number, and others take the next of their case."""
    unnumbered = np.iinfo(np.int32).max
    held = np.minimum.reduceat(np.where(of_events > 0, of_events, unnumbered), starts)
    is_fresh = held == unnumbered
    fresh_before = offsets_of(is_fresh)
    ranks = fresh_before[1:] - fresh_before[np.searchsorted(owners, owners)]
    return np.where(is_fresh, counters[owners] + ranks, held).astype(np.int32)
