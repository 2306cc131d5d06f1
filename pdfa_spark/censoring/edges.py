"""The edges of one input, and the two chances that they give each case."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pdfa_spark.censoring.curves import Chances, Curves
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import START
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, start_times
from pdfa_spark.traces.span import seconds_between
from pdfa_spark.traces.spans import ORPHAN


class Starts(NamedTuple):
    """For each case, the chance that it began before the input, and its state then."""

    chances: Array  # that it began before the input
    origins: Array  # the state in which its first event here came

    @staticmethod
    def whole(cases: int) -> "Starts":
        return Starts(np.zeros(cases), np.full(cases, START, np.int32))

    @property
    def began_earlier(self) -> Array:
        return self.chances > 0.5

    @property
    def doubts(self) -> Array:
        """The chance that `began_earlier` is wrong."""
        return np.minimum(self.chances, 1 - self.chances)

    def take(self, rows: Array) -> "Starts":
        return Starts(self.chances[rows], self.origins[rows])


class Ends(NamedTuple):
    """For each case, its silence at the end of the input, and the chance that it is still open."""

    silences: Array  # seconds from its last event to the end of the input
    chances: Chances  # `chances.cut` is the chance that it is still open

    @property
    def open(self) -> Array:
        """Whether it is too likely to go on for its end to be judged."""
        return self.chances.cut > TUNING.open_above

    def take(self, rows: Array) -> "Ends":
        return Ends(self.silences[rows], self.chances.take(rows))


class Process(Protocol):
    """How cases begin, wait and end. No case that it is asked about is empty."""

    @property
    def backward(self) -> Curves: ...

    @property
    def forward(self) -> Curves: ...

    def first_kinds(self, batch: Batch) -> Array:
        """The kind of each case's first event, in `backward`."""

    def last_kinds(self, batch: Batch, origins: Array) -> Array:
        """The kind of each case's last event, in `forward`."""

    def starts(self, batch: Batch, since_start: Array, silences: Array | None) -> Starts:
        """The starts of cases first seen `since_start` seconds in. `silences` are those at a cut end."""


@dataclass(frozen=True)
class Edges:
    """Times are on the clock of the batches. An edge that cuts no cases is None."""

    process: Process
    start: int | None = None
    end: int | None = None
    # Seconds. A case that is silent for longer is forgotten by carried state, which is a later start for it.
    timeout: float = np.inf

    def starts(self, batch: Batch) -> Starts:
        """The chance that each case began earlier."""
        starts = Starts.whole(len(batch))
        if self.start is not None:
            rows, batch = _with_events(batch)
            since_start = np.minimum(seconds_between(self.start, start_times(batch)), self.timeout)
            silences = None if self.end is None else seconds_between(end_times(batch), self.end)
            starts.chances[rows], starts.origins[rows] = self.process.starts(batch, since_start, silences)
        return starts

    def ends(self, batch: Batch, last_kinds: Array | None = None, origins: Array | None = None) -> Ends:
        """The chance that each case is open. To save work, a caller gives their `last_kinds` or `origins`."""
        ends = Ends(np.zeros(len(batch)), Chances(np.ones(len(batch)), np.zeros(len(batch))))
        if self.end is not None:
            rows, batch = _with_events(batch)
            ends.silences[rows] = silences = seconds_between(end_times(batch), self.end)
            if batch.spans is not None:
                is_open = self._await_spans(batch)
                ends.chances.none[rows], ends.chances.hidden[rows] = ~is_open, is_open
                return ends
            if last_kinds is None:
                kinds = self.process.last_kinds(
                    batch, self.starts(batch).origins if origins is None else origins[rows]
                )
            else:
                kinds = last_kinds[rows]
            ends.chances.none[rows], ends.chances.hidden[rows] = self.process.forward.chances(kinds, silences)
        return ends

    def _await_spans(self, trees: Batch) -> Array:
        """Whether more spans of each tree may come. A span is sent after it ends, so the root is late.

        A tree that lacks its root waits longer, unless such a span usually starts a trace.
        """
        assert trees.spans is not None and self.end is not None
        silences = seconds_between(trees.spans.latest_ends(trees.offsets, trees.real_times), self.end)
        is_usual_start = self.process.backward.none[self.process.first_kinds(trees)] > 0.5
        lacks_root = (trees.spans.flags[trees.offsets[:-1]] & ORPHAN > 0) & ~is_usual_start
        return silences < np.where(lacks_root, TUNING.root_delay, TUNING.span_delay)


def _with_events(batch: Batch) -> tuple[Array, Batch]:
    """The rows of the cases that are not empty, and those cases."""
    rows = np.flatnonzero(batch.lengths)
    return rows, batch if len(rows) == len(batch) else batch.take(rows)
