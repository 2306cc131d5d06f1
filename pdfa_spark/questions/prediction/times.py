"""The forecasts that are about time: how much is left, and whether a case will be late. All are real time."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.lateness import fit_lateness
from pdfa_spark.detectors.waits.steps import ANY
from pdfa_spark.detectors.waits.time_left import Situations, TimeLeft, bands_of, home_states
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.calendar import NO_DAYS_OFF, Calendar
from pdfa_spark.traces.span import seconds_between

TIME_COLUMNS = "time_left", "time_left_low", "time_left_high", "next_wait"


class Progress(NamedTuple):
    """How far each case has come. Times are seconds."""

    situations: Situations
    is_possible: Array  # whether the model gives its events a chance
    elapsed: Array  # from its first event to its last; NaN if the batch has no times
    silences: Array  # from its last event until now
    ordinary_silences: Array  # the same without holidays, which few of the model's waits span
    unfinished: Array  # the chance that it has an event after that silence
    goes_on: Array  # the same, but with no silence an event at the very time of its last one counts too

    @staticmethod
    def of(
        process: ModelledProcess,
        batch: Batch,
        steps: Walk,
        now: int | None = None,
        calendar: Calendar = NO_DAYS_OFF,
    ) -> "Progress":
        begun, states = batch.lengths > 0, steps.last_states
        firsts, lasts = batch.offsets[:-1][begun], batch.offsets[1:][begun] - 1
        last_symbols, bands = np.full(len(batch), END), np.full(len(batch), ANY)
        elapsed = np.where(begun, np.nan, 0.0)
        silences, working_silences, ordinary = np.zeros((3, len(batch)))
        last_symbols[begun] = steps.symbols[lasts]
        if (times := batch.real_times) is not None:
            elapsed[begun] = seconds_between(times[firsts], times[lasts])
            bands[begun] = bands_of(elapsed[begun])
            if now is not None:
                silences[begun] = seconds_between(times[lasts], now)
                working_silences[begun] = calendar.seconds_between(times[lasts], now)
                ordinary[begun] = calendar.holidays.seconds_between(times[lasts], now)
        situations = Situations(last_symbols, home_states(process.automaton, states), bands)
        chances = process.forward.chances(states, working_silences)
        goes_on = np.where(silences > 0, chances.unfinished, 1 - chances.none)
        return Progress(
            situations, states != NOWHERE, elapsed, silences, ordinary, chances.unfinished, goes_on
        )


def time_columns(time_left: TimeLeft | None, progress: Progress) -> list[pa.Array]:
    """Compute the `TIME_COLUMNS`. They suppose that a case goes on, unless it is likely over."""
    if time_left is None:
        return [pa.nulls(len(progress.elapsed), pa.float64())] * len(TIME_COLUMNS)
    outlook = time_left.outlook(progress.situations, progress.ordinary_silences)
    has_ended, begun = progress.unfinished <= TUNING.open_above, progress.situations.last_symbols != END
    seconds = np.where(has_ended, 0.0, outlook.time_left.T).round(6)
    return [
        *(pa.array(column, mask=~progress.is_possible) for column in seconds),
        pa.array(outlook.next_wait.round(6), mask=~progress.is_possible | has_ended | ~begun),
    ]


class Deadline:
    """The chance that a case lasts longer than `seconds`, from its first event to its last."""

    def __init__(self, model: Model, seconds: float) -> None:
        time_left, kept = model.part(TimeLeft), model.part(KeptCases)
        if time_left is None or kept is None:
            raise InputError(
                "--deadline needs a model that knows how long cases take. "
                "Learn it from a log that has times, and cases that ended."
            )
        self._seconds = seconds
        self._lateness = fit_lateness(model.automaton, kept, time_left.cases, seconds)

    def chances(self, progress: Progress, began_earlier: Array | bool = False) -> pa.Array:
        """Give each case's chance: 1 if it is late already, or else null if its events are impossible."""
        situations, elapsed, silences = progress.situations, progress.elapsed, progress.ordinary_silences
        to_go = self._seconds - np.nan_to_num(elapsed) - progress.silences
        by_times = progress.goes_on * self._lateness.given_times(
            situations, np.nan_to_num(elapsed), silences, to_go
        )
        by_events = self._lateness.given_events(situations)
        # A case that began before its input is older than its times show.
        chances = np.where(np.isnan(elapsed), by_events, np.maximum(by_times, by_events * began_earlier))
        is_late = elapsed > self._seconds
        return pa.array(np.where(is_late, 1.0, chances).round(6), mask=~progress.is_possible & ~is_late)
