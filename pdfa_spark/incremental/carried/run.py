"""One run over a state: the held events and the new ones as whole cases, and then the commit."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from pdfa_spark.censoring.survey import Survey
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import logger, phase, warn
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.carried.clock import shown_time
from pdfa_spark.incremental.carried.held import held_schema, joined_cases, kept_in
from pdfa_spark.incremental.carried.journal import Journal, LeftEvents, StateSnapshot
from pdfa_spark.incremental.carried.odd_times import check_now, warn_of_odd_times
from pdfa_spark.incremental.carried.parting import Parting, Staying, Turnover
from pdfa_spark.incremental.carried.repeats import HASHES, Repeats, leave_out_repeats
from pdfa_spark.incremental.carried.run_input import RunInput
from pdfa_spark.incremental.carried.state_edges import StateEdges
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.inputs.options import Duration
from pdfa_spark.model.record import Model
from pdfa_spark.storage.open_cases import StateFolder
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.span import seconds_between


class State(NamedTuple):
    folder: StateFolder
    journal: Journal


@contextmanager
def open_state(path: PathLike, command: str, others: Sequence[PathLike] = ()) -> Iterator[State]:
    """Open the state of `score` or `learn`. `others` are the paths that the run reads and writes.

    It takes no lock, so a killed job leaves none. Of two jobs, the second to commit is refused.
    """
    folder = StateFolder.open(path, others)
    try:
        yield State(folder, Journal.read(folder, command))
    except (OSError, InputError):
        folder.check_unchanged()  # the other job removes the parts that this one reads and writes
        raise


@dataclass(frozen=True)
class StateRun:
    """A run that has joined its input with the held cases, and has written nothing yet."""

    state: State
    new: RunInput
    before: StateSnapshot
    after: StateSnapshot  # as yet without its version and what this run writes
    visits: Dataset[Visits]  # every case that was held, or is in the input
    kept: pa.Schema  # the columns of the input that they carry
    parting: Parting
    repeats: Repeats
    survey: Survey | None  # of the first input that has events

    def version(self, turnover: Turnover) -> str:
        """The version of the state after this run: a hash of all that decides its content."""
        facts = (
            self.before.version,
            self.new.taken.name,
            self.new.taken.digest,
            replace(self.after, left=[]),
            turnover,
            [*self.kept.names, *self.new.log.reading.attributes],
        )
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def commit(
        self,
        staying: Dataset[Staying],
        turnover: Turnover,
        line: dict[str, Any],
        learned_from: Model | None = None,
    ) -> None:
        """Save the state after this run, in one step. A rerun that ends the same writes nothing.

        `line` is what the history says of the run. `learned_from` is the model that this run updated,
        which a later `--redo` starts from again.
        """
        (folder, journal), version = self.state, self.version(turnover)
        line = {"now": self.summary(turnover)["now"], "held": turnover.held} | line
        is_same_run = version == journal.current.version
        journal = journal.with_line(line, self.new.replaces_last or is_same_run)
        if is_same_run:
            if journal.history != self.state.journal.history:  # such as after a cause was accepted
                folder.commit(journal.to_json(), journal.files)
            return
        with phase("Saving the open cases"):
            after = replace(self.after, version=version, rows=turnover.rows, latest=turnover.latest_held)
            if turnover.rows:
                rows = staying.flat_map(attrgetter("rows"))
                after = replace(after, parts=folder.write(rows, self.parting.schema, "cases"))
            if turnover.left_events and self.new.taken.name is None and after.now is not None:
                parts = folder.write(staying.flat_map(attrgetter("left_hashes")), HASHES, "left")
                left = LeftEvents(parts, turnover.left_events, turnover.latest_left, after.now)
                after = replace(after, left=[*after.left, left])
            journal = journal.after(self.new.taken, after, self.new.replaces_last)
            journal = replace(
                journal, earlier_model=folder.write_model(learned_from) if learned_from else None
            )
            folder.commit(journal.to_json(), journal.files)

    def summary(self, turnover: Turnover) -> dict[str, Any]:
        now = self.after.now
        return {
            "held": turnover.held,
            "left": turnover.left,
            "timed_out": turnover.timed_out,
            "repeated_events": self.repeats.events,
            "timeout": self.parting.edges.timeout,
            "now": None if now is None else shown_time(now),
            "version": self.version(turnover),
        }


def begin_run(state: State, new: RunInput, model: Model | None, timeout: Duration = None) -> StateRun:
    """Bring the held and the new events together. Without a model, the process is estimated from them."""
    folder, journal = state
    log, content = new.log, new.arrival.content
    if new.is_rerun:
        logger.info("This is the input of the state's last run, so that run is repeated.")
    else:
        earlier = journal.without_last_input(content.timeline) if new.is_redo else journal
        earlier.check_new(new.taken, new.arrival, new.is_redo)
    before = journal.previous if new.replaces_last else journal.current
    after = _advanced(before, new)

    kept = kept_in(folder.schema_of(before.parts[0])) if log.is_empty and before.parts else log.kept
    with phase("Joining the open cases"):
        traces, repeats = _without_repeats(folder, before, new)
        held = folder.read(log.engine, before.parts)
        joined = joined_cases(held, traces, before.rows + content.events, kept, log.reading)
        visits = joined.map(log.calendar.applied).map(partial(Visits.of, after.gap, after.now or 0))
        seen = StateEdges.before_run(before, model, timeout, after.gap, log.calendar)
        end = None if log.is_complete else after.now
        if not seen.is_settled:
            visits = visits.keep()
            seen = seen.weighing(visits, end, timeout, after.gap)
    check_now(new.taken, content.timeline, before.now, seen.timeout, log.calendar)
    repeated_run = journal.taken[-1] if new.is_rerun else None
    warn_of_odd_times(new.taken, repeated_run, content.timeline, before.now, seen.timeout, log.calendar)

    left = [each for each in before.left if seconds_between(each.left_at, after.now or 0) < seen.timeout]
    after = replace(after, start=seen.start, start_evidence=seen.evidence, left=left)
    schema = held_schema(kept, log.reading)
    parting = Parting(seen.edges(end), after.gap, schema, log.calendar)
    survey = None if log.is_complete else seen.survey
    return StateRun(state, new, before, after, visits, kept, parting, repeats, survey)


def _without_repeats(
    folder: StateFolder, before: StateSnapshot, new: RunInput
) -> tuple[Dataset[Batch], Repeats]:
    """Drop the events that the state has taken. Returns the other new events, and what was dropped.

    It reads only the parts that reach into the time of the input, which on most nights is none.
    """
    traces, timeline = new.log.traces, new.arrival.content.timeline
    if timeline is None or new.taken.name is not None:  # a caller who names inputs vouches for them
        return traces, Repeats()
    held = before.parts if before.latest is None or before.latest >= timeline.earliest[0] else []
    if new.log.reading.spans:  # parallel calls may share their name and start, and a tree drops repeats by id
        held = []
    left = [each for each in before.left if each.latest >= timeline.earliest[0]]
    if not held and not left:
        return traces, Repeats()
    size = new.arrival.content.events + before.rows + sum(each.events for each in left)
    left_parts = [part for each in left for part in each.parts]
    return leave_out_repeats(
        traces, folder.read(traces.engine, held), folder.read(traces.engine, left_parts), size
    )


def _advanced(before: StateSnapshot, new: RunInput) -> StateSnapshot:
    """Start the next snapshot, with its time, gap and zone. The time never goes back."""
    log, timeline = new.log, new.arrival.content.timeline
    gap = log.gap if math.isfinite(log.gap) else None
    if before.start is not None and timeline is None:
        gap = before.gap
    if before.start is not None and gap != before.gap:
        was = "no --gap" if before.gap is None else f"--gap {before.gap:g}s"
        raise InputError(f"The state was made with {was}. Keep to that, or start a new state.")
    zone = log.reading.time_zone
    if before.start is not None and (zone or "UTC") != (before.time_zone or "UTC"):
        raise InputError(
            f"The state was made with --time-zone {before.time_zone or 'none'}, so in another zone the waits "
            "of its open cases would be wrong by hours. Keep to that, or start a new state."
        )
    end = new.taken.end if log.now is None else log.now
    if timeline and end is None:
        warn("Every new event is over a year from the state's time. If they are right, give --now.")
    return StateSnapshot(
        now=max((time for time in (before.now, end) if time is not None), default=None),
        gap=gap,
        time_zone=zone,
    )
