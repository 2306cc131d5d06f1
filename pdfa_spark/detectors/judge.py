"""Which traces are anomalies: those that few held-out training traces were as odd as."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.detectors.calibration import Calibration, HeldOut, shared_rate
from pdfa_spark.detectors.detector import BaseDetector, Findings, Traces
from pdfa_spark.detectors.registry import DETECTORS
from pdfa_spark.detectors.self_calibrated import SelfCalibrated
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.model.record import Model


class _Apart(NamedTuple):
    """A self-calibrated detector with its calibration and its part of the false-alarm rate."""

    detector: SelfCalibrated
    calibration: Calibration
    rate: float  # its part of the false-alarm rate


class Judge(BaseJudge):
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
        super().__init__(model, running, kinds)
        self.objectors = detectors = self.detectors
        self.asked_rate, self.held_out = false_alarm_rate, held_out
        self._joint = [each for each in detectors if not isinstance(each, SelfCalibrated)]
        self.calibration = Calibration.of(
            held_out, [name for each in self._joint for name in each.statistics]
        )
        own = [
            (each, Calibration.of(each.held_out, each.statistics))
            for each in detectors
            if isinstance(each, SelfCalibrated) and each.held_out
        ]
        shares = [(each.share, calibration) for each, calibration in own]
        self.rate, self._events_rate, rates = shared_rate(
            false_alarm_rate, self.calibration, shares, model.summary.get("deviant_share", 0.0)
        )
        self._apart = [_Apart(*pair, rate) for pair, rate in zip(own, rates, strict=True)]

    def verdicts_on(self, traces: Traces) -> Verdicts:
        batch = traces.batch
        applying = [each for each in self._apart if each.detector.applies_to(batch)]
        unspent = sum(each.rate for each in self._apart if not each.detector.applies_to(batch))
        events_rate = self._events_rate + unspent if applying else self.rate
        limit = self.calibration.limit(events_rate)
        largest, objections = np.full(len(batch), -np.inf), np.zeros(len(batch), np.int64)
        have_order = traces.have_order
        for detector in self._joint:
            deviations = self.calibration.deviations(detector.statistics, detector.measure(traces))
            deviations[~have_order] = -np.inf
            objections[deviations > limit] |= 1 << self.detectors.index(detector)
            np.maximum(largest, deviations, out=largest)
        verdicts = Verdicts(traces, largest, self.calibration.p_values(largest), objections, {})
        return self._joined(verdicts, events_rate, applying) if applying else verdicts

    def _joined(self, of_events: Verdicts, events_rate: float, others: Sequence[_Apart]) -> Verdicts:
        """The verdicts on events joined with the other detectors', by a weighted Bonferroni correction."""
        traces, largest, objections = of_events.traces, of_events.deviations, of_events.objections.copy()
        events_limit, in_rates = self.calibration.limit(events_rate), of_events.p_values / events_rate
        findings = {}
        for detector, calibration, rate in others:
            (bits, odd), limit = detector.examine(traces), calibration.limit(rate)
            deviations = calibration.deviations(detector.statistics, bits[None])
            if odd is not None:
                is_flagged = calibration.deviations(detector.statistics, odd.bits[None]) > limit
                findings[detector.name] = Findings(odd, is_flagged)
            objections[deviations > limit] |= 1 << self.detectors.index(detector)
            in_rates = np.minimum(in_rates, calibration.p_values(deviations) / rate)
            largest = np.maximum(largest, deviations - limit + events_limit)  # the limits coincide
        return Verdicts(traces, largest, np.minimum(1, in_rates * self.rate), objections, findings)
