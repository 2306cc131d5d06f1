"""Wrong values in a log that has counted its own: those that are rare for their event, stand apart from its
usual values, and either belong to other events or are explained well by a random pick."""

from dataclasses import dataclass

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.attributes.detector import AttributeDetector, OddValues
from pdfa_spark.detectors.attributes.tuning import TUNING
from pdfa_spark.detectors.attributes.value_counts import ValueCounts, places_in
from pdfa_spark.detectors.checks import Dirt, rare_below
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.self_calibrated import largest_bits
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch


@dataclass(frozen=True)
class WrongValues:
    name = AttributeDetector.name
    needs_history = False

    attributes: AttributeDetector
    dirt: Dirt

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "WrongValues | None":
        return cls(attributes, dirt) if (attributes := model.part(AttributeDetector)) else None

    def examine(self, traces: Traces) -> Evidence:
        """The evidence is the bits by which a value passes the closest of its tests."""
        rare = traces.without_excused(self._rare_values(traces.batch), self.name)
        return Evidence(largest_bits(rare, len(traces.batch), -np.inf), rare)

    def blame(self, traces: Traces) -> Blame:
        return self.attributes.blame_oddest(
            traces.batch, traces.without_excused(self._rare_values(traces.batch), self.name)
        )

    def _rare_values(self, batch: Batch) -> OddValues:
        """The events with a rare value, each with its oddest column."""
        most, columns = np.full(len(batch.codes), -np.inf), np.zeros(len(batch.codes), np.int32)
        for place, column in enumerate(self.attributes.counts.columns):
            events, bits = self._rare_in_column(batch, column)
            is_odder = bits > most[events]
            most[events[is_odder]], columns[events[is_odder]] = bits[is_odder], place
        events = np.flatnonzero(most > -np.inf)
        return OddValues(events, _owners(batch, events), most[events], columns[events])

    def _rare_in_column(self, batch: Batch, column: str) -> tuple[Array, Array]:
        """The events whose value in this column is rare, and the bits of each. A ratio above 1 passes."""
        counted = self.attributes.counts.columns
        counts = counted[column]
        seen = counts.look_up(batch, column)
        shares = np.maximum(seen.count - TUNING.own_count, TUNING.own_count) / np.maximum(seen.event_total, 1)
        rarity = rare_below(seen.event_total, self.dirt) / shares
        events = np.flatnonzero(seen.is_judged & (rarity > 1))
        count, shares = seen.count[events], shares[events]

        cells = batch.lengths[_owners(batch, events)] * len(counted)  # in which a slip could have come
        random_pick = TUNING.value_odds / (len(counts.values.names) * shares * cells) / self.dirt.least_odds
        other_events = np.maximum(seen.total - seen.event_total[events], 1)
        belongs_elsewhere = (
            (seen.value_total[events] - count) / other_events / (TUNING.times_elsewhere * shares)
        )
        kinds = places_in(counts.events.names, batch.names)[batch.codes[events]]
        tests = [rarity[events], _gap(counts, kinds, count), np.maximum(random_pick, belongs_elsewhere)]
        with np.errstate(divide="ignore"):  # a test that fails outright gives -inf
            return events, np.log2(np.min(tests, axis=0))


def _gap(counts: ValueCounts, kinds: Array, count: Array) -> Array:
    """How clearly values with these counts stand apart from their events' usual ones. Above 1 they do.

    In a long tail, as of products or countries, every rare value has others that are only a little commoner.
    """
    about_as_rare = counts.sums_up_to(kinds, TUNING.as_rare * (count + 1))
    a_little_commoner = counts.sums_up_to(kinds, TUNING.gap * TUNING.as_rare * (count + 1)) - about_as_rare
    return np.asarray(about_as_rare / np.maximum(TUNING.gap * a_little_commoner, 1e-9))


def _owners(batch: Batch, events: Array) -> Array:
    return np.searchsorted(batch.offsets, events, side="right") - 1
