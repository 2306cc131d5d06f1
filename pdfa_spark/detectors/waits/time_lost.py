"""Where a scored log lost time: at which steps, and among spans, in which service."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.waits.clock_changes import AtClockChanges
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS

SHOWN = 10


class Step(NamedTuple):
    previous: str
    event: str
    service: str  # to blame; empty unless the events are spans


def service_column(event_columns: Sequence[str]) -> int | None:
    """Which of the columns that name an event is the service, if the events are spans."""
    return next((at for at, name in enumerate(event_columns) if re.search("(?i)service", name)), None)


@kernel
def _follow_calls(offsets: Array, services: Array, stack: Array, depths: Array, blamed: Array) -> None:
    for trace in range(len(offsets) - 1):
        height = 0
        for at in range(offsets[trace], offsets[trace + 1]):
            service, depth = services[at], depths[services[at]]
            if depth < height and stack[depth] == service:  # it goes on, or a call of its own has returned
                blamed[at], height = stack[min(depth + 1, height - 1)], depth + 1
            else:  # it is called
                blamed[at], stack[height], depths[service] = service, service, height
                height += 1


def blamed_services(spans: Batch, column: int) -> pa.Array:
    """For each span, the service to blame for the wait before it.

    That is the span's own service, unless the trace comes back to a service that has made a call. Then it is
    the one that was called, which need not be that of the span before: it may have made calls in turn.
    """
    part = r"(?:[^|\\]|\\.)*"  # a name joins its columns with |, which they escape
    found = pc.extract_regex(spans.names, rf"(?s)^(?:{part}\|){{{column}}}(?P<service>{part})")
    services = pc.dictionary_encode(pc.coalesce(pc.struct_field(found, "service"), spans.names))
    stack, depths = np.zeros((2, len(services.dictionary)), np.int32)
    blamed = np.empty(len(spans.codes), np.int32)
    _follow_calls(spans.offsets, np.asarray(services.indices)[spans.codes], stack, depths, blamed)
    return pa.DictionaryArray.from_arrays(blamed, services.dictionary)


@dataclass(frozen=True)
class TimeLost:
    """For each step, how many of its waits were slow, and by how much in all. It sums over batches."""

    waits: Counter[Step] = field(default_factory=Counter)
    microseconds: Counter[Step] = field(default_factory=Counter)
    at_clock_changes: AtClockChanges = field(default_factory=AtClockChanges)

    @staticmethod
    def of(batch: Batch, events: Array, excess: Array, service_column: int | None) -> "TimeLost":
        """From the events that ended a slow wait, and the seconds by which each passed the usual one."""
        columns = {
            "previous": batch.names.take(batch.codes[events - 1]),
            "event": batch.names.take(batch.codes[events]),
            "service": pa.repeat("", len(events))
            if service_column is None
            else blamed_services(batch, service_column).take(events).cast(pa.large_string()),
            "lost": np.round(excess * MICROSECONDS),
        }
        sums = pa.table(columns).group_by(Step._fields, use_threads=False)
        lost = TimeLost()
        for row in sums.aggregate([("lost", "count"), ("lost", "sum")]).to_pylist():
            step = Step(*(row[name] for name in Step._fields))
            lost.waits[step], lost.microseconds[step] = row["lost_count"], int(row["lost_sum"])
        return lost

    def __add__(self, other: "TimeLost") -> "TimeLost":
        return TimeLost(
            self.waits + other.waits,
            self.microseconds + other.microseconds,
            self.at_clock_changes + other.at_clock_changes,
        )

    def facts(self) -> dict[str, list[Any]]:
        """For the summary: the services and the steps that lost most. Steps follow their service's rank."""
        waits, lost = Counter[str](), Counter[str]()
        for step, microseconds in self.microseconds.items():
            waits[step.service] += self.waits[step]
            lost[step.service] += microseconds
        services = sorted(filter(None, lost), key=lambda service: (-lost[service], service))
        steps = sorted(
            self.microseconds, key=lambda step: (-lost[step.service], -self.microseconds[step], step)
        )
        return {
            "warnings": self.at_clock_changes.warnings(),
            "slow_services": [
                {"service": service, "waits": waits[service], "seconds": lost[service] / MICROSECONDS}
                for service in services[:SHOWN]
            ],
            "time_lost": [
                step._asdict()
                | {"service": step.service or None, "waits": self.waits[step]}
                | {"seconds": self.microseconds[step] / MICROSECONDS}
                for step in steps[:SHOWN]
            ],
        }
