"""Traces as they would be without a fault: edited where an edit is known, and otherwise excused."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import MENDED, Edits, Traces
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch, gather_runs, offsets_of


class Steps(NamedTuple):
    """One entry for each step of a batch: each trace's events, and then its end."""

    owners: Array
    places: Array
    codes: Array  # -1 for an end

    @staticmethod
    def of(batch: Batch) -> "Steps":
        owners, places = _numbered(batch.lengths + 1)
        return Steps(owners, places, np.insert(batch.codes, batch.offsets[1:], -1))


class Mended(NamedTuple):
    """Traces that may have been edited."""

    traces: Traces
    places: Array  # for each step, its place in the trace as that was read

    @staticmethod
    def of(traces: Traces) -> "Mended":
        return Mended(traces, Steps.of(traces.batch).places)

    def take(self, rows: Array) -> "Mended":
        starts, counts = self.traces.steps.offsets[rows], self.traces.batch.lengths[rows] + 1
        return Mended(self.traces.take(rows), gather_runs(self.places, starts, counts)[0])

    def places_as_read(self, places: Array) -> Array:
        return np.asarray(self.places[self.traces.steps.offsets[:-1] + places])

    def excusing(self, detector: str, marks: Array) -> "Mended":
        """Excuse the marked steps from one detector."""
        excuses = dict(self.traces.excuses or {})
        excuses[detector] = marks | excuses.get(detector, False)
        return self._replace(traces=self.traces._replace(excuses=excuses))

    def edited(self, edits: Edits, is_dropped: Array) -> "Mended":
        """Make the edits that are not null, and drop the marked steps.

        An event that is put in has the time of the event in its place, and no known attributes.
        """
        traces, lengths = self.traces, self.traces.batch.lengths
        added = np.asarray(pc.list_value_length(edits.events).fill_null(0))
        removed = np.where(edits.events.is_valid(), edits.lengths, 0)
        owners, places = _numbered(lengths + 1 - removed + added)
        starts, stops = edits.starts[owners], (edits.starts + added)[owners]
        is_added = (starts <= places) & (places < stops)
        in_stretch = np.minimum(places, (edits.starts + np.maximum(removed - 1, 0))[owners])
        old_places = np.where(places < stops, in_stretch, places + (removed - added)[owners])
        old_places[is_added] = np.minimum(old_places, lengths[owners] - 1)[is_added]
        sources = traces.steps.offsets[owners] + old_places

        is_kept = is_added | ~is_dropped[sources]
        follows_edit = (places == stops) & (added + removed > 0)[owners] | np.roll(~is_kept, 1)
        owners, sources, is_added = owners[is_kept], sources[is_kept], is_added[is_kept]
        is_event = np.append(owners[1:] == owners[:-1], False)
        batch = _rebuilt(traces.batch, owners[is_event], (sources - owners)[is_event])
        batch = _renamed(batch, is_added[is_event], edits.events.flatten())
        excuses = {name: marks[sources] for name, marks in (traces.excuses or {}).items()}
        edited = traces._replace(
            batch=batch, steps=walk(traces.automaton, batch, traces.origins), excuses=excuses
        )
        return Mended(edited, self.places[sources]).excusing(MENDED, is_added | follows_edit[is_kept])


def _numbered(counts: Array) -> tuple[Array, Array]:
    """For runs of these lengths, the run of each item and its place in that."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - offsets_of(counts)[owners]


def _rebuilt(batch: Batch, owners: Array, events: Array) -> Batch:
    singles = batch.stretches(owners, events, events + 1)
    offsets = offsets_of(np.bincount(owners, minlength=len(batch)))
    return replace(
        singles, offsets=offsets, weights=batch.weights, cases=batch.cases, ended=batch.ended, input_rows=None
    )


def _renamed(batch: Batch, is_added: Array, names: pa.Array) -> Batch:
    """Give the added events their names, and make their attributes unknown."""
    chosen = np.where(is_added, len(is_added) + np.cumsum(is_added) - 1, np.arange(len(is_added)))

    def overwritten(values: Values, texts: pa.Array) -> Values:
        return Values.concat([values, Values.of(texts)]).take(chosen)

    events = overwritten(Values(batch.names, batch.codes), names)
    attributes = {
        column: overwritten(each, pa.nulls(len(names))) for column, each in batch.attributes.items()
    }
    return replace(batch, names=events.names, codes=events.codes, attributes=attributes)
