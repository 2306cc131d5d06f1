"""Which rows and columns a result of `score` has."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError

TIME = pa.timestamp("us", "UTC")

CASE_SCHEMA = pa.schema(
    {
        "case": pa.string(),
        "length": pa.int64(),
        "log_prob": pa.float64(),
        "surprise": pa.float64(),
        "p_value": pa.float64(),
        "anomaly": pa.bool_(),
        "position": pa.int64(),
        "event": pa.string(),
        "expected": pa.string(),
        "reason": pa.string(),
        "flagged_by": pa.string(),
        "repair": pa.string(),
        "new_events": pa.int64(),
        "deviation": pa.float64(),
        "start": TIME,
        "end": TIME,
        "time": TIME,
        "file": pa.string(),
        "line": pa.int64(),
        "waited": pa.float64(),
        "usual_wait": pa.float64(),
        "open": pa.bool_(),
        "began_earlier": pa.bool_(),
        "cause_id": pa.string(),
        "cause_accepted": pa.bool_(),
    }
)
EVENT_SCHEMA = pa.schema(
    CASE_SCHEMA.field(name)
    for name in (
        *("case", "position", "event", "time", "surprise", "waited", "usual_wait", "reason"),
        *("anomaly", "file", "line", "cause_id", "cause_accepted"),
    )
)
SCHEMAS = {"cases": CASE_SCHEMA, "events": EVENT_SCHEMA}
CLASH_PREFIX = "input_"
NEW_ALARM = pa.field("new_alarm", pa.bool_())  # with --state, it comes before the kept columns


@dataclass(frozen=True)
class Layout:
    rows: str = "cases"
    only_anomalies: bool = False
    top: int | None = None
    added: pa.Schema = field(default_factory=lambda: pa.schema([]))  # the columns that the detectors add
    has_p_values: bool = True  # an audit has none
    # What the input offers.
    kept: pa.Schema = field(default_factory=lambda: pa.schema([]))
    is_dated: bool = True

    def __post_init__(self) -> None:
        if self.rows not in SCHEMAS:
            raise InputError(f'--rows cannot be "{self.rows}". Give cases or events.')
        if self.top is not None and not (isinstance(self.top, Integral) and self.top > 0):
            raise InputError(f"--top cannot be {self.top!r}. Give a whole number of traces, from 1.")

    @property
    def own_schema(self) -> pa.Schema:
        """The columns other than the kept ones."""
        fields = [*SCHEMAS[self.rows], *self.added]
        return pa.schema(each for each in fields if self.has_p_values or each.name != "p_value")

    @property
    def schema(self) -> pa.Schema:
        """Kept columns come last. One whose name is taken, in any letter case, gets `CLASH_PREFIX`."""
        schema = self.own_schema
        for column in self.kept:
            name, taken = column.name, {name.lower() for name in schema.names}
            while name.lower() in taken:
                name = CLASH_PREFIX + name
            schema = schema.append(column.with_name(name))
        return schema

    def record_batch(self, columns: dict[str, Any], kept: list[pa.Array]) -> pa.RecordBatch:
        """The columns of this kind of rows, null where they are not given, and then any kept ones."""
        size = len(columns["case"])
        own = [
            columns[each.name] if each.name in columns else pa.nulls(size, each.type)
            for each in self.own_schema
        ]
        return pa.record_batch([*own, *(kept if len(self.kept) else ())], schema=self.schema)
