"""Runaway cases, such as a bot's. No model learns them, and each of their steps may be a common one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.checks import Dirt
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.model.record import Model


@dataclass(frozen=True)
class Runaways:
    name = "counts"
    needs_history = False

    longest: float  # the most events that an ordinary case has

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "Runaways":
        return cls(longest)

    def examine(self, traces: Traces) -> Evidence:
        """For each runaway, the doublings by which it is too long; -inf for any other trace."""
        times_longer = np.maximum(traces.batch.lengths / self.longest, 1)
        return Evidence(np.where(times_longer > 1, np.log2(times_longer), -np.inf))

    def blame(self, traces: Traces) -> Blame:
        """The last copy of each trace's commonest event."""
        places = []
        for codes in np.split(traces.batch.codes, traces.batch.offsets[1:-1]):
            copies = np.bincount(codes)[codes]
            places.append(np.flatnonzero(copies == copies.max())[-1])
        causes = phrase("far too many events, most often", events_at(traces.batch, np.array(places)))
        return Blame(np.array(places), pa.repeat("too many", len(places)), causes=causes)
