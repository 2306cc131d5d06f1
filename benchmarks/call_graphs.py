"""Generated microservices: traces with parallel calls, skewed clocks and planted faults."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

EPOCH = 1_767_225_600_000_000  # 2026-01-01, in microseconds
COLUMNS = (
    *("trace_id", "span_id", "parent_span_id", "service", "operation"),
    *("start_time", "duration_us", "status_code"),
)
DELAYS = ("own work", "stalls", "database", "links in", "all links")
FAULTS = (*DELAYS, "errors", "no answer", "early return")


class Fault(NamedTuple):
    kind: str  # one of `FAULTS`
    service: str
    milliseconds: float = 100.0
    share: float = 1.0  # of the service's requests


class Call(NamedTuple):
    callee: str
    chance: float = 1.0
    most_times: int = 1


@dataclass(frozen=True)
class Service:
    milliseconds: float  # the median of its own work
    spread: float = 0.3  # of the logarithm
    stages: tuple[tuple[Call, ...], ...] = ()  # one after another; the calls of a stage are parallel
    has_database: bool = False


@dataclass(frozen=True)
class System:
    services: Mapping[str, Service]  # requests come to the first
    has_clients: bool = True  # whether a call has a span on both sides
    error_share: float = 0.0  # of the requests to each service, which fail in normal times

    @staticmethod
    def drawn(seed: int, size: int = 12, has_clients: bool = True) -> "System":
        """Draw a graph without cycles, in which each service has one or two callers."""
        random, names = np.random.default_rng(seed), [f"service-{chr(97 + each)}" for each in range(size)]
        calls: dict[int, list[Call]] = {caller: [] for caller in range(size)}
        for callee in range(1, size):
            for caller in sorted(set(random.integers(0, (callee + 1) // 2, 2).tolist())):
                call = Call(names[callee], random.choice([1.0, 1.0, 0.5]), random.choice([1, 1, 1, 3]))
                calls[caller].append(call)
        services = {}
        for caller, own in calls.items():
            cuts = [0, *(at for at in range(1, len(own)) if random.random() < 0.5), len(own)]
            stages = tuple(tuple(own[start:stop]) for start, stop in zip(cuts, cuts[1:], strict=False) if own)
            median, spread = np.exp(random.uniform(0, 2.5)), random.uniform(0.2, 0.8)
            services[names[caller]] = Service(median, spread, stages, not own or random.random() < 0.3)
        return System(services, has_clients, error_share=0.0005)

    def can_have(self, kind: str) -> list[str]:
        """The services in which a kind of fault can be planted."""
        first, *_ = self.services
        return [
            name
            for name, service in self.services.items()
            if (kind != "database" or service.has_database)
            and (kind not in ("links in", "no answer") or name != first)
            and (kind != "early return" or service.has_database or service.stages)
        ]

    def spans(
        self, traces: int, seed: int, fault: Fault | None = None, skew: float = 0.0, per_second: float = 10.0
    ) -> pa.Table:
        """Serve requests. Each clock is off by up to `skew` milliseconds. Rows come as their spans end."""
        random = np.random.default_rng(seed)
        offsets = {name: random.uniform(-skew, skew) for name in self.services}
        run = _Run(self, random, fault, offsets)
        for number, start in enumerate(np.cumsum(random.exponential(1000 / per_second, traces))):
            run.trace = f"{seed}-{number}"
            run.serve(next(iter(self.services)), None, start + seed * 3_600_000)
        run.rows.sort(key=lambda row: row[5] + row[6])
        table = pa.table(list(map(pa.array, zip(*run.rows, strict=True))), COLUMNS)
        return table.set_column(5, "start_time", table["start_time"].cast(pa.timestamp("us", "UTC")))


@dataclass
class _Run:
    """Times are in milliseconds. Each step returns when it ended, and whether it failed."""

    system: System
    random: np.random.Generator
    fault: Fault | None
    offsets: Mapping[str, float]
    trace: str = ""
    rows: list[tuple] = field(default_factory=list)
    ids: Iterator[int] = field(default_factory=lambda: iter(range(1, 2**62)))

    def serve(self, name: str, parent: str | None, start: float) -> tuple[float, bool]:
        if self._strikes(name, "no answer"):
            return start, True
        service, span = self.system.services[name], self._new_id()
        now = start + self._draw(service.milliseconds, service.spread) + self._delay(name, "own work")
        now += 5 * self._delay(name, "stalls") * (self.random.random() < 0.2)
        failed = self._strikes(name, "errors") or self.random.random() < self.system.error_share
        if not (failed or self._strikes(name, "early return")):
            if service.has_database:
                end = now + self._draw(2.0, 0.4) + self._delay(name, "database")
                self._record(self._new_id(), span, name, "SELECT", now, end, False)
                now = end + 0.05
            for stage in service.stages:
                calls = [call for call in stage if self.random.random() < call.chance]
                results = [self._repeat(name, span, call, now + self._draw(0.1, 0.5)) for call in calls]
                now = max((end for end, _ in results), default=now) + 0.05
                if failed := any(has_failed for _, has_failed in results):
                    break
        self._record(span, parent, name, f"GET /{name}/{self.random.integers(10**6)}", start, now, failed)
        return now, failed

    def _repeat(self, caller: str, parent: str, call: Call, now: float) -> tuple[float, bool]:
        for _ in range(self.random.integers(call.most_times) + 1):
            span = self._new_id() if self.system.has_clients else parent
            outward = self._draw(0.4, 0.4) + self._delay(caller, "all links")
            end, failed = self.serve(call.callee, span, now + outward)
            end += self._draw(0.4, 0.4) + self._delay(call.callee, "links in", "all links")
            if self.system.has_clients:
                self._record(span, parent, caller, "HTTP GET", now, end, failed)
            if failed:
                return end, True
            now = end + 0.05
        return now, False

    def _strikes(self, service: str, *kinds: str) -> bool:
        fault = self.fault
        return bool(
            fault and fault.service == service and fault.kind in kinds and self.random.random() < fault.share
        )

    def _delay(self, service: str, *kinds: str) -> float:
        return self.fault.milliseconds if self.fault and self._strikes(service, *kinds) else 0.0

    def _draw(self, median: float, spread: float) -> float:
        """A log-normal time. One in 500 is ten times as long, as in a pause to collect garbage."""
        return float(
            self.random.lognormal(np.log(median), spread) * (10 if self.random.random() < 0.002 else 1)
        )

    def _new_id(self) -> str:
        return f"{next(self.ids) * 0x9E3779B97F4A7C15 % 2**64:016x}"

    def _record(
        self, span: str, parent: str | None, service: str, name: str, start: float, end: float, failed: bool
    ) -> None:
        times = EPOCH + round((start + self.offsets[service]) * 1000), round((end - start) * 1000)
        self.rows.append((self.trace, span, parent, service, name, *times, "ERROR" if failed else "OK"))
