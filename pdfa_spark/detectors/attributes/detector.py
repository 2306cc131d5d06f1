"""The detector of values that are unusual for their event, such as a user who never does that step.

The evidence against a value is -log2 of the chance that its event comes with a value as rare or rarer. So
among many equally common values none is odd, and nor is a new one where most values come only once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.attributes.counts import AttributeCounts, stacked, unstacked
from pdfa_spark.detectors.attributes.tuning import TUNING
from pdfa_spark.detectors.attributes.value_counts import Seen, ValueCounts, places_in
from pdfa_spark.detectors.attributes.wording import VALUE_SCHEMA, value_columns, value_repairs
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.detector import Blame, Evidence, Findings, Traces
from pdfa_spark.detectors.self_calibrated import (
    SelfCalibrated,
    largest_bits,
    oddest_of_each,
)
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.model.parts import Tables
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch


class OddValues(NamedTuple):
    """The events of a batch that have a rare value, in the batch's order."""

    events: Array  # the index of each in the batch's codes
    owners: Array  # its trace
    bits: Array  # the evidence
    columns: Array  # the place of its oddest attribute among the detector's

    def reasons(self) -> pa.Array:
        return pa.repeat("unusual value", len(self.events))

    def take(self, which: Array) -> "OddValues":
        return OddValues(*(column[which] for column in self))


def chance_of_as_rare(as_rare: Array, totals: Array) -> Array:
    """The chance of a value at least this rare. `as_rare` sums the counts of such values.

    It is the share of the counted values of which that would have held, had each come last (Good-Turing).
    """
    return (as_rare + 0.5) / (totals + 1)


def _chances_if_last(final: ValueCounts, batch: Batch, column: str) -> Array:
    """The chance that `final` would give each value of cases that it counted, had their case come last.

    All values with one count tie, and the more cases are counted, the odder such a tie is. So by the counts
    of a fold alone, every rare value that comes later could beat all the held-out ones.
    """
    seen = final.look_up(batch, column, own_count=1)
    return chance_of_as_rare(seen.as_rare, seen.event_total)


def _is_at_home(seen: Seen) -> Array:
    by_chance = seen.value_total * seen.event_total / max(1.0, seen.total)
    return seen.count >= np.maximum(TUNING.home_cases, TUNING.home_fraction * by_chance)


