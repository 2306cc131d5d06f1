"""The judge of a log by the model of that very log."""

import numpy as np

from pdfa_spark.detectors.checks import NO_EVIDENCE, Check, Dirt
from pdfa_spark.detectors.detector import Findings, Traces
from pdfa_spark.detectors.registry import CHECKS, DETECTORS
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.model.record import Model


class Auditor(BaseJudge):
    """A trace's deviation is the most bits by which it passes a check's limit. Above 0 it is an anomaly."""

    objectors: list[Check]

    def __init__(self, model: Model, dirt: Dirt, longest: float, judged_below: float = np.inf) -> None:
        """A case of more than `longest` events is a runaway.

        The model of a short input knows little of later steps. So the checks that need those judge only the
        cases whose chance of having begun earlier is under `judged_below`.
        """
        super().__init__(model, False, DETECTORS)
        self.objectors = [check for kind in CHECKS if (check := kind.of(model, dirt, longest))]
        self.odd_nats, self._judged_below = dirt.odd_nats, judged_below

    def verdicts_on(self, traces: Traces) -> Verdicts:
        batch, findings = traces.batch, {}
        has_history = (traces.starts.chances if traces.starts else np.zeros(len(batch))) < self._judged_below
        has_history &= traces.have_order
        deviations, objections = np.full(len(batch), -np.inf), np.zeros(len(batch), np.int64)
        for bit, check in enumerate(self.objectors):
            bits, odd = check.examine(traces)
            is_judged = has_history | (not check.needs_history)
            bits = np.where(is_judged, bits, NO_EVIDENCE)
            objections[bits > 0] |= 1 << bit
            deviations = np.maximum(deviations, bits)
            if odd is not None:
                odd = odd.take(is_judged[odd.owners] & (odd.bits > 0))
                findings[check.name] = Findings(odd, np.ones(len(odd.bits), bool))
        return Verdicts(traces, deviations, np.full(len(batch), np.nan), objections, findings)
