"""What follows a prefix, or each running trace of a log."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.edges import Edges, Starts
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.time_left import TimeLeft
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.chain import follow
from pdfa_spark.model.likeliest import likeliest_symbols, symbol_names
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.model.ways import likeliest_traces
from pdfa_spark.questions.prediction.reaching import Outcome
from pdfa_spark.questions.prediction.times import TIME_COLUMNS, Deadline, Progress, time_columns
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.next_events import next_events
from pdfa_spark.rules.present import present
from pdfa_spark.traces.alphabet import END, UNKNOWN
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.calendar import NO_DAYS_OFF, Calendar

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
    late: float | None  # the chance of lasting longer than `deadline=` in all; absent without that


def predict_prefix(
    model: Model,
    events: Sequence[str],
    top: int | None,
    outcome: Sequence[str] = (),
    deadline: float | None = None,
) -> Prediction:
    """Predict what follows `events` today, with the `top` next events and the chance of any in `outcome`.

    A `deadline`, in seconds, adds the chance that the case lasts longer.
    """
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
    progress = Progress.of(_process_of(model), batch, steps)
    times = time_columns(model.part(TimeLeft), progress)
    result.update((name, column[0].as_py()) for name, column in zip(TIME_COLUMNS, times, strict=True))
    if outcome:
        result["reaches"] = float(Outcome(model, outcome).chances(steps, Steps(batch, is_dated=False))[0])
    if deadline is not None:
        result["late"] = Deadline(model, deadline).chances(progress)[0].as_py()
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
        deadline: float | None = None,
    ) -> None:
        self._automaton = automaton = model.automaton
        self._edges, self._process = edges, _process_of(model)
        self._time_left, self._now, self._calendar = model.part(TimeLeft), now, calendar
        self._outcome = Outcome(model, outcome) if outcome else None
        self._deadline = None if deadline is None else Deadline(model, deadline)
        asked = {"reaches": self._outcome, "late": self._deadline}
        self.schema = pa.schema([*SCHEMA, *(pa.field(name, pa.float64()) for name in asked if asked[name])])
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
        starts = self._edges.starts(batch) if self._edges else Starts.whole(len(batch))
        steps = walk(self._automaton, batch, starts.origins)
        progress = Progress.of(self._process, batch, steps, self._now, self._calendar)
        known = Steps(batch, self._is_dated, now=self._now)
        columns = [
            batch.cases.cast(pa.string()),
            batch.lengths,
            *self._event_columns(steps, known),
            *time_columns(self._time_left, progress),
        ]
        if self._outcome:
            columns.append(pa.array(self._outcome.chances(steps, known), from_pandas=True))
        if self._deadline:
            columns.append(self._deadline.chances(progress, starts.began_earlier))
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
