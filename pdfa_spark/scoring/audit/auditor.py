"""The judge of a log by the model of that very log."""

import numpy as np

from pdfa_spark.model.record import Model
from pdfa_spark.scoring.audit.slips import Dirt, Slips
from pdfa_spark.scoring.audit.slow_steps import SlowSteps
from pdfa_spark.scoring.audit.wrong_values import WrongValues
from pdfa_spark.scoring.detectors.attributes import Attributes
from pdfa_spark.scoring.detectors.time import Time
from pdfa_spark.scoring.verdicts import BaseJudge, Findings, Verdicts
from pdfa_spark.traces.batch import Batch


class Auditor(BaseJudge):
    """A trace's deviation is the most bits by which it passes a check's limit. Above 0 it is an anomaly."""

    def __init__(self, model: Model, dirt: Dirt) -> None:
        super().__init__(model, False, [model.part(Time), model.part(Attributes)])
        self.slips = Slips(dirt)
        self._further: list[tuple[Time | Attributes, SlowSteps | WrongValues]] = []
        if self.time:
            self._further.append((self.time, SlowSteps(self.time)))
        if self.attributes:
            self._further.append((self.attributes, WrongValues(self.attributes, dirt)))
        self.detectors = [self.slips, *(check for _, check in self._further)]

    def verdicts(self, batch: Batch) -> Verdicts:
        traces, findings = self.walked(batch), {}
        deviations = self.slips.measure(traces)
        objectors = (deviations > 0).astype(np.int64)
        for bit, (detector, check) in enumerate(self._further, 1):
            if detector.applies_to(batch):
                bits, odd = check.examine(traces)
                odd = odd.take(odd.bits > 0)
                findings[check.name] = Findings(odd, np.ones(len(odd.bits), bool))
                objectors[bits > 0] |= 1 << bit
                deviations = np.maximum(deviations, bits)
        return Verdicts(traces, deviations, np.full(len(batch), np.nan), objectors, findings)