@dataclass(frozen=True, eq=False)
class AttributeDetector(SelfCalibrated):
    """Its statistic is the oddest value of a trace, so it never falls as the trace grows."""

    name = "attributes"
    statistics = ("attribute_value",)
    columns = VALUE_SCHEMA
    share = TUNING.rate_share

    counts: AttributeCounts
    # For each column, the `share` of each `event` that was lately done with a value new to the whole column.
    # New staff come with many cases at once, so the values seen only once would understate that.
    turnover: dict[str, pa.Table]
    held_out: HeldOut | None = None
    final: AttributeCounts | None = None  # in a fold, the counts of the model that is being calibrated

    def to_tables(self) -> Tables:
        held_out = {"attribute_held_out": self.held_out.table} if self.held_out else {}
        return held_out | {"attribute_turnover": stacked(self.turnover)}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "AttributeDetector | None":
        if "attribute_turnover" not in tables and "attribute_held_out" not in tables:
            return None
        counts, held_out = AttributeCounts.from_tables(tables, automaton), tables.get("attribute_held_out")
        turnover = unstacked(tables["attribute_turnover"])
        return (
            AttributeDetector(counts, turnover, None if held_out is None else HeldOut(held_out))
            if counts
            else None
        )

    @classmethod
    def facts(cls, model: Model) -> dict[str, Any]:
        """Each column's kept values, and the share of the events at which it is judged."""
        counts, detector = model.part(AttributeCounts), model.part(AttributeDetector)
        if counts is None:
            return {}
        facts = {
            column: {
                "values": len(own.values.names.drop_null()),
                "pooled_events": int(own.is_pooled.sum()),
                "judged_share": detector.judged_share(column) if detector else 0.0,
            }
            for column, own in counts.columns.items()
        }
        return {"attributes": facts}

    def applies_to(self, batch: Batch) -> bool:
        return any(column in batch.attributes for column in self.counts.columns)

    def examine(self, traces: Traces) -> Evidence:
        odd = traces.without_excused(self.odd_values(traces.batch), self.name)
        return Evidence(largest_bits(odd, len(traces.batch), TUNING.ordinary_bits), odd)

    def blame(self, traces: Traces) -> Blame:
        return self.blame_oddest(
            traces.batch, traces.without_excused(self.odd_values(traces.batch), self.name)
        )

    def blame_oddest(self, batch: Batch, odd: OddValues) -> Blame:
        """Blame the oddest of the `odd` values in each trace. Every trace has one."""
        oddest = oddest_of_each(odd)
        described, places = self._in_words(batch, oddest), oddest.events - batch.offsets[:-1]
        causes = phrase("unusual", whole(described["attribute"]), "at", events_at(batch, places))
        return Blame(places, oddest.reasons(), repairs=value_repairs(described), causes=causes)

    def odd_values(self, batch: Batch) -> OddValues:
        """Find the events whose value is rare for them in some column."""
        least, columns = np.ones(len(batch.codes)), np.zeros(len(batch.codes), np.int32)
        for place, (column, counts) in enumerate(self.counts.columns.items()):
            if column in batch.attributes:
                seen = counts.look_up(batch, column)
                chances = chance_of_as_rare(seen.as_rare, seen.event_total)
                if self.final:
                    chances = np.minimum(chances, _chances_if_last(self.final.columns[column], batch, column))
                new = np.flatnonzero(seen.value_total == 0)
                chances[new] = np.maximum(
                    chances[new], self._turnover_at(column, batch.names)[batch.codes[new]]
                )
                is_odder = seen.is_judged & ~_is_at_home(seen) & (chances < least)
                least[is_odder], columns[is_odder] = chances[is_odder], place
        events = np.flatnonzero(least < 2**-TUNING.ordinary_bits)
        owners = np.searchsorted(batch.offsets, events, side="right") - 1
        return OddValues(events, owners, -np.log2(least[events]), columns[events])

    def describe(
        self, traces: Traces, findings: Findings | None, owners: Array, places: Array
    ) -> dict[str, pa.Array]:
        """Only a step whose value flags its trace has any cells."""
        if findings is None:
            return {}
        batch, flagged = traces.batch, findings.flagged
        events = pa.array(
            batch.offsets[owners] + places, mask=(places < 0) | (places >= batch.lengths[owners])
        )
        described = self._in_words(batch, flagged).take(pc.index_in(events, pa.array(flagged.events)))
        return {name: whole(described[name]).cast(pa.string()) for name in VALUE_SCHEMA.names}

    def _in_words(self, batch: Batch, odd: OddValues) -> pa.Table:
        """The `attribute`, the `value` and the `usual_values` of each of these events."""
        return value_columns(self.counts, batch, odd.events, odd.columns)

    def judged_share(self, column: str) -> float:
        """The share of the counted events at which some value of this column would be evidence."""
        counts, limit = self.counts.columns[column], 2**-TUNING.ordinary_bits
        events = np.arange(len(counts.events.names))
        totals, sizes = counts.by_event(counts.counts)[events], np.bincount(counts.events.codes)
        of_unseen = chance_of_as_rare(counts.sums_up_to(events, np.ones(len(events))), totals)
        lacks_a_value = sizes < len(counts.values.names.drop_null())
        shuns_new_values = self._turnover_at(column, counts.events.names) < limit
        is_judged = ~counts.is_pooled[events] & (of_unseen < limit) & (lacks_a_value | shuns_new_values)
        return float(totals[is_judged].sum() / totals.sum())

    def _turnover_at(self, column: str, events: pa.Array) -> Array:
        rows = self.turnover[column]
        return np.append(rows["share"].to_numpy(), 0.0)[places_in(whole(rows["event"]), events)]
