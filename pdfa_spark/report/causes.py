"""Where on the graphs the alarms of each cause were raised. The summary has the causes themselves."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.report.graphs import ABSENT, Route
from pdfa_spark.report.statuses import FLAGGED
from pdfa_spark.report.tuning import TUNING


@dataclass(frozen=True, eq=False)
class CausePlaces:
    """A row for each combination that occurs of these columns, with its `count` and an `example`'s key:

    - `cause`, in the summary's words, and `cause_id`;
    - `previous`, the event that came before the blamed one, or null if none did;
    - for each graph, the box of that event.
    """

    table: pa.Table  # largest first
    is_complete: bool = True  # False once a small row was dropped, after which a count may be too low

    @staticmethod
    def of(traces: Traces, rows: pa.RecordBatch, routes: dict[str, Route], case_keys: Array) -> "CausePlaces":
        batch, flagged = traces.batch, np.flatnonzero(pc.equal(rows["status"], FLAGGED))
        told = rows.take(flagged)
        places = np.asarray(told["position"].fill_null(1)) - 1
        has_place = np.asarray(pc.not_equal(told["reason"], "too few"))  # a missing event has no position
        previous = pa.array(batch.offsets[flagged] + places - 1, mask=~has_place | (places == 0))
        steps = traces.steps.offsets[flagged] + places
        columns = {
            "cause": told["cause"],
            "cause_id": told["cause_id"],
            "previous": batch.names.take(pa.array(batch.codes).take(previous)),
            **{name: np.where(has_place, route.boxes[steps], ABSENT) for name, route in routes.items()},
            "count": np.ones(len(flagged), np.int64),
            "example": case_keys[flagged],
        }
        return _bounded(pa.table(columns), is_complete=True)

    def __add__(self, other: "CausePlaces") -> "CausePlaces":
        return _bounded(pa.concat_tables([self.table, other.table]), self.is_complete and other.is_complete)


def summed_rows(rows: pa.Table) -> pa.Table:
    """Group by all other columns, adding up `count` and keeping the least `example`; largest first."""
    keys = [name for name in rows.column_names if name not in ("count", "example")]
    sums = rows.group_by(keys, use_threads=False).aggregate([("count", "sum"), ("example", "min")])
    sums = sums.rename_columns({"count_sum": "count", "example_min": "example"})
    return sums.sort_by([("count", "descending"), *((name, "ascending") for name in ("example", *keys))])


def _bounded(rows: pa.Table, is_complete: bool) -> CausePlaces:
    sums = summed_rows(rows)
    # A slice would keep all the rows in memory.
    largest = sums.take(np.arange(min(len(sums), TUNING.max_cause_places)))
    return CausePlaces(largest, is_complete and len(sums) <= TUNING.max_cause_places)
