"""Verdicts on traces, and what every way of reaching them shares: the explanation of each anomaly."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import BaseDetector, Blame, Findings, Traces
from pdfa_spark.detectors.surprise import least_likely, recovered
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.likeliest import expected_texts
from pdfa_spark.model.record import Model
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import Batch

J = TypeVar("J", bound="BaseJudge")


class Verdicts(NamedTuple):
    """One entry for each trace."""

    traces: Traces
    deviations: Array  # how far out in the held-out tail its oddest statistic lies
    p_values: Array
    objections: Array  # bit i is set if the judge's objector i objects
    findings: dict[str, Findings]  # by the name of each self-calibrated detector that applied

    @property
    def anomalies(self) -> Array:
        return self.objections > 0


class Explanations(NamedTuple):
    """One entry for each trace. A normal one has no reason, and its place is its least likely step."""

    bits: Array  # the surprise of the least likely step
    places: Array  # the blamed event's index from 0: the length for the end, -1 if there is none
    states: Array  # the state in which it came
    reasons: pa.Array
    expected: pa.Array
    repairs: pa.Array


class Objector(Protocol):
    """What explains the traces that it flagged, as a detector does."""

    @property
    def name(self) -> str: ...

    def blame(self, traces: Traces) -> Blame: ...


class BaseJudge(ABC):
    """Judges traces by a model. `running` traces may have more events to come."""

    objectors: Sequence[Objector]  # where several object to a trace, the first explains it
    odd_nats: float | None = None  # the most surprise near a repair, if not the default

    def __init__(self, model: Model, running: bool, kinds: Sequence[type[BaseDetector]]) -> None:
        self.automaton, self.reading, self.running = model.automaton, model.reading, running
        self.detectors = [detector.for_scoring() for kind in kinds if (detector := model.part(kind))]
        self.edges: Edges | None = None

    @property
    def columns(self) -> pa.Schema:
        """Those that the model's detectors add to the rows."""
        return pa.schema(column for detector in self.detectors for column in detector.columns)

    def within(self: J, edges: Edges | None) -> J:
        """A copy of this judge for an input whose `edges` cut cases."""
        judge = copy(self)
        judge.edges = edges
        return judge

    @abstractmethod
    def verdicts(self, batch: Batch) -> Verdicts: ...

    def walked(self, batch: Batch) -> Traces:
        """Walk the batch through the automaton, and find which of its cases are cut."""
        traces = Traces.of(self.automaton, batch, self.running | ~batch.has_ended, self.edges)
        return traces._replace(ends=None) if self.running else traces  # then no silence is judged either

    def explain(self, verdicts: Verdicts) -> Explanations:
        """Let the first objector to each anomaly name the event to blame, the reason and the repair."""
        traces, objections = verdicts.traces, verdicts.objections
        bits, places = least_likely(traces.steps, traces.running)
        states = traces.steps.states[traces.steps.offsets[:-1] + np.maximum(places, 0)]
        reasons, expected, repairs = _Texts(len(places)), _Texts(len(places)), _Texts(len(places))
        first_objections = objections & -objections
        for bit, objector in enumerate(self.objectors):
            if len(rows := np.flatnonzero(first_objections == 1 << bit)):
                flagged = traces.take(rows)
                blame = objector.blame(flagged)
                steps = recovered(self.automaton, flagged.steps, flagged.running)
                blamed_steps = steps.offsets[:-1] + blame.places
                bits[rows] = least_likely(steps, flagged.running).bits
                places[rows], states[rows] = blame.places, steps.states[blamed_steps]
                is_new = steps.step_symbols()[blamed_steps] == UNKNOWN
                reasons.put(rows, pc.if_else(is_new, "new event", blame.reasons))
                expected.put(rows, blame.expected)
                repairs.put(rows, blame.repairs)
        expected.fill_from(expected_texts(self.automaton), states)
        return Explanations(bits, places, states, reasons.column(), expected.column(), repairs.column())

    def describe(self, verdicts: Verdicts, owners: Array, places: Array) -> dict[str, pa.Array]:
        """The detectors' cells in the rows of some steps, given by their trace and place."""
        cells: dict[str, pa.Array] = {}
        for detector in self.detectors:
            cells |= detector.describe(verdicts.traces, verdicts.findings.get(detector.name), owners, places)
        return cells


class _Texts:
    """A column of text that is filled in for a few rows at a time, and copied only once."""

    def __init__(self, size: int) -> None:
        self._texts, self._chosen = pa.array([], pa.string()), np.full(size, NOWHERE)

    def put(self, rows: Array, texts: pa.Array | None) -> None:
        if texts is not None:
            self._chosen[rows] = len(self._texts) + np.arange(len(rows))
            self._texts = pa.concat_arrays([self._texts, texts.cast(pa.string())])

    def fill_from(self, texts: pa.Array, choices: Array) -> None:
        """Give each row that has no text yet the one that it chooses, unless that is NOWHERE."""
        self._chosen = np.where(
            (self._chosen == NOWHERE) & (choices >= 0), len(self._texts) + choices, self._chosen
        )
        self._texts = pa.concat_arrays([self._texts, texts])

    def column(self) -> pa.Array:
        return self._texts.take(pa.array(self._chosen, mask=self._chosen == NOWHERE))
