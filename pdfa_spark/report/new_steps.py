"""The steps of a judged log that a graph lacks, by the box where they begin and the event that follows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.report.causes import summed_rows
from pdfa_spark.report.graphs import ABSENT, Route
from pdfa_spark.report.tuning import TUNING


class NewSteps(NamedTuple):
    """A row for each `box` and `event` (null at the end), with its `count` and an `example`'s key.

    With too many rows the table is emptied for good, since the counts of a part of them could be too low.
    """

    table: pa.Table  # largest first
    is_complete: bool

    @staticmethod
    def of(traces: Traces, route: Route, case_keys: Array) -> "NewSteps":
        batch, is_new = traces.batch, (route.steps == ABSENT) & (route.boxes != ABSENT)
        is_new[traces.steps.ends[traces.running]] = False
        is_new[traces.steps.offsets[:-1][traces.began_earlier]] = False
        steps = np.flatnonzero(is_new)
        owners = np.searchsorted(traces.steps.ends, steps)
        # Each earlier trace has one step more than it has events.
        events = pa.array(steps - owners, mask=steps == traces.steps.ends[owners])
        columns = {
            "box": route.boxes[steps],
            "event": batch.names.take(pa.array(batch.codes).take(events)),
            "count": batch.weights[owners],
            "example": case_keys[owners],
        }
        return _bounded(pa.table(columns), is_complete=True)

    def plus(self, other: "NewSteps") -> "NewSteps":
        return _bounded(pa.concat_tables([self.table, other.table]), self.is_complete and other.is_complete)


def _bounded(rows: pa.Table, is_complete: bool) -> NewSteps:
    sums = summed_rows(rows)
    is_complete = is_complete and len(sums) <= TUNING.max_new_steps
    return NewSteps(sums if is_complete else sums.schema.empty_table(), is_complete)
