"""What the pipeline and the judge ask of a detector."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.edges import Edges, Ends, Starts
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.parts import Part
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.traces.batch import Batch, gather_runs
from pdfa_spark.traces.spans import FAILED, ORPHAN, STRAY, UNORDERED

D = TypeVar("D", bound="BaseDetector")
EVENT_LISTS = pa.large_list(pa.large_string())
MENDED = "mended"  # among `Traces.excuses`: the steps that an edit has put in, and the step after it


@dataclass(frozen=True)
class Fitting:
    """What a `Detector` is fitted from."""

    corpus: Corpus
    automaton: Automaton  # learned from that corpus
    earlier: Model | None  # the model that is being updated
    # Runs the pipeline's learner on another corpus, going on from a model if one is given.
    learn: Callable[[Corpus, Model | None], Model]


class Traces(NamedTuple):
    """A batch to judge, with its way through the model's automaton."""

    automaton: Automaton
    batch: Batch
    running: Array  # for each trace, whether more events may come, so that its end is not judged
    steps: Walk
    # These are None where the input cuts no cases.
    starts: Starts | None = None
    ends: Ends | None = None
    # By the name of a detector: for each step, whether an accepted cause of that detector's explains it.
    # None if no cause is accepted.
    excuses: Mapping[str, Array] | None = None

    @staticmethod
    def of(
        automaton: Automaton, batch: Batch, running: Array | bool = False, edges: Edges | None = None
    ) -> "Traces":
        running = np.full(len(batch), running)
        if edges is None:
            return Traces(automaton, batch, running, walk(automaton, batch))
        starts, process = edges.starts(batch), edges.process
        is_own = isinstance(process, ModelledProcess) and process.automaton is automaton
        if not is_own:  # the edges know nothing of this automaton's states
            starts = ModelledProcess(automaton, None).with_origins(batch, starts)
        steps = walk(automaton, batch, starts.origins)
        ends = edges.ends(batch, steps.last_states if is_own else None)
        return Traces(automaton, batch, running | ends.open, steps, starts, ends)

    def take(self, rows: Array) -> "Traces":
        batch, starts = self.batch.take(rows), self.starts and self.starts.take(rows)
        steps = walk(self.automaton, batch, starts.origins if starts else START)
        excuses = self.excuses and {
            name: gather_runs(marks, self.steps.offsets[rows], batch.lengths + 1)[0]
            for name, marks in self.excuses.items()
        }
        ends = self.ends and self.ends.take(rows)
        return Traces(self.automaton, batch, self.running[rows], steps, starts, ends, excuses)

    def excused(self, *detectors: str) -> Array | None:
        """For each step, whether an accepted cause of these detectors explains it; None if none does."""
        marks = [self.excuses[name] for name in detectors if self.excuses and name in self.excuses]
        return np.any(marks, axis=0) if marks else None

    def without_excused(self, odd: Any, *detectors: str) -> Any:
        """Drop the `odd` events, as in `Evidence`, that accepted causes of these detectors explain."""
        excused = self.excused(*detectors)
        return odd if excused is None else odd.take(~excused[odd.events + odd.owners])

    @property
    def origins(self) -> Array:
        """The state in which each trace starts."""
        return np.asarray(self.steps.states[self.steps.offsets[:-1]])

    @property
    def began_earlier(self) -> Array:
        return self.starts.began_earlier if self.starts else np.zeros(len(self.batch), bool)

    def waits_at(self, owners: Array, places: Array) -> tuple[Array, Array]:
        """For some steps: whether each follows a wait, and whether it is the silent end of an open case."""
        lengths = self.batch.lengths[owners]
        is_open = self.ends.open[owners] if self.ends else False
        return (places > 0) & (places < lengths), is_open & (places == lengths)

    @property
    def have_order(self) -> Array:
        """Whether the order of each trace's events can be judged.

        A tree's cannot if spans are missing or yet to come, if clocks blur it, or if an error cut it short.
        """
        batch, spans = self.batch, self.batch.spans
        if spans is None:
            return np.ones(len(batch), bool)
        is_usual_start = self.steps.log_probs[self.steps.offsets[:-1]] > np.log(TUNING.usual_share)
        is_headless = spans.any_in(batch.offsets, ORPHAN) & ~is_usual_start
        return ~(self.running | is_headless | spans.any_in(batch.offsets, STRAY | UNORDERED | FAILED))

    @property
    def are_partial(self) -> Array:
        """Whether each trace began earlier or is still open."""
        return self.running | self.began_earlier


