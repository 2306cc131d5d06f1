"""The status of every case of a judged log, so that the page can answer for any id."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.model.likeliest import events_at
from pdfa_spark.report.packing import Packed, packed
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.scoring.judging import Judged
from pdfa_spark.traces.batch import Batch

# Only FLAGGED counts among the summary's `anomalies`. As text, they sort from the most urgent to the least.
FLAGGED, FLAGGED_EARLIER, ACCEPTED, NORMAL = "flagged", "flagged earlier", "flagged, accepted", "normal"
_COLUMNS = "case", "status", "cause", "open", "began_earlier", "length"


def statuses_of(judged: Judged) -> pa.Array:
    """Give each trace's status. With a state, one that an earlier run has flagged is `FLAGGED_EARLIER`."""
    is_new_alarm = judged.news.alarms if judged.news else judged.alarms
    choices = np.select([is_new_alarm, judged.alarms, judged.verdicts.anomalies], [0, 1, 2], 3)
    return pa.array([FLAGGED, FLAGGED_EARLIER, ACCEPTED, NORMAL]).take(choices)


class Statuses(NamedTuple):
    """A row for each case. There is no table for a log of more than `TUNING.max_statuses` cases."""

    table: pa.Table | None

    @staticmethod
    def of(batch: Batch, rows: pa.RecordBatch) -> "Statuses":
        if len(rows) > TUNING.max_statuses:
            return Statuses(None)
        last_events = events_at(batch, batch.lengths - 1)
        return Statuses(pa.table({name: rows[name] for name in _COLUMNS} | {"last": last_events}))

    def plus(self, other: "Statuses") -> "Statuses":
        if (
            self.table is None
            or other.table is None
            or len(self.table) + len(other.table) > TUNING.max_statuses
        ):
            return Statuses(None)
        return Statuses(pa.concat_tables([self.table, other.table]))

    def pack(self) -> Packed | None:
        if self.table is None:
            return None
        return packed(
            **self.table.sort_by([(name, "ascending") for name in self.table.column_names]).to_pydict()
        )
