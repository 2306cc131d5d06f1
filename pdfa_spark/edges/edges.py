"""The edges of one input, and what they do to each case."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.edges.chances import Chances, Process, seconds_between
from pdfa_spark.edges.modelled import ModelledProcess
from pdfa_spark.model.automaton import NOWHERE, START
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import times_of

LEAST_HIDDEN = 0.001  # a first event that is less likely than this to follow a hidden one began its case
OPEN_ABOVE = 0.1  # the chance of more events above which the end of a case is not judged


class Starts(NamedTuple):
    """One entry for each case."""

    began_earlier: Array
    origins: Array  # the state in which its first event here came

    def take(self, rows: Array) -> "Starts":
        return Starts(self.began_earlier[rows], self.origins[rows])


class Ends(NamedTuple):
    """One entry for each case."""

    silences: Array  # seconds from its last event to the end of the input
    chances: Chances

    @property
    def open(self) -> Array:
        return self.chances.cut > OPEN_ABOVE

    def take(self, rows: Array) -> "Ends":
        return Ends(self.silences[rows], self.chances.take(rows))


@dataclass(frozen=True)
class Edges:
    """Times are microseconds from 1970 UTC. An edge that cuts no cases is None."""

    process: Process
    start: int | None = None
    end: int | None = None
    # Seconds. A case that is silent for longer is forgotten by carried state, which is a later start for it.
    timeout: float = np.inf
    is_short: bool = False  # whether the process was estimated from an input that is short beside its cases

    def since_start(self, times: Array) -> Array:
        assert self.start is not None
        return np.minimum(seconds_between(self.start, times), self.timeout)

    def starts(self, batch: Batch) -> Starts:
        """Without a model every origin is the start, and any case that may have begun earlier is marked."""
        began_earlier, origins = np.zeros(len(batch), bool), np.full(len(batch), START, np.int32)
        if self.start is None:
            return Starts(began_earlier, origins)
        rows = np.flatnonzero(batch.lengths)
        since_start = self.since_start(times_of(batch)[batch.offsets[rows]])
        is_doubtful = self.process.before(batch, batch.offsets[rows], since_start).hidden > LEAST_HIDDEN
        rows, since_start = rows[is_doubtful], since_start[is_doubtful]
        if isinstance(self.process, ModelledProcess) and len(rows):
            doubtful = batch.take(rows)
            silences = None if self.end is None else self._silences(doubtful)
            best = self.process.best_origins(doubtful, since_start, silences)
            rows = rows[best != NOWHERE]
            origins[rows] = best[best != NOWHERE]
        began_earlier[rows] = True
        return Starts(began_earlier, origins)

    def ends(self, batch: Batch, last_states: Array) -> Ends:
        """For cases that a model has walked to these states."""
        assert isinstance(self.process, ModelledProcess), "only a model has states"
        if self.end is None:
            return Ends(np.zeros(len(batch)), Chances(np.ones(len(batch)), np.zeros(len(batch))))
        silences = self._silences(batch)
        none, hidden = self.process.in_states(last_states, silences)
        return Ends(silences, Chances(none, hidden * (batch.lengths > 0)))

    def after_each_event(self, batch: Batch) -> Chances:
        """The chances of each event's successor. The end must be cut."""
        assert self.end is not None
        return self.process.after(
            batch, seconds_between(times_of(batch), self.end), self.starts(batch).origins
        )

    def chances_open(self, batch: Batch) -> Array:
        """For each case, the chance that more of its events will come."""
        chances = np.zeros(len(batch))
        if self.end is not None:
            rows = np.flatnonzero(batch.lengths)
            chances[rows] = self.after_each_event(batch).take(batch.offsets[rows + 1] - 1).cut
        return chances

    def _silences(self, batch: Batch) -> Array:
        assert self.end is not None
        silences, rows = np.zeros(len(batch)), np.flatnonzero(batch.lengths)
        silences[rows] = seconds_between(times_of(batch)[batch.offsets[rows + 1] - 1], self.end)
        return silences
