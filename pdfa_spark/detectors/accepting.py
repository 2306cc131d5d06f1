"""Accepted causes. A case that has one is judged again without it, so that a second fault still counts."""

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
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.explanations import Explanations, Objector, explain
from pdfa_spark.model.acceptance import Acceptance
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.traces.wait_bins import MICROSECONDS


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
    """Explain the anomalies. While one's cause is accepted, excuse its steps and judge the rest again."""
    traces = traces._replace(excuses={}) if accepted.ids else traces
    result, met = explain(traces, objections, objectors), Met()
    is_accepted = np.zeros(len(objections), bool)
    if not accepted.ids:
        return Review(result, is_accepted, met)
    rows = np.flatnonzero(objections)
    traces, objections, found = traces.take(rows), objections[rows], result.take(rows)
    while len(rows):
        is_covered, found = _match(accepted, traces, found)
        is_shown = ~is_covered | ~is_accepted[rows]
        result = result.replacing(rows[is_shown], found.take(np.flatnonzero(is_shown)))
        is_accepted[rows] = is_covered
        met = met.adding(rows[is_covered], found.places[is_covered], found.causes.filter(is_covered))

        traces, is_progress = _excusing(traces, found, objections, objectors)
        objections = judge_again(traces)
        remaining = np.flatnonzero(is_covered & is_progress & (objections > 0))
        rows, traces, objections = rows[remaining], traces.take(remaining), objections[remaining]
        found = explain(traces, objections, objectors)
    return Review(result, is_accepted, met)


def _match(accepted: AcceptedCauses, traces: Traces, found: Explanations) -> tuple[Array, Explanations]:
    """Find which traces have an accepted cause, and give them its words.

    Once a model has learned a little of a new event, that is no longer new, but rare or slow. It stays
    accepted.
    """
    steps = traces, np.arange(len(found.places)), found.places
    as_new = pc.if_else(found.is_surplus, phrase(NEW_EVENT, events_at(traces.batch, found.firsts)), None)
    causes, is_covered = found.causes, np.zeros(len(found.places), bool)
    for names in as_new, found.aliases, found.causes:  # the last that is accepted gives the words
        is_match = accepted.covers(names, *steps)
        causes, is_covered = pc.if_else(is_match, names, causes), is_covered | is_match
    return is_covered, found._replace(causes=causes)


def _excusing(
    traces: Traces, found: Explanations, objections: Array, objectors: Sequence[Objector]
) -> tuple[Traces, Array]:
    """Excuse the steps of each trace's fault, and those that repeat its blamed step.

    Also returns whether each trace has a step that was not excused before.
    """
    batch, starts = traces.batch, traces.steps.offsets[:-1]
    owners = np.repeat(np.arange(len(batch)), batch.lengths + 1)
    places = np.arange(len(owners)) - starts[owners]
    codes = np.insert(batch.codes, batch.offsets[1:], -1)  # the end, which also precedes each first event
    previous, blamed = np.roll(codes, 1), (starts + found.places)[owners]
    is_in_fault = (found.firsts[owners] <= places) & (places <= found.lasts[owners])
    is_in_fault |= (codes == codes[blamed]) & (previous == previous[blamed])

    excuses, is_progress = dict(traces.excuses or {}), np.zeros(len(batch), bool)
    for bit, objector in enumerate(objectors):
        marks = is_in_fault & (objections & -objections == 1 << bit)[owners]
        earlier = excuses.get(objector.name, np.zeros(len(marks), bool))
        is_progress[owners[marks & ~earlier]] = True
        excuses[objector.name] = earlier | marks
    return traces._replace(excuses=excuses), is_progress
