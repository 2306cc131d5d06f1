"""The deviant cases of an audit, summed up by cause."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

SHOWN = 10


class Cause(NamedTuple):
    """Why some cases were flagged. Cases with the same repair share a cause, whichever event looked odd."""

    repair: str
    reason: str = ""
    event: str = ""
    attribute: str = ""

    @property
    def text(self) -> str:
        if self.repair:
            return self.repair
        if self.attribute:
            return f"unusual {self.attribute} at {self.event}"
        if self.reason == "too slow":
            return f"too long a wait for {self.event}"
        if self.reason == "too many":
            return f"far too many events, most often {self.event}"
        return self.reason if self.reason == "stopped early" else f"unexpected {self.event}"


@dataclass(frozen=True)
class Causes:
    """The cases and an example of each cause. They add up over batches."""

    cases: Counter[Cause] = field(default_factory=Counter)
    examples: dict[Cause, str] = field(default_factory=dict)  # the first id of each, as text sorts

    @staticmethod
    def of(flagged: pa.RecordBatch) -> "Causes":
        """From the rows of anomalies."""
        has_values = "attribute" in flagged.schema.names
        is_value = pc.equal(flagged["reason"], "unusual value")
        repairs = pc.if_else(is_value, None, flagged["repair"])
        columns = {
            "repair": repairs,
            "reason": pc.if_else(repairs.is_valid(), None, flagged["reason"]),
            "event": pc.if_else(repairs.is_valid(), None, flagged["event"]),
            "attribute": pc.if_else(is_value, flagged["attribute"] if has_values else "", ""),
        }
        table = pa.table(
            {name: cells.fill_null("") for name, cells in columns.items()} | {"case": flagged["case"]}
        )
        sums = table.group_by(Cause._fields, use_threads=False).aggregate(
            [("case", "count"), ("case", "min")]
        )
        causes = Causes()
        for row in sums.to_pylist():
            cause = Cause(*(row[name] for name in Cause._fields))
            causes.cases[cause], causes.examples[cause] = row["case_count"], row["case_min"]
        return causes

    def __add__(self, other: "Causes") -> "Causes":
        shared = self.examples.keys() & other.examples.keys()
        firsts = {cause: min(self.examples[cause], other.examples[cause]) for cause in shared}
        return Causes(self.cases + other.cases, self.examples | other.examples | firsts)

    def facts(self) -> dict[str, Any]:
        """For the summary: the commonest causes, and how many there are."""
        commonest = sorted(self.cases, key=lambda cause: (-self.cases[cause], cause))[:SHOWN]
        return {
            "causes": [
                {"cause": each.text, "cases": self.cases[each], "example": self.examples[each]}
                for each in commonest
            ],
            "distinct_causes": len(self.cases),
        }
