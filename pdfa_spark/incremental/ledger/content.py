"""What an input holds, whatever its source: its digests, and witnesses of its dated events.

A witness is the hash of an event's case, name and time. A model keeps those of an input's first and last
instants, since two periods that overlap share an end of one, and a uniform sample for all other overlaps.
"""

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
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import parse_extent
from pdfa_spark.model.reading import TURNED_OFF
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, times_of
from pdfa_spark.traces.identity import Digests, event_hashes

END_INSTANTS = 4  # at each end of the input
SAMPLED_EVENTS = 1024
_STRIDE = 64  # one key in so many is sorted, to bound the least of all


class _Least(NamedTuple):
    """The least distinct keys of some events, in order, and the least hash among the events of each."""

    keys: Array
    hashes: Array
    most: int

    @staticmethod
    def of(keys: Array, hashes: Array, most: int) -> "_Least":
        some = np.unique(keys[::_STRIDE])
        if len(some) >= most:
            rows = np.flatnonzero(keys <= some[2 * most // _STRIDE])  # a likely bound
            if len(np.unique(keys[rows])) < most:
                rows = np.flatnonzero(keys <= some[most - 1])  # a sure one
            keys, hashes = keys[rows], hashes[rows]
        groups = pa.table({"key": keys, "hash": hashes}).group_by("key", use_threads=False)
        found = groups.aggregate([("hash", "min")])
        order = np.argsort(keys := found["key"].to_numpy())[:most]
        return _Least(keys[order], found["hash_min"].to_numpy()[order], most)

    def merge(self, other: "_Least") -> "_Least":
        return _Least.of(np.append(self.keys, other.keys), np.append(self.hashes, other.hashes), self.most)


@dataclass(frozen=True)
class Content:
    digests: Digests = Digests()
    samples: tuple[_Least, ...] = ()  # the first instants, the last ones, and the uniform sample
    found: dict[int, int] = field(default_factory=dict)  # the time of each earlier witness that it holds

    @property
    def witnesses(self) -> tuple[int, ...]:
        """Those of the two ends come first. Events without dates have none."""
        return tuple(dict.fromkeys(each for sample in self.samples for each in sample.hashes.tolist()))

    def merge(self, other: "Content") -> "Content":
        samples = tuple(map(_Least.merge, self.samples, other.samples))
        return Content(self.digests + other.digests, samples, self.found | other.found)

    def repeats(self, witnesses: Sequence[int]) -> bool:
        """Whether it holds part of the input with these witnesses: all of them, or some at two instants.

        One instant proves nothing, since a coarse clock gives equal events on both sides of a cut.
        """
        times = [self.found[each] for each in witnesses if each in self.found]
        return len(set(times)) > 1 or 0 < len(times) == len(witnesses)


def survey(log: Log, earlier_witnesses: Sequence[int], with_times: bool, uncut: bool) -> tuple[Log, Content]:
    """Read the log, and keep of it what learning needs. Returns the log as it is kept, and its content.

    An `uncut` log is kept whole. Others lose their ids, and their equal traces are merged if
    neither times nor attributes are to be learned.
    """
    reading = log.reading
    is_cut = not uncut and bool(parse_extent(reading.gap, "gap") or parse_extent(reading.window, "window"))
    keeps_times = with_times and log.is_timed
    keeps_cases = keeps_times or bool(reading.attributes)
    sought = pa.array(earlier_witnesses, pa.uint64()) if log.is_dated else None
    describe = partial(_content_of, is_cut=is_cut, sought=sought)

    form = with_ids if uncut else without_ids if keeps_cases else only_traces
    log, content = read_profiled(log, form, samples=keeps_times and not uncut, describe=describe)
    content = content or Content()
    if reading.case in ((), TURNED_OFF) and not log.is_timed:  # the ids are only the numbers of the traces
        content = replace(content, digests=content.digests._replace(cases=None))
    return replace(log, is_timed=keeps_times), content


def _content_of(batch: Batch, cases: Cases, is_cut: bool, sought: pa.Array | None) -> Content:
    if sought is None:
        return Content(Digests.of(cases))
    ids = cases.id_hashes
    if is_cut:  # the numbers of visits and windows depend on where the input starts
        ids = hash_texts(pc.replace_substring_regex(batch.cases, r"(^|#)\d+$", ""))
    hashes, times = event_hashes(batch, ids), times_of(batch)
    ends = (_Least.of(keys, hashes, END_INSTANTS) for keys in (times, -times))
    rows = np.flatnonzero(mask(pc.is_in(hashes, sought))) if len(sought) else np.zeros(0, np.int64)
    found = dict(zip(hashes[rows].tolist(), times[rows].tolist(), strict=True))
    return Content(Digests.of(cases), (*ends, _Least.of(hashes, hashes, SAMPLED_EVENTS)), found)
