"""An unusual value in words: its column, itself, and the values that its event usually has."""

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.detectors.attributes.tuning import TUNING
from pdfa_spark.detectors.attributes.value_counts import ValueCounts, places_in
from pdfa_spark.traces.attributes import MISSING
from pdfa_spark.traces.batch import Batch

VALUE_SCHEMA = pa.schema({"attribute": pa.string(), "value": pa.string(), "usual_values": pa.string()})
EMPTY_NAME = "<empty>"
SHOWN_VALUES = 3


def value_columns(counts: AttributeCounts, batch: Batch, events: Array, columns: Array) -> pa.Table:
    """A row for each of these events, on the attribute that has this place among those of `counts`."""
    parts = [VALUE_SCHEMA.empty_table()]
    for place in np.unique(columns):
        name, own = list(counts.columns)[place], events[columns == place]
        kinds, of_events = np.unique(batch.codes[own], return_inverse=True)
        rows = places_in(counts.columns[name].events.names, batch.names.take(kinds))
        usual = pa.array([_usual_values(counts.columns[name], row) for row in rows])
        values = pa.array(map(_shown, batch.attributes[name].take(own).texts().to_pylist()), pa.string())
        parts.append(pa.table([pa.repeat(name, len(own)), values, usual.take(of_events)], VALUE_SCHEMA))
    return pa.concat_tables(parts).take(np.argsort(np.argsort(columns, kind="stable")))


def value_repairs(described: pa.Table) -> pa.Array:
    """For rows of `value_columns`, the text of `repair`."""
    wording = "{attribute} was {value}, and is usually {usual_values}"
    return pa.array([wording.format(**row) for row in described.to_pylist()], pa.string())


def _usual_values(counts: ValueCounts, event: int) -> str:
    """The commonest values of the event with this place in the table, each with its share."""
    start, stop = np.searchsorted(counts.events.codes, [event, event + 1])
    shares = counts.counts[start:stop] / counts.counts[start:stop].sum()
    commonest = np.argsort(-shares, kind="stable")[:SHOWN_VALUES]
    commonest = commonest[shares[commonest] >= TUNING.least_usual * shares.max()]
    names = counts.values.take(start + commonest).texts().to_pylist()
    return ", ".join(
        f"{_shown(name)} ({share:.0%})" for name, share in zip(names, shares[commonest], strict=True)
    )


def _shown(value: str) -> str:
    return EMPTY_NAME if value == MISSING else value
