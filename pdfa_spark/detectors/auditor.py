"""The judge of a log by the model of that very log."""

import numpy as np

from pdfa_spark.detectors.attributes.detector import Attributes
from pdfa_spark.detectors.attributes.wrong_values import WrongValues
from pdfa_spark.detectors.counts.runaways import Runaways
from pdfa_spark.detectors.order.slips import NO_EVIDENCE, Dirt, Slips
from pdfa_spark.detectors.verdicts import BaseJudge, Findings, Verdicts
from pdfa_spark.detectors.waits.detector import Time
from pdfa_spark.detectors.waits.slow_steps import SlowSteps
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch


class Auditor(BaseJudge):
    """A trace's deviation is the most bits by which it passes a check's limit. Above 0 it is an anomaly."""

    def __init__(self, model: Model, dirt: Dirt, longest: float, judged_below: float = np.inf) -> None:
        """A case of more than `longest` events is a runaway.

        The model of a short input knows little of later steps. So order and waits are judged only in the
        cases whose chance of having begun earlier is under `judged_below`.
        """
        super().__init__(model, False, [model.part(Time), model.part(Attributes)])
        self.slips, self._runaways, self.judged_below = Slips(dirt), Runaways(longest), judged_below
        self._further: list[tuple[Time | Attributes, SlowSteps | WrongValues]] = []
        if self.time:
            self._further.append((self.time, SlowSteps(self.time)))
        if self.attributes:
            self._further.append((self.attributes, WrongValues(self.attributes, dirt)))
        self.detectors = [self.slips, self._runaways, *(check for _, check in self._further)]

    def verdicts(self, batch: Batch) -> Verdicts:
        traces, findings = self.walked(batch), {}
        of_order, of_length = self.slips.measure(traces), self._runaways.measure(traces)
        is_judged = (traces.starts.chances if traces.starts else np.zeros(len(batch))) < self.judged_below
        of_order[~is_judged] = NO_EVIDENCE
        deviations, objectors = np.maximum(of_order, of_length), (of_order > 0) + 2 * (of_length > 0)
        for bit, (detector, check) in enumerate(self._further, 2):
            if detector.applies_to(batch):
                bits, odd = check.examine(traces)
                if detector is self.time:
                    bits, odd = np.where(is_judged, bits, -np.inf), odd.take(is_judged[odd.owners])
                odd = odd.take(odd.bits > 0)
                findings[check.name] = Findings(odd, np.ones(len(odd.bits), bool))
                objectors[bits > 0] |= 1 << bit
                deviations = np.maximum(deviations, bits)
        return Verdicts(traces, deviations, np.full(len(batch), np.nan), objectors, findings)
