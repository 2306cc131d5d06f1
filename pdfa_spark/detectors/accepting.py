"""Accepted causes. A case that has one is judged again without it, so that a second fault still counts."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.causes import NEW_EVENT, cause_ids, phrase
from pdfa_spark.detectors.detector import EVENT_LISTS, Edits, Traces
from pdfa_spark.detectors.explanations import Explanations, Objector, explain
from pdfa_spark.detectors.mending import Mended, Steps
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.model.acceptance import Acceptance
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS

NO_EVENTS = pa.scalar([], EVENT_LISTS)


@dataclass(frozen=True)
class AcceptedCauses:
    ids: list[str]
    deadlines: Array  # for each, in seconds from 1970; infinite if it lapses by updates
    today: float  # the time of every step in a log that tells no dates
    is_dated: bool = True

    @staticmethod
    def of(accepted: Sequence[Acceptance]) -> "AcceptedCauses":
        ends = [datetime.fromisoformat(each.until).timestamp() if each.until else np.inf for each in accepted]
        return AcceptedCauses([each.id for each in accepted], np.array(ends), time.time())

    def covers(self, causes: pa.Array, traces: Traces, owners: Array, places: Array) -> Array:
        """Whether each cause is accepted at the time of its step, which is given by a trace and a place."""
        if not self.ids:
            return np.zeros(len(causes), bool)
        found = pc.index_in(cause_ids(causes), pa.array(self.ids)).fill_null(len(self.ids))
        return np.asarray(
            self._seconds_at(traces, owners, places) < np.append(self.deadlines, -np.inf)[found]
        )

    def _seconds_at(self, traces: Traces, owners: Array, places: Array) -> Array | float:
        batch = traces.batch
        if not self.is_dated or batch.times is None or not len(batch.times):
            return self.today
        seconds = batch.times[np.minimum(batch.offsets[owners] + places, batch.offsets[owners + 1] - 1)]
        is_silent = traces.waits_at(owners, places)[1]
        return seconds / MICROSECONDS + (is_silent * traces.ends.silences[owners] if traces.ends else 0)


class Met(NamedTuple):
    """The accepted causes that a batch has, each with its trace and the place of its step."""

    owners: Array = np.zeros(0, np.int64)
    places: Array = np.zeros(0, np.int64)
    causes: pa.Array = pa.array([], pa.string())

    def adding(self, owners: Array, places: Array, causes: pa.Array) -> "Met":
        texts = pa.concat_arrays([self.causes, causes])
        return Met(np.append(self.owners, owners), np.append(self.places, places), texts)


class Review(NamedTuple):
    """The explanations of a batch, once its accepted causes are allowed for."""

    explained: Explanations  # of each trace's first cause that is not accepted, or else of its first
    is_accepted: Array  # for each trace, whether it is an anomaly for accepted causes alone
    met: Met


def review(
    traces: Traces,
    objections: Array,
    objectors: Sequence[Objector],
    accepted: AcceptedCauses,
    judge_again: Callable[[Traces], Array],
) -> Review:
    """Explain the anomalies. While one's cause is accepted, mend that fault and judge the rest again."""
    traces = traces._replace(excuses={}) if accepted.ids else traces
    result, met = explain(traces, objections, objectors), Met()
    is_accepted = np.zeros(len(objections), bool)
    if not accepted.ids or not objections.any():
        return Review(result, is_accepted, met)
    rows = np.flatnonzero(objections)
    mended, objections, found = Mended.of(traces.take(rows)), objections[rows], result.take(rows)
    for mends in itertools.count():
        found = _new_events_first(accepted, mended, found, traces, rows)
        as_read = found._replace(places=mended.places_as_read(found.places))
        is_met, causes = _match(accepted, mended.traces.batch, found, (traces, rows, as_read.places))
        is_renamed = _were_renamed(mended.traces, found)
        is_covered = (
            is_met | is_renamed | _were_overmended(traces.batch.take(rows), mended.traces.batch, found)
        )
        is_shown = ~is_covered | ~is_accepted[rows]
        shown = as_read._replace(causes=causes).take(np.flatnonzero(is_shown))
        result, is_accepted[rows] = result.replacing(rows[is_shown], shown), is_covered
        met = met.adding(rows[is_met], as_read.places[is_met], causes.filter(is_met))

        is_named = pc.or_(found.repairs.is_valid(), pc.equal(causes, found.aliases).fill_null(False))
        is_wanted = is_covered & (mends < TUNING.most_mends)
        edits, is_dropped = _edits(mended.traces, found, is_wanted, np.asarray(is_named) | is_renamed)
        is_edited = np.asarray(edits.events.is_valid())
        names = [objector.name for objector in objectors]
        mended, is_progress = _excusing(mended, found, np.where(is_edited, 0, objections), names)
        mended = mended.excusing(NEW_EVENT, np.roll(is_dropped, 1)).edited(edits, is_dropped)
        # Those before the first objector found no fault. An edit of counts must not give the order one.
        objections = judge_again(mended.traces) & _from_first_objector(objections)
        remaining = np.flatnonzero(is_covered & (is_edited | is_progress) & (objections > 0))
        if not len(remaining):
            break
        rows, mended, objections = rows[remaining], mended.take(remaining), objections[remaining]
        found = explain(mended.traces, objections, objectors)
    return Review(result, is_accepted, met)


def _from_first_objector(objections: Array) -> Array:
    """For each trace, a mask of the lowest bit that is set in its `objections`, and of all higher ones."""
    return np.asarray(objections | -objections)


