"""What accepted causes that no edit mends mean for counts."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.model.walk import Walk
from pdfa_spark.traces.batch import Batch, offsets_of


class Excuses(NamedTuple):
    events: Array  # for each logged event, whether it is an accepted fault
    ends: Array  # for each trace, whether its end is: it stopped early, so its counts are not final

    @staticmethod
    def of(traces: Traces) -> "Excuses | None":
        if (marks := traces.excused("order", "counts")) is None:
            return None
        # The marks of a fault go on to the step after it, which is no fault itself.
        follows_mark = np.roll(marks, 1)
        follows_mark[traces.steps.offsets[:-1]] = False
        faults = marks & ~follows_mark
        if (of_counts := traces.excused("counts")) is not None:
            faults |= of_counts
        return Excuses(np.delete(faults, traces.steps.ends), faults[traces.steps.ends])

    def owners(self, batch: Batch) -> Array:
        """Whether each trace has an excused event."""
        return np.diff(offsets_of(self.events)[batch.offsets]) > 0

    def pass_over(self, counted: Batch, steps: Walk, logged: Batch) -> None:
        """Take the surprise off all copies of the excused events, in the `steps` of the sorted traces."""
        owners = np.repeat(np.arange(len(logged)), logged.lengths)
        excused = arc_keys(owners, logged.codes)[self.events]
        copies = np.flatnonzero(np.isin(arc_keys(owners, counted.codes), excused))
        steps.log_probs[copies + owners[copies]] = 0.0
