"""Where a scored log lost time: at which steps, and among spans that have no parents, in which service."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.slow_services import SlowService, WorstTraces
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.waits.clock_changes import AtClockChanges
from pdfa_spark.detectors.waits.tied_times import TiedTimes
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import services_of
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
    services = pc.dictionary_encode(services_of(spans.names, column))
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
    slowest: WorstTraces = field(default_factory=WorstTraces)  # by service
    all_waits: Counter[str] = field(default_factory=Counter)  # by service, slow or not
    tied_times: TiedTimes = field(default_factory=TiedTimes)

    @staticmethod
    def of(batch: Batch, events: Array, excess: Array, service_column: int | None) -> "TimeLost":
        """From the events that ended a slow wait, and the seconds by which each passed the usual one."""
        lost, microseconds = TimeLost(), np.round(excess * MICROSECONDS).astype(np.int64)
        services = pa.repeat("", len(events))
        if service_column is not None:
            blamed = blamed_services(batch, service_column)
            services, names = blamed.take(events), blamed.dictionary.to_pylist()
            owners = np.searchsorted(batch.offsets, events, "right") - 1
            lost = TimeLost(
                slowest=WorstTraces.of(batch, owners, services.indices, microseconds, names),
                all_waits=Counter(dict(zip(names, np.bincount(blamed.indices).tolist(), strict=False))),
            )
        columns = {
            "previous": batch.names.take(batch.codes[events - 1]),
            "event": batch.names.take(batch.codes[events]),
            "service": services.cast(pa.large_string()),
            "lost": microseconds,
        }
        sums = pa.table(columns).group_by(Step._fields, use_threads=False)
        for row in sums.aggregate([("lost", "count"), ("lost", "sum")]).to_pylist():
            step = Step(*(row[name] for name in Step._fields))
            lost.waits[step], lost.microseconds[step] = row["lost_count"], int(row["lost_sum"])
        return lost

    def __add__(self, other: "TimeLost") -> "TimeLost":
        return TimeLost(
            self.waits + other.waits,
            self.microseconds + other.microseconds,
            self.at_clock_changes + other.at_clock_changes,
            self.slowest + other.slowest,
            self.all_waits + other.all_waits,
            self.tied_times + other.tied_times,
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
            **self.tied_times.facts(),
            "warnings": self.at_clock_changes.warnings(),
            "slow_services": [
                SlowService(
                    service=service,
                    seconds=lost[service] / MICROSECONDS,
                    examples=self.slowest.ids([service]),
                    is_clear=_is_clear(waits[service], self.all_waits[service]),
                    waits=waits[service],
                )
                for service in services[:SHOWN]
            ],
            "time_lost": [
                step._asdict()
                | {"service": step.service or None, "waits": self.waits[step]}
                | {"seconds": self.microseconds[step] / MICROSECONDS}
                for step in steps[:SHOWN]
            ],
        }


def _is_clear(slow: int, waits: int) -> bool:
    """Whether far more of a service's `waits` are `slow` than by chance: a Poisson likelihood ratio."""
    expected = waits * 2**-TUNING.slow_bits
    return (
        slow > expected
        and slow * math.log(slow / expected) - (slow - expected) > DETECTORS_TUNING.clear_evidence
    )
