"""What is usual for a model's spans: their own times, their calls and how often they fail."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import whole
from pdfa_spark.core.compiled import Array, int64, kernel
from pdfa_spark.core.hashing import mix, numbered
from pdfa_spark.detectors.spans.sites import NONE, Sites, Trees, positions_in
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.batch import offsets_of
from pdfa_spark.traces.spans import FAILED
from pdfa_spark.traces.wait_bins import BINS, EDGES, MICROSECONDS, positions_of, smoothed
from pdfa_spark.traces.wait_distributions import Distributions


class SpanCounts(NamedTuple):
    """Counts of some spans. Those of a fold can be taken from those of the whole sample."""

    own_times: Array  # a histogram for each site, of the own time plus the grain
    failures: Array  # for each site
    patterns: Array  # for each pattern of calls


@dataclass(frozen=True, eq=False)
class UsualSpans(Part):
    """A span's *pattern* is its operation and which calls it made, in any order and about how often."""

    sites: Sites
    medians: Array  # of each site's own times, in microseconds
    request_time: float  # microseconds: how long the trace lasts that a typical span belongs to
    pattern_keys: Array
    pattern_pools: Array  # the pool of each pattern's operation
    counts: SpanCounts

    def to_tables(self) -> Tables:
        sites, bins = np.nonzero(self.counts.own_times)
        offsets = offsets_of(np.bincount(sites, minlength=len(self.sites)))
        of_sites = {
            "median": self.medians,
            "failures": self.counts.failures,
            "bins": pa.LargeListArray.from_arrays(offsets, bins),
            "spans": pa.LargeListArray.from_arrays(offsets, self.counts.own_times[sites, bins]),
        }
        patterns = {"key": self.pattern_keys, "pool": self.pattern_pools, "spans": self.counts.patterns}
        return {
            "span_sites": self.sites.table,
            "span_times": pa.table(of_sites),
            "span_patterns": pa.table(patterns),
            "span_baseline": pa.table({"request_time": [self.request_time]}),
        }

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "UsualSpans | None":
        if "span_sites" not in tables:
            return None
        times, patterns = tables["span_times"], tables["span_patterns"]
        bins, own_times = whole(times["bins"]), np.zeros((len(times), BINS), np.int64)
        own_times[bins.value_parent_indices(), bins.flatten()] = whole(times["spans"]).flatten()
        return UsualSpans(
            Sites(tables["span_sites"]),
            np.array(times["median"]),
            tables["span_baseline"]["request_time"][0].as_py(),
            np.array(patterns["key"]),
            np.array(patterns["pool"]),
            SpanCounts(own_times, np.array(times["failures"]), np.array(patterns["spans"])),
        )

    def count(self, trees: Trees, is_counted: Array) -> SpanCounts:
        """Count the spans of `trees` that are marked. Each of them has a site and a known pattern."""
        size, sites = len(self.sites), trees.sites[is_counted]
        bins = positions_of((trees.own_times[is_counted] + self.grain) / MICROSECONDS).astype(np.int32)
        own_times = np.bincount(sites * BINS + bins, minlength=size * BINS).reshape(size, BINS)
        failures = np.bincount(sites[trees.flags[is_counted] & FAILED > 0], minlength=size)
        patterns = np.bincount(self._patterns_of(trees)[is_counted], minlength=len(self.pattern_keys))
        return SpanCounts(self.sites.with_pools(own_times), self.sites.with_pools(failures), patterns)

    def slow_spans(self, trees: Trees) -> tuple[Array, Array]:
        """Find the spans whose own time lies in its site's upper tail, and the evidence in bits."""
        slow = np.flatnonzero(trees.own_times > self._longest_ordinary[trees.sites])
        return slow, -np.log2(self.tails.at_least(trees.sites[slow], trees.own_times[slow] / MICROSECONDS))

    def failure_bits(self, sites: Array) -> Array:
        """How surprising a failure is at these sites. Each has one more span, which fails as all spans do."""
        spans, failures = np.append(self.site_spans, 0), np.append(self.counts.failures, 0)
        overall = (failures.sum() + 0.5) / (spans.sum() + 1)
        return np.asarray(-np.log2((failures + overall) / (spans + 1))[sites])

    def rate_calls(self, trees: Trees) -> tuple[Array, Array]:
        """For each span: how rare its pattern is, in bits, and whether its calls count as changed."""
        patterns, (tails, novelties) = self._patterns_of(trees), self._pattern_tails
        bits = np.append(-np.log2(tails), 0.0)[patterns]
        is_changed = bits > -np.log2(TUNING.rare_calls)
        unseen = np.flatnonzero((np.append(self.counts.patterns, 0) == 0)[patterns] & (trees.sites != NONE))
        bits[unseen], is_changed[unseen] = -np.log2(novelties)[self.sites.pools[trees.sites[unseen]]], True
        return bits, is_changed

    @property
    def grain(self) -> float:
        """The microseconds of further own time that are no evidence."""
        return max(TUNING.least_grain, TUNING.grain_share * self.request_time)

    @cached_property
    def site_spans(self) -> Array:
        return np.asarray(self.counts.own_times.sum(axis=1))

    @cached_property
    def tails(self) -> Distributions:
        return Distributions(smoothed(self.counts.own_times.astype(np.float64)))

    @cached_property
    def _longest_ordinary(self) -> Array:
        """For each site and then for `NONE`, the longest own time that is no evidence, in microseconds."""
        last = (self.tails.log_from_edge >= -TUNING.ordinary_bits * np.log(2)).sum(axis=1) - 1
        return np.append(np.where(self.site_spans > 0, EDGES[last] * MICROSECONDS, np.inf), np.inf)

    @cached_property
    def _pattern_tails(self) -> tuple[Array, Array]:
        """For each pattern, the chance of one as rare. For each pool, that of a new one (Good-Turing)."""
        pools, counts = self.pattern_pools.astype(np.int64), self.counts.patterns
        totals = np.bincount(pools, counts, len(self.sites)) + 1
        unseen = np.bincount(pools, counts == 1, len(self.sites)) + 0.5
        keys = pools << 32 | counts
        ascending = np.sort(keys)
        sums = offsets_of(ascending & 0xFFFFFFFF)
        as_rare = (
            sums[np.searchsorted(ascending, keys, "right")] - sums[np.searchsorted(ascending, pools << 32)]
        )
        return np.minimum(1, (as_rare + unseen[pools]) / totals[pools]), unseen / totals

    def _patterns_of(self, trees: Trees) -> Array:
        return positions_in(self.pattern_keys, hash_patterns(self.sites, trees))


