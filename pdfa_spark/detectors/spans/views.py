"""Plain data for drawing spans: a map of the calls between services, and one trace as a waterfall."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from pdfa_spark.detectors.spans.judged import Judged
from pdfa_spark.detectors.spans.naming import ServiceTally
from pdfa_spark.detectors.spans.sites import NONE, spans_of
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import FAILED, ORPHAN, REMOTE, UNKNOWN_DURATION, span_services
from pdfa_spark.traces.wait_bins import MICROSECONDS

Calls = Counter[tuple[str | None, str]]  # by caller and callee; a trace's first span has no caller


class Service(NamedTuple):
    name: str
    requests: int  # calls into it, and traces that start in it
    seconds_lost: float  # in its own work, beyond the usual


class Link(NamedTuple):
    caller: str
    callee: str
    calls: int
    seconds_lost: float  # on the way, beyond the usual


class CallMap(NamedTuple):
    services: list[Service]  # by name
    links: list[Link]


class SpanRow(NamedTuple):
    """One bar of a waterfall. Times are in seconds."""

    service: str
    operation: str
    depth: int
    start: float  # from the start of the trace; a child on another clock is moved to lie within its parent
    duration: float | None
    own_time: float
    usual_own_time: float | None  # the median; None for an operation that the model does not know
    bits: float  # how rare so long an own time is; 0 if it is ordinary, or a child may be missing
    callee: str | None  # if its own time is that of a link
    has_failed: bool
    has_unusual_calls: bool
    is_orphan: bool


def count_calls(batch: Batch) -> Calls:
    """Count the calls between the services of a batch. The counts of batches add up."""
    spans, services = spans_of(batch), span_services(batch.names).dictionary_encode()
    assert spans.ups is not None, "the trees have not been built"
    names, of_spans = [*services.dictionary.to_pylist(), None], np.asarray(services.indices)[batch.codes]
    entries = np.flatnonzero((spans.flags & REMOTE > 0) | (spans.ups == 0))
    callers = np.where(spans.ups[entries] > 0, of_spans[entries - spans.ups[entries]], len(names) - 1)
    keys, counts = np.unique(callers.astype(np.int64) * len(names) + of_spans[entries], return_counts=True)
    pairs = ((names[key // len(names)], names[key % len(names)]) for key in keys)
    return Counter(dict(zip(pairs, counts.tolist(), strict=True)))


def call_map(calls: Calls, tally: ServiceTally | None = None) -> CallMap:
    """Join the `calls` of a log with the time that it lost, if a `tally` of its scoring is given."""
    requests, lost = Counter[str](), tally.seconds_lost() if tally else {}
    for (_, callee), count in calls.items():
        requests[callee] += count
    links = [
        Link(caller, callee, count, lost.get((caller, callee), 0.0))
        for (caller, callee), count in calls.items()
        if caller is not None
    ]
    services = [Service(name, count, lost.get((name, None), 0.0)) for name, count in requests.items()]
    return CallMap(sorted(services), sorted(links))


def waterfall(model: Model, batch: Batch, trace: int) -> list[SpanRow]:
    """List the spans of the `trace`-th trace of a batch, depth first. Empty if the model knows no spans."""
    batch, usual = batch.take(np.array([trace])), model.part(UsualSpans)
    if usual is None or not len(batch.codes):
        return []
    sites, judged = usual.sites, Judged.of(usual.sites, batch, ~batch.has_ended)
    trees, durations = judged.trees, spans_of(batch).durations
    bits, (slow, of_slow) = np.zeros(len(durations)), usual.slow_spans(trees)
    bits[slow] = of_slow * judged.is_sure[slow]
    is_changed = usual.rate_calls(trees)[1] & judged.has_sure_calls
    events = batch.names.take(batch.codes)
    services, names = span_services(events).to_pylist(), sites.service_names.to_pylist()
    depths, starts = _laid_out(batch)
    return [
        SpanRow(
            services[span],
            events[span].as_py().removeprefix(f"{services[span]}|"),
            depths[span],
            starts[span] / MICROSECONDS,
            None if durations[span] == UNKNOWN_DURATION else int(durations[span]) / MICROSECONDS,
            int(trees.own_times[span]) / MICROSECONDS,
            None if site == NONE else int(usual.medians[site]) / MICROSECONDS,
            float(bits[span]),
            names[sites.callees[site]] if site != NONE and sites.is_link[site] else None,
            bool(trees.flags[span] & FAILED),
            bool(is_changed[span]),
            bool(trees.flags[span] & ORPHAN),
        )
        for span, site in enumerate(trees.sites)
    ]


def _laid_out(trace: Batch) -> tuple[list[int], list[int]]:
    """The depth and the start of each span. A call that juts out of its caller, by skew, is centred in it."""
    spans = spans_of(trace)
    assert spans.ups is not None and trace.real_times is not None
    starts, durations = trace.real_times.tolist(), spans.durations.tolist()
    depths, shifts = [0] * len(starts), [0] * len(starts)
    for span in np.flatnonzero(spans.ups).tolist():
        parent = span - int(spans.ups[span])
        depths[span], shifts[span] = depths[parent] + 1, shifts[parent]
        room, into = durations[parent] - durations[span], starts[span] + shifts[span] - starts[parent]
        if spans.flags[span] & REMOTE and room >= 0 and not 0 <= into <= room:
            shifts[span] += room // 2 - into
        starts[span] += shifts[span]
    first = min(starts)
    return depths, [start - first for start in starts]
