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

from pdfa_spark.carryover.arrivals import Arrivals, survey_arrivals
from pdfa_spark.carryover.clock import Duration, shown_time, span_of, timeout_for
from pdfa_spark.carryover.held import held_schema, joined_cases, kept_in
from pdfa_spark.carryover.ledger import Ledger, Snapshot, Taken
from pdfa_spark.carryover.odd_times import warn_of_odd_times
from pdfa_spark.carryover.parting import Parting, Staying, Turnover
from pdfa_spark.carryover.visits import Visits
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import logger, phase
from pdfa_spark.edges.chances import Process, seconds_between
from pdfa_spark.edges.edges import Edges
from pdfa_spark.edges.modelled import ModelledProcess
from pdfa_spark.edges.survey import find_edges, take_survey
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import parse_span
from pdfa_spark.model.record import Model
from pdfa_spark.model.waits import Waits
from pdfa_spark.storage.open_cases import StateFolder
from pdfa_spark.traces.cases import Cases


class State(NamedTuple):
    folder: StateFolder
    ledger: Ledger


@contextmanager
def open_state(path: PathLike, command: str, others: Sequence[PathLike] = ()) -> Iterator[State]:
    """The state of `score` or `learn`. `others` are the paths that the run reads and writes.

    It takes no lock, so a killed job leaves none. Of two jobs, the second to commit is refused.
    """
    folder = StateFolder.open(path, others)
    try:
        yield State(folder, Ledger.read(folder, command))
    except (OSError, InputError):
        folder.check_unchanged()  # the other job removes the parts that this one reads and writes
        raise


class NewInput(NamedTuple):
    """The uncut cases of a run's input, surveyed."""

    log: Log
    arrivals: Arrivals
    taken: Taken
    is_rerun: bool

    @staticmethod
    def of(log: Log, ledger: Ledger, name: str | None = None) -> "NewInput":
        """One pass. Refuses an input that the state cannot carry, or took before its last run."""
        _check_can_carry(log)
        with phase("Reading"):
            log = replace(log, traces=log.traces.keep())
            arrivals = survey_arrivals(log.traces, ledger.witnesses if name is None else [])
        span = arrivals.timeline and span_of(arrivals.timeline, ledger.current.now)
        end = span.end if span else None
        taken = Taken(name, arrivals.digest, list(arrivals.witnesses), log.now, log.is_complete, end)
        return NewInput(log, arrivals, taken, ledger.is_rerun(taken))


@dataclass(frozen=True)
class Step:
    state: State
    new: NewInput
    before: Snapshot
    after: Snapshot  # as yet without its version and its parts
    visits: Dataset[Visits]  # every case that was held, or is in the input
    kept: pa.Schema  # the columns of the input that they carry
    parting: Parting

    def version(self, turnover: Turnover) -> str:
        """That of the state which this run makes."""
        facts = (
            self.before.version,
            self.new.taken.name,
            self.new.taken.digest,
            self.after,
            turnover,
            [*self.kept.names, *self.new.log.reading.attributes],
        )
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def commit(self, staying: Dataset[Staying], turnover: Turnover) -> None:
        """Make the state that of after this run, in one step. A rerun that ends the same writes nothing."""
        (folder, ledger), version = self.state, self.version(turnover)
        if version == ledger.current.version:
            return
        with phase("Saving the open cases"):
            rows = staying.flat_map(attrgetter("rows"))
            parts = folder.write(rows, self.parting.schema) if turnover.rows else []
            after = replace(self.after, version=version, parts=parts, rows=turnover.rows)
            ledger = ledger.after(self.new.taken, after, self.new.is_rerun)
            folder.commit(ledger.to_json(), [*ledger.current.parts, *ledger.previous.parts])

    def summary(self, turnover: Turnover) -> dict[str, Any]:
        now = self.after.now
        return {
            "held": turnover.held,
            "left": turnover.left,
            "timed_out": turnover.timed_out,
            "repeated_events": turnover.repeated,
            "timeout": self.parting.edges.timeout,
            "now": None if now is None else shown_time(now),
            "version": self.version(turnover),
        }


