"""Verdicts on traces, and what every way of reaching them shares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, TypeVar

import pyarrow as pa

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.accepting import AcceptedCauses, Review, review
from pdfa_spark.detectors.detector import BaseDetector, Findings, Traces
from pdfa_spark.detectors.explanations import Objector
from pdfa_spark.model.record import Model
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


class BaseJudge(ABC):
    """Judges traces by a model. `running` traces may have more events to come."""

    objectors: Sequence[Objector]  # where several object to a trace, the first explains it
    odd_nats: float | None = None  # the most surprise near a repair, if not the default

    def __init__(self, model: Model, running: bool, kinds: Sequence[type[BaseDetector]]) -> None:
        self.automaton, self.reading, self.running = model.automaton, model.reading, running
        self.detectors = [detector.for_scoring() for kind in kinds if (detector := model.part(kind))]
        self.edges: Edges | None = None
        self.accepted = AcceptedCauses.of(model.accepted)

    @property
    def columns(self) -> pa.Schema:
        """Those that the model's detectors add to the rows."""
        return pa.schema(column for detector in self.detectors for column in detector.columns)

    def within(self: J, edges: Edges | None, is_dated: bool = True) -> J:
        """A copy of this judge for an input whose `edges` cut cases."""
        judge = copy(self)
        judge.edges, judge.accepted = edges, replace(self.accepted, is_dated=is_dated)
        return judge

    def verdicts(self, batch: Batch) -> Verdicts:
        return self.verdicts_on(self.walked(batch))

    @abstractmethod
    def verdicts_on(self, traces: Traces) -> Verdicts: ...

    def walked(self, batch: Batch) -> Traces:
        """Walk the batch through the automaton, and find which of its cases are cut."""
        traces = Traces.of(self.automaton, batch, self.running | ~batch.has_ended, self.edges)
        return traces._replace(ends=None) if self.running else traces  # then no silence is judged either

    def review(self, verdicts: Verdicts) -> Review:
        """Explain each anomaly, and find those whose causes are all accepted."""

        def judge_again(traces: Traces) -> Array:
            return self.verdicts_on(traces).objections

        return review(verdicts.traces, verdicts.objections, self.objectors, self.accepted, judge_again)

    def describe(self, verdicts: Verdicts, owners: Array, places: Array) -> dict[str, pa.Array]:
        """The detectors' cells in the rows of some steps, given by their trace and place."""
        cells: dict[str, pa.Array] = {}
        for detector in self.detectors:
            cells |= detector.describe(verdicts.traces, verdicts.findings.get(detector.name), owners, places)
        return cells