def _new_events_first(
    accepted: AcceptedCauses, mended: Mended, found: Explanations, as_read: Traces, rows: Array
) -> Explanations:
    """Move the blame to an accepted new event, if a trace has one. It would blur any other fault."""
    batch, steps = mended.traces.batch, mended.traces.steps
    owners, places, codes = Steps.of(batch)
    is_new = steps.step_symbols() == UNKNOWN
    new = np.flatnonzero(is_new & ~is_new[steps.offsets[:-1] + found.places][owners])
    causes = phrase(NEW_EVENT, batch.names.take(codes[new]))
    covered = np.flatnonzero(accepted.covers(causes, as_read, rows[owners[new]], mended.places[new]))
    moved, firsts = np.unique(owners[new[covered]], return_index=True)
    at, nothing = places[new[covered[firsts]]], pa.nulls(len(moved), pa.string())
    blamed = found.take(moved)._replace(
        places=at,
        reasons=pa.repeat(NEW_EVENT, len(moved)),
        causes=causes.take(covered[firsts]),
        expected=nothing,
        repairs=nothing,
        aliases=nothing,
        edit_starts=at,
    )
    return found.replacing(moved, blamed)


def _match(
    accepted: AcceptedCauses, batch: Batch, found: Explanations, steps: tuple[Traces, Array, Array]
) -> tuple[Array, pa.Array]:
    """Find which traces have a cause that is accepted at the time of their `steps`, and word each cause.

    Once a model has learned a little of a new event, that is no longer new, but rare or slow. It stays
    accepted.
    """
    surplus = np.where(found.repairs.is_valid(), found.edit_starts, found.places)
    as_new = pc.if_else(found.is_surplus, phrase(NEW_EVENT, events_at(batch, surplus)), None)
    causes, is_covered = found.causes, np.zeros(len(found.places), bool)
    for names in as_new, found.aliases, found.causes:  # the last that is accepted gives the words
        is_match = accepted.covers(names, *steps)
        causes, is_covered = pc.if_else(is_match, names, causes), is_covered | is_match
    return is_covered, causes


def _were_renamed(traces: Traces, found: Explanations) -> Array:
    """Whether each fault is one missing event, just where an accepted new event was dropped."""
    follows_new = traces.excused(NEW_EVENT)
    if follows_new is None:
        return np.zeros(len(found.places), bool)
    adds_one = np.asarray(pc.list_value_length(found.edit_events).fill_null(0)) == 1
    return adds_one & (found.edit_lengths == 0) & follows_new[traces.steps.offsets[:-1] + found.edit_starts]


def _were_overmended(as_read: Batch, mended: Batch, found: Explanations) -> Array:
    """Whether each fault is a wrong count that mending made. Where order is loose, a repair is a guess."""
    is_lack, is_surplus = (np.asarray(pc.equal(found.reasons, each)) for each in ("too few", "too many"))
    blamed = events_at(mended, found.places).cast(pa.string())
    events = pc.if_else(is_lack, pc.binary_join(found.edit_events.cast(pa.list_(pa.string())), ""), blamed)

    def copies(batch: Batch) -> Array:
        owners, _, codes = Steps.of(batch)
        wanted = np.asarray(pc.index_in(events, batch.names.cast(pa.string())).fill_null(len(batch.names)))
        return np.bincount(owners[codes == wanted[owners]], minlength=len(batch))

    gained = copies(mended) - copies(as_read)
    return is_lack & (gained < 0) | is_surplus & (gained > 0)


def _edits(traces: Traces, found: Explanations, is_wanted: Array, is_named: Array) -> tuple[Edits, Array]:
    """The wanted edits, and the steps to drop besides: a new event is dropped wherever it comes.

    An edit is made only if the cause `is_named` after it.
    """
    blamed = traces.steps.offsets[:-1] + found.places
    is_wanted = is_wanted & (traces.batch.lengths > 0)  # an added event takes its time from another
    is_new = is_wanted & (traces.steps.step_symbols()[blamed] == UNKNOWN)
    events = pc.if_else(is_wanted & is_named, found.edit_events, None)
    edits = Edits(found.edit_starts, found.edit_lengths * ~is_new, pc.if_else(is_new, NO_EVENTS, events))
    owners, _, codes = Steps.of(traces.batch)
    return edits, is_new[owners] & (codes == codes[blamed][owners])


def _excusing(
    mended: Mended, found: Explanations, objections: Array, objectors: Sequence[str]
) -> tuple[Mended, Array]:
    """Excuse from each trace's first objector the steps of its fault, and those that repeat the blamed one.

    Also returns whether each trace has a step that was not excused before.
    """
    traces = mended.traces
    owners, places, codes = Steps.of(traces.batch)
    previous, blamed = np.roll(codes, 1), (traces.steps.offsets[:-1] + found.places)[owners]
    firsts = np.minimum(found.edit_starts, found.places)
    lasts = np.maximum(
        found.edit_starts + found.edit_lengths, found.places
    )  # with the step after the stretch
    is_in_fault = (firsts[owners] <= places) & (places <= lasts[owners])
    is_in_fault |= (codes == codes[blamed]) & (previous == previous[blamed])

    is_progress = np.zeros(len(objections), bool)
    for bit, name in enumerate(objectors):
        marks, earlier = is_in_fault & (objections & -objections == 1 << bit)[owners], traces.excused(name)
        is_progress[owners[marks if earlier is None else marks & ~earlier]] = True
        mended = mended.excusing(name, marks)
    return mended, is_progress
