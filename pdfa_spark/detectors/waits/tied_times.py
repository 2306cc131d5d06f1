"""Notice a log in which no time passes within any case, as when its column holds the time of the export."""

from dataclasses import dataclass

import numpy as np

from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import NO_WAIT

_HALF_A_DAY = 43_200.0  # in seconds. Where a model knows only dates, every shorter wait is a tie.


@dataclass(frozen=True)
class TiedTimes:
    """It adds up over batches."""

    has_wait: bool = False  # whether time passes in any case
    bits: int = 0  # if none does, the model's surprise: for each case, that of its least likely tie

    @staticmethod
    def of(traces: Traces, waits: Waits) -> "TiedTimes":
        batch = traces.batch
        times, begun = batch.real_times, batch.lengths > 0
        if times is None or not begun.any():
            return TiedTimes()
        firsts, lasts = batch.offsets[:-1][begun], batch.offsets[1:][begun] - 1
        if (times[firsts] != times[lasts]).any():
            return TiedTimes(has_wait=True)
        rows, tails = waits.steps.along(traces.automaton, traces.steps), waits.tails
        every_row = np.arange(len(tails.probabilities))
        short = tails.at_most(every_row, np.full(len(every_row), _HALF_A_DAY))
        by_row = np.log2(np.maximum(short / np.maximum(tails.probabilities[:, 0], 1e-300), 1))
        bits = np.where(rows == NO_WAIT, 0, by_row[rows]).astype(np.int64)
        return TiedTimes(bits=int(np.maximum.reduceat(bits, firsts).sum()))

    def __add__(self, other: "TiedTimes") -> "TiedTimes":
        return TiedTimes(self.has_wait or other.has_wait, self.bits + other.bits)

    def facts(self) -> dict[str, list[str]]:
        """For the summary: a reason not to call the run normal, if there is one."""
        if self.has_wait or self.bits * np.log(2) < TUNING.clear_evidence:
            return {}
        doubt = (
            "The model judges waits, but all events of a case have the same time, so none was judged. Name "
            "the column of their own times with --time, or give --time none."
        )
        return {"doubts": [doubt]}
