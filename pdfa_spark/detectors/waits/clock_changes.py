"""Whether the odd waits of a run came from a change of the clocks, in local times that were read as UTC."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.zones import clock_changes, years_of
from pdfa_spark.detectors.waits.tuning import TUNING


@dataclass(frozen=True)
class AtClockChanges:
    """How many flagged waits there are, and how many each change could explain. It sums over batches."""

    flagged: int = 0
    by_change: Counter[int] = field(default_factory=Counter)  # by its local time

    @staticmethod
    def of(starts: Array, ends: Array, excess: Array) -> "AtClockChanges":
        """From the times of the flagged waits, and the seconds by which each passed the usual one."""
        fits = np.abs(excess) < TUNING.most_clock_excess
        starts, ends, counts = starts[fits], ends[fits], Counter[int]()
        years = years_of(ends)
        for year, zone in product(np.unique(years).tolist(), TUNING.clock_zones):
            for change in clock_changes(zone, year):
                touches = (years == year) & (starts < change.stop) & (ends >= change.start)
                counts[change.start] = int(touches.sum())
        return AtClockChanges(len(excess), +counts)

    def __add__(self, other: "AtClockChanges") -> "AtClockChanges":
        return AtClockChanges(self.flagged + other.flagged, self.by_change + other.by_change)

    def warnings(self) -> list[str]:
        count, time = max(((count, time) for time, count in self.by_change.items()), default=(0, 0))
        if count < max(TUNING.least_at_clock_change, TUNING.share_at_clock_change * self.flagged):
            return []
        day = np.datetime64(time, "us").astype("datetime64[D]")
        return [
            f"{count:,} of the {self.flagged:,} odd waits fall in the night of {day}, when clocks changed "
            "for daylight saving time. If the times are local, name their zone with --time-zone."
        ]
