"""Which cases leave the state in a run, and what stays for the next."""

from dataclasses import astuple, dataclass, replace
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.edges import Edges, Ends
from pdfa_spark.core.compiled import Array
from pdfa_spark.incremental.carried.repeats import HASHES
from pdfa_spark.incremental.carried.visits import Visits, note_rows
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.traces.calendar import Calendar
from pdfa_spark.traces.cases import end_times, in_real_time
from pdfa_spark.traces.span import seconds_between

NEVER = int(np.iinfo(np.int64).min)  # the latest time of no events


@dataclass(frozen=True)
class Turnover:
    """How many cases stay and leave. It sums over batches."""

    held: int = 0
    left: int = 0
    timed_out: int = 0  # of those that left, the ones that were not seen to end
    rows: int = 0  # of the state
    digest: int = 0  # of the events that are held, and of their alarms
    left_events: int = 0
    # The time of the latest event that is held, and of the latest that left.
    latest_held: int = NEVER
    latest_left: int = NEVER

    def __add__(self, other: "Turnover") -> "Turnover":
        total = Turnover(*map(add, astuple(self), astuple(other)))
        return replace(
            total,
            digest=total.digest % 2**64,
            latest_held=max(self.latest_held, other.latest_held),
            latest_left=max(self.latest_left, other.latest_left),
        )


def add_sums(one: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
    """Add two tuples item by item, so that one pass folds the turnover and the caller's sums."""
    return tuple(map(add, one, other))


class Fates(NamedTuple):
    """For each visit, whether it leaves the state, and its chance of more events."""

    leaves: Array
    chances_open: Array

    @property
    def timed_out(self) -> Array:
        """Whether it leaves, though it more likely goes on than not."""
        return np.asarray(self.leaves & (self.chances_open >= 0.5))


class Staying(NamedTuple):
    """A batch's share of the next state."""

    rows: list[pa.RecordBatch]
    left_hashes: list[pa.RecordBatch]  # of the events that leave
    turnover: Turnover

    @property
    def nbytes(self) -> int:
        return sum(rows.nbytes for rows in self.rows + self.left_hashes)


@dataclass(frozen=True)
class Parting:
    """Parts the visits of one run into those that leave and those that stay."""

    edges: Edges  # with no end, every case leaves
    gap: float | None  # seconds
    schema: pa.Schema  # of the held rows
    calendar: Calendar  # the clock of the edges, which the timeout follows too

    def fates(self, visits: Visits, ends: Ends | None) -> Fates:
        """Decide which visits leave. A caller who has their `ends` gives them, to save the work."""
        batch, edges = visits.batch, self.edges
        if edges.end is None or not len(batch):
            return Fates(np.ones(len(batch), bool), np.zeros(len(batch)))
        has_timed_out = self._has_timed_out(visits.marks.heard)
        silences, chances = ends or edges.ends(batch)
        chances_open = chances.unfinished if self.gap is None else np.where(silences > self.gap, 0.0, 1.0)
        return Fates((chances_open < TUNING.surely_over) | has_timed_out, chances_open)

    def staying(self, visits: Visits, fates: Fates) -> Staying:
        """Make the rows of the next state: the events that stay, and the notes that are still needed."""
        stay, leave, notes = np.flatnonzero(~fates.leaves), np.flatnonzero(fates.leaves), visits.notes_now()
        is_noted = np.zeros(len(visits.cases), bool)
        if self.edges.end is not None:
            is_noted = (notes.alarmed | (self.gap is not None)) & ~self._has_timed_out(notes.heard)
            is_noted[visits.owners[stay]] |= self.gap is not None
        noted = np.flatnonzero(is_noted)
        rows = [note_rows(visits.cases.take(noted), notes.take(noted), self.schema)]
        rows.append(visits.event_rows(stay, self.schema))

        hashes, lengths = visits.event_hashes(), visits.batch.lengths
        is_leaving, alarms = np.repeat(fates.leaves, lengths), np.repeat(visits.marks.alarmed, lengths)
        left_hashes = pa.record_batch([hashes[is_leaving]], HASHES)
        latest = end_times(in_real_time(visits.batch))
        turnover = Turnover(
            held=len(stay),
            left=len(leave),
            timed_out=int(np.sum(fates.timed_out)),
            rows=sum(map(len, rows)),
            digest=int(np.sum((hashes + alarms)[~is_leaving])),
            left_events=len(left_hashes),
            latest_held=int(latest[stay].max(initial=NEVER)),
            latest_left=int(latest[leave].max(initial=NEVER)),
        )
        return Staying(list(filter(len, rows)), list(filter(len, [left_hashes])), turnover)

    def _has_timed_out(self, heard: Array) -> Array:
        assert self.edges.end is not None
        return seconds_between(self.calendar.working_times(heard), self.edges.end) >= self.edges.timeout