class Edits(NamedTuple):
    """For each trace, the stretch of events that its fault is in, and what should be there instead."""

    starts: Array
    lengths: Array
    events: pa.Array  # lists of names; null if no edit is known to mend the fault

    @staticmethod
    def none_at(places: Array) -> "Edits":
        return Edits(places, np.zeros_like(places), pa.nulls(len(places), EVENT_LISTS))


class Blame(NamedTuple):
    """Where and why a detector flagged each trace."""

    places: Array  # the event's index from 0: the length for the end
    reasons: pa.Array
    expected: pa.Array | None = None  # by default, the likeliest events at that place
    repairs: pa.Array | None = None
    # What cases with the same fault share, in words. Ids are made from these, so their wording is fixed.
    causes: pa.Array | None = None  # by default the reason, "at", and the event
    # These serve to accept a cause.
    edits: Edits | None = None
    is_surplus: Array | None = None  # whether dropping the first event of that stretch would mend the fault
    aliases: pa.Array | None = None  # where there is no repair: the words of an edit that mends a part


class Evidence(NamedTuple):
    """What a detector or a check finds in a batch."""

    bits: Array  # its statistic for each trace
    # The events that look odd, if it judges single events, in the batch's order. This is its own named tuple
    # of arrays, with `events` (indices in the batch's codes), `owners` and `bits`, and `take` and `reasons`.
    odd: Any = None


class Findings(NamedTuple):
    """The events of a batch that look odd to one detector."""

    odd: Any  # as in `Evidence`
    is_flagged: Array  # for each, whether it is odd enough to flag its trace

    @property
    def flagged(self) -> Any:
        return self.odd.take(self.is_flagged)


class Counted(NamedTuple):
    """What of a batch counts toward the summary of a run."""

    is_new: Array | None  # with a state, for each event, whether it is of this run
    is_accepted: Array  # for each trace, whether it is flagged for accepted causes alone


class BaseDetector(Part):
    """One way in which a trace can be abnormal. It is calibrated, so it needs no threshold."""

    name: ClassVar[str]  # as `flagged_by` shows it
    statistics: ClassVar[tuple[str, ...]]  # names that no other detector uses
    columns: ClassVar[pa.Schema] = pa.schema([])  # that it adds to the rows of results

    @classmethod
    def facts(cls, model: Model) -> dict[str, Any]:
        """What a model's summary says of this kind of detector, whether the model has one or not."""
        return {}

    def for_scoring(self: D) -> D:
        """The detector without what only an update needs, as it is sent to executors."""
        return self

    @abstractmethod
    def measure(self, traces: Traces) -> Array:
        """A row for each statistic and a column for each trace; -inf where there is nothing to say.

        Higher is odder, in a unit such as bits, of which a twentieth is noise. A running trace must
        not get more than it would once it has ended.
        """

    @abstractmethod
    def blame(self, traces: Traces) -> Blame:
        """The explanation of traces that this detector flagged."""

    def describe(
        self, traces: Traces, findings: Findings | None, owners: Array, places: Array
    ) -> dict[str, pa.Array]:
        """Its cells in the rows of some steps, given by their trace and place. A missing column is null."""
        return {}

    def sum_up(self, traces: Traces, findings: Findings, counted: Counted, reading: Reading) -> Any:
        """What its findings add to the summary of a run: None, or sums that have `+` and `facts()`.

        With a state, `findings` has only the events of this run.
        """
        return None


class Detector(BaseDetector):
    """A detector that is fitted from the events of traces. The pipeline calibrates all these together."""

    @classmethod
    @abstractmethod
    def fit(cls: type[D], fitting: Fitting) -> D: ...
