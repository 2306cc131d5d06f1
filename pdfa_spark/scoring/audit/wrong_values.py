"""Wrong values in a log that has counted its own: those that a random pick explains well."""

from dataclasses import dataclass

import numpy as np

from pdfa_spark.scoring.audit.slips import Dirt, rare_below
from pdfa_spark.scoring.detectors.attributes import Attributes, OddValues
from pdfa_spark.scoring.detectors.detector import Blame, Traces
from pdfa_spark.scoring.detectors.self_calibrated import Evidence, largest_bits
from pdfa_spark.traces.batch import Batch

VALUE_ODDS = 0.5  # of a wrong value, against a slip of order
OWN_COUNT = 0.5  # is taken off the count of a value, which holds the very case that is judged


@dataclass(frozen=True)
class WrongValues:
    name = Attributes.name

    attributes: Attributes
    dirt: Dirt

    def examine(self, traces: Traces) -> Evidence:
        """The evidence is the bits by which a value is both rare and has the odds of a slip."""
        rare = self._rare_values(traces.batch)
        return Evidence(largest_bits(rare, len(traces.batch), -np.inf), rare)

    def blame(self, traces: Traces) -> Blame:
        return self.attributes.blame_oddest(traces.batch, self._rare_values(traces.batch))

    def _rare_values(self, batch: Batch) -> OddValues:
        counted = self.attributes.counts.columns
        most, columns = np.full(len(batch.codes), -np.inf), np.zeros(len(batch.codes), np.int32)
        cells = np.repeat(batch.lengths, batch.lengths) * len(counted)  # in which a slip could have come
        for place, (column, counts) in enumerate(counted.items()):
            seen = counts.look_up(batch, column)
            shares = np.maximum(seen.count - OWN_COUNT, OWN_COUNT) / np.maximum(seen.event_total, 1)
            rarity = rare_below(seen.event_total, self.dirt) / shares
            odds = VALUE_ODDS / (len(counts.values.names) * shares * cells)
            bits = np.log2(np.minimum(rarity, odds / self.dirt.least_odds))
            is_odder = seen.is_judged & (rarity > 1) & (bits > most)
            most[is_odder], columns[is_odder] = bits[is_odder], place
        events = np.flatnonzero(most > -np.inf)
        owners = np.searchsorted(batch.offsets, events, side="right") - 1
        return OddValues(events, owners, most[events], columns[events])
