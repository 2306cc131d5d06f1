"""Which traces are anomalies, and which event is to blame."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.edges.edges import Edges
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.calibration import Calibration, HeldOut, shared_rate
from pdfa_spark.scoring.detectors.attributes import Attributes
from pdfa_spark.scoring.detectors.counts import Counts
from pdfa_spark.scoring.detectors.detector import BaseDetector, Traces
from pdfa_spark.scoring.detectors.order import Order
from pdfa_spark.scoring.detectors.self_calibrated import SelfCalibrated
from pdfa_spark.scoring.detectors.time import Time
from pdfa_spark.scoring.likeliest import expected_texts
from pdfa_spark.scoring.run_verdict import NewEvents
from pdfa_spark.scoring.surprise import least_likely, recovered
from pdfa_spark.scoring.time_lost import service_column
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import Batch

DETECTORS = (Order, Counts, Time, Attributes)  # where several object to a trace, the first explains it


class Findings(NamedTuple):
    """The events that look odd to a self-calibrated detector."""

    odd: Any  # as in its `Evidence`
    is_flagged: Array  # for each, whether it is odd enough to flag its trace

    @property
    def flagged(self) -> Any:
        return self.odd.take(self.is_flagged)


class _Apart(NamedTuple):
    """A self-calibrated detector, as the judge uses it."""

    detector: SelfCalibrated
    calibration: Calibration
    rate: float  # its part of the false-alarm rate


class Verdicts(NamedTuple):
    """One entry for each trace."""

    traces: Traces
    deviations: Array  # how far out in the held-out tail its oddest statistic lies
    p_values: Array
    objectors: Array  # bit i is set if the judge's detector i objects
    findings: dict[str, Findings]  # by the name of each self-calibrated detector that applied

    @property
    def anomalies(self) -> Array:
        return self.objectors > 0


class Explanations(NamedTuple):
    """One entry for each trace. A normal one has no reason, and its place is its least likely step."""

    bits: Array  # the surprise of the least likely step
    places: Array  # the blamed event's index from 0: the length for the end, -1 if there is none
    states: Array  # the state in which it came
    reasons: pa.Array
    expected: pa.Array
    repairs: pa.Array


class Judge:
    """A calibrated model, ready to give verdicts. `running` traces may have more events to come.

    A trace is an anomaly at a p-value of `rate` or less. That is the false-alarm rate asked for, or else the
    default for a log of this size, but never less than the held-out traces resolve.
    """

    def __init__(
        self,
        model: Model,
        false_alarm_rate: float | None = None,
        running: bool = False,
        kinds: Sequence[type[BaseDetector]] = DETECTORS,
    ) -> None:
        if false_alarm_rate is not None and not 0 < false_alarm_rate < 1:
            raise InputError(
                f"The false-alarm rate is {false_alarm_rate}. Give a share between 0 and 1, such as 0.001."
            )
        held_out = model.part(HeldOut)
        assert held_out is not None, "the model has not been calibrated"
        self.automaton, self.running, self.asked_rate = model.automaton, running, false_alarm_rate
        self.edges: Edges | None = None
        self.detectors = [detector.for_scoring() for kind in kinds if (detector := model.part(kind))]
        self.time = next((each for each in self.detectors if isinstance(each, Time)), None)
        self.attributes = next((each for each in self.detectors if isinstance(each, Attributes)), None)
        self._joint = [each for each in self.detectors if not isinstance(each, SelfCalibrated)]
        self.calibration = Calibration.of(
            held_out, [name for each in self._joint for name in each.statistics]
        )
        own = [
            (each, Calibration.of(each.held_out, each.statistics))
            for each in self.detectors
            if isinstance(each, SelfCalibrated) and each.held_out
        ]
        shares = [(each.share, calibration) for each, calibration in own]
        self.rate, self._events_rate, rates = shared_rate(false_alarm_rate, self.calibration, shares)
        self._apart = [_Apart(*pair, rate) for pair, rate in zip(own, rates, strict=True)]
        self.service_column = service_column(model.reading.event)
        self.usual_new_events = NewEvents.of(*map(held_out.column, ("length", "new_events", "traces")))

    def within(self, edges: Edges | None) -> "Judge":
        """This judge for an input whose edges cut cases."""
        judge = copy(self)
        judge.edges = edges
        return judge

    def verdicts(self, batch: Batch) -> Verdicts:
        traces = Traces.of(self.automaton, batch, self.running, self.edges)
        if self.running:  # then no silence is judged either
            traces = traces._replace(ends=None)
        applying = [each for each in self._apart if each.detector.applies_to(batch)]
        unspent = sum(each.rate for each in self._apart if not each.detector.applies_to(batch))
        events_rate = self._events_rate + unspent if applying else self.rate
        limit = self.calibration.limit(events_rate)
        largest, objectors = np.full(len(batch), -np.inf), np.zeros(len(batch), np.int64)
        for detector in self._joint:
            deviations = self.calibration.deviations(detector.statistics, detector.measure(traces))
            objectors[deviations > limit] |= 1 << self.detectors.index(detector)
            np.maximum(largest, deviations, out=largest)
        verdicts = Verdicts(traces, largest, self.calibration.p_values(largest), objectors, {})
        return self._joined(verdicts, events_rate, applying) if applying else verdicts

    def _joined(self, of_events: Verdicts, events_rate: float, others: Sequence[_Apart]) -> Verdicts:
        """The verdicts on events joined with the other detectors', by a weighted Bonferroni correction."""
        traces, largest, objectors = of_events.traces, of_events.deviations, of_events.objectors.copy()
        events_limit, in_rates = self.calibration.limit(events_rate), of_events.p_values / events_rate
        findings = {}
        for detector, calibration, rate in others:
            (bits, odd), limit = detector.examine(traces), calibration.limit(rate)
            deviations = calibration.deviations(detector.statistics, bits[None])
            is_flagged = calibration.deviations(detector.statistics, odd.bits[None]) > limit
            findings[detector.name] = Findings(odd, is_flagged)
            objectors[deviations > limit] |= 1 << self.detectors.index(detector)
            in_rates = np.minimum(in_rates, calibration.p_values(deviations) / rate)
            largest = np.maximum(largest, deviations - limit + events_limit)  # the limits coincide
        return Verdicts(traces, largest, np.minimum(1, in_rates * self.rate), objectors, findings)

    def explain(self, verdicts: Verdicts) -> Explanations:
        traces, objectors = verdicts.traces, verdicts.objectors
        bits, places = least_likely(traces.steps, traces.running)
        states = traces.steps.states[traces.steps.offsets[:-1] + np.maximum(places, 0)]
        reasons, expected, repairs = _Texts(len(places)), _Texts(len(places)), _Texts(len(places))
        first_objectors = objectors & -objectors
        for bit, detector in enumerate(self.detectors):
            if len(rows := np.flatnonzero(first_objectors == 1 << bit)):
                flagged = traces.take(rows)
                blame = detector.blame(flagged)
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

    def objector_names(self, objectors: Array) -> pa.Array:
        """As `flagged_by` shows them: joined by +, with order and counts together as `both`."""
        names = [
            "+".join(each.name for bit, each in enumerate(self.detectors) if bits >> bit & 1)
            for bits in range(1 << len(self.detectors))
        ]
        return pa.array([name.replace("order+counts", "both") or None for name in names], pa.string()).take(
            objectors
        )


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
