"""Predicting for one prefix, or for every trace of a log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.options import parse_options
from pdfa_spark.model.record import Model
from pdfa_spark.questions.one_trace import one_prefix, one_trace
from pdfa_spark.questions.prediction.forecast import Forecast, predict_prefix

if TYPE_CHECKING:
    from pdfa_spark.engines.dataset import Dataset


def predict(
    model: Model,
    events: Any = (),
    *,
    top: int | None = None,
    reaches: Any = None,
    now: Any = None,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> Any:
    """What follows a list of events: the `top` next ones, the likeliest way to the end, and what is left.

    `reaches` names an event, whose chance of occurring is added. Given a log in place of the list, returns a
    row for each of its traces, as `score` does, with times that count from `now` if that is given.
    """
    parse_options(options)  # a misspelt option is refused even where no log is read
    outcome = None if reaches is None else _one_event(reaches)
    if (prefix := one_prefix(events, model.automaton.alphabet)) is not None:
        if now is not None:
            raise InputError("now= goes with a log that has times. A list of events has none.")
        return predict_prefix(model, prefix, top, outcome)
    from pdfa_spark.engines.results import deliver

    with predicted_rows(model, events, outcome, now, engine=engine, master=master, **options) as (
        rows,
        schema,
    ):
        return deliver(rows, schema, events)


@contextmanager
def predicted_rows(
    model: Model, data: Any, outcome: str | None, now: Any, **options: Any
) -> Iterator[tuple["Dataset[pa.RecordBatch]", pa.Schema]]:
    """A row for each trace of a log, and their schema, for as long as the log is open."""
    from pdfa_spark.inputs.read import open_log
    from pdfa_spark.scoring.edges import edges_to_judge

    with open_log(data, model.reading.without_attributes(), now=now, **options) as log:
        log, edges = edges_to_judge(log, model, starts_only=True)
        forecast = Forecast(model, outcome, log.now, edges)
        yield log.traces.map(forecast.rows), forecast.schema


def _one_event(event: Any) -> str:
    """An event's name, spelled as in a log."""
    if (names := one_trace([event])) is None:
        raise InputError(f"reaches takes the name of one event, not {event!r}.")
    return names[0]
