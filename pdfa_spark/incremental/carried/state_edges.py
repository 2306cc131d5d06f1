"""The two edges of all that a state has taken.

The end always cuts cases. The evidence on whether the start does adds up from run to run.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.profile import sample_cases
from pdfa_spark.censoring.survey import Edge, Survey, survey
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.progress import warn
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.carried.clock import timeout_for
from pdfa_spark.incremental.carried.journal import StateSnapshot
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.inputs.options import Duration
from pdfa_spark.model.record import Model
from pdfa_spark.traces.calendar import Calendar
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.wait_bins import positions_of, waits_of


@dataclass(frozen=True)
class StateEdges:
    """Its own times are real, so a state outlasts a change of days off. `edges` gives working time."""

    calendar: Calendar
    modelled: ModelledProcess | None
    timeout: float  # seconds
    start: int | None  # of the first input that had events
    evidence: float  # in nats, that the start cut cases. It adds up from run to run.
    is_settled: bool  # whether the evidence is overwhelming, or no case could still span the start
    survey: Survey | None = None  # of the first input, in the run that takes it

    @staticmethod
    def before_run(
        before: StateSnapshot, model: Model | None, timeout: Duration, gap: float | None, calendar: Calendar
    ) -> "StateEdges":
        waits = model.part(Waits) if model else None
        seconds = timeout_for(timeout, waits.counts.sum(axis=0) if waits else None, gap)
        process = (
            ModelledProcess(model.automaton, waits, gap or (math.inf if waits else seconds))
            if model
            else None
        )
        age = (
            0.0
            if before.start is None
            else calendar.seconds_between(before.start, before.now or before.start)
        )
        is_settled = bool(abs(before.start_evidence) > TUNING.overwhelming or age >= seconds)
        return StateEdges(calendar, process, seconds, before.start, before.start_evidence, is_settled)

    def weighing(
        self, visits: Dataset[Visits], end: int | None, timeout: Duration, gap: float | None
    ) -> "StateEdges":
        """Add the evidence of the cases that are new in a run, in one pass. With no `end` they are whole."""
        sample = sample_cases(visits.map(_new_cases))
        if sample is None:
            return self
        start, end = map(self.calendar.working_time, (self.start, end))
        if start is not None and self.modelled is not None:
            nats = 0.0 if end is None else Edge.at_start(self.modelled, sample, start).evidence
            return replace(self, evidence=self.evidence + nats)

        found = survey(sample, self.modelled, end)
        first = replace(self, start=self.calendar.instant(found.start.time), survey=found)
        if self.modelled is None:
            waits = np.bincount(positions_of(waits_of(sample)).astype(np.int64))
            first = replace(first, timeout=timeout_for(timeout, waits, gap))
        if end is None:
            return first
        if self.modelled and not self.modelled.waits:
            warn(
                "This model has no waits, so a stalled case is found only at --timeout, and until then any "
                "case may pass for one that began earlier. Learn it again from a log with times."
            )
        return replace(first, evidence=found.start.evidence)

    def edges(self, end: int | None) -> Edges:
        process = self.survey.edges.process if self.survey else self.modelled
        assert process is not None, "a first model needs events"
        start, end = map(self.calendar.working_time, (self.start, end))
        return Edges(process, start if self.evidence > TUNING.convincing else None, end, self.timeout)


def _new_cases(visits: Visits) -> Cases:
    return Cases.of(visits.batch.take(np.flatnonzero(visits.new_lengths == visits.batch.lengths)))
