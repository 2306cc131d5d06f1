"""What follows a prefix, or each running trace of a log."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import ANY
from pdfa_spark.detectors.waits.time_left import Situations, TimeLeft, bands_of, home_states
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import NOWHERE, START
from pdfa_spark.model.chain import follow
from pdfa_spark.model.likeliest import likeliest_symbols, symbol_names
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.model.ways import likeliest_traces
from pdfa_spark.questions.prediction.reaching import Outcome
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.next_events import next_events
from pdfa_spark.rules.present import present
from pdfa_spark.traces.alphabet import END, UNKNOWN
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.calendar import NO_DAYS_OFF, Calendar
from pdfa_spark.traces.span import seconds_between

TIME_COLUMNS = "time_left", "time_left_low", "time_left_high", "next_wait"
SCHEMA = pa.schema(
    {
        "case": pa.string(),
        "length": pa.int64(),
        "next_event": pa.string(),
        "probability": pa.float64(),
        "end_probability": pa.float64(),
        "events_left": pa.float64(),
        **dict.fromkeys(TIME_COLUMNS, pa.float64()),
    }
)


class NextEvent(Result):
    event: str  # "<end>" for the end of the case
    probability: float


class Prediction(Result):
    """What `model.predict(events)` gives for one prefix. Times are seconds, or None for an untimed model."""

    next: list[NextEvent]  # likeliest first
    end_probability: float
    completion: list[str] | None  # the likeliest way to the end, unless the search for it gave up
    completion_probability: float | None
    events_left: float  # expected
    new_events: list[str]  # those of the prefix that the model never saw
    time_left: float | None  # the median, until the case's last event
    time_left_low: float | None  # the 10% quantile
    time_left_high: float | None  # the 90% quantile
    next_wait: float | None  # the median
    reaches: float | None  # the chance of any event named by `reaches=`; the key is absent without that


def predict_prefix(
    model: Model, events: Sequence[str], top: int | None, outcome: Sequence[str] = ()
) -> Prediction:
    """Predict what follows `events` today, with the `top` next events and the chance of any in `outcome`."""
    if top is not None and top < 1:
        raise InputError(f"Cannot list the top {top} events. Ask for 1 or more.")
    batch, today = Batch.from_lists([events]), present(model.automaton, model.part(Rules))
    automaton, steps = today.automaton, walk(model.automaton, batch)
    state = int(today.states_of(steps.last_states, np.append(END, steps.symbols)[-1:])[0])
    if state == NOWHERE:
        raise InputError(
            "The model gives these events no chance, so nothing follows them. `score` names the event."
        )
    probs = automaton.row(state)[0]
    probs[UNKNOWN] = 0
    ranked = np.argsort(-probs, kind="stable")[: np.count_nonzero(probs)][:top]
    ways = likeliest_traces(automaton, 1, state)
    new_events = [event for event, symbol in zip(events, steps.symbols, strict=True) if symbol == UNKNOWN]
    names = symbol_names(automaton.alphabet).take(ranked).to_pylist()
    result = Prediction(
        next=[
            NextEvent(event=name, probability=p)
            for name, p in zip(names, probs[ranked].tolist(), strict=True)
        ],
        end_probability=float(probs[END]),
        completion=ways[0].events if ways else None,
        completion_probability=ways[0].probability if ways else None,
        events_left=float(expected_lengths(automaton)[state]),
        new_events=list(dict.fromkeys(new_events)),
    )
    times = _time_columns(_process_of(model), model.part(TimeLeft), batch, steps, None, NO_DAYS_OFF)
    result.update((name, column[0].as_py()) for name, column in zip(TIME_COLUMNS, times, strict=True))
    if outcome:
        result["reaches"] = float(Outcome(model, outcome).chances(steps, Steps(batch, is_dated=False))[0])
    return result


class Forecast:
    """The predictions of every state, worked out once, to be looked up for each trace.

    Times count from `now`, in microseconds from 1970 UTC, or else from the last event of each trace. A
    case that began before the `edges` is followed from the state that `score` finds for it. The model's
    rules correct the chances, by each case's values and, if it `is_dated`, by its date.
    """

    def __init__(
        self,
        model: Model,
        outcome: Sequence[str] = (),
        now: int | None = None,
        edges: Edges | None = None,
        calendar: Calendar = NO_DAYS_OFF,
        is_dated: bool = False,
    ) -> None:
        self._automaton = automaton = model.automaton
        self._edges, self._process = edges, _process_of(model)
        self._time_left, self._now, self._calendar = model.part(TimeLeft), now, calendar
        self._outcome = Outcome(model, outcome) if outcome else None
        self.schema = SCHEMA.append(pa.field("reaches", pa.float64())) if outcome else SCHEMA
        self._rules, self._is_dated = model.part(Rules), is_dated
        self._today = present(automaton, self._rules)
        self._events_left = expected_lengths(self._today.automaton)
        states, likeliest = np.arange(automaton.size), likeliest_symbols(automaton)[:, 0].clip(END)
        self._by_state = (
            likeliest,
            follow(automaton, states, likeliest)[0],
            self._process.forward.none[states],
        )

    def rows(self, batch: Batch) -> pa.RecordBatch:
        assert batch.cases is not None
        steps = walk(self._automaton, batch, self._edges.starts(batch).origins if self._edges else START)
        known = Steps(batch, self._is_dated, now=self._now)
        columns = [
            batch.cases.cast(pa.string()),
            batch.lengths,
            *self._event_columns(steps, known),
            *_time_columns(self._process, self._time_left, batch, steps, self._now, self._calendar),
        ]
        if self._outcome:
            columns.append(pa.array(self._outcome.chances(steps, known), from_pandas=True))
        return pa.record_batch(columns, schema=self.schema)

    def _event_columns(self, steps: Walk, known: Steps) -> list[pa.Array]:
        """The likeliest next event, its chance, that of the end, and the events left."""
        states, last_symbols = steps.last_states, known.after_events(steps.symbols, END)[known.lasts]
        likeliest, chances, ending = (each[states] for each in self._by_state)
        for each in next_events(self._rules, self._automaton, known, steps.states, known.lasts):
            cases = known.owners[each.rows]
            likeliest[cases], chances[cases] = each.likeliest()
            ending[cases] *= each.factors_of(np.full(len(cases), END))
        events_left = self._events_left[self._today.states_of(states, last_symbols)]
        likeliest, *numbers = (
            pa.array(each, mask=states == NOWHERE)
            for each in (likeliest, chances, ending.clip(0, 1), events_left)
        )
        return [symbol_names(self._automaton.alphabet).take(likeliest), *numbers]


def _process_of(model: Model) -> ModelledProcess:
    return ModelledProcess(model.automaton, model.part(Waits))


def _time_columns(
    process: ModelledProcess,
    time_left: TimeLeft | None,
    batch: Batch,
    steps: Walk,
    now: int | None,
    calendar: Calendar,
) -> list[pa.Array]:
    """Compute the `TIME_COLUMNS` in real time. They suppose that a case goes on, unless it is likely over."""
    if time_left is None:
        return [pa.nulls(len(batch), pa.float64())] * len(TIME_COLUMNS)
    begun, states = batch.lengths > 0, steps.last_states
    firsts, lasts = batch.offsets[:-1][begun], batch.offsets[1:][begun] - 1
    last_symbols, bands, silences = np.full(len(batch), END), np.full(len(batch), ANY), np.zeros(len(batch))
    last_symbols[begun] = steps.symbols[lasts]
    working_silences = silences.copy()
    if (times := batch.real_times) is not None:
        bands[begun] = bands_of(seconds_between(times[firsts], times[lasts]))
        if now is not None:
            silences[begun] = seconds_between(times[lasts], now)
            working_silences[begun] = calendar.seconds_between(times[lasts], now)
    outlook = time_left.outlook(
        Situations(last_symbols, home_states(process.automaton, states), bands), silences
    )

    has_ended = process.forward.chances(states, working_silences).unfinished <= TUNING.open_above
    seconds = np.where(has_ended, 0.0, outlook.time_left.T).round(6)
    return [
        *(pa.array(column, mask=states == NOWHERE) for column in seconds),
        pa.array(outlook.next_wait.round(6), mask=(states == NOWHERE) | has_ended | ~begun),
    ]
