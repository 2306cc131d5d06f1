"""The detector of events that come where the automaton does not expect them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.detector import Blame, Detector, Fitting, Traces
from pdfa_spark.detectors.evidence import STATISTICS, Baseline, add_up
from pdfa_spark.detectors.order.repair.edits import EXTRA, NONE, REPLACED
from pdfa_spark.detectors.order.repair.search import find_repairs
from pdfa_spark.detectors.order.repair.wording import describe
from pdfa_spark.detectors.surprise import least_likely, recovered
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.model.parts import Tables
from pdfa_spark.model.walk import Walk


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
        statistics = add_up(unexcused_steps(traces), traces.running, self.baseline)
        statistics[STATISTICS.index("mean"), traces.began_earlier] = -np.inf  # it is that of a whole trace
        return statistics

    def blame(self, traces: Traces) -> Blame:
        return blame_with_repairs(traces)


def blame_with_repairs(traces: Traces, odd_nats: float | None = None) -> Blame:
    """Each trace's least likely step, and the edit that leaves no surprise above `odd_nats` near it."""
    automaton, batch, running = traces.automaton, traces.batch, traces.running
    places = least_likely(_recovered_steps(traces), running).places
    is_end = places == batch.lengths
    edits = find_repairs(automaton, batch, places, running, odd_nats, traces.origins)
    repairs, has_repair = describe(edits, batch, automaton.alphabet), edits.kinds != NONE

    fault = pc.if_else(is_end, "stopped early", phrase("unexpected", events_at(batch, places)))
    place = phrase("after", events_at(batch, places - 1)).fill_null("at the start")
    # An edit also changes the step after it. So does an event that no edit mends.
    firsts = np.where(has_repair, np.minimum(edits.starts, places), places)
    lasts = np.where(has_repair, np.maximum(edits.starts + edits.lengths, places), places + 1)
    is_removed = np.isin(edits.kinds, (EXTRA, REPLACED)) & ((edits.lengths == 1) | (edits.starts == places))
    aliases = None
    if traces.excuses is not None:
        aliases = pc.if_else(has_repair, None, _repairs_so_far(traces, places, odd_nats))
    return Blame(
        places,
        pc.if_else(is_end, "stopped early", "unexpected event"),
        repairs=repairs,
        causes=pc.coalesce(repairs, phrase(fault, place)),
        spans=(firsts, lasts),
        is_surplus=is_removed | ~has_repair,
        aliases=aliases,
    )


def _repairs_so_far(traces: Traces, places: Array, odd_nats: float | None) -> pa.Array:
    """The repair of each trace up to its blamed step. A second fault right after that cannot hide it."""
    lengths = traces.batch.lengths
    is_before = np.arange(len(traces.batch.codes)) <= np.repeat(traces.batch.offsets[:-1] + places, lengths)
    batch, automaton = traces.batch.only_events(is_before), traces.automaton
    edits = find_repairs(automaton, batch, places, places < lengths, odd_nats, traces.origins)
    return describe(edits, batch, automaton.alphabet)


def unexcused_steps(traces: Traces) -> Walk:
    """The walk of the traces, in which a step that an accepted cause explains is no surprise."""
    return traces.steps if traces.excused(OrderDetector.name) is None else _recovered_steps(traces)


def _recovered_steps(traces: Traces) -> Walk:
    steps = recovered(traces.automaton, traces.steps, traces.running)
    if (excused := traces.excused(OrderDetector.name)) is not None:
        steps.log_probs[excused] = 0.0
    return steps
