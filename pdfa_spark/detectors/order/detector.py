"""The detector of events that come where the automaton does not expect them."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Blame, Detector, Fitting, Traces
from pdfa_spark.detectors.evidence import STATISTICS, Baseline, add_up
from pdfa_spark.detectors.order.repair.search import find_repairs
from pdfa_spark.detectors.order.repair.wording import describe
from pdfa_spark.detectors.surprise import least_likely, recovered
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Tables


@dataclass(frozen=True)
class OrderDetector(Detector):
    name = "order"
    statistics = tuple(f"order_{name}" for name in STATISTICS)

    baseline: Baseline

    @classmethod
    def fit(cls, fitting: Fitting) -> "OrderDetector":
        return OrderDetector(Baseline.of(fitting.automaton, fitting.corpus.sample.copies().batch))

    def to_tables(self) -> Tables:
        return {"baseline": self.baseline.to_table()}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "OrderDetector | None":
        return OrderDetector(Baseline.from_table(tables["baseline"])) if "baseline" in tables else None

    def measure(self, traces: Traces) -> Array:
        statistics = add_up(traces.steps, traces.running, self.baseline)
        statistics[STATISTICS.index("mean"), traces.began_earlier] = -np.inf  # it is that of a whole trace
        return statistics

    def blame(self, traces: Traces) -> Blame:
        return blame_with_repairs(traces)


def blame_with_repairs(traces: Traces, odd_nats: float | None = None) -> Blame:
    """Each trace's least likely step, and the edit that leaves no surprise above `odd_nats` near it."""
    automaton, batch, running, steps = traces.automaton, traces.batch, traces.running, traces.steps
    places = least_likely(recovered(automaton, steps, running), running).places
    reasons = pc.if_else(places == batch.lengths, "stopped early", "unexpected event")
    repairs = describe(find_repairs(automaton, batch, places, running, odd_nats), batch, automaton.alphabet)
    return Blame(places, reasons, repairs=pc.if_else(traces.began_earlier, None, repairs))