def fit_usual(sites: Sites, trees: Trees, is_counted: Array, durations: Array) -> UsualSpans:
    """Describe the marked spans of a sample, with no counts yet. `durations` are those of all its spans."""
    keys, patterns = numbered(hash_patterns(sites, trees)[is_counted])
    pools, of_spans = np.zeros(len(keys), np.int32), trees.sites[is_counted]
    pools[patterns] = sites.pools[of_spans]
    of_traces = np.zeros(trees.owners[-1] + 1, np.int64)
    np.maximum.at(of_traces, trees.owners, durations)
    request_time = max(float(np.median(of_traces[trees.owners])), TUNING.least_grain)
    medians = _medians(sites, of_spans, trees.own_times[is_counted])
    return UsualSpans(sites, medians, request_time, keys, pools, SpanCounts(*np.zeros((3, 0), np.int64)))


def _medians(sites: Sites, of_spans: Array, own_times: Array) -> Array:
    """The median own time of each site. A pool takes the mean of those of its sites' spans."""
    ascending = np.sort(of_spans.astype(np.int64) << 44 | np.minimum(own_times, 2**44 - 1))
    counts = np.bincount(of_spans, minlength=len(sites))
    middles = np.append(ascending, 0)[offsets_of(counts)[:-1] + counts // 2] & (2**44 - 1)
    return np.asarray(sites.with_pools(middles * counts) // np.maximum(sites.with_pools(counts), 1))


def hash_patterns(sites: Sites, trees: Trees) -> Array:
    """Hash each span's operation with its children's sites, and with the doublings of each one's calls."""
    keys = np.append(sites.pools, NONE).astype(np.int64)[trees.sites].view(np.uint64)
    links = np.full((2, len(keys)), NONE, np.int32)
    _add_calls(trees.ups, trees.sites, links[0], links[1], np.zeros(len(sites) + 1, np.int32), keys)
    return np.asarray(keys.view(np.int64))


@kernel
def _add_calls(ups: Array, sites: Array, firsts: Array, nexts: Array, calls: Array, keys: Array) -> None:
    for span in range(len(ups) - 1, -1, -1):  # children come after their parent
        child = firsts[span]
        while child != NONE:
            calls[sites[child] + 1] += 1
            child = nexts[child]
        child = firsts[span]
        while child != NONE:
            label, doublings = int64(sites[child] + 1), 0
            while calls[label] > 1 << doublings:
                doublings += 1
            if calls[label]:
                keys[span] += mix(np.uint64(label << 8 | doublings))
            calls[label], child = 0, nexts[child]
        if ups[span]:
            nexts[span], firsts[span - ups[span]] = firsts[span - ups[span]], span
