"""Which traces are anomalies, and which event is to blame."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.compiled import Array, kernel
from pdfa_spark.errors import InputError
from pdfa_spark.model.automaton import NOWHERE, START, Automaton, Router, step
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.calibration import Calibration
from pdfa_spark.scoring.likeliest import likeliest_symbols
from pdfa_spark.scoring.sorted_events import event_ranks, sort_events
from pdfa_spark.scoring.surprise import Surprises, surprises
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch

FALSE_ALARM_RATE = 0.002

ORDER, COUNTS = 1, 2  # the bits of `Verdicts.objectors`


class Verdicts(NamedTuple):
    """One entry for each trace."""

    log_probs: Array
    bits: Array  # the surprise of the blamed event
    p_values: Array
    objectors: Array  # 0 for a normal trace, else ORDER, COUNTS or both
    places: Array  # the blamed event's index from 0 as logged: the length for the end, -1 if there is none
    states: Array  # the state of the model's main automaton in which it came
    # Where COUNTS alone objected: the count automaton's symbol for the event that came too rarely. It is
    # NOWHERE elsewhere, and where the blamed event came too often.
    lacking: Array

    @property
    def anomalies(self) -> Array:
        return self.objectors > 0


@kernel
def _locate(
    router: Router,
    symbols: Array,
    codes: Array,
    sorted_codes: Array,
    offsets: Array,
    traces: Array,
    places: Array,
    states: Array,
) -> None:
    """Turn places in sorted traces into places as logged: the nth copy of an event stays its nth copy."""
    for trace in traces:
        first, last = offsets[trace], offsets[trace + 1]
        blamed = first + places[trace]
        code, copies = sorted_codes[blamed] if blamed < last else -1, 1
        for at in range(first, blamed):
            copies += sorted_codes[at] == code
        at, state = first, np.int64(START)
        while at < last:
            copies -= codes[at] == code
            if copies == 0:
                break
            state = step(router, state, symbols[at])[1]
            at += 1
        places[trace], states[trace] = at - first, state


class Judge:
    """A model, ready to give verdicts. `running` traces may have more events to come.

    A trace is an anomaly at a p-value of `threshold` or less: the false-alarm rate asked for, or the lowest
    that the held-out traces resolve. Two automata get half of it each.
    """

    def __init__(self, model: Model, false_alarm_rate: float | None = None, running: bool = False) -> None:
        rate = FALSE_ALARM_RATE if false_alarm_rate is None else false_alarm_rate
        if not 0 < rate < 1:
            raise InputError(f"The false-alarm rate is {rate}. Give a share between 0 and 1, such as 0.001.")
        self.automaton = model.automaton
        self.running = running
        # A running trace has not yet had all its events, so their counts say nothing.
        self.count_automaton = None if running else model.count_automaton
        self._order = model.tables.get("event_order")
        self._calibrations = [Calibration.of(model.automaton, model.tables.get("calibration"))]
        if self.count_automaton is not None:
            self._calibrations.append(
                Calibration.of(self.count_automaton, model.tables.get("count_calibration"))
            )
        self.asked_rate = rate
        floor = len(self._calibrations) * max(calibration.floor for calibration in self._calibrations)
        self.threshold = min(max(rate, floor), 0.99)

    def verdicts(self, batch: Batch) -> Verdicts:
        lengths, tests = batch.lengths, len(self._calibrations)
        found = surprises(self.automaton, batch, running=self.running)
        p_values = tests * self._calibrations[0].p_values(found.bits, lengths)
        objectors = (p_values <= self.threshold).astype(np.int8)
        lacking = np.full(len(batch), NOWHERE, np.int32)
        if self.count_automaton is not None:
            counted = sort_events(batch, self._order)
            in_counts = surprises(self.count_automaton, counted)
            count_p_values = tests * self._calibrations[1].p_values(in_counts.bits, lengths)
            objectors[count_p_values <= self.threshold] |= COUNTS
            p_values = np.minimum(1.0, np.minimum(p_values, count_p_values))
            if len(rows := np.flatnonzero(objectors == COUNTS)):
                lacking[rows] = self._lacking(self.count_automaton, counted, in_counts, rows)
                found.bits[rows] = in_counts.bits[rows]
                found.places[rows] = np.where(lacking[rows] == NOWHERE, in_counts.places[rows], lengths[rows])
                events = batch.symbols(self.automaton.alphabet), batch.codes, counted.codes, batch.offsets
                _locate(self.automaton.router, *events, rows, found.places, found.states)
        return Verdicts(found.log_probs, found.bits, p_values, objectors, found.places, found.states, lacking)

    def _lacking(self, automaton: Automaton, counted: Batch, found: Surprises, rows: Array) -> Array:
        """A sorted trace lacks an event if it went past all that were expected, else it has a surplus."""
        ranks = event_ranks(automaton.alphabet.names, self._order).astype(np.float64)
        ranks[END] = np.inf
        came = np.full(len(rows), np.inf)
        inside = found.places[rows] < counted.lengths[rows]
        codes = counted.codes[(counted.offsets[rows] + found.places[rows])[inside]]
        came[inside] = event_ranks(counted.names, self._order)[codes]
        expected = likeliest_symbols(automaton)[found.states[rows]]
        passed = (expected == NOWHERE) | (ranks[expected] < came[:, None])
        return np.where(passed.all(axis=1) | ~inside, expected[:, 0], NOWHERE)
