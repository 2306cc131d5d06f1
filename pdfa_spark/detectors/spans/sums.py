"""What a run's spans add up to at each site. The sums are whole numbers, so they merge in any order."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import whole
from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.spans.judged import Judged
from pdfa_spark.detectors.spans.sites import NONE, Trees, spans_of
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import FAILED, REMOTE, UNORDERED

REQUEST = 1 << 20  # the loss of one request, in fixed point
SEVERITIES = 5
# The columns of `SpanSums.of_sites`. From `SLOW` on there is one for each level of rarity.
SPANS, OWN_TIME, LOSS, CLOSED, SLOW = range(5)


class Origin(NamedTuple):
    """Where a trace first went wrong."""

    site: int
    last_callee: int  # the service that the span called last, or `NONE`
    has_failed: bool  # or else its calls changed
    severity: int  # how much of the request was lost, in `SEVERITIES`


class Origins(NamedTuple):
    """The origin in each trace that has one."""

    spans: Array
    last_callees: Array
    severities: Array

    @staticmethod
    def of(usual: UsualSpans, batch: Batch, judged: Judged) -> "Origins":
        """Find the first odd span to end. Errors and early returns spread from there to its callers."""
        trees = judged.trees
        is_odd = (usual.rate_calls(trees)[1] & judged.has_sure_calls) | (trees.flags & FAILED > 0)
        is_odd &= (trees.sites != NONE) & ~judged.is_running[trees.owners]
        spans, last_calls = np.full((2, len(batch)), NONE)
        _find_origins(batch.offsets, trees.ups, trees.flags, is_odd, spans, last_calls)
        spans, last_calls = spans[spans != NONE], last_calls[spans != NONE]
        callees = usual.sites.services_of(batch.names)[batch.codes[last_calls]]
        has_last = (last_calls != NONE) & ~spans_of(batch).any_in(batch.offsets, UNORDERED)[
            trees.owners[spans]
        ]
        return Origins(spans, np.where(has_last, callees, NONE), _severities(usual, trees, spans))

    def keys(self, trees: Trees) -> list[Origin]:
        has_failed = trees.flags[self.spans] & FAILED > 0
        columns = trees.sites[self.spans], self.last_callees, has_failed, self.severities
        return list(map(Origin, *(column.tolist() for column in columns)))


def _severities(usual: UsualSpans, trees: Trees, spans: Array) -> Array:
    """A failure loses the whole request. Other calls lose the share of them that is missing or surplus."""
    made, mean = trees.children[spans], np.asarray(usual.sites.table["mean_children"])[trees.sites[spans]]
    shares = np.abs(made - mean) / np.maximum(np.maximum(made, mean), 1)
    shares[trees.flags[spans] & FAILED > 0] = 1.0
    return np.maximum(1, np.ceil(shares * SEVERITIES)).astype(np.int64)


@kernel
def _find_origins(
    offsets: Array, ups: Array, flags: Array, is_odd: Array, origins: Array, last_calls: Array
) -> None:
    for trace in range(len(origins)):
        origin, within_call = NONE, NONE
        for span in range(offsets[trace], offsets[trace + 1]):
            parent = span - ups[span]
            if origin != NONE and (parent < origin or parent == span):
                break  # the origin's subtree has ended
            if within_call != NONE and parent < within_call:
                within_call = NONE
            if is_odd[span]:
                origin, within_call, last_calls[trace] = span, NONE, NONE
            elif origin != NONE and within_call == NONE and flags[span] & REMOTE:
                within_call = last_calls[trace] = span
        origins[trace] = origin


@dataclass(frozen=True, eq=False)
class SpanSums(Part):
    """A model keeps those of its held-out traces, as what is usual.

    A span's loss is ln(1 + own time / the time of a request). That is its share of a request while it is
    small, and keeps one span that hangs from outweighing a delay in all the others.
    """

    of_sites: Array
    visits: Array  # for each service, the traces that reached it and are not running
    origins: Counter[Origin]

    @staticmethod
    def of(
        usual: UsualSpans,
        batch: Batch,
        judged: Judged,
        is_counted: Array,
        slow: tuple[Array, Array],
        origins: Origins,
    ) -> "SpanSums":
        """Sum the own times of the spans that are counted. `slow` has the slow spans, and their bits."""
        trees, size = judged.trees, len(usual.sites)
        sums = np.zeros((size + 1, SLOW + len(TUNING.levels)), np.int64)  # the last row takes `NONE`
        losses = np.rint(np.log1p(trees.own_times / usual.request_time) * REQUEST).astype(np.int64)
        visits, latest = np.zeros((2, len(usual.sites.service_names) + 1), np.int64)
        services = np.append(usual.sites.services, NONE), np.append(usual.sites.callees, NONE)
        _add_spans(trees, losses, is_counted, judged.is_running, services, latest, sums, visits)
        for column, level in enumerate(TUNING.levels, SLOW):
            spans = slow[0][(slow[1] > level) & is_counted[slow[0]]]
            sums[:size, column] = np.bincount(trees.sites[spans], minlength=size)
        return SpanSums(sums[:size], visits[:-1], Counter(origins.keys(trees)))

    def __add__(self, other: "SpanSums") -> "SpanSums":
        return SpanSums(
            self.of_sites + other.of_sites, self.visits + other.visits, self.origins + other.origins
        )

    def to_tables(self) -> Tables:
        rows = np.array([(*origin, count) for origin, count in sorted(self.origins.items())], np.int64)
        offsets = np.arange(len(self.of_sites) + 1) * self.of_sites.shape[1]
        return {
            "span_sums": pa.table({"sums": pa.LargeListArray.from_arrays(offsets, self.of_sites.ravel())}),
            "span_visits": pa.table({"traces": self.visits}),
            "span_origins": pa.table(
                list(rows.reshape(-1, len(Origin._fields) + 1).T), [*Origin._fields, "traces"]
            ),
        }

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "SpanSums | None":
        if "span_sums" not in tables:
            return None
        sums, rows = whole(tables["span_sums"]["sums"]), tables["span_origins"].to_pydict().values()
        origins = {Origin(*row[:-1]): row[-1] for row in zip(*rows, strict=True)}
        visits = np.array(tables["span_visits"]["traces"])
        return SpanSums(np.array(sums.flatten()).reshape(len(sums), -1), visits, Counter(origins))


@kernel
def _add_spans(
    trees: Trees,
    losses: Array,
    is_counted: Array,
    is_running: Array,
    services: tuple[Array, Array],
    latest: Array,
    sums: Array,
    visits: Array,
) -> None:
    for span in range(len(losses)):
        site, trace = trees.sites[span], trees.owners[span]
        if is_counted[span]:
            sums[site, SPANS] += 1
            sums[site, OWN_TIME] += trees.own_times[span]
            sums[site, LOSS] += losses[span]
        if not is_running[trace]:
            sums[site, CLOSED] += 1
            for of_sites in services:  # a callee that never answers was reached too
                visits[of_sites[site]] += latest[of_sites[site]] != trace + 1
                latest[of_sites[site]] = trace + 1
