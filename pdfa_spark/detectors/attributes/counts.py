"""The counts of every attribute column, as a part of a model."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.attributes.value_counts import Seen, ValueCounts
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.batch import Batch

TABLE = "attribute_counts"


@dataclass(frozen=True, eq=False)
class AttributeCounts(Part):
    """For a dataset of batches it is `batches.map(AttributeCounts.of).fold(AttributeCounts.merge)`."""

    columns: dict[str, ValueCounts]

    @staticmethod
    def of(batch: Batch, weights: Array | None = None) -> "AttributeCounts":
        """The counts of a batch. `weights`, a number or a truth for each case, multiply its own."""
        return AttributeCounts({name: ValueCounts.of(batch, name, weights) for name in batch.attributes})

    def merge(self, other: "AttributeCounts") -> "AttributeCounts":
        """Add the other's counts, for the columns that this one has."""
        both = {
            name: own.merge(other.columns[name])
            for name, own in self.columns.items()
            if name in other.columns
        }
        return AttributeCounts(self.columns | both)

    def decayed(self, factor: float) -> "AttributeCounts":
        return AttributeCounts({name: own.decayed(factor) for name, own in self.columns.items()})

    def without(self, batch: Batch, weights: Array | None = None) -> "AttributeCounts":
        """Subtract the counts of `batch`, whose cases were counted with `weights`."""
        return AttributeCounts(
            {name: own.without(batch, name, weights) for name, own in self.columns.items()}
        )

    def look_up(self, batch: Batch) -> dict[str, Seen]:
        """What is known of the batch's values, for each column that both have."""
        return {
            name: own.look_up(batch, name) for name, own in self.columns.items() if name in batch.attributes
        }

    def to_tables(self) -> Tables:
        return {TABLE: stacked({name: own.table for name, own in self.columns.items()})}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "AttributeCounts | None":
        if TABLE not in tables:
            return None
        return AttributeCounts({name: ValueCounts(rows) for name, rows in unstacked(tables[TABLE]).items()})


def stacked(tables: Mapping[str, pa.Table]) -> pa.Table:
    """The tables of the attributes as one, whose first column is `attribute`."""
    return pa.concat_tables(
        rows.add_column(0, "attribute", pa.repeat(name, len(rows))) for name, rows in tables.items()
    )


def unstacked(table: pa.Table) -> dict[str, pa.Table]:
    names = pc.unique(table["attribute"]).to_pylist()
    return {
        name: table.filter(pc.equal(table["attribute"], name)).drop_columns("attribute") for name in names
    }
