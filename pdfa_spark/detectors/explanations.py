"""Where and why each trace was flagged, in the words of the first detector that objected."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.causes import NEW_EVENT, phrase
from pdfa_spark.detectors.detector import EVENT_LISTS, Blame, Edits, Traces
from pdfa_spark.detectors.surprise import least_likely, recovered
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.likeliest import events_at, expected_texts
from pdfa_spark.traces.alphabet import UNKNOWN


class Objector(Protocol):
    """What explains the traces that it flagged, as a detector does."""

    @property
    def name(self) -> str: ...

    def blame(self, traces: Traces) -> Blame: ...


class Explanations(NamedTuple):
    """One entry for each trace. A normal one has no reason, and its place is its least likely step."""

    bits: Array  # the surprise of the least likely step
    places: Array  # the blamed event's index from 0: the length for the end, -1 if there is none
    reasons: pa.Array
    expected: pa.Array
    repairs: pa.Array
    causes: pa.Array
    # As in `Blame`, for accepting a cause:
    aliases: pa.Array
    is_surplus: Array
    edit_starts: Array
    edit_lengths: Array
    edit_events: pa.Array

    @property
    def edits(self) -> Edits:
        return Edits(self.edit_starts, self.edit_lengths, self.edit_events)

    def take(self, rows: Array) -> "Explanations":
        return Explanations(*(column.take(rows) for column in self))

    def replacing(self, rows: Array, others: "Explanations") -> "Explanations":
        """A copy in which `others` stand in these rows."""
        chosen = np.arange(len(self.bits))
        chosen[rows] = len(chosen) + np.arange(len(rows))
        both = (
            np.concatenate(pair) if isinstance(pair[0], np.ndarray) else pa.concat_arrays(pair)
            for pair in zip(self, others, strict=True)
        )
        return Explanations(*both).take(chosen)


def explain(traces: Traces, objections: Array, objectors: Sequence[Objector]) -> Explanations:
    """Let the first objector to each anomaly name its place, its reason, its repair and its cause."""
    bits, places = least_likely(traces.steps, traces.running)
    states = traces.steps.states[traces.steps.offsets[:-1] + np.maximum(places, 0)]
    reasons, expected, repairs, causes, aliases = (_Texts(len(places)) for _ in range(5))
    starts, lengths = np.zeros((2, len(places)), np.int64)
    edited, is_surplus = _Texts(len(places), EVENT_LISTS), np.zeros(len(places), bool)
    first_objections = objections & -objections
    for bit, objector in enumerate(objectors):
        if len(rows := np.flatnonzero(first_objections == 1 << bit)):
            flagged = traces.take(rows)
            blame = objector.blame(flagged)
            steps = recovered(traces.automaton, flagged.steps, flagged.running)
            blamed_steps = steps.offsets[:-1] + blame.places
            bits[rows] = least_likely(steps, flagged.running).bits
            places[rows], states[rows] = blame.places, steps.states[blamed_steps]
            is_new = steps.step_symbols()[blamed_steps] == UNKNOWN
            events = events_at(flagged.batch, blame.places)
            own_causes = phrase(blame.reasons, "at", events) if blame.causes is None else blame.causes
            reasons.put(rows, pc.if_else(is_new, NEW_EVENT, blame.reasons))
            causes.put(rows, pc.if_else(is_new, phrase(NEW_EVENT, events), own_causes))
            expected.put(rows, blame.expected)
            repairs.put(rows, blame.repairs)
            aliases.put(rows, blame.aliases)
            edits = blame.edits or Edits.none_at(blame.places)
            starts[rows], lengths[rows] = edits.starts, edits.lengths
            edited.put(rows, edits.events)
            is_surplus[rows] = False if blame.is_surplus is None else blame.is_surplus
    expected.fill_from(expected_texts(traces.automaton), states)
    texts = reasons.column(), expected.column(), repairs.column(), causes.column(), aliases.column()
    return Explanations(bits, places, *texts, is_surplus, starts, lengths, edited.column())


class _Texts:
    """A column of text that is filled in for a few rows at a time, and copied only once."""

    def __init__(self, size: int, kind: pa.DataType | None = None) -> None:
        self._texts, self._chosen = pa.array([], kind or pa.string()), np.full(size, NOWHERE)

    def put(self, rows: Array, texts: pa.Array | None) -> None:
        if texts is not None:
            self._chosen[rows] = len(self._texts) + np.arange(len(rows))
            self._texts = pa.concat_arrays([self._texts, texts.cast(self._texts.type)])

    def fill_from(self, texts: pa.Array, choices: Array) -> None:
        """Give each row that has no text yet the one that it chooses, unless that is NOWHERE."""
        self._chosen = np.where(
            (self._chosen == NOWHERE) & (choices >= 0), len(self._texts) + choices, self._chosen
        )
        self._texts = pa.concat_arrays([self._texts, texts])

    def column(self) -> pa.Array:
        return self._texts.take(pa.array(self._chosen, mask=self._chosen == NOWHERE))
