"""Predicting for one prefix, or for every trace of a log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    warn_of_attributes,
    warn_of_input_options,
)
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
    **options: Unpack[InputOptions],
) -> Any:
    """Predict for a list of events, or for each trace of a log. `Pdfa.predict` describes the arguments."""
    outcome = None if reaches is None else _one_event(reaches)
    if (prefix := one_prefix(events, model.automaton.alphabet)) is not None:
        if options.get("now") is not None:
            raise InputError("now= goes with a log that has times. A list of events has none.")
        warn_of_input_options(options)
        return predict_prefix(model, prefix, top, outcome)
    if top is not None:
        raise InputError("top= goes with a list of events. For a log, each row has the one likeliest event.")
    from pdfa_spark.engines.results import deliver

    with predicted_rows(model, events, outcome, **options) as (rows, schema):
        return deliver(rows, schema, events)


@contextmanager
def predicted_rows(
    model: Model, data: Any, outcome: str | None, **options: Unpack[InputOptions]
) -> Iterator[tuple["Dataset[pa.RecordBatch]", pa.Schema]]:
    """Yield a row for each trace of `data`, and their schema. The rows last until the block ends."""
    from pdfa_spark.inputs.read import open_log
    from pdfa_spark.scoring.edges import edges_to_judge

    warn_of_attributes(options)
    with open_log(data, model.reading.without_attributes(), **options) as log:
        log, edges = edges_to_judge(log, model, starts_only=True)
        forecast = Forecast(model, outcome, log.now, edges, log.calendar)
        yield log.traces.map(forecast.rows), forecast.schema


def _one_event(event: Any) -> str:
    """An event's name, spelled as in a log."""
    if (names := one_trace([event])) is None:
        raise InputError(f"reaches takes the name of one event, not {event!r}.")
    return names[0]