def begin_step(state: State, new: NewInput, model: Model | None, timeout: Duration = None) -> Step:
    """Bring the held and the new events together. Without a model, the process is estimated from them."""
    (folder, ledger), log, arrivals = state, new.log, new.arrivals
    if new.is_rerun:
        logger.info("This is the input of the state's last run, so that run is repeated.")
    else:
        ledger.check_new(new.taken, arrivals)
    before = ledger.previous if new.is_rerun else ledger.current
    after = _advanced(before, new)
    seconds = timeout_for(timeout, model.part(Waits) if model else None, after.gap)
    warn_of_odd_times(new.taken, ledger.taken[-1] if new.is_rerun else None, arrivals, before.now, seconds)

    kept = kept_in(folder.schema_of(before.parts[0])) if log.is_empty and before.parts else log.kept
    with phase("Joining the open cases"):
        held = folder.read(log.engine, before.parts)
        joined = joined_cases(held, log.traces, before.rows + arrivals.events, kept, log.reading.attributes)
        drop_repeats = new.taken.name is None  # a caller who names inputs vouches for them
        visits = joined.map(partial(Visits.of, after.gap, after.now or 0, drop_repeats))
        # The start is looked into until the evidence is overwhelming, or no case could still span it.
        start, evidence = after.start, before.start_evidence
        if start is not None and (
            evidence.is_settled or seconds_between(start, before.now or start) >= seconds
        ):
            start = None
        if model is None or start is not None:
            visits = visits.keep()
        process = _process(model, visits, after, seconds)
        if start is not None and not log.is_complete:
            evidence = evidence.adding(visits, process, start)

    is_first_run = before.start is None and after.start is not None
    if is_first_run and model and model.part(Waits) is None and not (evidence.is_cut or log.is_complete):
        logger.warning(
            "This model has no waits, so cases that began before this first input are taken for whole ones, "
            "and a stalled case is found only at --timeout. Learn it again from a log with times."
        )
    after = replace(after, start_evidence=evidence)
    edges = Edges(
        process, after.start if evidence.is_cut else None, None if log.is_complete else after.now, seconds
    )
    schema = held_schema(kept, log.reading.attributes)
    parting = Parting(edges, after.gap, schema, start if evidence.is_undecided else None)
    return Step(state, new, before, after, visits, kept, parting)


def _advanced(before: Snapshot, new: NewInput) -> Snapshot:
    """The start, the time and the gap of the state after a run. Its time never goes back."""
    log, timeline = new.log, new.arrivals.timeline
    gap = log.gap if math.isfinite(log.gap) else None
    if before.start is not None and timeline is None:
        gap = before.gap
    if before.start is not None and gap != before.gap:
        was = "no --gap" if before.gap is None else f"--gap {before.gap:g}s"
        raise InputError(f"The state was made with {was}. Keep to that, or start a new state.")
    span = timeline and span_of(timeline, before.now if log.now is None else log.now)
    if timeline and not span and log.now is None:
        logger.warning("Every new event is over a year from the state's time. If they are right, give --now.")
    end = span.end if span and log.now is None else log.now
    now = max((time for time in (before.now, end) if time is not None), default=None)
    first = (span.start if span else now) if timeline and before.start is None else before.start
    return Snapshot(start=first, now=now, gap=gap)


def _process(model: Model | None, visits: Dataset[Visits], after: Snapshot, timeout: float) -> Process:
    if model is None:
        survey = take_survey(visits.map(lambda each: Cases.of(each.batch)))
        assert survey is not None, "a first model needs events"
        found = find_edges(survey, None, after.now)
        if found.is_unsure:
            logger.warning(
                "The input is too short or too small to tell how long its cases wait, so some open ones may "
                "be learned as ended. Learn the first model from a longer time."
            )
        return found.edges.process
    waits = model.part(Waits)
    return ModelledProcess(model.automaton, waits, after.gap or (math.inf if waits else timeout))


def _check_can_carry(log: Log) -> None:
    gap = parse_span(log.reading.gap, "gap")
    if parse_span(log.reading.window, "window"):
        raise InputError("--state does not go with --window: a window is whole, so nothing stays open.")
    if not log.is_dated:
        raise InputError(
            "--state needs an input whose times tell the date, to know which cases are still open. Name "
            "the column with --time, and the unit of plain numbers with --time-format."
        )
    if gap and not gap.is_duration:
        raise InputError(f"With --state, --gap needs a unit, such as {gap.amount:g}s.")
