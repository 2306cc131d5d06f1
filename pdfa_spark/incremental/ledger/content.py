"""The digests and the sketch of an input, which are gathered in the pass that reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.censoring.profile import only_traces, read_profiled, with_ids, without_ids
from pdfa_spark.core.arrow import mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import parse_extent
from pdfa_spark.model.reading import TURNED_OFF
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, in_real_time, times_of
from pdfa_spark.traces.identity import Digests, event_hashes
from pdfa_spark.traces.span import Timeline

VISIT_NUMBER = r"(^|#)\d+$"  # at the end of the name of a visit or a window
_STRIDE = 64  # one key in this many is sorted first, to find a bound on the least keys


class LeastKeys(NamedTuple):
    """The `size` least distinct keys of some events, in order, and the least hash among the events of each.

    With the hashes as keys it is a min-hash sketch. With the times, it has the first instants.
    """

    keys: Array
    hashes: Array
    size: int

    @staticmethod
    def of(keys: Array, hashes: Array, size: int) -> "LeastKeys":
        some = np.unique(keys[::_STRIDE])
        if len(some) >= size > 0:
            rows = np.flatnonzero(keys <= some[2 * size // _STRIDE])  # a likely bound
            if len(np.unique(keys[rows])) < size:
                rows = np.flatnonzero(keys <= some[size - 1])  # a sure one
            keys, hashes = keys[rows], hashes[rows]
        groups = pa.table({"key": keys, "hash": hashes}).group_by("key", use_threads=False)
        found = groups.aggregate([("hash", "min")])
        order = np.argsort(keys := found["key"].to_numpy())[:size]
        return LeastKeys(keys[order], found["hash_min"].to_numpy()[order], size)

    def merge(self, other: "LeastKeys") -> "LeastKeys":
        return LeastKeys.of(np.append(self.keys, other.keys), np.append(self.hashes, other.hashes), self.size)


@dataclass(frozen=True)
class Content:
    """It merges over batches. A log without dates has only `digests`."""

    digests: Digests = Digests()
    events: int = 0
    event_digest: int = 0
    samples: tuple[LeastKeys, ...] = ()  # the first instants, the last ones, and the uniform sample
    found: dict[int, int] = field(default_factory=dict)  # the time of each sought event that it holds
    timeline: Timeline | None = None  # only for a state

    @property
    def sketch(self) -> tuple[int, ...]:
        """The hashes of all the sampled events. Those of the two ends come first."""
        return tuple(dict.fromkeys(each for sample in self.samples for each in sample.hashes.tolist()))

    def uniform_sketch(self, size: int) -> list[int]:
        """The `size` least hashes of its events."""
        return self.samples[-1].hashes[:size].tolist() if self.samples else []

    def merge(self, other: "Content") -> "Content":
        digests = self.digests + other.digests
        if not (self.events and other.events):
            return replace(self if self.events else other, digests=digests)
        return Content(
            digests,
            self.events + other.events,
            (self.event_digest + other.event_digest) % 2**64,
            tuple(map(LeastKeys.merge, self.samples, other.samples)),
            self.found | other.found,
            self.timeline and other.timeline and self.timeline.merge(other.timeline),
        )


def read_content(log: Log, sought: Sequence[int], with_times: bool, for_state: bool) -> tuple[Log, Content]:
    """Read the log in one pass, and look for the `sought` events. Returns the log as kept, and its content.

    A log `for_state` is uncut, and is kept whole. Others lose their ids, and their equal traces are merged
    if neither times nor attributes are to be learned.
    """
    reading = log.reading
    keeps_times = with_times and log.is_timed
    form = with_ids if for_state else without_ids if keeps_times or reading.attributes else only_traces
    has_numbers = bool(parse_extent(reading.gap, "gap") or parse_extent(reading.window, "window"))
    hashes = pa.array(sought, pa.uint64()) if log.is_dated else None
    describe = partial(_describe, sought=hashes, is_cut=has_numbers and not for_state, for_state=for_state)
    log, content = read_profiled(log, form, samples=keeps_times and not for_state, describe=describe)
    content = content or Content()
    if reading.case in ((), TURNED_OFF) and not log.is_timed:  # the ids are only the numbers of the traces
        content = replace(content, digests=content.digests._replace(cases=None))
    return replace(log, is_timed=keeps_times), content


def _describe(batch: Batch, cases: Cases, sought: pa.Array | None, is_cut: bool, for_state: bool) -> Content:
    """The content of one batch. `sought` is None if it has no dates."""
    if sought is None or not len(batch.codes):
        return Content(Digests.of(cases))
    ids = cases.id_hashes
    if is_cut:  # the numbers of visits and windows depend on where the input starts
        ids = hash_texts(pc.replace_substring_regex(batch.cases, VISIT_NUMBER, ""))
    hashes, times = event_hashes(batch, ids), times_of(in_real_time(batch))
    first, last = (LeastKeys.of(keys, hashes, TUNING.end_instants) for keys in (times, -times))
    rows = np.flatnonzero(mask(pc.is_in(hashes, sought))) if len(sought) else np.zeros(0, np.int64)
    return Content(
        Digests.of(cases),
        len(hashes),
        int(hashes.sum()),
        (first, last, LeastKeys.of(hashes, hashes, TUNING.sketch_events)),
        dict(zip(hashes[rows].tolist(), times[rows].tolist(), strict=True)),
        Timeline.of(times) if for_state else None,
    )
