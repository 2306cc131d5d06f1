"""The detector of events that come where the automaton does not expect them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.detector import Blame, Detector, Edits, Fitting, Traces
from pdfa_spark.detectors.evidence import STATISTICS, Baseline, add_up
from pdfa_spark.detectors.order.repair.edits import EXTRA, NONE, REPLACED, Repairs
from pdfa_spark.detectors.order.repair.search import find_repairs
from pdfa_spark.detectors.order.repair.wording import added_events, describe
from pdfa_spark.detectors.surprise import least_likely, odd_log_prob, recovered
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.likeliest import events_at, likeliest_symbols, symbol_names
from pdfa_spark.model.parts import Tables
from pdfa_spark.model.walk import Walk
from pdfa_spark.traces.alphabet import END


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
    steps = _recovered_steps(traces)
    places = least_likely(steps, running).places
    is_end = places == batch.lengths
    found = find_repairs(automaton, batch, places, running, odd_nats, traces.origins)
    repairs = describe(found, batch, automaton.alphabet)
    place = phrase("after", events_at(batch, places - 1)).fill_null("at the start")
    unexpected = phrase("unexpected", events_at(batch, places), place)
    causes = pc.coalesce(repairs, pc.if_else(is_end, _early_stops(automaton, steps), unexpected))
    reasons = pc.if_else(is_end, "stopped early", "unexpected event")
    blame = Blame(places, reasons, repairs=repairs, causes=causes)
    return blame if traces.excuses is None else _with_edits(blame, traces, found, odd_nats)


def _early_stops(automaton: Automaton, steps: Walk) -> pa.Array:
    """Name each early stop by the event that was due, which is the same in whatever order others came."""
    first, second = likeliest_symbols(automaton)[steps.last_states, :2].T
    due = np.where(first == END, second, first)
    names = symbol_names(automaton.alphabet).take(pa.array(due, mask=due == NOWHERE))
    return phrase("stopped early before", names).fill_null("stopped early")


def stops_early(traces: Traces) -> Array:
    """Whether the end of each trace is odd, and its least likely step."""
    bits, places = least_likely(_recovered_steps(traces), traces.running)
    return (places == traces.batch.lengths) & (-bits * np.log(2) < odd_log_prob(traces.automaton))


def _with_edits(blame: Blame, traces: Traces, found: Repairs, odd_nats: float | None) -> Blame:
    """Add what `accept` needs to mend the traces.

    A second fault soon after the first can hide its repair. So a trace that has none gets that of its
    events up to the blamed one.
    """
    automaton, batch, places = traces.automaton, traces.batch, blame.places
    is_before = np.arange(len(batch.codes)) <= np.repeat(batch.offsets[:-1] + places, batch.lengths)
    beginnings, goes_on = batch.only_events(is_before), places < batch.lengths
    so_far = find_repairs(automaton, beginnings, places, goes_on, odd_nats, traces.origins)
    has_repair = found.kinds != NONE
    edits = Repairs(
        *(np.where(has_repair, one.T, other.T).T for one, other in zip(found, so_far, strict=True))
    )
    has_edit = edits.kinds != NONE
    is_removed = np.isin(edits.kinds, (EXTRA, REPLACED)) & ((edits.lengths == 1) | (edits.starts == places))
    return blame._replace(
        edits=Edits(
            np.where(has_edit, edits.starts, places),
            np.where(has_edit, edits.lengths, goes_on),
            added_events(edits, batch, automaton.alphabet),
        ),
        is_surplus=is_removed | ~has_repair,
        aliases=pc.if_else(has_repair, None, describe(edits, batch, automaton.alphabet)),
    )


def unexcused_steps(traces: Traces) -> Walk:
    """The walk of the traces, in which a step that an accepted cause explains is no surprise."""
    return traces.steps if traces.excused(OrderDetector.name) is None else _recovered_steps(traces)


def _recovered_steps(traces: Traces) -> Walk:
    steps = recovered(traces.automaton, traces.steps, traces.running)
    if (excused := traces.excused(OrderDetector.name)) is not None:
        steps.log_probs[excused] = 0.0
    return steps
