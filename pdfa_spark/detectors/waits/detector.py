"""The detector of events that come much later or much sooner than their step usually takes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.detector import MENDED, Blame, Counted, Evidence, Findings, Traces
from pdfa_spark.detectors.self_calibrated import (
    SelfCalibrated,
    largest_bits,
    oddest_of_each,
)
from pdfa_spark.detectors.waits.clock_changes import AtClockChanges
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import NO_WAIT
from pdfa_spark.detectors.waits.tied_times import TiedTimes
from pdfa_spark.detectors.waits.time_lost import TimeLost, service_column
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.likeliest import events_at, likeliest_symbols
from pdfa_spark.model.parts import Tables
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.wait_bins import EDGES, MICROSECONDS

SECOND, DAY = MICROSECONDS, 86_400 * MICROSECONDS
CLOCK_TICKS = (SECOND // 1000, SECOND, 60 * SECOND, 3600 * SECOND, DAY)


class OddWaits(NamedTuple):
    """The waits of a batch that lie in a tail of their step's distribution, in the batch's order."""

    events: Array  # the index in the batch's codes of the event that ended each
    owners: Array  # its trace
    bits: Array  # the evidence
    is_slow: Array
    excess: Array  # seconds beyond the usual wait

    def reasons(self) -> pa.Array:
        return pc.if_else(self.is_slow, "too slow", "too fast")

    def take(self, which: Array) -> "OddWaits":
        return OddWaits(*(column[which] for column in self))


@kernel
def _mark_odd(times: Array, rows: Array, shortest: Array, longest: Array, is_odd: Array) -> None:
    for at in range(len(rows)):
        is_odd[at] = False
        if rows[at] != NO_WAIT:
            wait = times[at] - times[at - 1]
            is_odd[at] = wait > longest[rows[at]] or 0 < wait < shortest[rows[at]]  # a tie is never too fast


@dataclass(frozen=True, eq=False)
class WaitDetector(SelfCalibrated):
    """Its statistic is the oddest wait of a trace, so it never falls as the trace grows."""

    name = "time"
    statistics = ("time_step",)
    share = TUNING.rate_share

    waits: Waits
    usual_length: float
    held_out: HeldOut | None = None

    def to_tables(self) -> Tables:
        held_out = {"time_held_out": self.held_out.table} if self.held_out else {}
        return held_out | {"time_baseline": pa.table({"events": [self.usual_length]})}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "WaitDetector | None":
        if "time_baseline" not in tables and "time_held_out" not in tables:
            return None
        waits, held_out = Waits.from_tables(tables, automaton), tables.get("time_held_out")
        usual_length = tables["time_baseline"]["events"][0].as_py()
        return (
            WaitDetector(waits, usual_length, None if held_out is None else HeldOut(held_out))
            if waits
            else None
        )

    @classmethod
    def facts(cls, model: Model) -> dict[str, Any]:
        return {"judges_time": model.part(WaitDetector) is not None}

    def applies_to(self, batch: Batch) -> bool:
        return batch.times is not None

    def examine(self, traces: Traces) -> Evidence:
        odd = self.odd_waits(traces)
        of_waits = largest_bits(odd, len(traces.batch), TUNING.ordinary_bits)
        return Evidence(np.maximum(of_waits, self.overdue_bits(traces)), odd)

    def blame(self, traces: Traces) -> Blame:
        oddest = oddest_of_each(self.odd_waits(traces))
        batch, bits = traces.batch, np.zeros(len(traces.batch))
        places, reasons = batch.lengths, np.full(len(batch), "overdue", object)
        bits[oddest.owners] = oddest.bits
        blamed = oddest.take((bits >= self.overdue_bits(traces))[oddest.owners])
        places[blamed.owners] = blamed.events - batch.offsets[blamed.owners]
        reasons[blamed.owners] = blamed.reasons().to_pylist()
        return blame_waits(batch, places, pa.array(reasons, pa.string()))

    def describe(
        self, traces: Traces, findings: Findings | None, owners: Array, places: Array
    ) -> dict[str, pa.Array]:
        if findings is None:
            return {}
        (has_wait, is_silent), waits = traces.waits_at(owners, places), np.zeros(len(owners))
        events = (traces.batch.offsets[owners] + places)[has_wait]
        waits[has_wait] = self.waits.medians[self.rows_before(traces, owners[has_wait], events)]
        waits[is_silent] = self._usual_next_waits(traces, owners[is_silent])
        return {"usual_wait": pa.array(waits, mask=~(has_wait | is_silent))}

    def sum_up(self, traces: Traces, findings: Findings, counted: Counted, reading: Reading) -> TimeLost:
        batch, (odd, is_flagged) = traces.batch, findings
        slow = odd.take(odd.is_slow & (is_flagged | (odd.bits > TUNING.slow_bits)))
        lost = TimeLost.of(batch, slow.events, slow.excess, service_column(reading.event))
        lost = replace(lost, tied_times=TiedTimes.of(traces, self.waits))
        if reading.time_zone:
            return lost
        times, flagged = times_of(in_real_time(batch)), findings.flagged
        at_changes = AtClockChanges.of(times[flagged.events - 1], times[flagged.events], flagged.excess)
        return replace(lost, at_clock_changes=at_changes)

    def overdue_bits(self, traces: Traces) -> Array:
        """The evidence in each open case's silence, about as if its next event came now."""
        if traces.ends is None:
            return np.zeros(len(traces.batch))
        none, hidden = traces.ends.chances
        bits = -np.log2(np.maximum(none + hidden, 1e-300)) - self._discounts(traces.batch.lengths)
        excused = traces.excused(self.name)
        return np.where(traces.ends.open & (excused is None or ~excused[traces.steps.ends]), bits, 0.0)

    def _discounts(self, places: Array) -> Array:
        return np.minimum(
            TUNING.discount_bits * np.log2(np.maximum(1, places / self.usual_length)), TUNING.most_discount
        )

    def rows_before(self, traces: Traces, owners: Array, events: Array) -> Array:
        """The row of `waits` that holds the wait before each of these events."""
        steps = traces.steps
        states = traces.automaton.homes[steps.states[events + owners]]
        return self.waits.steps.find(states, steps.symbols[events - 1], steps.symbols[events])

    def _usual_next_waits(self, traces: Traces, rows: Array) -> Array:
        """The median wait for the likeliest next event of these traces. None of them is empty."""
        steps, states = traces.steps, traces.steps.last_states[rows]
        likeliest = likeliest_symbols(traces.automaton)[states]
        following = likeliest[np.arange(len(rows)), np.argmax(likeliest > END, axis=1)]
        previous = steps.symbols[traces.batch.offsets[rows + 1] - 1]
        return np.asarray(
            self.waits.medians[self.waits.steps.find(traces.automaton.homes[states], previous, following)]
        )

    def odd_waits(self, traces: Traces) -> OddWaits:
        """Find the waits in a tail of their step's distribution, and the evidence in each."""
        batch, times, tails = traces.batch, traces.batch.times, self.waits.tails
        assert times is not None, "the batch has no times"
        rows, is_odd = self.waits.steps.along(traces.automaton, traces.steps), np.empty(len(times), bool)
        _mark_odd(times, rows, *self.ordinary_range, is_odd)
        events = np.flatnonzero(is_odd)
        rows, before, after = rows[events], times[events - 1], times[events]
        is_slow = after - before > self.ordinary_range[1][rows]
        least, most = true_wait_between(before, after)
        if batch.instants is not None:  # days off make no wait too slow, and their absence none too fast
            most += batch.instants[events] - batch.instants[events - 1] - (after - before)
        tail = np.where(is_slow, tails.at_least(rows, least / SECOND), tails.at_most(rows, most / SECOND))
        owners = np.searchsorted(batch.offsets, events, side="right") - 1
        discounts = self._discounts(events - batch.offsets[owners]) + TUNING.fast_discount * ~is_slow
        excess = (after - before) / SECOND - self.waits.medians[rows]
        odd = OddWaits(events, owners, -np.log2(tail) - discounts, is_slow, excess)
        return traces.without_excused(
            odd, "order", MENDED, self.name
        )  # a step out of order has no usual wait

    @cached_property
    def ordinary_range(self) -> tuple[Array, Array]:
        """For each row, the shortest and the longest wait that is no evidence, in microseconds."""
        tails, limit = self.waits.tails, -TUNING.ordinary_bits * np.log(2)
        first = np.minimum((tails.log_before_edge < limit).sum(axis=1), len(EDGES) - 1)
        last = (tails.log_from_edge >= limit).sum(axis=1) - 1
        return EDGES[first] * SECOND, EDGES[last] * SECOND


def blame_waits(batch: Batch, places: Array, reasons: pa.Array) -> Blame:
    """Blame the wait that ends at each place, or at the end the silence."""
    length = pc.if_else(pc.equal(reasons, "too slow"), "too long", "too short")
    of_waits = phrase(length, "a wait for", events_at(batch, places))
    of_silences = phrase("overdue after", events_at(batch, places - 1))
    is_end = places == batch.lengths
    return Blame(places, reasons, causes=pc.if_else(is_end, of_silences, of_waits), is_surplus=~is_end)


def true_wait_between(before: Array, after: Array) -> tuple[Array, Array]:
    """The least and the most that a wait can have lasted, given how coarse its clock may be.

    One of whole minutes may have been nearly a minute longer. One from midnight to midnight is of a clock
    that has only dates, and may have been nearly a day shorter.
    """
    waits, ticks = after - before, np.zeros(len(before), np.int64)
    for tick in CLOCK_TICKS:
        ticks[waits % tick == 0] = tick
    return waits - DAY * ((ticks == DAY) & (after % DAY == 0)), waits + ticks
