"""Predicting for one prefix, or for every trace of a log."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    warn_of_input_options,
)
from pdfa_spark.inputs.options import Duration, parse_duration
from pdfa_spark.model.record import Model
from pdfa_spark.questions.one_trace import named_events, one_prefix
from pdfa_spark.questions.prediction.forecast import Forecast, predict_prefix

if TYPE_CHECKING:
    from pdfa_spark.engines.dataset import Dataset


def predict(
    model: Model,
    events: Any = (),
    *,
    top: int | None = None,
    reaches: Any = None,
    deadline: Duration = None,
    **options: Unpack[InputOptions],
) -> Any:
    """Predict for a list of events, or for each trace of a log. `Pdfa.predict` describes the arguments."""
    outcome, seconds = named_events(reaches, "reaches"), parse_duration(deadline, "deadline")
    if (prefix := one_prefix(events, model.automaton.alphabet)) is not None:
        if options.get("now") is not None:
            raise InputError("now= goes with a log that has times. A list of events has none.")
        warn_of_input_options(options)
        return predict_prefix(model, prefix, top, outcome, seconds)
    if top is not None:
        raise InputError("top= goes with a list of events. For a log, each row has the one likeliest event.")
    from pdfa_spark.engines.results import deliver

    with predicted_rows(model, events, outcome, seconds, **options) as (rows, schema):
        return deliver(rows, schema, events)


@contextmanager
def predicted_rows(
    model: Model, data: Any, outcome: Sequence[str], deadline: float | None, **options: Unpack[InputOptions]
) -> Iterator[tuple["Dataset[pa.RecordBatch]", pa.Schema]]:
    """Yield a row for each trace of `data`, and their schema. The rows last until the block ends."""
    from pdfa_spark.questions.offered import open_for_rules
    from pdfa_spark.scoring.edges import edges_to_judge

    with open_for_rules(model, data, **options) as log:
        log, edges = edges_to_judge(log, model, starts_only=True)
        forecast = Forecast(model, outcome, log.now, edges, log.calendar, log.is_dated, deadline)
        yield log.traces.map(forecast.rows), forecast.schema
