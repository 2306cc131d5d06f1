"""The sample of cases with their values that a model keeps."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import mixed
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.detectors.attributes.value_counts import places_in
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import CaseSample, resample
from pdfa_spark.traces.distinct import trace_hashes

TABLE, PREFIX = "attribute_cases", "values of "


@dataclass(frozen=True, eq=False)
class KeptValues(Part):
    """A uniform sample of the training cases, oldest first as far as that is known. None is empty."""

    batch: Batch
    weights: Array  # with which each is in the model's counts: 1, until it decays
    stands_for: float  # how many training cases each one represents

    @staticmethod
    def of(sample: CaseSample) -> "KeptValues":
        batch = sample.items
        starts = np.zeros(len(batch)) if batch.times is None else batch.times[batch.offsets[:-1]]
        batch = batch.take(np.lexsort((_hashes(batch), sample.priorities, starts)))
        plain = replace(batch, weights=np.ones(len(batch), np.int64), times=None, ended=None)
        return KeptValues(plain, np.ones(len(batch)), sample.stands_for)

    def after(self, earlier: "KeptValues", decay: float, budget: int) -> "KeptValues":
        """Join the `earlier` model's sample, faded by `decay`, and this one within `budget` events."""
        batch = Batch.concat([earlier.batch, self.batch])
        stand_for = earlier.stands_for * decay, self.stands_for
        rows, stands_for = resample(batch, _hashes(batch), len(earlier.batch), stand_for, budget)
        return KeptValues(
            batch.take(rows), np.append(earlier.weights * decay, self.weights)[rows], stands_for
        )

    def without_pooled(self, counts: AttributeCounts) -> "KeptValues":
        """Drop the values of pooled events, as `counts` does, so that a model holds no ids."""
        attributes = {}
        for column, values in self.batch.attributes.items():
            own = counts.columns[column]
            is_pooled = own.is_pooled[places_in(own.events.names, self.batch.names)][self.batch.codes]
            codes = pa.array(values.codes, mask=is_pooled)
            attributes[column] = Values.of(values.names.take(codes))
        return replace(self, batch=replace(self.batch, attributes=attributes))

    def to_tables(self) -> Tables:
        batch = self.batch
        values = {
            PREFIX + column: pa.LargeListArray.from_arrays(batch.offsets, own.texts())
            for column, own in batch.attributes.items()
        }
        stands_for = np.full(len(batch), self.stands_for)
        return {
            TABLE: pa.table(
                {"events": batch.events(), "weight": self.weights, "stands_for": stands_for} | values
            )
        }

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "KeptValues | None":
        if TABLE not in tables:
            return None
        rows = tables[TABLE]
        attributes = {
            name.removeprefix(PREFIX): Values.of(whole(rows[name]).flatten())
            for name in rows.column_names
            if name.startswith(PREFIX)
        }
        batch = replace(Batch.from_arrow(whole(rows["events"])), attributes=attributes)
        return KeptValues(
            batch, rows["weight"].to_numpy(), float(rows["stands_for"].to_numpy().max(initial=1.0))
        )


def _hashes(batch: Batch) -> Array:
    """A hash of each case's events and values."""
    hashes = trace_hashes(batch)
    for names, codes in batch.attributes.values():
        hashes = mixed(hashes, 0) + trace_hashes(replace(batch, names=names.fill_null(""), codes=codes))
    return hashes
