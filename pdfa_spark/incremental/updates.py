"""One run of `learn`: a first model or an update, with or without a state, recorded in the model's ledger."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import warn
from pdfa_spark.incremental.carried.clock import check_state_options
from pdfa_spark.incremental.carried.learning import train_carried
from pdfa_spark.incremental.carried.matching import model_before_last_run, updated_without_state
from pdfa_spark.incremental.carried.run import State, open_state
from pdfa_spark.incremental.ledger.comparison import Arrival
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.incremental.ledger.new_input import open_new_input
from pdfa_spark.inputs.columns.clocks import weekdays_off
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Duration
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train

SHOWN_INPUTS = 20  # the most names of files in a model's summary


@dataclass(frozen=True)
class Update:
    """A run of `learn` that has not yet read its input. Make one with `open_update`."""

    data: Any
    earlier: Model | None  # the model to start from; None for a first model
    state: State | None = None
    timeout: Duration = None
    redo: bool = False

    def learn(self, pipeline: Pipeline, input_options: Mapping[str, Any]) -> Model:
        """Learn what is new in the input. If nothing is, return `earlier` itself."""
        earlier, state = self.earlier, self.state
        reading, with_times = earlier.reading if earlier else None, bool(state) or not pipeline.untimed
        state_events = state.journal.sampled_events if state else None
        opening = open_new_input(
            self.data, reading, Ledger.of(earlier), with_times, state_events, **input_options
        )
        with opening as (log, arrival):
            if log.is_empty and not earlier:
                raise InputError("A first model needs events. --allow-empty is for an update, with --from.")
            if reading and reading.time and not pipeline.untimed:
                _check_week(log.reading, reading)
            if state:
                model = train_carried(log, pipeline, arrival, state, self.timeout, self.redo)
            else:
                model = _train_without_state(log, pipeline, arrival)
        return model if model is earlier else replace(model, summary=model.summary | _origin(log, arrival))


@contextmanager
def open_update(
    data: Any,
    given: Model | None,
    output: PathLike | None,
    state: PathLike | None,
    timeout: Duration,
    redo: bool,
) -> Iterator[Update]:
    """Open the state, if there is one, and choose the model to start from: `given`, unless `redo`."""
    check_state_options(state, timeout, redo)
    if state is None:
        yield Update(data, given)
        return
    with open_state(state, "learn", [*paths_of(data), *filter(None, [output])]) as opened:
        earlier = model_before_last_run(opened, given) if redo else given
        if redo and earlier and given:
            earlier = earlier.accepting(given.accepted)
        yield Update(data, earlier, opened, timeout, redo)


def _check_week(new: Reading, earlier: Reading) -> None:
    if weekdays_off(new) != weekdays_off(earlier):
        raise InputError(
            "An update cannot change which days of the week are off, since it would mix two kinds of wait. "
            "Keep the model's days in --days-off, or learn without --from."
        )


def _train_without_state(log: Log, pipeline: Pipeline, arrival: Arrival) -> Model:
    earlier, ledger = pipeline.earlier, Ledger.of(pipeline.earlier)
    if earlier and log.is_empty:
        return earlier
    if earlier and ledger.has_learned(arrival):
        warn("The model has already learned from this input, so it stays as it is.")
        return earlier
    ledger.check_new(arrival)
    model = train(log, pipeline, [ledger.extended(arrival)])
    has_learned_nothing = earlier and model.automaton is earlier.automaton
    return model if has_learned_nothing else updated_without_state(model, earlier)


def _origin(log: Log, arrival: Arrival) -> dict[str, Any]:
    """The entries of the summary that say what was read."""
    names = sorted(arrival.names)
    return {
        "input": names[:SHOWN_INPUTS],
        "inputs": len(names),
        "skipped_rows": log.skipped_rows,
        "engine": log.engine.name,
    }
