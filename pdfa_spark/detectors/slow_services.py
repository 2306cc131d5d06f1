"""A suspected service as the summary lists it, and the traces that show its fault best."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.traces.batch import Batch


class SlowService(Result):
    """Spans with no parents give only the first four keys, and `waits`."""

    service: str
    seconds: float  # lost in all, beyond the usual
    examples: list[str]  # ids of traces, the slowest first
    is_clear: bool  # whether the evidence stands even if no more traces are flagged than chance explains
    is_severe: bool  # whether it also costs enough to make the run abnormal
    fault: Literal["own work", "link", "errors", "calls"]
    own_seconds: float
    link_seconds: float
    links: list[dict[str, Any]]  # the `caller`, `callee` and `seconds` of each slow one, worst first
    event: str  # the kind of span that shows the fault most
    spans: int  # that were slow, or at which a trace went wrong
    waits: int


@dataclass(frozen=True)
class WorstTraces:
    """For each key, the few traces with the largest amounts, as (-amount, id). They add up."""

    by_key: dict[Any, list[tuple[int, str]]] = field(default_factory=dict)

    @staticmethod
    def of(batch: Batch, owners: Array, groups: Array, amounts: Array, keys: Any = None) -> "WorstTraces":
        """Each amount belongs to a trace and a group. `keys[group]` is its key: by default the group."""
        if not len(owners):
            return WorstTraces()
        ids = pa.array(np.arange(len(batch)) + 1).cast(pa.string()) if batch.cases is None else batch.cases
        rows = pa.table({"group": groups, "owner": owners, "amount": amounts})
        rows = rows.group_by(["group", "owner"], use_threads=False).aggregate([("amount", "sum")])
        rows = rows.append_column("id", ids.take(rows["owner"]))
        rows = rows.sort_by([("group", "ascending"), ("amount_sum", "descending"), ("id", "ascending")])
        groups = np.asarray(rows["group"])
        is_kept = np.arange(len(groups)) - np.searchsorted(groups, groups) < TUNING.worst_traces
        worst = WorstTraces()
        for row in rows.filter(is_kept).to_pylist():
            key = row["group"] if keys is None else keys[row["group"]]
            worst.by_key.setdefault(key, []).append((-row["amount_sum"], row["id"]))
        return worst

    def __add__(self, other: "WorstTraces") -> "WorstTraces":
        both = {
            key: sorted(self.by_key[key] + other.by_key[key])[: TUNING.worst_traces]
            for key in self.by_key.keys() & other.by_key.keys()
        }
        return WorstTraces(self.by_key | other.by_key | both)

    def ids(self, keys: Iterable[Hashable]) -> list[str]:
        """The worst traces of any of these keys."""
        ranked = sorted(each for key in keys for each in self.by_key.get(key, ()))
        return list(dict.fromkeys(name for _, name in ranked))[: TUNING.worst_traces]
